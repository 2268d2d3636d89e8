"""`etl db`: the embedded database, which commands start when they need it and leave running."""

from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli.options import Env
from etl_assets.errors import UsageError

if TYPE_CHECKING:
    from etl_assets.warehouse.embedded import EmbeddedCluster

app = typer.Typer(help="Connect to the embedded database, or stop it.", no_args_is_help=True)
Demo = Annotated[bool, typer.Option("--demo", help="The demo's database.")]


@app.command()
def url(
    demo: Demo = False,
    reader: Annotated[
        bool, typer.Option("--reader", help="As the role that can only read DWD and DWS.")
    ] = False,
    _env: Env = None,
) -> None:
    """Start it if need be and print its URL, as in: psql "$(etl db url)"."""
    from etl_assets.warehouse.connection import connect
    from etl_assets.warehouse.migrations import stored_version
    from etl_assets.warehouse.reader_role import admit_reader, reader_role

    cluster = _cluster(demo)
    dsn = cluster.start()
    if reader:
        with connect(dsn) as connection:
            if not stored_version(connection):
                raise UsageError("There is no warehouse yet. Run `etl init`.")
            admit_reader(connection)
            dsn = cluster.dsn_of(reader_role(connection))
    typer.echo(dsn)


@app.command()
def stop(demo: Demo = False, _env: Env = None) -> None:
    """Stop it. Its data stays."""
    _cluster(demo).stop()


def _cluster(demo: bool) -> "EmbeddedCluster":
    from etl_assets.cli.demo import demo_home
    from etl_assets.settings import load_settings
    from etl_assets.warehouse.embedded import EmbeddedCluster

    if demo:
        return EmbeddedCluster(demo_home())
    settings = load_settings()
    if settings.pg_dsn:
        raise UsageError("PG_DSN is set, so there is no embedded database.")
    return EmbeddedCluster(settings.home)
