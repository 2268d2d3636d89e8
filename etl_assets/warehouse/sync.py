"""Builds days of a DWD or DWS table inside Postgres, writing only the rows that differ."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange, as_ranges
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import declared_checks, holds, ledger, verdicts
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.difference import (
    Written,
    apply_difference,
    days_holding_missing_keys,
    insert_wanted_rows,
    leave_out,
    stage_difference,
)
from etl_assets.warehouse.holds import Hold
from etl_assets.warehouse.reach import shared, whole_periods
from etl_assets.warehouse.row_flow import count_row_flow
from etl_assets.warehouse.table_rows import kept_days, naming_the_file
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.verdicts import CheckResult


class _Outcome(NamedTuple):
    days: list[DayRange]
    written: Written
    found: list[CheckResult]
    inherited: list[Hold]
    blocked: list[Hold]


def sync_table(
    connection: Connection,
    table: DerivedTable,
    asked: Iterable[DayRange],
    calendar: BusinessCalendar,
    tally: Tally,
) -> None:
    """Builds the days asked for and all that the table owes, in one transaction."""
    with working_on(connection, table, calendar):
        days = whole_periods(table, list(asked))
        days += declared_checks.take_days_to_judge_again(connection, table, days, calendar)
        days = whole_periods(table, [*days, *ledger.take_owed(connection, table.name)])
        if not days:
            return
        declared_checks.create_indexes(connection, table)
        count_row_flow(connection, table, shared(days, kept_days(connection, table)), calendar)
        while days:
            days = _build(connection, table, days, calendar, tally)


def _build(
    connection: Connection,
    table: DerivedTable,
    days: list[DayRange],
    calendar: BusinessCalendar,
    tally: Tally,
) -> list[DayRange]:
    """Writes and judges the days. Returns other days to be judged again."""
    arguments = (connection, table, days, calendar)
    days, written, found, inherited, blocked = _fill_if_empty(*arguments) or _amend(*arguments)
    found, undecided = declared_checks.split_undecided(connection, table, found)
    # The input may turn out not to change at all, and then nothing else would owe these days.
    for part in as_ranges(result.day for result in undecided):
        ledger.owe(connection, table.name, part, "its checks")
    passes = declared_checks.passes(connection, table, days, calendar)
    unverified = declared_checks.as_unverified(undecided) + holds.unverified_by(inherited, passes)
    declared_checks.forget_results(connection, table, days)
    verdicts.record(connection, [*passes, *found, *unverified])
    holds.replace_holds(connection, table, days, [*inherited, *blocked])

    if not (written.added or written.changed or written.deleted):
        return []
    tally.added += written.added
    tally.changed += written.changed
    tally.deleted += written.deleted
    tally.days_written += len(written.days)
    changed = whole_periods(table, as_ranges(written.days)) if table.day else [ALL_DAYS]
    ledger.note_change(connection, table.name, changed)
    return whole_periods(
        table, declared_checks.days_affected_within(connection, table, changed, days, calendar)
    )


def _fill_if_empty(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> _Outcome | None:
    """With nothing to compare, rows go straight in. Anything amiss is left to `_amend`."""
    has_rows = scalar(connection, f"select true from {table.relation} limit 1")
    if has_rows or holds.inherited_holds(connection, table, days):
        return None
    with suppress(psycopg.IntegrityError, psycopg.Rollback), connection.transaction():
        written = insert_wanted_rows(connection, table, days, calendar)
        found = declared_checks.bad_rows(connection, table, table.checks, days, calendar)
        if holds.own_holds(table, found):
            raise psycopg.Rollback
        return _Outcome(days, written, found, [], [])
    return None


def _amend(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> _Outcome:
    """Writes the rows that differ, checks them, and takes back what is blocked."""
    stage_difference(connection, table, days, calendar)
    if elsewhere := days_holding_missing_keys(connection, table):
        # Either a row was moved by hand, which building its day too undoes, or the SELECT
        # gives one key on two days, which the primary key will then refuse.
        days = whole_periods(table, [*days, *elsewhere])
        stage_difference(connection, table, days, calendar)
    inherited = holds.inherited_holds(connection, table, days)
    leave_out(connection, table, inherited)
    # If the connection is lost, the `Rollback` escapes. The next statement gives the real cause.
    with suppress(psycopg.Rollback), connection.transaction():
        written = apply_difference(connection, table)
        found = declared_checks.bad_rows(connection, table, table.checks, days, calendar)
        found = [r for r in found if not holds.is_frozen(inherited, r.site_id, r.day)]
        if blocked := holds.own_holds(table, found):
            raise psycopg.Rollback
    if blocked:
        leave_out(connection, table, blocked)
        written = apply_difference(connection, table)
    return _Outcome(days, written, found, inherited, blocked)


@contextmanager
def working_on(
    connection: Connection, table: DerivedTable, calendar: BusinessCalendar
) -> Iterator[None]:
    with table_lock(connection, table, calendar), naming_the_file(table), connection.transaction():
        # One snapshot for the ledger and the inputs: an entry is seen only with its change.
        connection.execute("set transaction isolation level repeatable read")
        yield
