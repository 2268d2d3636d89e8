"""Records a step as it runs, and turns its error into a failure that says how to resume."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

import dagster as dg
import psycopg

from etl_assets.days import merged, now
from etl_assets.errors import EtlError
from etl_assets.operations import runs
from etl_assets.operations.failures import Failure, Stage, cause_of, main_stage, stage_of
from etl_assets.operations.resume import Unread, left_to_read
from etl_assets.operations.runs import Action, Step
from etl_assets.operations.usage import Meter
from etl_assets.orchestration.run_record import planned_run
from etl_assets.project import Project
from etl_assets.settings import Settings
from etl_assets.tables.spec import Table
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.tally import Tally

Context = dg.OpExecutionContext | dg.AssetExecutionContext | dg.AssetCheckExecutionContext


class StepRecorder:
    """Within `recording`, the step's code adds to `tally`. A step with no table is a whole job."""

    def __init__(
        self,
        context: Context,
        project: Project,
        connection: Connection,
        table: Table | None = None,
        action: Action = "job",
    ) -> None:
        self._context, self._project, self._connection = context, project, connection
        self._table = table
        name = table.name if table else context.run.job_name
        self.step = Step(context.run.run_id, name, action, now())
        self.tally = Tally()
        self.meter = Meter(getattr(context.resources, "feiqiu", None))

    @contextmanager
    def recording(self, stage: Stage | None = None) -> Iterator[None]:
        """`stage` is that of errors which do not say where they belong."""
        step = self.step
        try:
            runs.save_step(self._connection, step)
            yield
            step.status = "succeeded"
        except Exception as error:
            failure = self._failure(error, stage or main_stage(self._table))
            step.status, step.stage = "failed", failure.stage
            step.failed_days, step.error = failure.days, failure.cause
            metadata = {name: text for name, text in asdict(failure).items() if text}
            # Only a bug of ours is worth a traceback.
            bug = None if isinstance(error, EtlError | psycopg.Error) else error
            raise dg.Failure(str(failure), metadata, allow_retries=False) from bug
        finally:
            step.count(self.tally)
            step.requests, step.cpu_seconds, step.peak_memory_mb = self.meter.usage()
            step.ended_at = now()
            # What cannot be written now is copied from Dagster's log when the run has ended.
            with suppress(psycopg.Error):
                runs.save_step(self._connection, step)

    def unread(self) -> list[Unread]:
        """What neither this attempt at the step nor an earlier one has stored."""
        [run] = runs.runs_where(self._connection, "run_id = $1", self.step.run_id)
        return left_to_read(self._connection, self._project, run, self.step.table_name)

    def _failure(self, error: Exception, stage: Stage) -> Failure:
        # From Dagster, because our own connection may be what has failed.
        run = planned_run(self._context.instance, self._project, self._context.run)
        days = [run.days] if run.days else []
        with suppress(psycopg.Error):
            if self.step.action == "load":
                days = merged(part.days for part in self.unread()) or days
        return Failure(
            stage_of(error, stage),
            self.step.table_name,
            ", ".join(map(str, days)) or None,
            cause_of(error, self._project.settings),
            run.resume,
        )


def cause_outside_step(error: Exception, settings: Settings) -> str:
    """Of a failure to begin a step at all, which Dagster wraps in errors of its own."""
    while isinstance(error.__cause__, Exception):
        error = error.__cause__
    return cause_of(
        EtlError(error.description) if isinstance(error, dg.Failure) else error, settings
    )
