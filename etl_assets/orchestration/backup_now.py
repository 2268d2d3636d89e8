"""What `etl backup` and `etl restore` run in this process, so that both show in the UI."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import dagster as dg

from etl_assets.backup.catch_up import loaded_days
from etl_assets.backup.create import Saved
from etl_assets.errors import EtlError, UsageError
from etl_assets.orchestration.activity import show_alive
from etl_assets.orchestration.backup_job import BACKUP_OP, backup_job
from etl_assets.orchestration.dagster_internals import report_materialised
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.launch import QUIET, _errors
from etl_assets.orchestration.naming import asset_key
from etl_assets.orchestration.resources import build_resources
from etl_assets.orchestration.upkeep import attended
from etl_assets.project import Project
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import Connection, connect, warehouse_dsn
from etl_assets.warehouse.migrations import FORMAT_VERSION, stored_version
from etl_assets.warehouse.schema import apply_schema

RESTORE_JOB = "restore"


def back_up_now(settings: Settings, folder: Path | None, warn: Callable[[str], None]) -> Saved:
    saved: list[Saved] = []
    with ExitStack() as stack:
        # A broken table file or alert URL must not stand in the way of a backup.
        with suppress(UsageError):
            stack.enter_context(attended(Project.load(settings)))
        connection = stack.enter_context(connect(warehouse_dsn(settings)))
        job = backup_job(settings, _warehouse(connection, settings, warn), saved.append)
        config = {"folder": str(folder)} if folder else {}
        _execute(job, settings, {"ops": {BACKUP_OP: {"config": config}}})
    return saved[0]


def show_restored_days(project: Project) -> None:
    """Dagster's own storage is in no backup, and may remember days that are gone."""
    tables = [table for table in project.catalog if project.is_materialisable(table)]

    @dg.op(required_resource_keys={"warehouse"}, out=dg.Out(dg.Nothing))
    def show_loaded_days(context: dg.OpExecutionContext) -> None:
        context.instance.wipe_assets([asset_key(table) for table in tables])
        for table in tables:
            days = loaded_days(context.resources.warehouse, project, table)
            report_materialised(context, asset_key(table), days)

    @dg.job(name=RESTORE_JOB, resource_defs={"warehouse": build_resources(project)["warehouse"]})
    def job() -> None:
        show_loaded_days()

    _execute(job, project.settings, {})


def _warehouse(
    connection: Connection, settings: Settings, warn: Callable[[str], None]
) -> dg.ResourceDefinition:
    """The usual resource migrates and applies the table files. Neither may come before a backup
    that is wanted because an upgrade is due, or because a file is broken."""

    @dg.resource
    def as_it_is(context: dg.InitResourceContext) -> Connection:
        show_alive(connection, context.run.run_id if context.run else "")
        return connection

    version = stored_version(connection)
    if not version:
        raise EtlError("There is no warehouse to back up. Check PG_DSN and ETL_HOME.")
    if version < FORMAT_VERSION:
        return as_it_is
    try:
        project = Project.load(settings)
        apply_schema(connection, project.catalog, settings.calendar)
    except UsageError as error:
        warn(str(error))
        return as_it_is
    return build_resources(project)["warehouse"]


def _execute(job: dg.JobDefinition, settings: Settings, config: dict[str, Any]) -> None:
    with open_instance(settings) as instance:
        result = job.execute_in_process(QUIET | config, instance, raise_on_error=False)
    if not result.success:
        raise EtlError(" ".join(_errors(result).values()) or "Interrupted.")
