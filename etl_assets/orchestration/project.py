"""The settings and tables that the definitions are built from, and their names in Dagster."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import dagster as dg

from etl_assets.days import SHANGHAI, DayRange
from etl_assets.errors import UsageError
from etl_assets.settings import Settings
from etl_assets.tables.catalog import Catalog, load_catalog
from etl_assets.tables.spec import ConfigTable, OdsTable, Table
from etl_assets.tables.table_file import suggestion


@dataclass(frozen=True)
class Project:
    settings: Settings
    catalog: Catalog

    @classmethod
    def load(cls, settings: Settings) -> Self:
        catalog = load_catalog(settings.etl_tables_dir)
        entities = list(catalog.of(OdsTable))
        for name in set(settings.disabled_tables).difference(entities):
            hint = suggestion(name, entities)
            raise UsageError(f"Bad setting DISABLED_TABLES: {name} is not an ODS table.{hint}")
        return cls(settings, catalog)

    @cached_property
    def partitions(self) -> dg.PartitionsDefinition:
        """One for every asset: differing definitions would split a backfill into many runs."""
        return dg.DailyPartitionsDefinition(
            start_date=str(self.settings.history_start),
            timezone=SHANGHAI.key,
            hour_offset=self.settings.business_day_start_hour,
            end_offset=1,
        )

    def is_materialisable(self, table: Table) -> bool:
        return (
            not isinstance(table, ConfigTable) and table.name not in self.settings.disabled_tables
        )


def asset_key(table: Table) -> dg.AssetKey:
    return dg.AssetKey([table.layer, table.name])


def days_of(keys: dg.PartitionKeyRange) -> DayRange:
    return DayRange(date.fromisoformat(keys.start), date.fromisoformat(keys.end))
