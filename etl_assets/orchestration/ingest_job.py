"""The job that loads files. It is not an asset job: its days are known only once they are read."""

from collections.abc import Callable

import dagster as dg

from etl_assets.archive.ingest import Ingest, Outcome, checked_request
from etl_assets.days import now
from etl_assets.errors import EtlError
from etl_assets.orchestration.dagster_internals import report_materialised
from etl_assets.orchestration.io_manager import Progress
from etl_assets.orchestration.naming import asset_key
from etl_assets.orchestration.one_step_job import one_step_job
from etl_assets.project import Project
from etl_assets.quality.report import split_warnings
from etl_assets.warehouse.tally import save_tally
from etl_assets.warehouse.verdicts import summarise

INGEST_JOB = "manual_ingest"
INGEST_OP = "ingest_files"
SHOWN_FAILURES = 20


class IngestConfig(dg.Config):
    paths: list[str]
    include: list[str] = []  # noqa: RUF012
    observed_at: str | None = None
    accept_deletes: bool = False


def ingest_job(
    project: Project,
    progress: Progress = lambda _table, _tally: None,
    on_outcome: Callable[[Outcome], None] = lambda _outcome: None,
) -> dg.JobDefinition:
    def ingest_files(context: dg.OpExecutionContext, config: IngestConfig) -> None:
        connection, started_at = context.resources.warehouse, now()
        request = checked_request(project, **config.model_dump())
        outcome = Ingest(connection, project, request, progress).run()
        for name, tally in outcome.tallies.items():
            save_tally(connection, context.run.run_id, name, started_at, tally, None)
            table = project.catalog[name]
            if project.is_materialisable(table):
                days = sorted(day for day in outcome.days[name] if day in project.settings.history)
                report_materialised(connection, context, asset_key(table), days)
        on_outcome(outcome)
        serious, _ = split_warnings(project.catalog, outcome.findings)
        troubles = [f"{name} {problem}." for name, problem in outcome.failures.items()]
        troubles += [finding.text for finding in summarise(serious)]
        if troubles:
            raise EtlError("\n".join(troubles[:SHOWN_FAILURES]))

    about = "Loads archives, JSON pages and zips into ODS. It needs no API."
    return one_step_job(project, INGEST_JOB, about, ingest_files, IngestConfig, "extract")
