"""Sends ODS rows by binary COPY, which takes Postgres a quarter less time than text."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from psycopg.adapt import Dumper
from psycopg.postgres import types
from psycopg.pq import Format
from psycopg.types.datetime import DatetimeNoTzBinaryDumper
from psycopg.types.json import set_json_dumps
from psycopg.types.numeric import NumericBinaryDumper

from etl_assets.days import SHANGHAI
from etl_assets.tables.spec import ODS_VERSION_COLUMNS, OdsTable
from etl_assets.warehouse.connection import Connection, quoted


class _Amount(NumericBinaryDumper):
    """A `Decimal` takes longer to encode than the rest of its row, and amounts repeat."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.dump = lru_cache(None)(super().dump)  # type: ignore[method-assign]


class _HallTime(DatetimeNoTzBinaryDumper):
    """On the wire, a `timestamptz` is a `timestamp` in UTC."""

    def dump(self, obj: datetime) -> Any:
        return super().dump(obj - SHANGHAI.utcoffset(obj))  # type: ignore[operator]


class _Payload(Dumper):
    format, oid = Format.BINARY, types["json"].oid
    dump = bytes  # type: ignore[assignment]


def copy_versions(
    connection: Connection, table: OdsTable, names: list[str], rows: Iterable[Sequence[object]]
) -> None:
    """The declared fields are as `RecordParser.columns` gives them, and a payload is bytes."""
    sent_as = {column.name: column.type for column in (*table.columns, *ODS_VERSION_COLUMNS)}
    sent_as |= {field.name: "timestamp" for field in table.fields if field.kind == "time"}
    cursor = connection.cursor()
    set_json_dumps(str, cursor)
    for dumper in (_Amount, _HallTime, _Payload):
        cursor.adapters.register_dumper(None, dumper)
    with cursor.copy(f"copy {table.relation} ({quoted(names)}) from stdin (format binary)") as copy:
        copy.set_types([sent_as[name] for name in names])
        for row in rows:
            copy.write_row(row)
