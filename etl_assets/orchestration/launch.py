"""Runs the same jobs that the UI launches, in this process, and gathers what they did."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dagster as dg

from etl_assets.archive.ingest import Outcome
from etl_assets.days import DayRange, now
from etl_assets.errors import EtlError
from etl_assets.orchestration import tags
from etl_assets.orchestration.build import table_definitions
from etl_assets.orchestration.dagster_internals import range_tags
from etl_assets.orchestration.ingest_job import INGEST_OP, IngestConfig, ingest_job
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.io_manager import Progress
from etl_assets.orchestration.jobs import check_job, load_job
from etl_assets.project import Project
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets.warehouse.schema import open_warehouse
from etl_assets.warehouse.tally import Tally, run_tallies
from etl_assets.warehouse.verdicts import CheckResult

# The event log has everything; the terminal gets our own summary instead.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
FAILURE_PREFIX = f"{dg.Failure.__module__}.{dg.Failure.__name__}: "


@dataclass(frozen=True)
class RunReport:
    run_id: str
    tallies: dict[str, Tally]
    errors: dict[str, str]
    skipped: list[str]
    findings: list[CheckResult]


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
        self._definitions = table_definitions(project, progress)

    def load(
        self,
        names: list[str],
        days: DayRange,
        policy: LoadPolicy,
        site_ids: Iterable[int | None] = (),
    ) -> RunReport:
        started_at = now()
        run_tags = tags.for_policy(policy) | tags.for_halls(site_ids)
        run_id, errors = self._execute(load_job(self.project, names), days, run_tags)
        tallies = run_tallies(self.connection, run_id)
        finished = [self.project.catalog[name] for name in tallies if name not in errors]
        return RunReport(
            run_id=run_id,
            tallies=tallies,
            errors=errors,
            skipped=[name for name in names if name not in tallies and name not in errors],
            findings=verdicts.findings(
                self.connection, finished, days, started_at, self.project.settings
            ),
        )

    def check(self, names: list[str], days: DayRange, *, counts: bool = False) -> dict[str, str]:
        """The verdicts go to the warehouse. Returns the errors of checks that could not run."""
        run_tags = {tags.COUNTS_ONLY: "true"} if counts else {}
        return self._execute(check_job(self.project, names), days, run_tags)[1]

    def ingest(self, config: IngestConfig) -> tuple[str, Outcome]:
        """Returns the run's id and what it did, also when some files failed it."""
        outcomes: list[Outcome] = []
        result = ingest_job(self.project, self._progress, outcomes.append).execute_in_process(
            run_config={**QUIET, "ops": {INGEST_OP: {"config": config.model_dump()}}},
            instance=self._instance,
            raise_on_error=False,
        )
        if not outcomes:
            raise EtlError(" ".join(_errors(result).values()))
        return result.run_id, outcomes[0]

    def _execute(
        self, job: Any, days: DayRange, run_tags: Mapping[str, str]
    ) -> tuple[str, dict[str, str]]:
        definitions = dg.Definitions.merge(self._definitions, dg.Definitions(jobs=[job]))
        result = definitions.resolve_job_def(job.name).execute_in_process(
            run_config=QUIET,
            instance=self._instance,
            tags={**range_tags(days), **run_tags},
            raise_on_error=False,
        )
        return result.run_id, _errors(result)


@contextmanager
def launcher(project: Project, progress: Progress) -> Iterator[Launcher]:
    with open_warehouse(project) as connection, open_instance(project.settings) as instance:
        yield Launcher(project, connection, instance, progress)


def _errors(result: dg.ExecuteInProcessResult) -> dict[str, str]:
    """The innermost message of each failure, by table."""
    errors: dict[str, str] = {}
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        if error and (event.is_step_failure or not errors):
            while error.cause:
                error = error.cause
            name = (event.step_key or "the run").split("__", 1)[-1]
            errors[name] = error.message.strip().removeprefix(FAILURE_PREFIX)
    return errors
