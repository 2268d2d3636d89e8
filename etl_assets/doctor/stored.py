"""Reads the warehouse as it is, through a session that cannot write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from msgspec import Raw
from psycopg.rows import dict_row

from etl_assets.doctor.lookups import Lookup, Rules, Use
from etl_assets.files.seed_files import read_shipped_rules
from etl_assets.records.exact_json import disguise_half_pairs
from etl_assets.records.record import RecordParser
from etl_assets.settings import Settings
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable, OdsTable
from etl_assets.warehouse.connection import Connection, connect, quoted, warehouse_dsn
from etl_assets.warehouse.ddl import exists
from etl_assets.warehouse.definition import definition_of, stored_definitions
from etl_assets.warehouse.embedded import EmbeddedCluster

OLDEST_VERSIONS = 200
KEYS_SHOWN = 5


@dataclass(frozen=True)
class SetAside:
    """The records of one table and hall that cannot be read, for one reason."""

    table: str
    site_id: int | None
    problem: str
    count: int
    first_day: date | None
    last_day: date | None
    sample_keys: list[str]


@contextmanager
def read_only(settings: Settings) -> Iterator[Connection | None]:
    """None if the embedded database has not been created, which connecting would do."""
    if settings.pg_dsn is None and not EmbeddedCluster(settings.home).exists():
        yield None
        return
    with connect(warehouse_dsn(settings)) as connection:
        connection.execute("set default_transaction_read_only = on")
        yield connection


def shipped_rules(catalog: Catalog) -> Rules:
    return {name: read_shipped_rules(table) for name, table in catalog.of(ConfigTable).items()}


@dataclass(frozen=True)
class Warehouse:
    """One that has been initialised, though perhaps from other table files than today's."""

    connection: Connection
    settings: Settings
    catalog: Catalog

    @cached_property
    def outdated(self) -> list[str]:
        """The ODS tables whose typed columns do not follow their files until `etl init`."""
        layouts = {name: it.layout for name, it in stored_definitions(self.connection).items()}
        return [
            name
            for name, table in self.catalog.of(OdsTable).items()
            if layouts.get(name) != definition_of(table, self.settings.calendar).layout
            or not exists(self.connection, table.relation)
        ]

    def rules(self) -> Rules:
        cursor = self.connection.cursor(row_factory=dict_row)
        return {
            name: cursor.execute(f"select * from {table.relation}").fetchall()
            if exists(self.connection, table.relation)
            else read_shipped_rules(table)
            for name, table in self.catalog.of(ConfigTable).items()
        }

    def first_field_names(self, table: OdsTable) -> frozenset[str]:
        """The fields of the first read to be stored, in lower case. Empty before any load."""
        if not exists(self.connection, table.relation):
            return frozenset()
        parser = RecordParser(table, self.settings.calendar)
        rows = self.connection.execute(f"""
            with oldest as (
                select payload, fetched_at from {table.relation}
                order by version_id limit {OLDEST_VERSIONS}
            )
            select payload::text from oldest where fetched_at = (select min(fetched_at) from oldest)
        """)
        payloads = (Raw(disguise_half_pairs(text.encode())) for (text,) in rows)
        return frozenset(name.lower() for payload in payloads for name in parser.content(payload))

    def set_aside(self, table: OdsTable) -> list[SetAside]:
        """A record whose own day is unreadable is from one of the days that were asked for."""
        is_personal = any(field.personal for field in table.fields if field.name == table.key)
        rows = self.connection.execute(f"""
            select
                site_id, reason, count(*),
                min(coalesce(biz_date, asked_first_day)), max(coalesce(biz_date, asked_last_day)),
                (array_agg(record_key order by record_key))[:{0 if is_personal else KEYS_SHOWN}]
            from {table.relation}, string_to_table(problem, '; ') as reason
            where is_latest and not is_gone and problem is not null
            group by site_id, reason
            order by site_id, reason
        """)
        return [SetAside(table.name, *row) for row in rows]

    def uses(self, lookup: Lookup) -> list[Use]:
        """A snapshot's records count for today, and a tenant's for the hall that was asked."""
        table, split = lookup.table, len(lookup.fields)
        codes = quoted(field.name for field in lookup.fields)
        sums = "".join(f', coalesce(sum("{field.name}"), 0)' for field in lookup.amounts)
        has_flag = any(field.name == "is_delete" for field in table.fields)
        rows = self.connection.execute(
            f"""
            select
                coalesce(site_id, asked_site_id), coalesce(biz_date, asked_last_day, $1), count(*),
                {codes}{sums}
            from {table.relation}
            where is_latest and not is_gone {"and is_delete is not true" if has_flag else ""}
            group by 1, 2, {codes}
            order by 1, 2, {codes}
            """,
            [self.settings.calendar.today()],
        )
        return [
            Use(site_id, day, tuple(rest[:split]), count, tuple(rest[split:]))
            for site_id, day, count, *rest in rows
        ]
