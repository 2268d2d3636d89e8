"""Runs the same jobs that the UI launches, from this process, and gathers what they did."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dagster as dg

from etl_assets.archive.ingest import Outcome
from etl_assets.days import DayRange, now
from etl_assets.errors import EtlError
from etl_assets.operations.failures import Failure
from etl_assets.operations.run_report import report_on
from etl_assets.operations.runs import DONE, SHORT_ID, find_run
from etl_assets.orchestration import tags
from etl_assets.orchestration.build import table_definitions
from etl_assets.orchestration.dagster_internals import (
    execute_with_own_executor,
    failure_in,
    quicken,
    range_tags,
    storage_errors,
)
from etl_assets.orchestration.ingest_job import INGEST_OP, IngestConfig, ingest_job
from etl_assets.orchestration.io_manager import Progress
from etl_assets.orchestration.jobs import check_job, load_job
from etl_assets.orchestration.run_record import record_end
from etl_assets.orchestration.upkeep import attended
from etl_assets.project import Project
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection, connect, warehouse_dsn
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets.warehouse.schema import open_warehouse
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.verdicts import CheckResult

# The event log has everything; the terminal gets our own summary instead.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class LoadReport:
    run_id: str
    tallies: dict[str, Tally]
    failures: list[Failure]
    skipped: list[str]
    findings: list[CheckResult]

    @property
    def errors(self) -> dict[str, str]:
        return {failure.table: failure.summary for failure in self.failures}


class Launcher:
    def __init__(
        self,
        project: Project,
        connection: Connection,
        instance: dg.DagsterInstance,
        progress: Progress,
    ) -> None:
        self.project = project
        self.connection = connection
        self._instance = instance
        self._progress = progress
        quicken(instance)
        self._definitions = table_definitions(project, progress, is_schema_applied=True)

    def load(
        self,
        names: list[str],
        days: DayRange,
        policy: LoadPolicy,
        site_ids: Iterable[int | None] = (),
        resumes: str | None = None,
    ) -> LoadReport:
        started_at, project, run_id = now(), self.project, str(uuid4())
        run_tags = tags.for_policy(policy) | tags.for_halls(site_ids)
        run_tags |= {tags.RESUMES: resumes} if resumes else {}
        try:
            self._execute(load_job(project, names), days, run_tags, run_id)
        except storage_errors() as error:
            cause, resume = _storage_trouble(error), f"etl run --resume {run_id[:SHORT_ID]}"
            raise EtlError(str(Failure("load", "The run", str(days), cause, resume))) from None
        # The database may have been restarted meanwhile.
        with connect(warehouse_dsn(project.settings)) as connection:
            record_end(self._instance, connection, project, run_id)
            report = report_on(connection, project, find_run(connection, run_id))
            done = [project.catalog[s.table_name] for s in report.steps if s.status in DONE]
            findings = verdicts.findings(connection, done, days, started_at, project.settings)
        tallies = {step.table_name: step.tally for step in report.steps}
        return LoadReport(run_id, tallies, report.failures, report.not_run, findings)

    def check(self, names: list[str], days: DayRange, *, counts: bool = False) -> dict[str, str]:
        """The verdicts go to the warehouse. Returns the errors of checks that could not run."""
        run_tags = {tags.COUNTS_ONLY: "true"} if counts else {}
        return failure_causes(self._execute(check_job(self.project, names), days, run_tags))

    def ingest(self, config: IngestConfig) -> tuple[str, Outcome]:
        """Returns the run's id and what it did, also when some files failed it."""
        outcomes: list[Outcome] = []
        result = ingest_job(self.project, self._progress, outcomes.append).execute_in_process(
            run_config={**QUIET, "ops": {INGEST_OP: {"config": config.model_dump()}}},
            instance=self._instance,
            raise_on_error=False,
        )
        if not outcomes:
            raise EtlError(" ".join(failure_causes(result).values()))
        return result.run_id, outcomes[0]

    def _execute(
        self, job: Any, days: DayRange, run_tags: Mapping[str, str], run_id: str | None = None
    ) -> dg.ExecuteInProcessResult:
        definitions = dg.Definitions.merge(self._definitions, dg.Definitions(jobs=[job]))
        resolved, all_tags = definitions.resolve_job_def(job.name), {**range_tags(days), **run_tags}
        return execute_with_own_executor(resolved, self._instance, QUIET, all_tags, run_id)


@contextmanager
def launcher(project: Project, progress: Progress) -> Iterator[Launcher]:
    with attended(project) as instance, open_warehouse(project) as connection:
        try:
            yield Launcher(project, connection, instance, progress)
        except storage_errors() as error:
            raise EtlError(_storage_trouble(error)) from None


def _storage_trouble(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    said = str(error).partition("\n")[0]
    return f"The database was lost during the run: {said}."


def failure_causes(result: dg.ExecuteInProcessResult) -> dict[str, str]:
    """The cause of each failure, by table."""
    errors: dict[str, str] = {}
    for event in result.all_events:
        has_error = getattr(event.event_specific_data, "error", None)
        if has_error and (event.is_step_failure or not errors):
            errors[(event.step_key or "the run").split("__", 1)[-1]] = failure_in(event).text
    return errors
