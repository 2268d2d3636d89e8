"""`etl cutoff`."""

from datetime import date, datetime

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json
from etl_assets.days import DayRange
from etl_assets.errors import UsageError

HEADINGS = ("table", "complete to", "verified to", "days owed", "newest fetch", "newest record")


def cutoff(
    tables: options.Tables = None,
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Show how far each table is complete and verified, and what it owes."""
    from etl_assets.cli.terminal import out, print_grid
    from etl_assets.quality.cutoff import cutoffs, earliest
    from etl_assets.warehouse.schema import open_warehouse

    project = options.load_project()
    with open_warehouse(project) as connection:
        every = cutoffs(connection, project.settings, project.catalog)
    for name in tables or ():
        if project.catalog[name].name not in every:
            raise UsageError(
                f"{name} is disabled, imported, configuration or a closed payroll, "
                "so it has no cutoff."
            )
    shown = [item for name, item in every.items() if not tables or name in tables]
    counted = [item for item in shown if not project.catalog[item.table].is_tickets] or shown
    complete = earliest(item.complete_through for item in counted)
    verified = earliest(item.verified_through for item in counted)

    if as_json:
        document = {
            "cutoff": complete,
            "verified_through": verified,
            "disabled_tables": project.settings.disabled_tables,
            "tables": shown,
        }
        echo_json(document)
        return
    print_grid(
        HEADINGS,
        (
            [
                item.table,
                *map(_shown, (item.complete_through, item.verified_through)),
                str(sum(map(len, item.owed))),
                *map(_shown, (item.newest_fetch, item.newest_business_time)),
            ]
            for item in shown
        ),
    )
    for name in project.settings.disabled_tables:
        if lacking := [item.table for item in shown if name in item.lacks]:
            out.print(f"{name} is disabled, so these lack its figures: {', '.join(lacking)}.")
    for item in shown:
        if item.repairs_given_up:
            out.print(
                f"Repairs of {item.table} were given up for {_listed(item.repairs_given_up)}."
            )
    if behind := [item for item in counted if item.gaps and item.complete_through == complete]:
        out.print(f"The first gap is in {behind[0].table}: {_listed(behind[0].gaps[:1])}.")
    out.print(f"Overall: complete to {_shown(complete)}, verified to {_shown(verified)}.")


def _shown(value: date | None) -> str:
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value or "none")


def _listed(ranges: list[DayRange]) -> str:
    return ", ".join(map(str, ranges))
