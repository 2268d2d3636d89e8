"""A table's whole profile, computed inside Postgres from one snapshot."""

from dataclasses import dataclass

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.errors import UsageError
from etl_assets.profiling.columns import ColumnProfile, profile_columns
from etl_assets.profiling.joins import JoinProfile, Pairs, profile_join
from etl_assets.profiling.keys import candidate_keys
from etl_assets.profiling.subject import live_rows, undeclared_fields
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.columns import day_column
from etl_assets.tables.spec import OdsTable, Table
from etl_assets.warehouse.connection import Connection


@dataclass(frozen=True)
class Profile:
    table: str
    rows: int
    columns: list[ColumnProfile]
    candidate_keys: list[tuple[str, ...]]
    # For ODS: the fields that have no column, in this many of the newest records.
    payloads_read: int
    undeclared: list[ColumnProfile]
    join: JoinProfile | None


def profile_table(
    connection: Connection,
    catalog: Catalog,
    table: Table,
    days: DayRange = ALL_DAYS,
    other: Table | None = None,
    on: Pairs | None = None,
) -> Profile:
    if days != ALL_DAYS and not day_column(table):
        raise UsageError(f"The rows of {table.name} have no day. Leave out --start and --end.")
    with connection.transaction():
        # With less memory, each column's values are counted by sorting the whole table.
        connection.execute(
            "set transaction isolation level repeatable read, read only;"
            "set local work_mem = '256MB'"
        )
        subject = live_rows(connection, catalog, table, days)
        joined = live_rows(connection, catalog, other, days) if other else None
        join = profile_join(connection, subject, joined, on) if joined else None
        rows, columns = profile_columns(connection, subject)
        keys = candidate_keys(connection, subject, rows, columns)
        payloads_read, undeclared = (
            profile_columns(connection, undeclared_fields(connection, subject))
            if isinstance(table, OdsTable)
            else (0, [])
        )
    return Profile(table.name, rows, columns, keys, payloads_read, undeclared, join)
