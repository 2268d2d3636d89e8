"""What Dagster calls our tables, checks and days."""

from collections.abc import Iterable
from datetime import date
from functools import cache

import dagster as dg

from etl_assets.days import SHANGHAI, DayRange
from etl_assets.project import Project
from etl_assets.tables.spec import OdsTable, Table
from etl_assets.warehouse.verdicts import MATCHES_API, MATCHES_INPUTS


def asset_key(table: Table) -> dg.AssetKey:
    return dg.AssetKey([table.layer, table.name])


def asset_keys(project: Project, names: Iterable[str]) -> list[dg.AssetKey]:
    return [asset_key(project.catalog[name]) for name in names]


def check_key(table: Table) -> dg.AssetCheckKey:
    name = MATCHES_API if isinstance(table, OdsTable) else MATCHES_INPUTS
    return dg.AssetCheckKey(asset_key(table), name)


def partitions(project: Project) -> dg.PartitionsDefinition:
    """One for every asset: differing definitions would split a backfill into many runs."""
    return _business_days(project.settings.history_start, project.settings.business_day_start_hour)


def days_of(keys: dg.PartitionKeyRange) -> DayRange:
    return DayRange(date.fromisoformat(keys.start), date.fromisoformat(keys.end))


@cache
def _business_days(first: date, start_hour: int) -> dg.PartitionsDefinition:
    return dg.DailyPartitionsDefinition(
        start_date=str(first), timezone=SHANGHAI.key, hour_offset=start_hour, end_offset=1
    )
