"""`etl init`."""

import typer

from etl_assets.cli.options import ApiToken, Env, PgDsn, StoreId, load_project


def init(
    _env: Env = None, _dsn: PgDsn = None, _token: ApiToken = None, _halls: StoreId = None
) -> None:
    """Create or migrate the schemas. Repeatable; drops no table."""
    project = load_project()
    from etl_assets.warehouse.connection import connect, warehouse_dsn
    from etl_assets.warehouse.migrations import FORMAT_VERSION
    from etl_assets.warehouse.reader_role import admit_reader
    from etl_assets.warehouse.schema import apply_schema

    with connect(warehouse_dsn(project.settings)) as connection:
        for change in apply_schema(connection, project.catalog, project.settings.calendar):
            typer.echo(change)
        if news := admit_reader(connection):
            typer.echo(news)
    tables = len(project.catalog.tables)
    typer.echo(f"The warehouse is up to date: {tables} tables, format {FORMAT_VERSION}.")
