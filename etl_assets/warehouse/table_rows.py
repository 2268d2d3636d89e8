"""What a DWD or DWS table should hold on some days, as a query that Postgres can run."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import psycopg
from psycopg.types.numeric import Int4

from etl_assets.days import ALL_DAYS, ONE_DAY, BusinessCalendar, DayRange, as_ranges, merged
from etl_assets.errors import EtlError
from etl_assets.tables.spec import DerivedTable, PythonTable, Query, SqlTable
from etl_assets.tables.table_file import TableFileError
from etl_assets.warehouse import ledger, scd2
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.reach import shared

NO_DAYS = DayRange(ALL_DAYS.last, ALL_DAYS.first)


class Rows(NamedTuple):
    sql: str
    parameters: list[object]


def wanted_rows(
    connection: Connection, table: DerivedTable, days: DayRange, calendar: BusinessCalendar
) -> Rows:
    parameters = parameters_for(days, calendar)
    if isinstance(table, PythonTable):
        # Imported here because pandas takes longer to load than most runs spend on other tables.
        from etl_assets.warehouse.frames import stage_frame

        sql = stage_frame(connection, table, days, parameters)
    else:
        assert isinstance(table, SqlTable)
        # The newline ends a comment on the SELECT's last line.
        sql = f"{table.query.sql}\n"
        sql = scd2.periods(table, sql) if table.is_scd2 else sql
    if table.day:
        # A row with no day would be lost without a word, so it is let through to be refused.
        inside = f'("{table.day}" between $1 and $2 or "{table.day}" is null)'
        sql = f"select * from ({sql}) as selected where {inside}"
    return Rows(sql, parameters)


def pieces_of(connection: Connection, table: DerivedTable, days: list[DayRange]) -> list[DayRange]:
    """Those of the days that may hold rows, in ranges for `wanted_rows`."""
    parts = shared(days, kept_days(connection, table))
    if not (isinstance(table, PythonTable) and table.day and table.grain == "day"):
        return parts
    # DataFrames hold every hall. With ten halls, a tenth of the days takes the memory of one.
    halls = scalar(connection, "select count(distinct site_id) from billiards_ods.loaded_days")
    loaded = ledger.loaded_span(connection) or NO_DAYS
    pieces: list[DayRange] = []
    for part in parts:
        inside = list(part & loaded)
        step = max(math.ceil(len(inside) / max(halls, 1)), 1)
        firsts = [part.first, *inside[step::step]]
        pieces += map(DayRange, firsts, [*(first - ONE_DAY for first in firsts[1:]), part.last])
    return pieces


def validate(connection: Connection, table: DerivedTable, calendar: BusinessCalendar) -> None:
    """Has Postgres plan the table's SQL, so that a typo is found before anything is built."""
    for query in (*queries_of(table), *(check.bad_rows for check in table.checks)):
        _explain(connection, table, query, parameters_for(NO_DAYS, calendar))


def queries_of(table: DerivedTable) -> list[Query]:
    if isinstance(table, PythonTable):
        return list(table.queries.values())
    assert isinstance(table, SqlTable)
    return [table.query]


def kept_days(connection: Connection, table: DerivedTable) -> list[DayRange]:
    """The days on which the table may hold rows at all."""
    if table.layer != "dws" or not table.day:
        return [ALL_DAYS]
    loaded = ledger.loaded_span(connection)
    if loaded is None:
        return []
    if not table.recent_days:
        return [DayRange(ALL_DAYS.first, loaded.last)]
    recent = DayRange(loaded.last - timedelta(days=table.recent_days - 1), loaded.last)
    return merged([recent & loaded, *as_ranges(month.last for month in loaded.by_month())])


@contextmanager
def naming_the_file(table: DerivedTable, place: str = "") -> Iterator[None]:
    """Blames the table's file for errors that its data or its SQL cause."""
    try:
        yield
    except psycopg.errors.UniqueViolation as error:
        raise EtlError(
            f"{table.file}: two rows have the same key. {error.diag.message_detail} "
            "Check the key, the joins and the reach."
        ) from None
    except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError) as error:
        raise EtlError(f"{table.file}{place}: {error.diag.message_primary or error}") from None


def parameters_for(days: DayRange, calendar: BusinessCalendar) -> list[object]:
    return [days.first, days.last, Int4(calendar.start_hour)]


def _explain(
    connection: Connection, table: DerivedTable, query: Query, parameters: list[object]
) -> None:
    statement = f"explain {query.sql}"
    try:
        connection.execute(statement, parameters)
    except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError) as error:
        position = int(error.diag.statement_position or 0)
        line = query.first_line + statement.count("\n", 0, position)
        message = f"{error.diag.message_primary}. {error.diag.message_hint or ''}".strip()
        raise TableFileError(table.file, line, message) from None
