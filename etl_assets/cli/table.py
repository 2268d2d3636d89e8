"""`etl table`."""

from typing import Annotated

import typer

from etl_assets.cli.options import Env, PgDsn, load_project
from etl_assets.errors import UsageError

app = typer.Typer(help="Copy a table's file, or see what became of its rows.", no_args_is_help=True)


@app.command()
def copy(name: Annotated[str, typer.Argument(metavar="TABLE")], _env: Env = None) -> None:
    """Put an editable copy of a table's file and examples in ETL_TABLES_DIR, to replace ours."""
    from etl_assets.settings import load_settings
    from etl_assets.tables.catalog import EXAMPLES_SUFFIX, USER_FOLDERS, load_catalog

    folder = load_settings().etl_tables_dir
    if folder is None:
        raise UsageError("Set ETL_TABLES_DIR to the folder that is to hold your own tables.")
    original = load_catalog()[name].file
    if original.parent.name not in USER_FOLDERS:
        raise UsageError(f"{name} holds rows that people supply, so its columns are fixed.")
    target = folder / original.parent.name / original.name
    if target.exists():
        raise UsageError(f"{target} exists already. Edit it, or remove it to start again.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(original.read_bytes())
    typer.echo(f"Edit {target}, then run `etl init`.")
    examples, own = (path.with_suffix(EXAMPLES_SUFFIX) for path in (original, target))
    if examples.exists() and own.exists():
        typer.echo(f"{own} is kept as it is. Our examples are in {examples}.")
    elif examples.exists():
        own.write_bytes(examples.read_bytes())
        typer.echo(f"Its examples are in {own}. `etl test {name}` runs them.")


@app.command()
def flow(
    names: Annotated[list[str] | None, typer.Argument(metavar="[TABLE]...")] = None,
    _env: Env = None,
    _dsn: PgDsn = None,
) -> None:
    """Show the rows that joins and filters lost or gained, in each table's newest build."""
    project = load_project()
    from etl_assets.warehouse.row_flow import row_flows
    from etl_assets.warehouse.schema import open_warehouse

    chosen = [project.catalog[name].name for name in names or project.catalog.tables]
    with open_warehouse(project) as connection:
        lines = [found.text for found in row_flows(connection, chosen)]
    typer.echo("\n".join(lines) or "No join or filter was seen to change the number of rows.")
