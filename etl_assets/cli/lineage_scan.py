"""`etl lineage scan`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli.json_output import echo_json, failure_as_json
from etl_assets.cli.options import Json
from etl_assets.errors import UsageError

if TYPE_CHECKING:
    from etl_assets.lineage.scan_summary import FileSummary

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")]
SameDatabase = Annotated[
    list[str] | None,
    typer.Option(metavar="A=B", help="These connections are one database, B. Repeatable."),
]
Catalogues = Annotated[
    list[Path] | None,
    typer.Option(
        "--catalogue",
        "--catalog",
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="The columns of tables, as CSV or CREATE TABLE, to resolve select *. Repeatable.",
    ),
]
Variable = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME=VALUE", help="The value of ${NAME}. Repeatable."),
]
Dialect = Annotated[
    str | None, typer.Option(metavar="NAME", help="The SQL dialect, where a file does not say.")
]
Database = Annotated[
    str, typer.Option(metavar="NAME", help="The database that plain SQL scripts run in.")
]


def scan(
    paths: Paths,
    same_database: SameDatabase = None,
    catalogue: Catalogues = None,
    variable: Variable = None,
    dialect: Dialect = None,
    database: Database = "",
    as_json: Json = False,
) -> None:
    """Read the lineage of Kettle, FineReport and SQL files, and keep it for the graph."""
    from etl_assets.lineage.scan import KINDS, find_files, scan_files
    from etl_assets.lineage.scan_catalogue import own_tables, read_catalogue
    from etl_assets.lineage.scan_databases import Catalogue, Databases, aliases_of
    from etl_assets.lineage.scan_findings import WHOLE_FILE
    from etl_assets.lineage.scan_joining import unified
    from etl_assets.lineage.scan_store import save_scan
    from etl_assets.lineage.scan_summary import summarise

    with failure_as_json(as_json):
        aliases = aliases_of(map(_connection_names, same_database or ()))
        variables = dict(map(_assignment, variable or ()))
        dialect = dialect and _known_dialect(dialect)
        listed = read_catalogue(catalogue or (), dialect)
        databases = Databases(aliases, Catalogue(listed, own_tables().starred), dialect)
        files = find_files(paths)
        result = scan_files(files, databases, variables, database)
        save_scan(_home(), paths, result)
    summaries = [summarise(job, str(files.get(Path(job.id), job.id))) for job in result.jobs]
    if as_json:
        echo_json({"files": summaries})
    else:
        _print(summaries)
    for job, joined in zip(result.jobs, unified(result.jobs), strict=True):
        for doubt in joined.unresolved[len(job.unresolved) :]:
            typer.echo(f"Warning: {job.id}: {doubt}.", err=True)
    if not files:
        typer.echo(f"Warning: there are no {', '.join(KINDS)} files there.", err=True)
    elif all(any(each.place == WHOLE_FILE for each in job.unresolved) for job in result.jobs):
        raise typer.Exit(1)


def _home() -> Path:
    """A scan needs no settings, unless --env asks for those of an environment."""
    from etl_assets.settings import ENV_NAME_VARIABLE, configured_home, load_settings

    return load_settings().home if os.environ.get(ENV_NAME_VARIABLE) else configured_home()


def _connection_names(option: str) -> list[str]:
    names = [name.strip() for name in option.split("=")]
    if len(names) < 2 or not all(names):
        raise UsageError("Write --same-database as NAME=NAME, such as reporting=dw.")
    return names


def _assignment(option: str) -> tuple[str, str]:
    name, equals, value = option.partition("=")
    if not name or not equals:
        raise UsageError("Write --var as NAME=VALUE, such as SCHEMA=sales.")
    return name, value


def _known_dialect(name: str) -> str:
    from sqlglot import Dialects

    known = [dialect.value for dialect in Dialects if dialect.value]
    if name.lower() not in known:
        raise UsageError(f"There is no dialect {name}. The dialects are {', '.join(known)}.")
    return name.lower()


def _print(summaries: Sequence["FileSummary"]) -> None:
    for file in summaries:
        typer.echo(file.path)
        for label, names in (
            ("reads", file.reads + file.other_reads),
            ("writes", file.writes + file.other_writes),
            ("calls", file.calls),
        ):
            if names:
                typer.echo(f"  {label:<11}{', '.join(names)}")
        for reason in file.unresolved:
            typer.echo(f"  unresolved {reason}")
    columns = sum(len(file.columns) + len(file.other_columns) for file in summaries)
    unresolved = sum(len(file.unresolved) for file in summaries)
    typer.echo(f"Files: {len(summaries):,}. Column links: {columns:,}. Unresolved: {unresolved:,}.")
