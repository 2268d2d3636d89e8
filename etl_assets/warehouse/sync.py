"""Builds days of a DWD or DWS table inside Postgres, writing only the rows that differ."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange, as_ranges, merged
from etl_assets.errors import EtlError
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, quoted
from etl_assets.warehouse.ddl import column_definitions, row_key
from etl_assets.warehouse.declared_checks import run_declared_checks
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.table_rows import naming_the_file, wanted_rows
from etl_assets.warehouse.tally import Tally


def sync_table(
    connection: Connection,
    table: DerivedTable,
    asked: Iterable[DayRange],
    calendar: BusinessCalendar,
    tally: Tally,
) -> None:
    """Builds the days asked for and all that the table owes, in one transaction."""
    with working_on(connection, table, calendar):
        days = whole_periods(table, [*asked, *ledger.take_owed(connection, table.name)])
        if not days:
            return
        stage_difference(connection, table, days, calendar)
        if elsewhere := _days_holding_missing_keys(connection, table):
            # Either a row was moved by hand, which building its day too undoes, or the SELECT
            # gives one key on two days, which the primary key will then refuse.
            days = whole_periods(table, [*days, *elsewhere])
            stage_difference(connection, table, days, calendar)
        _apply_difference(connection, table, tally)
        run_declared_checks(connection, table, days, calendar)


@contextmanager
def working_on(
    connection: Connection, table: DerivedTable, calendar: BusinessCalendar
) -> Iterator[None]:
    with table_lock(connection, table, calendar), naming_the_file(table), connection.transaction():
        # One snapshot for the ledger and the inputs: an entry is seen only with its change.
        connection.execute("set transaction isolation level repeatable read")
        yield


def whole_periods(table: DerivedTable, days: list[DayRange]) -> list[DayRange]:
    if not table.day:
        return [ALL_DAYS] if days else []
    return merged(part.whole_months() if table.grain == "month" else part for part in days)


def stage_difference(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> None:
    """Fills the temporary table `difference` with each row that is missing, changed or extra.

    A row has `is_wanted` unless it is extra, and `stored_at` unless it is missing.
    """
    names = [column.name for column in table.columns]
    key = row_key(table)
    day = f'stored."{table.day}"' if table.day else "null::date"
    # The key and hall of an extra row are kept too, so that a check can name it.
    values = ", ".join(
        f'coalesce(wanted."{name}", stored."{name}")'
        if name in key
        else f'case when is_wanted then wanted."{name}" else stored."{name}" end'
        for name in names
    )
    connection.execute(f"""
        drop table if exists pg_temp.difference;
        create temp table difference (
            {column_definitions(table.columns)}, is_wanted boolean, stored_at tid, stored_day date
        ) on commit drop
    """)
    kept = _kept_days(connection, table)
    for part in merged(asked & allowed for asked in days for allowed in kept):
        rows = wanted_rows(connection, table, part, calendar)
        inside = f"{day} between $1 and $2" if table.day else "true"
        connection.execute(
            f"""
            insert into difference
            select {values}, coalesce(is_wanted, false), stored.stored_at, {day}
            from (
                select *, true as is_wanted, count(*) over (partition by {quoted(key)}) as copies
                from ({rows.sql}) as wanted
            ) as wanted
            full join (select *, ctid as stored_at from {table.relation} as stored where {inside})
                as stored on ({quoted(key, "wanted.")}) = ({quoted(key, "stored.")})
            where is_wanted is null or stored.stored_at is null or copies > 1
                or ({quoted(names, "wanted.")}) is distinct from ({quoted(names, "stored.")})
            """,
            rows.parameters,
        )
    if table.day and kept != [ALL_DAYS]:
        # Rows on days that hold nothing, such as scores that have left the recent window.
        connection.execute(
            f"""
            insert into difference
            select {quoted(names, "stored.")}, false, stored.ctid, {day}
            from unnest($1::date[], $2::date[]) as gap (after_day, before_day)
            inner join {table.relation} as stored on {day} > after_day and {day} < before_day
            """,
            [
                [ALL_DAYS.widened(1).first, *(part.last for part in kept)],
                [*(part.first for part in kept), ALL_DAYS.widened(1).last],
            ],
        )


def _kept_days(connection: Connection, table: DerivedTable) -> list[DayRange]:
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


def _days_holding_missing_keys(connection: Connection, table: DerivedTable) -> list[DayRange]:
    if not table.day or table.day in table.key:
        return []
    rows = connection.execute(f"""
        select distinct stored."{table.day}"
        from difference inner join {table.relation} as stored using ({quoted(table.key)})
        where is_wanted and stored_at is null and stored.ctid not in (
            select stored_at from difference where stored_at is not null
        )
    """)
    return as_ranges(day for (day,) in rows)


def _apply_difference(connection: Connection, table: DerivedTable, tally: Tally) -> None:
    day = f'"{table.day}"' if table.day else "null::date"
    added, changed, deleted, days = connection.execute(f"""
        select
            count(*) filter (where stored_at is null),
            count(*) filter (where is_wanted and stored_at is not null),
            count(*) filter (where not is_wanted),
            array_agg(distinct {day}) || array_remove(array_agg(distinct stored_day), null)
        from difference
    """).fetchall()[0]
    if not days:
        return
    if table.day and None in days:
        raise EtlError(f"{table.file}: a row has no {table.day}, so it belongs to no day.")
    if table.grain == "month" and any(day.day != 1 for day in days):
        raise EtlError(f"{table.file}: at month grain, {table.day} must be the 1st of the month.")
    names = quoted(column.name for column in table.columns)
    # A changed row is deleted and inserted again, so no constraint ever sees two of it.
    connection.execute(f"""
        delete from {table.relation}
        where ctid = any(array(select stored_at from difference where stored_at is not null));
        insert into {table.relation} ({names}) select {names} from difference where is_wanted
    """)
    changed_days = as_ranges(days) if table.day else [ALL_DAYS]
    ledger.note_change(connection, table.name, whole_periods(table, changed_days))
    tally.added, tally.changed, tally.deleted = added, changed, deleted
    tally.days_written = len(set(days) - {None})
