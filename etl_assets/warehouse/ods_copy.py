"""Sends ODS rows by binary COPY, which takes Postgres a quarter less time than text."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from psycopg.adapt import Dumper
from psycopg.postgres import types
from psycopg.pq import Format
from psycopg.types.numeric import NumericBinaryDumper

from etl_assets.days import SHANGHAI
from etl_assets.tables.spec import ODS_VERSION_COLUMNS, OdsTable
from etl_assets.warehouse.connection import Connection, quoted

JSONB_VERSION = b"\x01"


class _Amount(Dumper):
    """An amount takes longer to encode than the rest of its row, and amounts repeat."""

    format, oid = Format.BINARY, types["numeric"].oid
    # Amounts that are equal have the same scale, since they were normalised when read.
    dump = staticmethod(lru_cache(1 << 14)(NumericBinaryDumper(Decimal).dump))


class _Payload(Dumper):
    format, oid = Format.BINARY, types["json"].oid
    dump = bytes  # type: ignore[assignment]


class _JsonField(Dumper):
    format, oid = Format.BINARY, types["jsonb"].oid

    def dump(self, obj: str) -> bytes:
        return JSONB_VERSION + obj.encode()


def _in_utc(time: datetime) -> datetime:
    """Postgres reads an hour that summer time skipped or repeated as standard time."""
    offset = SHANGHAI.utcoffset(time.replace(fold=1) if SHANGHAI.dst(time) else time)
    assert offset
    return time - offset


def copy_versions(
    connection: Connection, table: OdsTable, names: list[str], batches: Iterable[list[Any]]
) -> None:
    """A batch has a list for each of `names`, as `RecordParser.columns` gives them."""
    sent_as = {column.name: column.type for column in (*table.columns, *ODS_VERSION_COLUMNS)}
    # On the wire, a `timestamptz` is a `timestamp` in UTC.
    hall_times = {field.name: "timestamp" for field in table.fields if field.kind == "time"}
    cursor = connection.cursor()
    for dumper in (_Amount, _Payload, _JsonField):
        cursor.adapters.register_dumper(None, dumper)
    with cursor.copy(f"copy {table.relation} ({quoted(names)}) from stdin (format binary)") as copy:
        copy.set_types([(sent_as | hall_times)[name] for name in names])
        for columns in batches:
            for at in map(names.index, hall_times):
                columns[at] = [time and _in_utc(time) for time in columns[at]]
            for row in zip(*columns, strict=True):
                copy.write_row(row)
