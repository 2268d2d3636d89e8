"""Copies a bounded sample of the warehouse's recent rows into the sandbox."""

from datetime import timedelta

import psycopg

from etl_assets.days import DayRange
from etl_assets.examples.sandbox import Sandbox, Slot, read_inputs
from etl_assets.tables.spec import LOADED_DAYS, DerivedTable, OdsTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, quoted
from etl_assets.warehouse.table_rows import queries_of

# Always across the end of a month. A reach of N days adds N more, so that its end is inside.
DAYS = 40
MONTHLY_DAYS = 70
MOST_DAYS = 400
MOST_ROWS = 4_000


class NoSampleError(Exception):
    """Its message says why."""


def load_sample(sandbox: Sandbox, warehouse: Connection, table: DerivedTable) -> None:
    """Call this inside `sandbox.undone()`. The warehouse is read only while the rows are copied."""
    try:
        with warehouse.transaction():
            warehouse.execute(
                "set transaction isolation level repeatable read, read only;"
                "set local lock_timeout = '500ms'"
            )
            days = _days(warehouse, table)
            for name in dict.fromkeys([LOADED_DAYS, *read_inputs(table)]):
                _copy(sandbox, warehouse, table, sandbox.slots[name], days)
    except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn, psycopg.DataError):
        raise NoSampleError("the warehouse does not hold its inputs as their files are") from None
    except psycopg.errors.LockNotAvailable:
        raise NoSampleError("an input is locked in the warehouse") from None


def _days(warehouse: Connection, table: DerivedTable) -> DayRange:
    loaded = ledger.loaded_span(warehouse)
    if loaded is None:
        raise NoSampleError("the warehouse has no loaded day")
    count = MONTHLY_DAYS if table.grain == "month" else DAYS
    count += max((reach.following_days for reach in table.inputs.values()), default=0)
    return DayRange(loaded.last - timedelta(days=min(count, MOST_DAYS) - 1), loaded.last)


def _copy(
    sandbox: Sandbox, warehouse: Connection, table: DerivedTable, slot: Slot, days: DayRange
) -> None:
    reads_payload = any("payload" in query.sql.lower() for query in queries_of(table))
    names = quoted(name for name in slot.names if name != "payload" or reads_payload)
    sample = f"select {names} from {_rows(slot, days)}"
    sandbox.empty(slot)
    with (
        warehouse.cursor().copy(f"copy ({sample}) to stdout") as rows,
        sandbox.connection.cursor().copy(f"copy {slot.scratch} ({names}) from stdin") as copy,
    ):
        for data in rows:
            copy.write(data)
    sandbox.connection.execute(f"analyze {slot.scratch}")


def _rows(slot: Slot, days: DayRange) -> str:
    """Rows are taken in the order of their keys, so that those of different tables tend to join."""
    table, order = slot.table, ""
    counts = "undone_at is null" if slot.name.startswith("import_") else "true"
    if isinstance(table, DerivedTable):
        order = f"order by {quoted(table.key)}"
    elif isinstance(table, OdsTable):
        order = "order by version_id" + ("" if slot.day else " desc")
        counts = "is_latest and not is_gone" if slot.day else counts
    if not slot.day:
        return f"{slot.relation} {order} limit {MOST_ROWS}"
    first, step = (days.whole_months().first, "month") if slot.is_monthly else (days.first, "day")
    periods = len(list(days.by_month())) if slot.is_monthly else len(days)
    return f"""(
        select own.* from generate_series(date '{first}', '{days.last}', '1 {step}') as period (day)
        cross join lateral (
            select * from {slot.relation} as own
            where own."{slot.day}" = period.day::date and {counts}
            {order} limit {MOST_ROWS // periods}
        ) as own
    ) as sample"""
