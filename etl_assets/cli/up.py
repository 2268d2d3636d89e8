"""`etl up`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from etl_assets.cli.options import ApiToken, Env, PgDsn, Port, StoreId
from etl_assets.errors import EtlError, UsageError

if TYPE_CHECKING:
    from etl_assets.project import Project

DEFAULT_PORT = 3000


def up(
    port: Port = DEFAULT_PORT,
    _env: Env = None,
    _dsn: PgDsn = None,
    _token: ApiToken = None,
    _halls: StoreId = None,
) -> None:
    """Serve the Dagster UI and run its daemon, until Ctrl-C."""
    from etl_assets.operations.alerts.watch import announce_failed_start
    from etl_assets.orchestration.upkeep import attended
    from etl_assets.project import Project
    from etl_assets.settings import load_settings
    from etl_assets.warehouse.schema import open_warehouse

    settings = load_settings()
    try:
        project = Project.load(settings)
        settings.require_api()
        with attended(project), open_warehouse(project):
            pass
    except UsageError as error:
        if settings.alert_urls:
            announce_failed_start(settings, error)
        raise
    serve_until_stopped(project, port)


def serve_until_stopped(project: "Project", port: int) -> None:
    from etl_assets.orchestration.instance import dagster_home
    from etl_assets.orchestration.server import HOST, require_free_port, serving
    from etl_assets.orchestration.upkeep import attend_while_running, taking_over

    require_free_port(port)
    settings = project.settings
    with (
        suppress(KeyboardInterrupt),
        taking_over(project) as instance,
        serving(settings, port) as process,
    ):
        typer.echo(f"The UI is at http://{HOST}:{port}/asset-groups. Ctrl-C stops it.")
        attend_while_running(project, instance, process)
        raise EtlError(f"Dagster stopped by itself. See {dagster_home(settings) / 'server.log'}.")
