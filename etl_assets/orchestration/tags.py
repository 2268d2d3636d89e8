"""Run tags that change what a run does. They can be set in the UI's launchpad too."""

from collections.abc import Iterable

import dagster as dg

from etl_assets.warehouse.ods_load import LoadPolicy

ACCEPT_DELETES = "etl/accept_deletes"
MISSING_ONLY = "etl/missing_only"
COUNTS_ONLY = "etl/counts"
HALLS = "etl/halls"
# A run sets this on itself, so that hours of fetching tickets keep nothing else waiting.
ONLY_TICKETS_LEFT = "etl/only_tickets_left"


def is_set(run: dg.DagsterRun, tag: str) -> bool:
    return run.tags.get(tag) == "true"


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
    return [int(site_id) for site_id in run.tags.get(HALLS, "").split(",") if site_id]
