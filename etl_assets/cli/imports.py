"""`etl import`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli import options
from etl_assets.days import DayRange
from etl_assets.errors import UsageError
from etl_assets.tables.spec import ImportTable

if TYPE_CHECKING:
    from etl_assets.project import Project
    from etl_assets.warehouse.importing import Outcome, Overlap

KINDS = "expenses, platform_settlements, assistant_adjustments or recharge_commissions."
FORMS = (
    "Give KIND FILE [--add | --replace] [--sheet NAME], KIND --template FILE, --list or --undo ID."
)


def import_(
    kind: Annotated[str | None, typer.Argument(metavar="[KIND]", help=KINDS)] = None,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An .xlsx, .xls, .csv, .tsv or .txt.")
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Keep the rows that the file's months already hold.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the place of the rows in the file's months.")
    ] = False,
    sheet: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Read only this sheet. Repeatable.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an empty .xlsx or .csv to fill in.")
    ] = None,
    list_: Annotated[bool, typer.Option("--list", help="List the imports.")] = False,
    undo: Annotated[int | None, typer.Option(metavar="ID", help="Take an import back.")] = None,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Load expenses, payouts, rewards and fines, or commissions from a spreadsheet."""
    if sum(map(bool, (file, template, list_, undo is not None))) != 1 or add + replace > bool(file):
        raise UsageError(FORMS)
    if (sheet and not file) or (not list_ and bool(kind) != (undo is None)):
        raise UsageError(FORMS)
    project = options.load_project()
    from etl_assets.operations.alerts.channels import channels

    # A bad ALERT_URLS would otherwise stop the build, after the import was saved.
    channels(project.settings)
    if undo is not None:
        _report_and_build(project, _undo(project, undo))
    elif kind and file:
        overlap: Overlap = "add" if add else "replace" if replace else "ask"
        table = _table_of(project, kind)
        _report_and_build(project, _load(project, table, file, sheet or [], overlap))
    elif kind and template:
        _write_template(_table_of(project, kind), template)
    else:
        tables = project.catalog.of(ImportTable).values()
        _list(project, [_table_of(project, kind)] if kind else list(tables))


def _table_of(project: "Project", kind: str) -> ImportTable:
    tables = {table.kind: table for table in project.catalog.of(ImportTable).values()}
    if kind not in tables:
        raise UsageError(f"There is no kind {kind}. The kinds are {', '.join(tables)}.")
    return tables[kind]


def _write_template(table: ImportTable, path: Path) -> None:
    from etl_assets.files.import_template import write_template

    write_template(table, path)
    command = f"etl import {table.kind} {shlex.quote(str(path))}"
    typer.echo(f"Wrote {path}. Fill it in, then load it with `{command}`.")


def _load(
    project: "Project", table: ImportTable, path: Path, sheets: list[str], overlap: "Overlap"
) -> "Outcome":
    from etl_assets.files.import_file import read_import_file
    from etl_assets.warehouse.import_directory import read_directory
    from etl_assets.warehouse.importing import import_file
    from etl_assets.warehouse.schema import open_warehouse

    halls = [hall.site_id for hall in project.settings.store_id]
    with open_warehouse(project) as connection:
        file = read_import_file(table, path, read_directory(connection, table, halls), sheets)
        for notice in file.notices:
            typer.echo(notice)
        return import_file(connection, table, project.settings.calendar, file, overlap)


def _undo(project: "Project", import_id: int) -> "Outcome":
    from etl_assets.warehouse.importing import undo_import
    from etl_assets.warehouse.schema import open_warehouse

    with open_warehouse(project) as connection:
        return undo_import(connection, project.catalog, project.settings.calendar, import_id)


def _list(project: "Project", tables: list[ImportTable]) -> None:
    from etl_assets.cli.terminal import print_grid
    from etl_assets.warehouse.import_history import past_imports
    from etl_assets.warehouse.schema import open_warehouse

    with open_warehouse(project) as connection:
        imports = past_imports(connection, tables)
    if not imports:
        typer.echo("Nothing has been imported.")
        return
    print_grid(
        ["id", "kind", "file", "imported", "hall", "days", "rows", "total", "state"],
        (
            [
                str(past.import_id),
                past.kind,
                past.source_file,
                f"{past.imported_at:%Y-%m-%d %H:%M}",
                "\n".join(map(str, past.site_ids)),
                str(DayRange(past.first_day, past.last_day)),
                f"{past.rows:,}",
                f"{past.total:,}",
                past.state,
            ]
            for past in imports
        ),
    )


def _report_and_build(project: "Project", outcome: "Outcome") -> None:
    for line in outcome.lines:
        typer.echo(line)
    if outcome.days:
        from etl_assets.cli.import_build import build_readers

        build_readers(project, outcome)
