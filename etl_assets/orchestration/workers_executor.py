"""dagster-celery's executor, made to notice a lost worker within seconds and not after an hour."""

import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import dagster as dg
from celery import Celery, states  # type: ignore[import-untyped]
from dagster_celery.executor import CeleryExecutor

from etl_assets.errors import EtlError
from etl_assets.operations.runs import leave_run
from etl_assets.orchestration import dagster_internals as internals
from etl_assets.orchestration import workers_broker as broker
from etl_assets.orchestration.io_manager import Progress
from etl_assets.orchestration.resources import as_failure
from etl_assets.project import Project
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.tally import Tally

MOST_ATTEMPTS = 3
SECONDS_BETWEEN_LOOKS = 1
SECONDS_BEFORE_SENDING_AGAIN = 10
# Long enough for systemd to start a worker again.
SECONDS_WITHOUT_WORKERS = 30
NO_WORKER = "No worker answers."


class WorkersExecutor(CeleryExecutor):
    def __init__(
        self, project: Project, warehouse: dg.ResourceDefinition, progress: Progress
    ) -> None:
        super().__init__(retries=self.for_cli().retries)  # type: ignore[no-untyped-call]
        self._project, self._warehouse, self._progress = project, warehouse, progress

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        # As in a run of one process, this applies changed table files and shows the run alive.
        with internals.run_resource(plan_context, self._warehouse) as connection:
            with broker.celery_app(self._project.settings, connection) as app:
                if not (absence := _why_no_workers(app)):
                    crew = Crew(app, connection, self._project, plan_context, self._progress)
                    with as_failure(), broker.naming_the_broker():
                        yield from internals.celery_loop(plan_context, execution_plan, crew.submit)
                    return
            warning = f"{absence} This run does its own steps."
            plan_context.log.warning(warning)
            print(f"Warning: {warning}", file=sys.stderr)
            yield from internals.execute_here(plan_context, execution_plan)


def _why_no_workers(app: Celery) -> str | None:
    try:
        with broker.naming_the_broker():
            return None if broker.has_workers(app) else NO_WORKER
    except EtlError as error:
        return str(error)


class Crew:
    """The workers, as one run sees them."""

    def __init__(
        self, app: Celery, connection: Connection, project: Project, run: Any, progress: Progress
    ) -> None:
        self.app, self.connection = app, connection
        self.under_way: list[Assignment] = []
        self._project, self._run, self._progress = project, run, progress
        self._seen_at = time.monotonic()

    def submit(self, step: Any) -> "Assignment":
        settings = self._project.settings.model_dump(mode="json", include=broker.RUN_SETTINGS)
        order = broker.Order(self._run.run_id, step.key, settings)
        goes_last = internals.goes_last(step)
        self.under_way.append(Assignment(self, order, self._run.for_step(step), goes_last))
        return self.under_way[-1]

    def note_work_on(self, step_key: str) -> None:
        self._seen_at = time.monotonic()
        if table := self._project.catalog.tables.get(step_key.partition("__")[2]):
            self._progress(table, Tally())

    def require_workers(self) -> None:
        """Workers that are busy with another run's steps are waited for."""
        if time.monotonic() - self._seen_at > SECONDS_WITHOUT_WORKERS:
            if not broker.has_workers(self.app):
                raise EtlError("Every worker has gone. Start one with `etl worker`.")
            self._seen_at = time.monotonic()


class Assignment:
    """One step, in place of Celery's own result: the loop calls `ready`, `get` and `revoke`."""

    def __init__(self, crew: Crew, order: broker.Order, context: Any, goes_last: bool) -> None:
        self._crew, self._order, self._context = crew, order, context
        self._results, self._connection = crew.app.backend, crew.connection
        self._goes_last, self._was_alone = goes_last, False
        self._is_revoked = False
        self._sent_at = self._looked_at = 0.0
        self._outcome: dict[str, Any] = {}
        if not goes_last:
            self._begin()

    def ready(self) -> bool:
        if self._is_revoked:
            return not broker.is_held(self._connection, self._order.claimed)
        if not self._sent_at:
            self._begin_if_last()
            return False
        state = self._state()
        if state == states.SUCCESS:
            return True
        if time.monotonic() - self._looked_at < SECONDS_BETWEEN_LOOKS:
            return False
        self._looked_at = time.monotonic()
        if state == states.PENDING:
            self._crew.require_workers()
            # A worker may have died with the message in hand. A second copy is harmless.
            if time.monotonic() - self._sent_at > SECONDS_BEFORE_SENDING_AGAIN:
                self._send()
        elif broker.is_held(self._connection, self._order.claimed):
            self._crew.note_work_on(self._order.step_key)
        # Read again, since the step may have ended between the two looks.
        elif self._state() == states.STARTED:
            self._replace_lost_worker()
        return "cause" in self._outcome

    def get(self) -> list[str]:
        self._crew.under_way.remove(self)
        self._crew.note_work_on(self._order.step_key)
        self._withdraw()
        if cause := self._outcome.get("cause"):
            return [internals.fail_step(self._context, cause)]
        return list(self._outcome.get("events", []))

    def revoke(self) -> None:
        self._is_revoked = True
        self._withdraw()

    def _begin(self) -> None:
        broker.try_lock(self._connection, self._order.wanted)
        self._send()

    def _begin_if_last(self) -> None:
        """Twice in a row, because the loop submits a step's readers only after this has looked."""
        is_alone = all(other._goes_last for other in self._crew.under_way)
        if is_alone and self._was_alone:
            self._begin()
        self._was_alone = is_alone

    def _send(self) -> None:
        self._crew.app.send_task(broker.TASK, kwargs=asdict(self._order), ignore_result=True)
        self._sent_at = time.monotonic()

    def _withdraw(self) -> None:
        broker.unlock(self._connection, self._order.wanted)

    def _state(self) -> str:
        stored = self._results.get_task_meta(self._order.name, cache=False)
        self._outcome = stored["result"] or {}
        return str(stored["status"])

    def _replace_lost_worker(self) -> None:
        order, lost = self._order, f"The worker {self._outcome['worker']} was lost"
        leave_run(self._connection, order.run_id)
        if order.attempt == MOST_ATTEMPTS:
            self._outcome = {"cause": f"{lost} during this step, on attempt {order.attempt}."}
            return
        self._context.log.warning(f"{lost} during this step, which another now takes up.")
        self._withdraw()
        self._order = replace(order, attempt=order.attempt + 1)
        self._begin()
