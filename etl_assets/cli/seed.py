"""`etl seed`."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli import options
from etl_assets.errors import UsageError
from etl_assets.files.rules import Rule

if TYPE_CHECKING:
    from etl_assets.project import Project
    from etl_assets.warehouse.connection import Connection


def seed(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Each CSV there replaces its table.")
    ] = None,
    example: Annotated[
        bool, typer.Option("--example", help="Load the example pay rules, never over your own.")
    ] = False,
    template: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the CSVs to edit into this folder.")
    ] = None,
    version: Annotated[
        int | None, typer.Option(metavar="N", help="With --template: write this earlier version.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="List the versions.")] = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Load pay rules and mappings from CSV files, or write those files to edit."""
    if sum(map(bool, (folder, example, template, history))) != 1:
        raise UsageError("Give exactly one of DIR, --example, --template DIR and --history.")
    if version is not None and not template:
        raise UsageError("--version goes with --template DIR.")
    project = options.load_project()
    from etl_assets.warehouse.schema import open_warehouse

    with open_warehouse(project) as connection:
        if template:
            lines = _write_template(connection, project, template, version)
        elif history:
            lines = _list_versions(connection)
        elif folder:
            lines = _load_folder(connection, project, folder)
        else:
            lines = _load_example(connection, project)
        for line in lines:
            typer.echo(line)


def _load_folder(connection: "Connection", project: "Project", folder: Path) -> Iterator[str]:
    from etl_assets.files.seed_files import read_seed_folder
    from etl_assets.warehouse import seeding
    from etl_assets.warehouse.known_ids import known_ids

    known = known_ids(connection, project.catalog, (h.site_id for h in project.settings.store_id))
    rules = read_seed_folder(project.catalog, folder, known)
    yield from seeding.seed(connection, project.catalog, rules, str(folder.resolve()))
    for name, rows in rules.items():
        for site_id in sorted({rule["site_id"] for rule in rows} - {None, *known["site_id"]}):
            yield f"Warning: {name} names hall {site_id}, which is neither in STORE_ID nor loaded."
    yield from _example_notice(rules)
    yield from _rebuild_notice(connection)


def _load_example(connection: "Connection", project: "Project") -> Iterator[str]:
    from etl_assets.warehouse.seeding import seed_example

    yield from seed_example(connection, project.catalog)
    yield "These rules are partly invented. Every payslip that uses them is marked as an example."
    yield from _rebuild_notice(connection)


def _write_template(
    connection: "Connection", project: "Project", folder: Path, version: int | None
) -> Iterator[str]:
    from etl_assets.files.seed_template import write_seed_folder
    from etl_assets.warehouse.config_history import rules_as_of
    from etl_assets.warehouse.seeding import rules_to_edit

    if version is None:
        rules = rules_to_edit(connection, project.catalog)
    else:
        rules = rules_as_of(connection, project.catalog, version)
    for path in write_seed_folder(project.catalog, rules, folder).values():
        yield f"Wrote {path}"
    yield from _example_notice(rules)
    yield f"Edit the files, then load them with `etl seed {shlex.quote(str(folder))}`."


def _list_versions(connection: "Connection") -> Iterator[str]:
    from etl_assets.warehouse.config_history import versions

    for number, seeded_at, origin, tables in versions(connection):
        yield f"{number:>3}  {seeded_at:%Y-%m-%d %H:%M:%S}  {origin}: {', '.join(tables)}"


def _example_notice(rules: Mapping[str, list[Rule]]) -> Iterator[str]:
    if names := [name for name, rows in rules.items() if any(row["is_example"] for row in rows)]:
        yield (
            f"Rows of {', '.join(names)} have is_example set, which marks each payslip that uses "
            "them as an example. Clear that cell in every row that is your hall's real rule."
        )


def _rebuild_notice(connection: "Connection") -> Iterator[str]:
    from etl_assets.warehouse import ledger

    if ledger.owed(connection):
        yield "To bring the figures up to date: etl run --layer dwd --layer dws"
