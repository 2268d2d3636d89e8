"""Runs the same job that the UI launches, in this process, and gathers what it did."""

from collections.abc import Iterable
from dataclasses import dataclass

import dagster as dg

from etl_assets.days import DayRange, now
from etl_assets.orchestration.assets import ACCEPT_DELETES_TAG
from etl_assets.orchestration.build import LOAD_JOB, build_definitions
from etl_assets.orchestration.dagster_internals import RANGE_END_TAG, RANGE_START_TAG
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.io_manager import Progress
from etl_assets.orchestration.project import Project, asset_key
from etl_assets.orchestration.resources import open_warehouse
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.tally import Tally, run_tallies
from etl_assets.warehouse.verdicts import Finding

# The event log has everything; the terminal gets our own summary instead.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class RunReport:
    run_id: str
    tallies: dict[str, Tally]
    errors: dict[str, str]
    skipped: list[str]
    problems: list[Finding]
    warnings: list[Finding]

    @property
    def ok(self) -> bool:
        return not (self.errors or self.skipped or self.problems)


def run_tables(
    project: Project,
    names: Iterable[str],
    days: DayRange,
    *,
    accept_deletes: bool = False,
    progress: Progress | None = None,
) -> RunReport:
    tables = [project.catalog[name] for name in names]
    started_at = now()
    with open_warehouse(project) as connection, open_instance(project.settings) as instance:
        job = build_definitions(project, progress).resolve_job_def(LOAD_JOB)
        result = job.execute_in_process(
            run_config=QUIET,
            instance=instance,
            asset_selection=[asset_key(table) for table in tables],
            tags=range_tags(days) | ({ACCEPT_DELETES_TAG: "true"} if accept_deletes else {}),
            raise_on_error=False,
        )
        tallies = run_tallies(connection, result.run_id)
        errors = step_errors(result)
        finished = [name for name in tallies if name not in errors]
        found = verdicts.summarise(verdicts.findings(connection, finished, days, started_at))
    problems = [finding for finding in found if is_problem(project, finding)]
    return RunReport(
        run_id=result.run_id,
        tallies=tallies,
        errors=errors,
        skipped=[t.name for t in tables if t.name not in tallies and t.name not in errors],
        problems=problems,
        warnings=[finding for finding in found if finding not in problems],
    )


def range_tags(days: DayRange) -> dict[str, str]:
    return {RANGE_START_TAG: str(days.first), RANGE_END_TAG: str(days.last)}


def is_problem(project: Project, finding: Finding) -> bool:
    """Tickets feed no figure, so whatever is wrong with them is only a warning."""
    table = project.catalog[finding.table_name]
    is_tickets = isinstance(table, OdsTable) and table.shape == "per_bill"
    return finding.status != "warning" and not is_tickets


def step_errors(result: dg.ExecuteInProcessResult) -> dict[str, str]:
    """The innermost message of each failure, by table."""
    errors: dict[str, str] = {}
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        if error and (event.is_step_failure or not errors):
            while error.cause:
                error = error.cause
            name = (event.step_key or "the run").split("__", 1)[-1]
            errors[name] = error.message.strip().removeprefix(_FAILURE_PREFIX)
    return errors


_FAILURE_PREFIX = f"{dg.Failure.__module__}.{dg.Failure.__name__}: "
