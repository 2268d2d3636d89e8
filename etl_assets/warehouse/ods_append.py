"""Appends versions to ODS by COPY, and notes the days that they change."""

from collections.abc import Iterator
from functools import cache

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange
from etl_assets.records.exact_json import as_sent
from etl_assets.records.read import Read
from etl_assets.records.record import PROBLEM_AT, RecordParser
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection, copy_rows, quoted
from etl_assets.warehouse.ods_difference import Difference
from etl_assets.warehouse.tally import Tally

# Beside the columns that the parser derives: what a deletion copies from the version before it.
CARRIED = ("payload", "asked_site_id", "asked_first_day", "asked_last_day")
OBSERVED = ("fetched_at", "source_file")


def append_versions(
    connection: Connection,
    parser: RecordParser,
    calendar: BusinessCalendar,
    read: Read,
    difference: Difference,
    tally: Tally,
) -> None:
    """Call this in a transaction, holding the table's lock."""
    table = parser.table
    columns = [*(column.name for column in table.columns), *CARRIED]
    replaced = [stored for _, stored in difference.arrived if stored] + difference.gone
    changed_days = {stored.days for stored in replaced}
    problems = 0

    @cache
    def ends_as_text(days: DayRange | None) -> tuple[str | None, str | None]:
        return (str(days.first), str(days.last)) if days else (None, None)

    def rows() -> Iterator[tuple[object, ...]]:
        nonlocal problems
        fetched_at = read.started_at.isoformat()
        arrival_days = set()
        for record, stored in difference.arrived:
            derived = parser.columns(record)
            problems += derived[PROBLEM_AT] is not None
            asked = record.asked_days
            if record.day:
                arrival_days.add(record.day)
            else:
                # With its time unreadable, the day it was on before is the best guess there is.
                if asked and stored and (before := stored.days):
                    asked = before if asked.covers(before) else asked.spanning(before)
                changed_days.add(asked)
            yield (
                *derived,
                as_sent(record.payload),
                record.asked_site_id,
                *ends_as_text(asked),
                fetched_at,
                read.origin,
            )
        changed_days.update(DayRange(day, day) for day in arrival_days)

    if replaced:
        connection.execute(
            f"update {table.relation} set is_latest = false where version_id = any($1)",
            [[stored.version_id for stored in replaced]],
        )
    if difference.arrived:
        copy_rows(connection, table.relation, [*columns, *OBSERVED], rows())
    if difference.gone:
        connection.execute(
            f"""
            insert into {table.relation} ({quoted(columns)}, {quoted(OBSERVED)}, is_gone)
            select {quoted(columns)}, $2, $3, true
            from {table.relation} where version_id = any($1) order by version_id
            """,
            [[stored.version_id for stored in difference.gone], read.started_at, read.origin],
        )
    ledger.note_change(connection, table.name, (days or ALL_DAYS for days in changed_days))
    if problems or any(stored.is_set_aside for stored in replaced):
        verdicts.refresh_set_aside(connection, table, calendar)

    changed = sum(bool(stored and not stored.is_gone) for _, stored in difference.arrived)
    tally.fetched += len(read.records)
    tally.added += len(difference.arrived) - changed
    tally.changed += changed
    tally.deleted += len(difference.gone)
    tally.set_aside += problems
    tally.held_back += difference.held_back + difference.absences_held_back
    tally.unchanged += len(read.records) - len(difference.arrived) - difference.held_back
    tally.days_written += len({day for days in changed_days for day in days or ()})
