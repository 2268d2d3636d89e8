"""`etl run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.options import LayerName
from etl_assets.errors import UsageError
from etl_assets.operations.chosen_days import chosen_days
from etl_assets.tables.spec import ClosedTable, OdsTable

if TYPE_CHECKING:
    from etl_assets.operations.runs import Run
    from etl_assets.project import Project


def run(
    start: options.Start = None,
    end: options.End = None,
    tables: options.Tables = None,
    layers: Annotated[
        list[LayerName] | None, typer.Option("--layer", help="Only this layer. Repeatable.")
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Build DWD or DWS tables again, for every day.")
    ] = False,
    resume: Annotated[
        str | None, typer.Option(metavar="RUN", help="Do what that run left undone, and no more.")
    ] = None,
    accept_deletes: options.AcceptDeletes = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Load and build some days, and all that is owed. By default, the last closed day."""
    if resume is not None and (start or end or tables or layers or rebuild):
        raise UsageError("--resume takes its days and tables from the run that it resumes.")
    project = options.load_project()
    from etl_assets.warehouse.schema import open_warehouse

    earlier = None
    if resume is not None:
        earlier, tables = _left_undone(project, resume)
        start, end = earlier.first_day, earlier.last_day
    days = chosen_days(project.settings, start, end)
    if rebuild and not tables and not layers:
        layers = [LayerName.DWD, LayerName.DWS]
    names = chosen_tables(project, tables or [], layers or [])
    if rebuild:
        if any(project.catalog[name].layer == "ods" for name in names):
            raise UsageError("--rebuild is for DWD and DWS tables. ODS is never rebuilt.")
        with open_warehouse(project, afresh=names):
            pass
    if project.catalog.of(OdsTable).keys() & set(names):
        project.settings.require_api()
    from etl_assets.orchestration.process_server import start_early_if_large

    start_early_if_large(project.settings, len(names), len(days))
    # Last, so that a mistake is answered before Dagster has taken its second to load.
    from etl_assets.cli.run_display import run_with_display

    if not run_with_display(project, names, days, accept_deletes=accept_deletes, resumes=earlier):
        raise typer.Exit(1)


def _left_undone(project: "Project", run_id: str) -> tuple["Run", list[str]]:
    from etl_assets.operations.resume import tables_left
    from etl_assets.operations.runs import find_run, is_alive
    from etl_assets.warehouse.schema import open_warehouse

    with open_warehouse(project) as connection:
        earlier = find_run(connection, run_id)
        if is_alive(connection, earlier.run_id):
            raise UsageError(f"Run {run_id} is still under way.")
        left = tables_left(connection, earlier)
    if not earlier.loads or not earlier.days:
        instead = f" To repeat it: {earlier.resume}" if earlier.resume else ""
        raise UsageError(f"Run {run_id} is not a load that can be resumed.{instead}")
    # A table may have been disabled since, to get past it.
    names = [name for name in chosen_tables(project, [], []) if name in left]
    if not names:
        checks = f" To check them: etl check --start {earlier.first_day} --end {earlier.last_day}"
        typer.echo(f"Run {run_id} left no table undone.{checks if earlier.checks else ''}")
        raise typer.Exit
    return earlier, names


def chosen_tables(project: "Project", names: list[str], layers: list[LayerName]) -> list[str]:
    """The named tables and the named layers' tables or, with neither, all of them."""
    for name in names:
        table = project.catalog[name]
        if name in project.settings.disabled_tables:
            raise UsageError(f"{name} is in DISABLED_TABLES.")
        if isinstance(table, ClosedTable):
            raise UsageError(f"{name} holds what was paid. Only `etl payroll close` writes it.")
        if not project.is_materialisable(table):
            raise UsageError(f"{name} is configuration. Load it with `etl seed`.")
    return [
        table.name
        for table in project.catalog
        if project.is_materialisable(table)
        and (table.name in names or table.layer in layers or not (names or layers))
    ]
