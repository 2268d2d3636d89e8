"""A job that does one command's work in a single recorded step."""

from collections.abc import Callable
from typing import TypeVar

import dagster as dg

from etl_assets.operations.failures import Stage
from etl_assets.orchestration.resources import build_resources
from etl_assets.orchestration.steps import StepRecorder
from etl_assets.project import Project

Config = TypeVar("Config", bound=dg.Config)


def one_step_job(
    project: Project,
    name: str,
    about: str,
    work: Callable[[dg.OpExecutionContext, Config], None],
    config: type[Config],
    stage: Stage = "load",
    *,
    calls_api: bool = False,
) -> dg.JobDefinition:
    """In run config, the step is named as `work` is."""
    resources = build_resources(project)
    keys = {"warehouse", "feiqiu"} if calls_api else {"warehouse"}

    @dg.op(
        name=work.__name__,
        config_schema=config.to_config_schema().as_field(),
        required_resource_keys=keys,
        out=dg.Out(dg.Nothing),
    )
    def step(context: dg.OpExecutionContext) -> None:
        with StepRecorder(context, project, context.resources.warehouse).recording(stage):
            work(context, config(**context.op_config))

    @dg.job(
        name=name,
        description=about,
        resource_defs={key: resources[key] for key in keys},
        executor_def=dg.in_process_executor,
    )
    def job() -> None:
        step()

    return job
