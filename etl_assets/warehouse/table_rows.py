"""What a DWD or DWS table should hold on some days, as a query that Postgres can run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psycopg
from psycopg.types.numeric import Int4

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange
from etl_assets.errors import EtlError
from etl_assets.tables.spec import DerivedTable, PythonTable, Query, SqlTable
from etl_assets.tables.table_file import TableFile, TableFileError
from etl_assets.warehouse import scd2
from etl_assets.warehouse.connection import Connection

NO_DAYS = DayRange(ALL_DAYS.last, ALL_DAYS.first)


class Rows(NamedTuple):
    sql: str
    parameters: list[object]


def wanted_rows(
    connection: Connection, table: DerivedTable, days: DayRange, calendar: BusinessCalendar
) -> Rows:
    parameters = _parameters(days, calendar)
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


def validate(connection: Connection, table: DerivedTable, calendar: BusinessCalendar) -> None:
    """Has Postgres plan the table's SQL, so that a typo is found before anything is built."""
    queries = [table.query] if isinstance(table, SqlTable) else []
    queries += table.queries.values() if isinstance(table, PythonTable) else ()
    for query in queries:
        _explain(connection, table, query, _parameters(NO_DAYS, calendar))
    for check in table.checks:
        line = TableFile(table.file, table.text).line_of(f"checks.{check.name}")
        bad_rows = f"select from {table.relation} where ({check.where}\n)"
        _explain(connection, table, Query(bad_rows, line), [])


@contextmanager
def naming_the_file(table: DerivedTable) -> Iterator[None]:
    """Blames the table's file for errors that its data or its SQL cause."""
    try:
        yield
    except psycopg.errors.UniqueViolation as error:
        raise EtlError(
            f"{table.file}: two rows have the same key. {error.diag.message_detail} "
            "Check the key, the joins and the reach."
        ) from None
    except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError) as error:
        raise EtlError(f"{table.file}: {error.diag.message_primary or error}") from None


def _parameters(days: DayRange, calendar: BusinessCalendar) -> list[object]:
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
