"""What changes the work of a run: its tags, or the same in its run config."""

from collections.abc import Iterable
from typing import Any

import dagster as dg
from pydantic import Field

from etl_assets.errors import UsageError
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
    """Each is named as its tag is."""

    # Text, because Dagster's whole numbers have 32 bits.
    halls: str = Field(default="", description="Only these halls, separated by commas.")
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


def resumed_by(run: dg.DagsterRun) -> str | None:
    """The run that this one re-executes in the UI, or resumes from the command line."""
    return run.parent_run_id or run.tags.get(RESUMES)


def _configured(run: dg.DagsterRun, tag: str) -> Any:
    found: Any = run.run_config
    for key in ("resources", OPTIONS, "config", tag.removeprefix("etl/")):
        found = (found or {}).get(key)
    return found
