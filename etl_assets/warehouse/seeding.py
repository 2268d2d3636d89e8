"""Writes configuration rows, and owes the days on which they change anything."""

from collections.abc import Mapping

from etl_assets.days import ALL_DAYS
from etl_assets.files.seed_files import SHIPPED_SEEDS, Rule, read_seed_folder
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, copy_rows, scalar


def seed(
    connection: Connection, catalog: Catalog, rules: Mapping[str, list[Rule]], origin: str
) -> list[str]:
    with connection.transaction():
        for name, rows in rules.items():
            table = catalog.of(ConfigTable)[name]
            names = [column.name for column in table.columns]
            connection.execute(f"delete from {table.relation}")
            copy_rows(connection, table.relation, names, ([r[n] for n in names] for r in rows))
            ledger.note_change(connection, name, [ALL_DAYS])
    return [f"{name}: {len(rows)} rows from {origin}." for name, rows in rules.items()]


def seed_example(connection: Connection, catalog: Catalog) -> list[str]:
    return _fill_empty(connection, catalog, pay_rules=True)


def fill_empty_mappings(connection: Connection, catalog: Catalog) -> None:
    _fill_empty(connection, catalog, pay_rules=False)


def _fill_empty(connection: Connection, catalog: Catalog, *, pay_rules: bool) -> list[str]:
    shipped = read_seed_folder(catalog, SHIPPED_SEEDS)
    rules = {
        table.name: shipped[table.name]
        for table in catalog.of(ConfigTable).values()
        if table.is_pay_rule == pay_rules
        and not scalar(connection, f"select true from {table.relation} limit 1")
    }
    return seed(connection, catalog, rules, "the shipped files")
