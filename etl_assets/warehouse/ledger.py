"""The ledger of owed days, which carries each change to the tables that it reaches."""

from collections.abc import Iterable

from etl_assets.days import ALL_DAYS, DayRange, merged
from etl_assets.tables.spec import LOADED_DAYS
from etl_assets.warehouse.connection import Connection

NOTE_CHANGE = """
    insert into etl_admin.owed_days (table_name, first_day, last_day, cause)
    select distinct
        reader.table_name,
        case reader.reach
            when 'all' then $4::date
            when 'month' then date_trunc('month', change.first_day)::date
            else change.first_day
        end,
        case reader.reach
            when 'days' then least(change.last_day + reader.following_days, $5::date)
            when 'month' then (date_trunc('month', change.last_day) + interval '1 month')::date - 1
            else $5::date
        end,
        reader.input_name
    from etl_admin.table_input as reader
    cross join unnest($2::date[], $3::date[]) as change (first_day, last_day)
    where reader.input_name = $1
"""


def note_change(connection: Connection, table_name: str, days: Iterable[DayRange]) -> None:
    """Call this in the transaction that changed the rows."""
    if ranges := merged(days):
        firsts, lasts = [r.first for r in ranges], [r.last for r in ranges]
        connection.execute(NOTE_CHANGE, [table_name, firsts, lasts, ALL_DAYS.first, ALL_DAYS.last])


def owe(connection: Connection, table_name: str, days: DayRange, cause: str) -> None:
    connection.execute(
        "insert into etl_admin.owed_days (table_name, first_day, last_day, cause) "
        "values ($1, $2, $3, $4)",
        [table_name, days.first, days.last, cause],
    )


def take_owed(connection: Connection, table_name: str) -> list[DayRange]:
    """Removes the entries that this transaction sees. Any noted since stay for the next build."""
    rows = connection.execute(
        "delete from etl_admin.owed_days where table_name = $1 returning first_day, last_day",
        [table_name],
    )
    return merged(DayRange(*row) for row in rows)


def owed(connection: Connection) -> dict[str, list[DayRange]]:
    rows = connection.execute(
        "select table_name, array_agg(first_day), array_agg(last_day) "
        "from etl_admin.owed_days group by table_name"
    )
    return {name: merged(map(DayRange, firsts, lasts)) for name, firsts, lasts in rows}


def loaded_span(connection: Connection) -> DayRange | None:
    """From the first to the last day for which any hall's bills were read."""
    query = "select min(biz_date), max(biz_date) from billiards_ods.loaded_days"
    first, last = connection.execute(query).fetchall()[0]
    return DayRange(first, last) if first else None


def mark_loaded(connection: Connection, site_id: int, days: DayRange) -> None:
    before = loaded_span(connection)
    rows = connection.execute(
        "insert into billiards_ods.loaded_days select $1, unnest($2::date[]) "
        "on conflict do nothing returning biz_date",
        [site_id, list(days)],
    )
    new = [DayRange(day, day) for (day,) in rows]
    # Builds drop owed days that lie outside the span, so all that it gains is owed afresh.
    if before is None:
        new.append(DayRange(ALL_DAYS.first, days.last))
    else:
        new.append(DayRange(before.widened(1).last, days.last))
        new.append(DayRange(days.first, before.widened(1).first))
    note_change(connection, LOADED_DAYS, new)
