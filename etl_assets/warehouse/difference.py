"""Finds the rows in which a DWD or DWS table differs from its SELECT, and writes them."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange, as_ranges
from etl_assets.errors import EtlError
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import holds
from etl_assets.warehouse.connection import Connection, quoted, scalar
from etl_assets.warehouse.ddl import column_definitions, row_key
from etl_assets.warehouse.holds import Hold
from etl_assets.warehouse.table_rows import kept_days, pieces_of, wanted_rows


class Written(NamedTuple):
    added: int
    changed: int
    deleted: int
    days: set[date]


def insert_wanted_rows(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> Written:
    """For an empty table, whose difference would be a second copy of every row."""
    names = quoted(column.name for column in table.columns)
    by_day: dict[date | None, int] = {}
    for part in pieces_of(connection, table, days):
        rows = wanted_rows(connection, table, part, calendar)
        query = f"""
            with added as (
                insert into {table.relation} ({names}) select {names} from ({rows.sql}) as wanted
                returning {_day_of(table)} as day
            )
            select day, count(*) from added group by day
        """
        by_day |= connection.execute(query, rows.parameters).fetchall()
    return Written(sum(by_day.values()), 0, 0, _checked_days(table, by_day))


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
    for part in pieces_of(connection, table, days):
        rows = wanted_rows(connection, table, part, calendar)
        inside = f"{day} between $1 and $2" if table.day else "true"
        # A second copy of a stored row would otherwise go unseen. Counting them takes a sort,
        # which a first build is spared.
        query = f"select true from {table.relation} as stored where {inside} limit 1"
        has_rows = scalar(connection, query, *rows.parameters)
        copies = f"count(*) over (partition by {quoted(key)})" if has_rows else "1"
        connection.execute(
            f"""
            insert into difference
            select {values}, coalesce(is_wanted, false), stored.stored_at, {day}
            from (
                select *, true as is_wanted, {copies} as copies
                from ({rows.sql}) as wanted
            ) as wanted
            full join (select *, ctid as stored_at from {table.relation} as stored where {inside})
                as stored on ({quoted(key, "wanted.")}) = ({quoted(key, "stored.")})
            where is_wanted is null or stored.stored_at is null or copies > 1
                or ({quoted(names, "wanted.")}) is distinct from ({quoted(names, "stored.")})
            """,
            rows.parameters,
        )
    kept = kept_days(connection, table)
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


def days_holding_missing_keys(connection: Connection, table: DerivedTable) -> list[DayRange]:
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


def leave_out(connection: Connection, table: DerivedTable, held: list[Hold]) -> None:
    """Removes from `difference` what would change a frozen day.

    A row that has moved to a day that is not frozen still leaves, since a key is held only once.
    """
    frozen = [hold for hold in held if hold.is_frozen]
    if not frozen:
        return
    if not table.day:
        connection.execute("delete from difference")
        return
    ends = [[hold.days.first for hold in frozen], [hold.days.last for hold in frozen]]
    parameters = [[hold.site_id for hold in frozen], *ends]

    def is_frozen(row: str) -> str:
        hall = f"or hall = {row}.site_id" if holds.has_halls(table) else ""
        return f"""exists (
            select from unnest($1::bigint[], $2::date[], $3::date[]) as hold (hall, since, till)
            where {row}."{table.day}" between since and till and (hall is null {hall})
        )"""

    key = row_key(table)
    connection.execute(
        f"update difference set is_wanted = false where is_wanted and {is_frozen('difference')}",
        parameters,
    )
    connection.execute("delete from difference where not is_wanted and stored_at is null")
    connection.execute(
        f"""
        delete from difference using {table.relation} as stored
        where stored.ctid = difference.stored_at and {is_frozen("stored")}
            and ({quoted(key, "stored.")}) not in (
                select {quoted(key)} from difference where is_wanted
            )
        """,
        parameters,
    )


def apply_difference(connection: Connection, table: DerivedTable) -> Written:
    day = _day_of(table)
    added, changed, deleted, days = connection.execute(f"""
        select
            count(*) filter (where stored_at is null),
            count(*) filter (where is_wanted and stored_at is not null),
            count(*) filter (where not is_wanted),
            array_agg(distinct {day}) || array_remove(array_agg(distinct stored_day), null)
        from difference
    """).fetchall()[0]
    if not days:
        return Written(0, 0, 0, set())
    written = Written(added, changed, deleted, _checked_days(table, days))
    names = quoted(column.name for column in table.columns)
    # A changed row is deleted and inserted again, so no constraint ever sees two of it.
    connection.execute(f"""
        delete from {table.relation}
        where ctid = any(array(select stored_at from difference where stored_at is not null));
        insert into {table.relation} ({names}) select {names} from difference where is_wanted
    """)
    return written


def _day_of(table: DerivedTable) -> str:
    return f'"{table.day}"' if table.day else "null::date"


def _checked_days(table: DerivedTable, days: Collection[date | None]) -> set[date]:
    if table.day and None in days:
        raise EtlError(f"{table.file}: a row has no {table.day}, so it belongs to no day.")
    if table.grain == "month" and any(day and day.day != 1 for day in days):
        raise EtlError(f"{table.file}: at month grain, {table.day} must be the 1st of the month.")
    return {day for day in days if day}
