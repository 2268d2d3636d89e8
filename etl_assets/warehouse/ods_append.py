"""Appends versions to ODS by COPY, and notes the days that they change."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange
from etl_assets.records.exact_json import as_sent
from etl_assets.records.read import Read
from etl_assets.records.record import PROBLEM_AT, Record, RecordParser
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection, quoted
from etl_assets.warehouse.ods_copy import copy_versions
from etl_assets.warehouse.ods_difference import Difference, Stored
from etl_assets.warehouse.tally import Tally

# Beside the columns that the parser derives: what a deletion copies from the version before it.
CARRIED = ("payload", "asked_site_id", "asked_first_day", "asked_last_day")
OBSERVED = ("fetched_at", "source_file")
# Small, so that Postgres is storing one batch while the next is decoded.
BATCH = 200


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
    arrival_days = {record.day for record, _ in difference.arrived}
    changed_days.update(DayRange(day, day) for day in arrival_days if day)
    problems = 0

    def asked_days(record: Record, stored: Stored | None) -> DayRange | None:
        """With its time unreadable, the day it was on before is the best guess there is."""
        asked = record.asked_days
        if asked and stored and (before := stored.days):
            asked = before if asked.covers(before) else asked.spanning(before)
        changed_days.add(asked)
        return asked

    def batches() -> Iterator[list[Any]]:
        nonlocal problems
        fetched_at = read.started_at.astimezone(UTC)
        for start in range(0, len(difference.arrived), BATCH):
            batch = difference.arrived[start : start + BATCH]
            records = [record for record, _ in batch]
            derived = parser.columns(records)
            problems += len(batch) - derived[PROBLEM_AT].count(None)
            asked = [r.asked_days if r.day else asked_days(r, stored) for r, stored in batch]
            yield [
                *derived,
                [as_sent(record.payload) for record in records],
                [record.asked_site_id for record in records],
                [None if days is None else days.first for days in asked],
                [None if days is None else days.last for days in asked],
                [fetched_at] * len(batch),
                [read.origin] * len(batch),
            ]

    if replaced:
        connection.execute(
            f"update {table.relation} set is_latest = false where version_id = any($1)",
            [[stored.version_id for stored in replaced]],
        )
    if difference.arrived:
        copy_versions(connection, table, [*columns, *OBSERVED], batches())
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
