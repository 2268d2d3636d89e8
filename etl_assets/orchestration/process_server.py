"""The server that forks a large run's processes. Importing this does not import Dagster."""

import multiprocessing
import os
from multiprocessing import forkserver
from multiprocessing.context import ForkServerContext

from etl_assets.settings import Settings

# A smaller run is over in about the time that the processes take to start.
FEWEST_HALL_DAYS = 7
FEWEST_STEPS = 4
SAFE_PATH = "PYTHONSAFEPATH"
PRELOADED = [
    "etl_assets.collector",
    "etl_assets.orchestration.step_process",
    "dagster_postgres",
    "psutil",
]


def is_worth_sharing(settings: Settings, steps: int, days: int, halls: int = 0) -> bool:
    """With no `halls`, the run is of them all."""
    hall_days = days * (halls or len(settings.site_ids) or 1)
    has_processes = settings.etl_processes > 1 and not settings.celery_broker_url
    return has_processes and steps >= FEWEST_STEPS and hall_days >= FEWEST_HALL_DAYS


def start_process_server() -> ForkServerContext:
    """A plain fork would not be safe, since a run's process has threads and connections."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    # It is started as `python -c`, which would import any random.py in the working folder.
    before = os.environ.get(SAFE_PATH, "")
    os.environ[SAFE_PATH] = "1"
    try:
        forkserver.ensure_running()
    finally:
        os.environ[SAFE_PATH] = before
    return context


def start_early_if_large(settings: Settings, steps: int, days: int) -> None:
    """The server then imports Dagster on another core, while the command does the same."""
    if is_worth_sharing(settings, steps, days):
        start_process_server()
