"""The sensor that heals: it backfills the days that failed a check, and settles what is owed."""

import time
from collections import defaultdict

import dagster as dg

from etl_assets.days import DayRange, merged
from etl_assets.operations.healing import halls_to_read, settlement
from etl_assets.orchestration import tags
from etl_assets.orchestration.activity import is_writing
from etl_assets.orchestration.dagster_internals import SENSOR_NAME, backfill_request, range_tags
from etl_assets.orchestration.naming import asset_key, asset_keys, partitions
from etl_assets.orchestration.resources import peek_at_warehouse
from etl_assets.project import Project
from etl_assets.quality import api_probe, repairs
from etl_assets.settings import load_settings
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.verdicts import CheckResult

SECONDS_BETWEEN_TICKS = 10
SECONDS_BEFORE_SETTLING_AGAIN = 600
# Dagster launches a run for each range at each depth of the graph. With more ranges than this, the
# descendants are left out of the backfill, and a single run then builds all that they owe.
MOST_RANGES = 8


def build_sensor(project: Project) -> dg.SensorDefinition:
    @dg.sensor(
        asset_selection=dg.AssetSelection.all(),
        minimum_interval_seconds=SECONDS_BETWEEN_TICKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=__doc__,
    )
    def heal(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with peek_at_warehouse(project) as connection:
            if connection is None:
                return dg.SkipReason("There is no warehouse yet.")
            if is_writing(context.instance, connection):
                return dg.SkipReason("Waiting for the work in flight.")
            due = repairs.due_repairs(connection, project)
            # Settings are loaded afresh, because this process outlives the token it began with.
            outages = (
                api_probe.outages(connection, load_settings(), project.catalog, due) if due else {}
            )
            if due := [result for result in due if result.table_name not in outages]:
                repairs.note_launched(connection, due)
                return _repair(project, due, context.sensor_name)
            notes = [f"Not repairing until the API is back: {why}" for why in {*outages.values()}]
            notes += [
                f"Gave up on {name}, {', '.join(map(str, days))}: the same keys still differ "
                f"after {repairs.MOST_TRIES} repairs."
                for name, days in repairs.given_up(connection).items()
            ]
            return _settle(project, connection) or dg.SkipReason(
                " ".join(notes) or "Nothing to repair, and nothing is owed."
            )

    return heal


def _repair(project: Project, due: list[CheckResult], sensor_name: str) -> dg.RunRequest:
    days: dict[dg.AssetKey, list[DayRange]] = defaultdict(list)
    wrong_days = repairs.days_to_repair(due, project.settings.history)
    is_scattered = len({part for wrong in wrong_days.values() for part in wrong}) > MOST_RANGES
    for name, wrong in wrong_days.items():
        for reached in [name] if is_scattered else project.catalog.with_descendants([name]):
            key = asset_key(project.catalog[reached])
            days[key] = merged([*days[key], *wrong])
    halls = tags.for_halls(halls_to_read(project, due))
    # Dagster names the sensor on its runs, but not on its backfills and theirs.
    return backfill_request(partitions(project), days, halls | {SENSOR_NAME: sensor_name})


def _settle(project: Project, connection: Connection) -> dg.RunRequest | None:
    owing, day = settlement(connection, project)
    if not owing or not ledger.loaded_span(connection):
        return None
    # A table that cannot be built is tried again when it owes more, or after a while.
    newest = scalar(connection, "select max(entry_id) from etl_admin.owed_days")
    return dg.RunRequest(
        run_key=f"owed-{newest}-{time.time() // SECONDS_BEFORE_SETTLING_AGAIN:.0f}",
        asset_selection=asset_keys(project, owing),
        asset_check_keys=[],
        tags=range_tags(day),
    )
