"""What changes the work of a run: its tags, or the same in its run config."""

from collections.abc import Iterable
from typing import Any

import dagster as dg
from pydantic import Field

from etl_assets.errors import UsageError
from etl_assets.operations.chosen_days import configured_days
from etl_assets.orchestration.dagster_internals import days_in, set_days
from etl_assets.orchestration.jobs import CHECK_JOB, LOAD_JOB
from etl_assets.settings import Settings
from etl_assets.warehouse.ods_load import LoadPolicy

ACCEPT_DELETES = "etl/accept_deletes"
MISSING_ONLY = "etl/missing_only"
COUNTS_ONLY = "etl/counts"
HALLS = "etl/halls"
RESUMES = "etl/resumes"
# A run sets this on itself, so that hours of fetching tickets keep nothing else waiting.
ONLY_TICKETS_LEFT = "etl/only_tickets_left"
OPTIONS = "options"


class RunOptions(dg.Config):
    """Those that have a tag are named as it is."""

    # Text, because Dagster's whole numbers have 32 bits.
    halls: str = Field(default="", description="Only these halls, separated by commas.")
    start: str = Field(default="", description="The first day, for a run with no partitions.")
    end: str = Field(default="", description="The last day. By default, the last closed one.")
    counts: bool = Field(default=False, description="Checks compare totals only.")
    accept_deletes: bool = Field(default=False, description="Loads apply a mass deletion.")
    missing_only: bool = Field(default=False, description="Loads only add what ODS lacks.")


def is_set(run: dg.DagsterRun, tag: str) -> bool:
    return run.tags.get(tag) == "true" or bool(_configured(run, tag))


def for_policy(policy: LoadPolicy) -> dict[str, str]:
    switches = {ACCEPT_DELETES: policy.accept_deletes, MISSING_ONLY: policy.missing_only}
    return {tag: "true" for tag, is_on in switches.items() if is_on}


def policy_in(run: dg.DagsterRun) -> LoadPolicy:
    return LoadPolicy(is_set(run, ACCEPT_DELETES), is_set(run, MISSING_ONLY))


def for_halls(site_ids: Iterable[int | None]) -> dict[str, str]:
    halls = sorted({site_id for site_id in site_ids if site_id})
    return {HALLS: ",".join(map(str, halls))} if halls else {}


def halls_in(run: dg.DagsterRun) -> list[int]:
    """Empty for every hall."""
    listed = (_configured(run, HALLS) or run.tags.get(HALLS, "")).split(",")
    try:
        return [int(site_id) for site_id in listed if site_id]
    except ValueError:
        raise UsageError("A run's halls are ids, separated by commas.") from None


def apply_configured_days(
    instance: dg.DagsterInstance, run: dg.DagsterRun, settings: Settings
) -> None:
    """Gives a run with no partitions the days of its run config, or the command's defaults."""
    start, end = _configured(run, "start"), _configured(run, "end")
    if run.job_name not in (LOAD_JOB, CHECK_JOB) or (days_in(run) and not start and not end):
        return
    if run.job_name == CHECK_JOB:
        start = start or str(settings.history_start)
    days = configured_days(settings, start, end)
    if days_in(run) not in (None, days):
        raise UsageError(
            f"The run's partitions are {days_in(run)}, but its run config says {days}."
        )
    set_days(instance, run, days)


def resumed_by(run: dg.DagsterRun) -> str | None:
    """The run that this one re-executes in the UI, or resumes from the command line."""
    return run.parent_run_id or run.tags.get(RESUMES)


def _configured(run: dg.DagsterRun, tag: str) -> Any:
    found: Any = run.run_config
    for key in ("resources", OPTIONS, "config", tag.removeprefix("etl/")):
        found = (found or {}).get(key)
    return found
