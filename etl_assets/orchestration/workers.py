"""Chooses a run's executor, which is imported only when a run begins."""

from importlib.util import find_spec

import dagster as dg

from etl_assets.errors import UsageError
from etl_assets.orchestration.io_manager import Progress
from etl_assets.project import Project
from etl_assets.settings import Settings


def require_celery_if_chosen(settings: Settings) -> None:
    if settings.celery_broker_url and not find_spec("dagster_celery"):
        raise UsageError(
            "CELERY_BROKER_URL is set, but dagster-celery is not installed. "
            "In the project's folder: pip install '.[celery]'"
        )


def build_executor(
    project: Project, warehouse: dg.ResourceDefinition, progress: Progress
) -> dg.ExecutorDefinition:
    @dg.executor(name="local")
    def local(_: dg.InitExecutorContext) -> dg.Executor:
        from etl_assets.orchestration.local_executor import LocalExecutor

        return LocalExecutor(project, warehouse, progress)

    if not project.settings.celery_broker_url:
        return local
    require_celery_if_chosen(project.settings)

    # It has no run config, where the broker's password would show.
    @dg.executor(name="celery_workers")
    def celery_workers(_: dg.InitExecutorContext) -> dg.Executor:
        from etl_assets.orchestration.workers_executor import WorkersExecutor

        return WorkersExecutor(project, warehouse, progress)

    return celery_workers
