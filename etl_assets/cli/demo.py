"""`etl demo`."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from etl_assets.cli.options import Env, Port, load_project
from etl_assets.cli.up import DEFAULT_PORT, serve_until_stopped
from etl_assets.days import BusinessCalendar, DayRange
from etl_assets.errors import EtlError

SIMULATED_CALENDAR = BusinessCalendar(8)


def demo(
    days: Annotated[int, typer.Option(min=1, max=1000, help="Closed days to simulate.")] = 35,
    ui: Annotated[bool, typer.Option(help="Serve the UI once the hall is loaded.")] = True,
    port: Port = DEFAULT_PORT,
    _env: Env = None,
) -> None:
    """Load a simulated hall into a database of its own, and serve the UI. Needs no settings."""
    from etl_assets.cli.run import chosen_tables
    from etl_assets.cli.run_display import run_with_display
    from etl_assets.orchestration.server import require_free_port
    from etl_assets.reports.publish import publish
    from etl_assets.warehouse.embedded import EmbeddedCluster
    from etl_assets.warehouse.schema import open_warehouse
    from etl_assets.warehouse.seeding import seed_example

    if ui:
        require_free_port(port)
    home, today = demo_home(), SIMULATED_CALENDAR.today()
    history = DayRange(DayRange(today, today).widened(days).first, today)
    cluster = EmbeddedCluster(home)
    with _emptied(home), _simulator(history.first) as api, ExitStack() as on_exit:
        _use_only({**api, "ETL_HOME": str(home), "HISTORY_START": str(history.first)})
        project = load_project()
        on_exit.callback(cluster.stop)
        with open_warehouse(project) as connection:
            seed_example(connection, project.catalog)
        typer.echo(f"Loading a simulated hall, {history}.")
        if not run_with_display(project, chosen_tables(project, [], []), history):
            raise typer.Exit(1)
        with open_warehouse(project) as connection:
            published = publish(connection, project, None, home / "reports", "zh")
        typer.echo(f"The owner's report: {published.page}")
        typer.echo(f"The payroll workbook: {published.workbook}")
        typer.echo(f"To query it: psql '{cluster.dsn}'")
        if ui:
            serve_until_stopped(project, port)
        else:
            on_exit.pop_all()
            typer.echo("The database is still running. `etl db stop --demo` stops it.")


def demo_home() -> Path:
    from etl_assets.settings import configured_home

    return configured_home() / "demo"


@contextmanager
def _emptied(home: Path) -> Iterator[None]:
    """The simulated history begins on a different day each day, so each demo starts afresh."""
    from filelock import FileLock, Timeout

    from etl_assets.warehouse.embedded import EmbeddedCluster

    home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker = home / "made-by-etl-demo"
    try:
        lock = FileLock(home.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise EtlError("A demo is running already. Stop it first.") from None
    with lock:
        if home.exists():
            if not marker.exists():
                raise EtlError(f"The demo would replace {home}, which it did not make. Move it.")
            EmbeddedCluster(home).stop()
            shutil.rmtree(home)
        home.mkdir(mode=0o700)
        marker.touch()
        yield


@contextmanager
def _simulator(first_day: date) -> Iterator[dict[str, str]]:
    """Yields the settings that reach it. It exits when its input closes, even if we are killed."""
    command = [sys.executable, "-m", "etl_assets.simulator", "--first-day", str(first_day)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        ready = process.stdout.readline() if process.stdout else b""
        if not ready:
            raise EtlError("The simulator did not start.")
        api = json.loads(ready)
        yield {
            "API_BASE": api["url"],
            "API_TOKEN": api["token"],
            "STORE_ID": ",".join(map(str, api["site_ids"])),
            "API_RATE_LIMIT": "0",
            "no_proxy": "127.0.0.1",
        }


def _use_only(settings: dict[str, str]) -> None:
    """Forgets every configured setting, so that the demo cannot reach a real warehouse or API."""
    from etl_assets.settings import ENV_FILE_VARIABLE, Settings

    for name in [name for name in os.environ if name.lower() in Settings.model_fields]:
        del os.environ[name]
    os.environ.update(settings | {ENV_FILE_VARIABLE: os.devnull})
