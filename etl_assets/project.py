"""The settings and the tables together: all that describes one warehouse."""

from dataclasses import dataclass
from typing import Self

from etl_assets.errors import UsageError
from etl_assets.settings import Settings
from etl_assets.tables.catalog import Catalog, load_catalog
from etl_assets.tables.spec import ClosedTable, ConfigTable, DerivedTable, OdsTable, Table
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

    @property
    def entities(self) -> list[OdsTable]:
        """The ODS tables that are fetched."""
        return [t for t in self.catalog.of(OdsTable).values() if self.is_materialisable(t)]

    def is_materialisable(self, table: Table) -> bool:
        is_external = isinstance(table, ConfigTable | ClosedTable)
        return not is_external and table.name not in self.settings.disabled_tables

    def is_checked(self, table: Table) -> bool:
        return self.is_materialisable(table) and isinstance(table, OdsTable | DerivedTable)
