"""`etl worker`."""

from typing import Annotated

import typer

from etl_assets.cli.options import ApiToken, Env, PgDsn, load_project
from etl_assets.errors import UsageError


def worker(
    steps: Annotated[
        int, typer.Option(min=1, max=64, help="How many steps to do at once, a process each.")
    ] = 1,
    _env: Env = None,
    _dsn: PgDsn = None,
    _token: ApiToken = None,
) -> None:
    """Do the steps of loads and checks as a Celery worker, until stopped."""
    settings = load_project().settings
    if not settings.celery_broker_url:
        raise UsageError("A worker needs CELERY_BROKER_URL, such as redis://127.0.0.1:6379/0.")
    from etl_assets.orchestration.workers import require_celery_if_chosen

    require_celery_if_chosen(settings)
    from etl_assets.orchestration.workers_process import work_until_stopped

    def announce(name: str) -> None:
        typer.echo(f"The worker {name} is ready. Ctrl-C stops it.")

    raise typer.Exit(work_until_stopped(settings, steps, announce))
