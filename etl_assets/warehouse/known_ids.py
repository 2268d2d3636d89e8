"""The ids that the warehouse has met, against which an id typed into a file is compared."""

from collections.abc import Iterable

from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable, OdsTable
from etl_assets.warehouse.connection import Connection


def known_ids(
    connection: Connection, catalog: Catalog, configured_halls: Iterable[int]
) -> dict[str, set[int]]:
    """The halls, and per key column of the configuration the values of ODS fields of its name."""
    loaded = connection.execute("select distinct site_id from billiards_ods.loaded_days")
    known = {"site_id": {*configured_halls, *(site_id for (site_id,) in loaded)}}
    keys = {name for table in catalog.of(ConfigTable).values() for name in table.key}
    for table in catalog.of(OdsTable).values():
        for name in keys & {field.name for field in table.fields if field.kind == "integer"}:
            rows = connection.execute(
                f'select distinct "{name}" from {table.relation}_current where "{name}" is not null'
            )
            known.setdefault(name, set()).update(value for (value,) in rows)
    return known
