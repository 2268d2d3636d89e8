"""One step of checks per table: its comparison with the API or its own SQL, and its header's."""

from collections.abc import Iterator

import dagster as dg

from etl_assets.days import DayRange, now
from etl_assets.feiqiu.source import ApiSource
from etl_assets.orchestration import tags
from etl_assets.orchestration.check_results import (
    CheckEvent,
    check_events,
    declared_events,
    declared_key,
)
from etl_assets.orchestration.io_manager import Progress
from etl_assets.orchestration.naming import check_key, days_of, partitions
from etl_assets.orchestration.steps import StepRecorder
from etl_assets.profiling.drift import check_field_drift
from etl_assets.project import Project
from etl_assets.quality.api_check import check_against_api
from etl_assets.quality.count_check import check_counts
from etl_assets.quality.coverage import closed_days
from etl_assets.quality.rebuild_check import check_against_inputs
from etl_assets.tables.checks import Check
from etl_assets.tables.spec import DerivedTable, OdsTable, Table
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.ticket_load import check_tickets

ABOUT_DERIVED = (
    "The table equals its own SQL run afresh, owed days aside, and passes the checks in its header."
)
ABOUT_WINDOWED = (
    "On each closed day, ODS holds the API's records, by key and content, and can read them all."
)
ABOUT_SNAPSHOT = "ODS holds the API's records now. If not it is reloaded, and compared once more."
ABOUT_TICKETS = "Each bill has an up-to-date ticket. This needs no request."
EFFECTS = {
    "warning": "Warns",
    "failing": "Fails the day",
    "blocking": "Blocks its hall and day, though not the run,",
}


def build_checks(project: Project, progress: Progress) -> list[dg.AssetChecksDefinition]:
    return [
        _check(project, table, progress) for table in project.catalog if project.is_checked(table)
    ]


def _check(project: Project, table: Table, progress: Progress) -> dg.AssetChecksDefinition:
    key = check_key(table)
    calls_api = isinstance(table, OdsTable) and not table.is_tickets

    def check(context: dg.AssetCheckExecutionContext) -> Iterator[CheckEvent]:
        progress(table, Tally())
        selected, started_at = context.selected_asset_check_keys, now()
        # A header's check that is launched on its own has no partitions.
        has_days = context.has_partition_key or context.has_partition_key_range
        days = days_of(context.partition_key_range) if has_days else project.settings.history
        if isinstance(table, OdsTable) and table.is_dated:
            # The open day changes as it is read, so a difference there would prove nothing.
            days &= closed_days(project.settings)
        recorder = StepRecorder(context, project, context.resources.warehouse, table, "check")
        with recorder.recording():
            if days:
                _compare(project, table, days, context)
        if isinstance(table, DerivedTable):
            yield from declared_events(context.resources.warehouse, table, selected)
        if key in selected:
            yield from check_events(context, project, table, days, started_at)

    spec = dg.AssetCheckSpec(
        key.name, asset=key.asset_key, description=_about(table), partitions_def=partitions(project)
    )
    declared = table.checks if isinstance(table, DerivedTable) else ()
    return dg.multi_asset_check(
        name=f"check__{table.name}",
        specs=[spec, *(_declared_spec(table, item) for item in declared)],
        can_subset=bool(declared),
        required_resource_keys={"warehouse", "feiqiu"} if calls_api else {"warehouse"},
        op_tags={"dagster/priority": "-1"} if table.is_tickets else None,
    )(check)


def _declared_spec(table: Table, check: Check) -> dg.AssetCheckSpec:
    # Never `blocking`: Dagster would stop the readers for all days and halls, not just the bad.
    key = declared_key(table, check)
    return dg.AssetCheckSpec(
        key.name,
        asset=key.asset_key,
        description=f"{EFFECTS[check.severity]} when {check.about}.",
        metadata={"kind": check.kind, "severity": check.severity},
    )


def _compare(
    project: Project, table: Table, days: DayRange, context: dg.AssetCheckExecutionContext
) -> None:
    connection, settings = context.resources.warehouse, project.settings
    halls = tags.halls_in(context.run)
    if isinstance(table, DerivedTable):
        check_against_inputs(connection, table, days, settings.calendar)
        return
    assert isinstance(table, OdsTable)
    if table.is_tickets:
        check_tickets(connection, table, [hall.site_id for hall in settings.halls(halls)], days)
    elif tags.is_set(context.run, tags.COUNTS_ONLY):
        check_counts(connection, context.resources.feiqiu, table, days)
    else:
        source = ApiSource(context.resources.feiqiu, table, days, halls)
        check_against_api(connection, source, settings.calendar)
    check_field_drift(connection, table, days, settings.calendar)


def _about(table: Table) -> str:
    if not isinstance(table, OdsTable):
        return ABOUT_DERIVED
    return (
        ABOUT_TICKETS if table.is_tickets else ABOUT_WINDOWED if table.is_dated else ABOUT_SNAPSHOT
    )
