"""Writes configuration rows, and owes the days on which they change anything."""

from etl_assets.days import ALL_DAYS
from etl_assets.files.seed_files import SHIPPED_SEEDS, read_seed_file
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, copy_rows, scalar


def fill_empty_mappings(
    connection: Connection, catalog: Catalog, *, pay_rules: bool = False
) -> None:
    for table in catalog.of(ConfigTable).values():
        if table.is_pay_rule != pay_rules or scalar(
            connection, f"select true from {table.relation} limit 1"
        ):
            continue
        rules = read_seed_file(table, SHIPPED_SEEDS / f"{table.name}.csv")
        names = [column.name for column in table.columns]
        copy_rows(connection, table.relation, names, ([r[n] for n in names] for r in rules))
        ledger.note_change(connection, table.name, [ALL_DAYS])
