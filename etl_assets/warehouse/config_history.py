"""The rows of the configuration tables, now and in each earlier version."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from psycopg.rows import dict_row

from etl_assets.errors import UsageError
from etl_assets.files.rules import Rule
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable
from etl_assets.warehouse.connection import Connection, quoted, scalar


class Version(NamedTuple):
    number: int
    seeded_at: datetime
    origin: str
    tables: list[str]


def versions(connection: Connection) -> list[Version]:
    rows = connection.execute("""
        select version, seeded_at, origin, array_agg(table_name order by table_name)
        from etl_admin.config_history group by version, seeded_at, origin order by version
    """)
    return [Version(*row) for row in rows]


def newest_versions(connection: Connection) -> dict[str, Version]:
    """Per table, the seeding that last wrote it."""
    return {name: version for version in versions(connection) for name in version.tables}


def record_version(connection: Connection, tables: Iterable[ConfigTable], origin: str) -> int:
    """Keeps the tables as they are now. The caller's locks keep the number unique."""
    query = "select coalesce(max(version), 0) + 1 from etl_admin.config_history"
    number: int = scalar(connection, query)
    for table in tables:
        connection.execute(
            f"""
            insert into etl_admin.config_history (version, table_name, origin, rules)
            select $1, $2, $3, coalesce(jsonb_agg(rule), '[]') from {table.relation} as rule
            """,
            [number, table.name, origin],
        )
    return number


def current_rules(connection: Connection, table: ConfigTable) -> list[Rule]:
    return _select_rules(connection, table, table.relation)


def recorded_rules(connection: Connection, table: ConfigTable, number: int) -> list[Rule]:
    source = f"""jsonb_populate_recordset(null::{table.relation}, (
        select rules from etl_admin.config_history where table_name = $1 and version = $2
    ))"""
    return _select_rules(connection, table, source, table.name, number)


def rules_as_of(connection: Connection, catalog: Catalog, number: int) -> dict[str, list[Rule]]:
    """Every table that had been seeded by then, as that version left it."""
    earlier = [version for version in versions(connection) if version.number <= number]
    if not earlier or earlier[-1].number != number:
        raise UsageError(f"There is no version {number}. `etl seed --history` lists them.")
    newest = {name: version.number for version in earlier for name in version.tables}
    return {
        name: recorded_rules(connection, table, newest[name])
        for name, table in catalog.of(ConfigTable).items()
        if name in newest
    }


def _select_rules(
    connection: Connection, table: ConfigTable, source: str, *parameters: object
) -> list[Rule]:
    query = f"""
        select {quoted(column.name for column in table.columns)} from {source}
        order by site_id nulls first, effective_from, {quoted(table.key)}
    """
    return connection.cursor(row_factory=dict_row).execute(query, parameters).fetchall()
