"""Whether work is in flight, so that sensors and schedules never double it."""

import time

import dagster as dg

from etl_assets.operations.failures import KILLED
from etl_assets.operations.runs import is_alive
from etl_assets.orchestration import tags
from etl_assets.orchestration.dagster_internals import (
    has_unfinished_backfill,
    mark_failed,
)
from etl_assets.orchestration.jobs import JOBS_THAT_CHANGE_NO_FIGURE
from etl_assets.warehouse.connection import Connection

Status = dg.DagsterRunStatus
UNFINISHED = [Status.QUEUED, Status.STARTING, Status.STARTED, Status.CANCELING]
# A run connects a moment after it starts, and disconnects a moment before it ends.
SECONDS_TO_CONNECT = 30
SECONDS_TO_END = 3


def show_alive(connection: Connection, run_id: str) -> None:
    """Postgres drops this lock with the connection, however the run's process ends."""
    connection.execute("select pg_advisory_lock_shared(hashtextextended($1, 0))", [run_id])


def unfinished_runs(instance: dg.DagsterInstance, connection: Connection) -> list[dg.DagsterRun]:
    """Runs whose process died are marked failed on the way, or they would be waited for forever."""
    runs = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run = record.dagster_run
        has_connected = time.time() - (record.start_time or time.time()) > SECONDS_TO_CONNECT
        if not has_connected or is_alive(connection, run.run_id):
            runs.append(run)
            continue
        time.sleep(SECONDS_TO_END)
        latest = instance.get_run_by_id(run.run_id)
        if latest and not latest.is_finished:
            mark_failed(instance, latest, KILLED)
    return runs


def is_writing(instance: dg.DagsterInstance, connection: Connection) -> bool:
    """Whether any run or backfill is yet to write something that a figure depends on."""
    runs = unfinished_runs(instance, connection)
    return has_unfinished_backfill(instance) or any(
        run.job_name not in JOBS_THAT_CHANGE_NO_FIGURE
        and not tags.is_set(run, tags.ONLY_TICKETS_LEFT)
        for run in runs
    )
