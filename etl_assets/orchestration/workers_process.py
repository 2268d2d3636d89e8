"""A Celery worker, which does the steps that runs send it."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from threading import Event, Thread
from typing import Any, NoReturn

import dagster as dg
import msgspec
import psycopg
from celery import Celery, signals, states  # type: ignore[import-untyped]

from etl_assets.orchestration import dagster_internals as internals
from etl_assets.orchestration import tags
from etl_assets.orchestration import workers_broker as broker
from etl_assets.orchestration.build import build_definitions
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.steps import cause_outside_step
from etl_assets.project import Project
from etl_assets.settings import Settings, load_settings
from etl_assets.warehouse.connection import Connection, connect, warehouse_dsn

# Otherwise Postgres keeps a killed worker's locks until its statement ends, and those of a machine
# that lost its power for two hours.
KEEPALIVES = (
    "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=4 "
    "-c tcp_user_timeout=30000 -c client_connection_check_interval=1000"
)
# As many as `etl up` runs at once.
RUNS_REMEMBERED = 4


def work_until_stopped(settings: Settings, steps: int, on_ready: Callable[[str], None]) -> int:
    """Returns the exit status."""
    os.environ["PGOPTIONS"] = f"{KEEPALIVES} {os.environ.get('PGOPTIONS', '')}"
    with connect(warehouse_dsn(settings)) as connection:
        app = broker.celery_app(settings, connection)
    with broker.naming_the_broker(), app.connection_for_write() as probe:
        probe.ensure_connection(max_retries=0)
    name = f"{os.getpid()}@{socket.gethostname()}"
    with open_instance(settings) as instance:
        app.task(name=broker.TASK)(Hand(app, settings, instance, name).take)
        signals.worker_ready.connect(lambda **_: on_ready(name), weak=False)
        worker = app.Worker(
            hostname=name,
            concurrency=steps,
            loglevel="WARNING",
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
    return int(worker.exitcode or 0)


class Hand:
    """One of a worker's processes."""

    def __init__(
        self, app: Celery, settings: Settings, instance: dg.DagsterInstance, name: str
    ) -> None:
        self._app, self._settings, self._instance, self._name = app, settings, instance, name

    def take(self, **message: Any) -> None:
        order, results = broker.Order(**message), self._app.backend
        with connect(warehouse_dsn(self._settings)) as connection:
            if not (
                broker.try_lock(connection, order.claimed)
                and results.get_task_meta(order.name, cache=False)["status"] == states.PENDING
                and broker.is_held(connection, order.wanted)
            ):
                return
            results.store_result(order.name, {"worker": self._name}, states.STARTED)
            with _abandoned_if_unwanted(connection, order):
                outcome = self._outcome(order)
            results.store_result(order.name, outcome, states.SUCCESS)

    def _outcome(self, order: broker.Order) -> dict[str, Any]:
        try:
            return {"events": self._execute(order)}
        except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
            _abandon()
        except Exception as error:
            cause = cause_outside_step(error, self._settings)
            return {"cause": f"On the worker {self._name}: {cause}"}

    def _execute(self, order: broker.Order) -> list[str]:
        instance = self._instance
        job = _job(instance, order.run_id, msgspec.json.encode(order.settings))
        run = instance.get_run_by_id(order.run_id)
        assert run
        if order.attempt > 1 and not tags.resumed_by(run):
            # So the windows that the lost worker stored are not asked for again.
            run = run.with_tags({**run.tags, tags.RESUMES: run.run_id})
        internals.note_on_step(instance, run, order.step_key, f"Taken by the worker {self._name}.")
        return internals.execute_step(instance, job, run, order.step_key)


@lru_cache(RUNS_REMEMBERED)
def _job(instance: dg.DagsterInstance, run_id: str, run_settings: bytes) -> dg.JobDefinition:
    """Made anew for each run, so a new token or table file needs no restart."""
    given = msgspec.json.decode(run_settings)
    settings = load_settings(**{name: given[name] for name in broker.RUN_SETTINGS})
    run = instance.get_run_by_id(run_id)
    assert run
    # Only the run applies table files. A worker whose own differ fails, and changes nothing.
    definitions = build_definitions(Project.load(settings), is_schema_applied=True)
    job: dg.JobDefinition = internals.job_of(definitions, run)
    return job


@contextmanager
def _abandoned_if_unwanted(connection: Connection, order: broker.Order) -> Iterator[None]:
    """A step ends with its run, whether that is cancelled or killed."""
    ended = Event()

    def watch() -> None:
        while not ended.wait(1):
            with suppress(psycopg.Error):
                if broker.is_held(connection, order.wanted):
                    continue
            _abandon()

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _abandon() -> NoReturn:
    """Ends this process, which Celery replaces. An exception would leave locks and threads behind.

    A run that still wants the step finds no outcome, and sends it again.
    """
    os._exit(1)
