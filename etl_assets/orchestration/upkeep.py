"""What is done between runs, by `etl up` and by each command that runs: tidying and alerts.

It is no sensor, because sensors stop when the database does.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

import dagster as dg
from filelock import Timeout

from etl_assets.days import now
from etl_assets.errors import EtlError, UsageError
from etl_assets.operations.alerts.incidents import Trouble
from etl_assets.operations.alerts.watch import Watch
from etl_assets.operations.daemon_lock import daemon_lock
from etl_assets.operations.failures import cause_of
from etl_assets.operations.runs import forget_old_runs
from etl_assets.orchestration.activity import unfinished_runs
from etl_assets.orchestration.dagster_internals import (
    cancel_backfills,
    launched_by,
    mark_canceled,
    prune_log,
)
from etl_assets.orchestration.instance import dagster_home, open_instance
from etl_assets.orchestration.resources import peek_at_warehouse
from etl_assets.orchestration.run_record import record_ends
from etl_assets.project import Project
from etl_assets.settings import load_settings

LOG_KEPT_FOR = timedelta(days=7)
SECONDS_BETWEEN_LOOKS = 10


def tidy(project: Project, instance: dg.DagsterInstance) -> list[str]:
    """Clears dead runs, completes the record and, once a day, prunes. Returns what went wrong."""
    stamp, today = dagster_home(project.settings) / "pruned-on", str(now().date())
    try:
        with peek_at_warehouse(project) as connection:
            if connection is None:
                return []
            unfinished_runs(instance, connection)
            record_ends(instance, connection, project, now() - LOG_KEPT_FOR)
            if not stamp.exists() or stamp.read_text() != today:
                prune_log(connection, now() - LOG_KEPT_FOR)
                forget_old_runs(connection)
                stamp.write_text(today)
    except Exception as error:
        return [f"Could not tidy the run history. {cause_of(error, project.settings)}"]
    return []


@contextmanager
def attended(project: Project) -> Iterator[dg.DagsterInstance]:
    """The instance for a command's runs. With it, cron needs no `etl up` to tidy and to alert."""
    watch, problems = Watch(project), []
    try:
        with open_instance(project.settings) as instance:
            try:
                yield instance
            finally:
                problems += tidy(project, instance)
    finally:
        _warn(problems + (watch.look() if watch.channels else []))


@contextmanager
def taking_over(project: Project) -> Iterator[dg.DagsterInstance]:
    """Held by the only daemon, which may therefore clear what the last one left behind."""
    with open_instance(project.settings) as instance:
        try:
            # Those who only ask whether we run hold it for an instant.
            lock = daemon_lock(project.settings).acquire(timeout=0.2)
        except Timeout:
            raise EtlError("`etl up` is running already for this ETL_HOME.") from None
        with lock:
            _clear_the_queue(instance)
            yield instance


def attend_while_running(
    project: Project, instance: dg.DagsterInstance, dagster: subprocess.Popen[bytes]
) -> None:
    watch, said = Watch(project), set[str]()
    while dagster.poll() is None:
        # A token is replaced without a restart. A file caught half edited changes nothing.
        with suppress(UsageError):
            token = {"api_token": load_settings().api_token}
            watch.project = replace(project, settings=project.settings.model_copy(update=token))
        problems = tidy(project, instance) + watch.look(daemon=[])
        _warn([problem for problem in problems if problem not in said])
        said = set(problems)
        with suppress(subprocess.TimeoutExpired):
            dagster.wait(SECONDS_BETWEEN_LOOKS)
    detail = "Nothing is loaded or checked until `etl up` is started again."
    _warn(watch.look(daemon=[Trouble("stopped", "Dagster stopped by itself", detail)]))


def _clear_the_queue(instance: dg.DagsterInstance) -> None:
    """The schedules and the sensor ask again for what is due. Nobody would for a person's work."""
    cancel_backfills(instance)
    starting, queued = dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.QUEUED
    for run in instance.get_runs(dg.RunsFilter(statuses=[starting, queued])):
        if run.status == starting or launched_by(run).startswith(("schedule", "sensor")):
            mark_canceled(instance, run, "It had not started when `etl up` last stopped.")


def _warn(problems: list[str]) -> None:
    for problem in problems:
        print(f"Warning: {problem}", file=sys.stderr, flush=True)
