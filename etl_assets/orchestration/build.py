"""Assembles the definitions that the UI, the daemon and the `etl` command all share."""

import warnings

import dagster as dg

from etl_assets.orchestration.assets import build_assets
from etl_assets.orchestration.dagster_internals import batch_events
from etl_assets.orchestration.io_manager import Progress, build_io_manager
from etl_assets.orchestration.project import Project
from etl_assets.orchestration.resources import build_resources

LOAD_JOB = "load"


def build_definitions(project: Project, progress: Progress | None = None) -> dg.Definitions:
    batch_events()
    # Dagster is pinned, so the one beta feature that we rely on cannot change under us.
    warnings.filterwarnings("ignore", ".*`backfill_policy`", dg.BetaWarning)
    load = dg.define_asset_job(
        LOAD_JOB,
        dg.AssetSelection.all().without_checks(),
        description="Loads the chosen days from the API and builds all that they change.",
    )
    return dg.Definitions(
        assets=build_assets(project),
        jobs=[load],
        resources={**build_resources(project), "io_manager": build_io_manager(project, progress)},
        # A process per step would cost a second each, and Postgres does the heavy work anyway.
        executor=dg.in_process_executor,
    )
