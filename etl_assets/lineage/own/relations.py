"""Every table and view of the warehouse, with all of the columns that it really has."""

from collections.abc import Iterator
from dataclasses import dataclass

from etl_assets.lineage.model import Column as ScannedColumn
from etl_assets.lineage.model import Dataset
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import (
    LOADED_DAYS,
    ODS_VERSION_COLUMNS,
    SITE_PROFILES,
    UPDATED_AT,
    Column,
    ConfigTable,
    DerivedTable,
    Field,
    ImportTable,
    OdsTable,
    SqlTable,
    StoredTable,
    Table,
)

# The name by which a scanned connection is declared to be this database.
WAREHOUSE = "warehouse"
UNDONE_AT = Column("undone_at", "timestamptz", "When it was undone or replaced. NULL if it counts.")


@dataclass(frozen=True)
class Relation:
    dataset: Dataset
    layer: str
    about: str
    columns: tuple[Column, ...]
    # The table whose file defines it. None for the side tables.
    table: Table | None = None


def dataset_for(table: Table, suffix: str = "") -> Dataset:
    return Dataset(table.name + suffix, table.schema, WAREHOUSE)


DAYS_LOADED = Relation(
    Dataset(LOADED_DAYS, "billiards_ods", WAREHOUSE),
    "ods",
    "The days for which each hall's bills were read.",
    (Column("site_id", "bigint", "The hall."), Column("biz_date", "date", "The business day.")),
)
PROFILES = Relation(
    Dataset(SITE_PROFILES, "billiards_ods", WAREHOUSE),
    "ods",
    "Each distinct siteProfile, once.",
    (
        Column("version_id", "bigint", "Rises with each profile stored."),
        Column("site_id", "bigint", "The hall."),
        Column("content_hash", "text", "SHA-256 of the profile."),
        Column("profile", "jsonb", "The profile, with its keys in lower case."),
        Column("fetched_at", "timestamptz", "When it last became the hall's newest."),
    ),
)


class Relations:
    def __init__(self, catalog: Catalog) -> None:
        self.all = [DAYS_LOADED, PROFILES, *(each for t in catalog for each in _relations(t))]
        self._by_name = {each.dataset.name: each for each in self.all}
        # A view or function that only picks rows stands for its table.
        for each in self.all:
            if isinstance(each.table, OdsTable | ImportTable | ConfigTable):
                suffix = "_on" if isinstance(each.table, ConfigTable) else "_current"
                self._by_name[each.dataset.name + suffix] = each

    def find(self, dataset: Dataset) -> Relation | None:
        found = self._by_name.get(dataset.name)
        return found if found and dataset.schema in ("", found.dataset.schema) else None

    def starred(self, dataset: Dataset) -> list[ScannedColumn] | None:
        """What `select *` gives. A bare name on another connection may be a mere namesake."""
        found = self.find(dataset)
        if not found or not (dataset.schema or dataset.database == WAREHOUSE):
            return None
        columns, is_view = found.columns, dataset.name != found.dataset.name
        if isinstance(found.table, OdsTable) and is_view:
            columns = (
                *(each for each in found.table.columns if each.name != "problem"),
                *(each for each in ODS_VERSION_COLUMNS if each.name == "fetched_at"),
            )
        elif isinstance(found.table, OdsTable):
            stored = (*ODS_VERSION_COLUMNS, *found.table.columns)
            columns = tuple(sorted(stored, key=lambda each: each.name == "payload"))
        elif isinstance(found.table, ImportTable) and is_view:
            columns = found.table.columns
        return [ScannedColumn(each.name, each.type) for each in columns]


def ex_fields(table: SqlTable) -> list[Field]:
    return [field for field in table.left_out if field.kind != "json"]


def _relations(table: Table) -> Iterator[Relation]:
    layer: str = table.layer
    if isinstance(table, OdsTable):
        columns = (*table.fields, *table.columns[: -len(table.fields)], *ODS_VERSION_COLUMNS)
    elif isinstance(table, DerivedTable):
        columns = (*table.columns, UPDATED_AT)
    elif isinstance(table, ImportTable):
        layer, columns = "import", (*table.columns, UNDONE_AT)
    else:
        assert isinstance(table, StoredTable)
        layer, columns = "config" if isinstance(table, ConfigTable) else "record", table.columns
    yield Relation(dataset_for(table), layer, table.purpose, columns, table)
    if isinstance(table, SqlTable) and table.source:
        keys = (column for name in table.key for column in table.columns if column.name == name)
        about = f"The fields of {table.source} that {table.name} leaves out."
        yield Relation(dataset_for(table, "_ex"), layer, about, (*keys, *ex_fields(table)), table)
