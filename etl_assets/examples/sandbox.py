"""A session in which every table of the warehouse is a temporary one, empty at first.

Its statements have the warehouse's schemas replaced by `pg_temp`, so that a table's own SQL and
the engine's code run unchanged, and cannot reach the real tables. It takes no privilege that a
build does not take, and Postgres drops it all when the session ends.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import psycopg

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange
from etl_assets.files.seed_files import read_shipped_rules
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.columns import columns_of, day_column, is_monthly
from etl_assets.tables.spec import (
    LOADED_DAYS,
    SCHEMAS,
    SITE_PROFILES,
    UPDATED_AT,
    Column,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    Reach,
    Table,
)
from etl_assets.warehouse import ddl
from etl_assets.warehouse.connection import Connection, connect, copy_rows, quoted
from etl_assets.warehouse.migrations import MIGRATIONS
from etl_assets.warehouse.reach import shared
from etl_assets.warehouse.table_rows import kept_days, naming_the_file, queries_of, wanted_rows

# Values as Postgres prints them, in the order of the table's columns.
Row = tuple[str | None, ...]

SCHEMA_OR_TEXT = re.compile(
    rf"""'[^']*'|--[^\n]*|/\*.*?\*/|(?P<schema>"?\b(?:{"|".join(SCHEMAS)}|etl_admin)"?)(?=\s*\.)""",
    re.IGNORECASE | re.DOTALL,
)
# What a table's SQL may use of the migrations, so that it runs before there is a warehouse.
FROM_MIGRATIONS = re.compile(
    r"^create (?:table billiards_ods\.|(?:or replace )?function [^;]*?^language sql immutable)"
    r".*?;$",
    re.MULTILINE | re.DOTALL,
)
CURRENT = {
    OdsTable: "is_latest and not is_gone and problem is null",
    ImportTable: "undone_at is null",
}


@dataclass(frozen=True)
class Slot:
    """A table of the sandbox. The two side tables of ODS have one too, though they have no spec."""

    name: str
    columns: tuple[Column, ...]
    day: str | None = None
    is_monthly: bool = False
    table: Table | None = None

    @property
    def scratch(self) -> str:
        return f"pg_temp.{self.name}"

    @property
    def relation(self) -> str:
        return self.table.relation if self.table else f"billiards_ods.{self.name}"

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


class _Rerouting(psycopg.RawCursor[tuple[Any, ...]]):
    def execute(self, query: Any, *arguments: Any, **keywords: Any) -> Self:
        # The padding keeps the positions in Postgres's errors those of the author's text.
        rerouted = SCHEMA_OR_TEXT.sub(
            lambda found: "pg_temp".ljust(len(found[0])) if found["schema"] else found[0], query
        )
        return super().execute(rerouted, *arguments, **keywords)


@dataclass(frozen=True)
class Sandbox:
    connection: Connection
    catalog: Catalog
    calendar: BusinessCalendar
    slots: Mapping[str, Slot]

    @contextmanager
    def undone(self) -> Iterator[None]:
        with self.connection.transaction(force_rollback=True):
            yield

    def empty(self, slot: Slot) -> None:
        # Unlike a DELETE, this leaves no dead rows behind, which nothing would ever vacuum.
        self.connection.execute(f"truncate {slot.scratch}")

    def put(self, slot: Slot, rows: Iterable[Mapping[str, object]]) -> None:
        values = ([row.get(name) for name in slot.names] for row in rows)
        copy_rows(self.connection, slot.scratch, slot.names, values)

    def kept(self, table: DerivedTable, days: DayRange = ALL_DAYS) -> list[DayRange]:
        """The ranges that the engine builds when it is asked for these days."""
        return shared([days], kept_days(self.connection, table))

    def build(self, table: DerivedTable, parts: list[DayRange]) -> list[Row]:
        texts = ", ".join(as_text(f'"{column.name}"', column) for column in table.columns)
        rows: list[Row] = []
        with naming_the_file(table), self.undone():
            for part in parts:
                sql, parameters = wanted_rows(self.connection, table, part, self.calendar)
                rows += self.connection.execute(f"select {texts} from ({sql}) as it", parameters)
        return rows


def read_inputs(table: DerivedTable) -> dict[str, Reach]:
    """Less those that only its checks read, and `loaded_days` where that is merely implied."""
    sql = "\n".join(query.sql for query in queries_of(table))
    named = set(re.findall(r'\.\s*"?(\w+?)(?:_current|_on)?\b', sql.lower()))
    return {name: reach for name, reach in table.inputs.items() if name in named}


def as_text(value: str, column: Column) -> str:
    """SQL for a text that is equal for equal values: 1.0 and 1.00 are one number."""
    return f"trim_scale({value})::text" if column.type == "numeric" else f"({value})::text"


@contextmanager
def open_sandbox(dsn: str, catalog: Catalog, calendar: BusinessCalendar) -> Iterator[Sandbox]:
    with connect(dsn) as connection:
        connection.cursor_factory = _Rerouting
        # An index would return rows in its own order, and so hide a dependence on theirs.
        connection.execute("set enable_indexscan = off; set enable_indexonlyscan = off")
        with connection.transaction():
            for path in MIGRATIONS.values():
                for statement in FROM_MIGRATIONS.findall(path.read_text(encoding="utf-8")):
                    connection.execute(statement)
            slots = {table.name: _create(connection, table) for table in catalog}
        slots[LOADED_DAYS] = Slot(LOADED_DAYS, _columns(connection, LOADED_DAYS), "biz_date")
        slots[SITE_PROFILES] = Slot(SITE_PROFILES, _columns(connection, SITE_PROFILES))
        sandbox = Sandbox(connection, catalog, calendar, slots)
        for name, table in catalog.of(ConfigTable).items():
            sandbox.put(slots[name], read_shipped_rules(table))
        yield sandbox


def _create(connection: Connection, table: Table) -> Slot:
    """Apart from configuration it has no constraint, since examples leave most columns NULL."""
    slot = Slot(table.name, columns_of(table), day_column(table), is_monthly(table), table)
    if isinstance(table, ConfigTable):
        ddl.define_config(connection, table)
        return slot
    columns = ddl.column_definitions(slot.columns)
    if isinstance(table, ImportTable):
        columns += ", undone_at timestamptz"
    elif isinstance(table, DerivedTable):
        columns += f", {ddl.column_definitions([UPDATED_AT])}"
    connection.execute(f"create table {slot.scratch} ({columns})")
    if is_current := CURRENT.get(type(table)):
        connection.execute(
            f"create view {slot.scratch}_current as "
            f"select {quoted(slot.names)} from {slot.scratch} where {is_current}"
        )
    if isinstance(table, DerivedTable):
        connection.execute(f"create index on {slot.scratch} ({quoted(table.key)})")
    return slot


def _columns(connection: Connection, name: str) -> tuple[Column, ...]:
    rows = connection.execute(
        "select attname, format_type(atttypid, atttypmod), '' from pg_attribute "
        "where attrelid = $1::regclass and attnum > 0 order by attnum",
        [f"pg_temp.{name}"],
    )
    return tuple(Column(*row) for row in rows)
