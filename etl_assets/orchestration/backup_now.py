"""What `etl backup` and `etl restore` run in this process, so that both show in the UI."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import dagster as dg

from etl_assets.backup.catch_up import loaded_days
from etl_assets.backup.create import Saved
from etl_assets.errors import EtlError, UsageError
from etl_assets.orchestration.backup_job import BACKUP_OP, backup_job
from etl_assets.orchestration.dagster_internals import report_materialised
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.launch import QUIET, failure_causes
from etl_assets.orchestration.naming import asset_key
from etl_assets.orchestration.resources import build_resources
from etl_assets.orchestration.upkeep import attended
from etl_assets.project import Project
from etl_assets.settings import Settings

RESTORE_JOB = "restore"


def back_up_now(settings: Settings, folder: Path | None, warn: Callable[[str], None]) -> Saved:
    saved: list[Saved] = []
    try:
        opened: AbstractContextManager[dg.DagsterInstance] = attended(Project.load(settings))
    except UsageError as error:
        warn(f"{error} The backup goes ahead, but raises no alert if it fails.")
        opened = open_instance(settings)
    config = {"folder": str(folder)} if folder else {}
    with opened as instance:
        _execute(
            backup_job(settings, saved.append), instance, {"ops": {BACKUP_OP: {"config": config}}}
        )
    return saved[0]


def show_restored_days(project: Project) -> None:
    """Dagster's own storage is in no backup, and may remember days that are gone."""
    tables = [table for table in project.catalog if project.is_materialisable(table)]

    @dg.op(required_resource_keys={"warehouse"}, out=dg.Out(dg.Nothing))
    def show_loaded_days(context: dg.OpExecutionContext) -> None:
        context.instance.wipe_assets([asset_key(table) for table in tables])
        connection = context.resources.warehouse
        for table in tables:
            days = loaded_days(connection, project, table)
            report_materialised(connection, context, asset_key(table), days)

    @dg.job(name=RESTORE_JOB, resource_defs={"warehouse": build_resources(project)["warehouse"]})
    def job() -> None:
        show_loaded_days()

    with open_instance(project.settings) as instance:
        _execute(job, instance, {})


def _execute(job: dg.JobDefinition, instance: dg.DagsterInstance, config: dict[str, Any]) -> None:
    result = job.execute_in_process(QUIET | config, instance, raise_on_error=False)
    if not result.success:
        raise EtlError(" ".join(failure_causes(result).values()) or "Interrupted.")
