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
def url(demo: Demo = False, _env: Env = None) -> None:
    """Start it if need be and print its URL, as in: psql "$(etl db url)"."""
    typer.echo(_cluster(demo).start())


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
