"""Where each record was seen last, which decides its fate whatever the order of the files.

A record is as its newest sighting shows it, unless a later read of that day lacks it. A load
judges by day, which is enough while reads come in order. This settles the rest, by record.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from etl_assets.days import BusinessCalendar
from etl_assets.records.read import Read
from etl_assets.records.record import Record, RecordParser
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.ods_append import append_versions
from etl_assets.warehouse.ods_difference import (
    Difference,
    NewerReads,
    latest_versions,
    mass_deletion_days,
)
from etl_assets.warehouse.tally import Tally


class LaterRead(NamedTuple):
    site_id: int
    day: date | None
    started_at: datetime


class Settled(NamedTuple):
    # Of the records that are now current.
    tally: Tally
    # Those that lack too many of the records to be believed, by the keys that they lack.
    doubted: dict[str, LaterRead]


def note_sightings(
    connection: Connection, table: OdsTable, keys: Collection[str], seen_at: datetime
) -> None:
    """A record that left no version must still not be changed by an older file afterwards."""
    connection.execute(
        f"""
        insert into etl_admin.newest_sighting as known
        select $1, record_key, $3 from {table.relation}
        where is_latest and record_key = any($2) and (is_gone or fetched_at < $3)
        on conflict (table_name, record_key) do update set seen_at = excluded.seen_at
        where known.seen_at < excluded.seen_at
        """,
        [table.name, list(keys), seen_at],
    )


def settle_sightings(
    connection: Connection,
    parser: RecordParser,
    calendar: BusinessCalendar,
    read: Read,
    accept_deletes: bool,
) -> Settled:
    """Applies those of the read's records that nothing has seen since."""
    table = parser.table
    newer = NewerReads(connection, table, read)
    versions = latest_versions(connection, table, read.records)
    current: list[Record] = []
    returned: list[Record] = []
    ended: dict[str, LaterRead] = {}
    for key, record in read.records.items():
        stored, lacked_at = versions.get(key), newer.started_at(record)
        if stored and stored.is_gone:
            # A deletion shows only that the record had left that day.
            if record.day and not lacked_at:
                returned.append(record)
        elif stored and (stored.content_hash == record.content_hash or newer.cover(stored)):
            continue
        elif lacked_at:
            ended[key] = LaterRead(record.asked_site_id, record.day, lacked_at)
        else:
            current.append(record)
    current += _unseen_since(connection, table, returned, read.started_at)

    held = Counter(record.day for record in read.records.values())
    lacking = Counter(later.day for later in ended.values())
    refused = set() if accept_deletes else mass_deletion_days(held, lacking)
    doubted = {key: later for key, later in ended.items() if later.day in refused}

    def append(records: list[Record]) -> Tally:
        tally, arrived = Tally(), [(record, versions.get(record.key)) for record in records]
        append_versions(connection, parser, calendar, read, Difference(arrived), tally)
        return tally

    # The version and its deletion are what keeps an older file from bringing the record back.
    by_time: dict[datetime, list[Record]] = defaultdict(list)
    for key in ended.keys() - doubted.keys():
        by_time[ended[key].started_at].append(read.records[key])
    for lacked_at, records in by_time.items():
        append(records)
        gone = list(latest_versions(connection, table, (r.key for r in records)).values())
        later_read = replace(read, started_at=lacked_at)
        append_versions(connection, parser, calendar, later_read, Difference(gone=gone), Tally())
    return Settled(append(current) if current else Tally(), doubted)


def _unseen_since(
    connection: Connection, table: OdsTable, records: list[Record], moment: datetime
) -> list[Record]:
    if not records:
        return []
    rows = connection.execute(
        f"""
        select record_key from {table.relation}
        where record_key = any($2) and not is_gone and fetched_at >= $3
        union select record_key from etl_admin.newest_sighting
        where table_name = $1 and record_key = any($2) and seen_at > $3
        """,
        [table.name, [record.key for record in records], moment],
    )
    seen = {key for (key,) in rows}
    return [record for record in records if record.key not in seen]
