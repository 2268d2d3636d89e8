"""The jobs that schedules, the `etl` command and the UI launch."""

from collections.abc import Iterable
from typing import Any

import dagster as dg

from etl_assets.orchestration.naming import asset_keys, check_key
from etl_assets.project import Project

LOAD_JOB = "load"
TICKET_JOB = "load_tickets"
CHECK_JOB = "data_integrity_check"
ARCHIVE_JOB = "ods_json_archive"
CUTOFF_JOB = "check_cutoff"
JOBS_THAT_CHANGE_NO_FIGURE = (CHECK_JOB, TICKET_JOB, ARCHIVE_JOB, CUTOFF_JOB, "backup")


def load_job(project: Project, names: Iterable[str], job_name: str = LOAD_JOB) -> Any:
    # The comparison checks would read the API a second time; a load records its own verdict.
    return dg.define_asset_job(
        job_name,
        dg.AssetSelection.assets(*asset_keys(project, names)).without_checks(),
        description="Loads and builds the chosen days, and all that the tables owe.",
    )


def check_job(project: Project, names: Iterable[str]) -> Any:
    return dg.define_asset_job(
        CHECK_JOB,
        dg.AssetSelection.checks(*(check_key(project.catalog[name]) for name in names)),
        description="Compares the API with ODS, and each DWD and DWS table with its inputs.",
    )


def all_jobs(project: Project) -> dict[str, Any]:
    tables = [table for table in project.catalog if project.is_materialisable(table)]
    jobs = [
        load_job(project, (table.name for table in tables)),
        check_job(project, (table.name for table in tables if project.is_checked(table))),
    ]
    if tickets := [table.name for table in tables if table.is_tickets]:
        jobs.append(load_job(project, tickets, TICKET_JOB))
    return {job.name: job for job in jobs}
