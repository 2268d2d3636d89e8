"""`etl profile`."""

from typing import Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json, failure_as_json
from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.errors import EtlError, UsageError


def profile(
    name: Annotated[str, typer.Argument(metavar="TABLE")],
    start: options.Start = None,
    end: options.End = None,
    join: Annotated[
        str | None, typer.Option(metavar="OTHER", help="Measure a join with this table too.")
    ] = None,
    on: Annotated[
        str | None,
        typer.Option(metavar="A=B,...", help="The join's columns. A alone stands for A=A."),
    ] = None,
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Show what a table's columns hold, its candidate keys, and how it joins another."""
    from etl_assets.cli.profile_display import print_profile
    from etl_assets.doctor.stored import read_only
    from etl_assets.profiling.profile import profile_table

    with failure_as_json(as_json):
        days = DayRange(start or ALL_DAYS.first, end or ALL_DAYS.last)
        if not days:
            raise UsageError(f"--start {days.first} is after --end {days.last}.")
        if on is not None and not join:
            raise UsageError("--on needs --join, to name the other table.")
        pairs = None if on is None else [_pair(item) for item in on.split(",")]
        project = options.load_project()
        table, other = project.catalog[name], project.catalog[join] if join else None
        with read_only(project.settings) as connection:
            if connection is None:
                raise EtlError("There is no warehouse yet. Set PG_DSN, or load one with `etl run`.")
            found = profile_table(connection, project.catalog, table, days, other, pairs)
    if as_json:
        echo_json({"ok": True, **vars(found)})
    else:
        print_profile(found)


def _pair(item: str) -> tuple[str, str]:
    names = [name.strip() for name in item.split("=")]
    if len(names) > 2 or not all(names):
        raise UsageError("Write --on as column=other_column, with commas between such pairs.")
    return names[0], names[-1]
