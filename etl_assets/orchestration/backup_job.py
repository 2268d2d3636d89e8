"""The job that backs the warehouse up, and its schedule."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

import dagster as dg

from etl_assets.backup.create import Saved, create_backup
from etl_assets.days import SHANGHAI
from etl_assets.errors import EtlError, UsageError
from etl_assets.orchestration.activity import show_alive, unfinished_runs
from etl_assets.orchestration.resources import as_failure, peek_at_warehouse
from etl_assets.project import Project
from etl_assets.settings import Settings
from etl_assets.warehouse.backup_folder import BackupFolder
from etl_assets.warehouse.connection import connect, warehouse_dsn
from etl_assets.warehouse.migrations import stored_version

BACKUP_JOB = "backup"
BACKUP_OP = "back_up_warehouse"
# After the day begins: yesterday has been loaded and checked by then.
DUE_AFTER = timedelta(hours=3)


class BackupConfig(dg.Config):
    folder: str | None = None


def backup_definitions(project: Project) -> dg.Definitions:
    job = backup_job(project.settings)
    return dg.Definitions(jobs=[job], schedules=[_schedule(project, job)])


def only_backup(settings: Settings, error: UsageError) -> dg.RepositoryDefinition:
    """For when a table file is broken. Each run reads the files afresh, and a backup's must still
    find its job. Whatever else is asked for, the answer is the error."""

    class OnlyBackup(dg.RepositoryData):
        def get_job(self, job_name: str) -> dg.JobDefinition:
            if job_name != BACKUP_JOB:
                raise error
            return backup_job(settings)

        def get_all_jobs(self) -> NoReturn:
            raise error

        get_top_level_resources = get_env_vars_by_top_level_resource = get_all_jobs

    return dg.RepositoryDefinition("__repository__", repository_data=OnlyBackup())


def backup_job(
    settings: Settings, on_saved: Callable[[Saved], None] = lambda _saved: None
) -> dg.JobDefinition:
    @dg.op(name=BACKUP_OP, out=dg.Out(dg.Nothing))
    def back_up(context: dg.OpExecutionContext, config: BackupConfig) -> None:
        folder = Path(config.folder).expanduser().resolve() if config.folder else None
        # Not the usual resource, which migrates and applies the table files. Neither may come
        # before a backup that is wanted because an upgrade is due, or because a file is broken.
        with as_failure(), connect(warehouse_dsn(settings)) as connection:
            show_alive(connection, context.run.run_id)
            if not stored_version(connection):
                raise EtlError("There is no warehouse to back up. Check PG_DSN and ETL_HOME.")
            saved = create_backup(connection, settings, folder)
        context.add_output_metadata(asdict(saved))
        on_saved(saved)

    @dg.job(
        name=BACKUP_JOB,
        description="Writes a backup to BACKUP_DIR, verifies it, and prunes those over a week old.",
        executor_def=dg.in_process_executor,
    )
    def job() -> None:
        back_up()

    return job


def _schedule(project: Project, job: dg.JobDefinition) -> dg.ScheduleDefinition:
    @dg.schedule(
        job=job,
        cron_schedule="10 * * * *",
        execution_timezone=SHANGHAI.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def back_up_daily(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Makes one backup a day. It looks hourly, to make up for downtime or a failure."""
        calendar = project.settings.calendar
        day = calendar.day_of(context.scheduled_execution_time - DUE_AFTER)
        with peek_at_warehouse(project) as connection:
            if connection is None:
                return dg.SkipReason("There is no warehouse yet. Run `etl init`.")
            newest = BackupFolder.of(connection, project.settings).newest()
            if newest and newest >= calendar.start_of(day) + DUE_AFTER:
                return dg.SkipReason(f"The last backup was made at {newest:%Y-%m-%d %H:%M}.")
            runs = unfinished_runs(context.instance, connection)
        if any(run.job_name == BACKUP_JOB for run in runs):
            return dg.SkipReason("A backup is in flight.")
        return dg.RunRequest()

    return back_up_daily
