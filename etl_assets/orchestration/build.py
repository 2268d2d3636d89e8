"""Assembles the definitions that the UI, the daemon and the `etl` command all share."""

import dagster as dg

from etl_assets.orchestration.assets import build_assets
from etl_assets.orchestration.backup_job import backup_definitions
from etl_assets.orchestration.checks import build_checks
from etl_assets.orchestration.command_jobs import command_jobs
from etl_assets.orchestration.dagster_internals import prepare_process
from etl_assets.orchestration.ingest_job import ingest_job
from etl_assets.orchestration.io_manager import Progress, build_io_manager
from etl_assets.orchestration.jobs import all_jobs
from etl_assets.orchestration.resources import build_resources
from etl_assets.orchestration.schedules import build_schedules
from etl_assets.orchestration.sensor import build_sensor
from etl_assets.orchestration.workers import build_executor
from etl_assets.project import Project


def build_definitions(project: Project, *, is_schema_applied: bool = False) -> dg.Definitions:
    jobs = all_jobs(project)
    automation = dg.Definitions(
        jobs=[*jobs.values(), ingest_job(project), *command_jobs(project)],
        schedules=build_schedules(project, jobs),
        sensors=[build_sensor(project)],
    )
    tables = table_definitions(project, is_schema_applied=is_schema_applied)
    return dg.Definitions.merge(tables, automation, backup_definitions(project))


def table_definitions(
    project: Project,
    progress: Progress = lambda _table, _tally: None,
    *,
    is_schema_applied: bool = False,
) -> dg.Definitions:
    prepare_process()
    resources = build_resources(project, is_schema_applied=is_schema_applied, has_options=True)
    warehouse = build_resources(project, is_schema_applied=is_schema_applied)["warehouse"]
    return dg.Definitions(
        assets=build_assets(project),
        asset_checks=build_checks(project, progress),
        resources={**resources, "io_manager": build_io_manager(project, progress)},
        executor=build_executor(project, warehouse, progress),
    )
