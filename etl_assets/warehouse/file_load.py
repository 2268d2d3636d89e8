"""Loads loose files and saved tickets, which add and change records but prove none gone."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, date, datetime

from etl_assets.days import BusinessCalendar, as_ranges
from etl_assets.records.read import Read
from etl_assets.records.record import KEYLESS, Record, RecordParser
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.ods_append import append_versions
from etl_assets.warehouse.ods_difference import (
    Difference,
    NewerReads,
    Stored,
    add_arrivals,
    latest_versions,
)
from etl_assets.warehouse.ods_load import NOTE_READ
from etl_assets.warehouse.sightings import note_sightings
from etl_assets.warehouse.site_profiles import keep_site_profiles
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.ticket_load import NOTE_REQUESTS

# The time of a file that has none: before every real observation, so that it never blocks one,
# and after the instant at which SCD2 periods begin.
UNTIMED = datetime(1970, 1, 2, tzinfo=UTC)


def load_fragment(
    connection: Connection,
    parser: RecordParser,
    calendar: BusinessCalendar,
    read: Read,
    tally: Tally,
) -> list[str]:
    """Returns the keys that were held back because ODS has another copy of the same time."""
    table = parser.table
    with table_lock(connection, table, calendar), connection.transaction():
        found = _arrivals(connection, table, read, list(read.records.values()))
        rivals = _hold_back_rivals(read, found)
        found.gone = _corrected_since(connection, table, read)
        append_versions(connection, parser, calendar, read, found, tally)
        if read.started_at != UNTIMED:
            note_sightings(connection, table, read.records, read.started_at)
        keep_site_profiles(connection, table.name, read)
        _withdraw_passes(connection, table, found)
        if table.name == BILLS:
            _mark_loaded(connection, read)
    return rivals


def load_saved_tickets(
    connection: Connection,
    parser: RecordParser,
    calendar: BusinessCalendar,
    read: Read,
    tally: Tally,
    is_whole: bool = False,
) -> list[str]:
    """Like `load_fragment`. `is_whole` says that the read has every ticket of its days."""
    table = parser.table
    with table_lock(connection, table, calendar), connection.transaction():
        # Only where they are stored matters here: the bills' own times are not needed.
        of_bills = replace(table, name=BILLS, time=None)
        bills = latest_versions(connection, of_bills, read.records)
        # With no bill in ODS, a newer read of its day is what shows that the bill is gone.
        lacks_bills = read.started_at != UNTIMED and len(bills) < len(read.records)
        newer = NewerReads(connection, of_bills, read) if lacks_bills else None
        wanted = [
            ticket
            for key, ticket in read.records.items()
            if not (bills[key].is_gone if key in bills else newer and newer.cover(ticket))
        ]
        found = _arrivals(connection, table, read, wanted)
        rivals = _hold_back_rivals(read, found)
        found.held_back += len(read.records) - len(wanted)
        is_timed = read.started_at != UNTIMED
        answered = [
            bill
            for bill in bills.values()
            if is_timed and not bill.is_gone and bill.fetched_at <= read.started_at
        ]
        if found.held_back:
            _restore(connection, table, read, answered, found)
        append_versions(connection, parser, calendar, read, found, tally)
        if is_timed:
            note_sightings(connection, table, read.records, read.started_at)
        if answered:
            keys, versions = [b.key for b in answered], [b.version_id for b in answered]
            connection.execute(NOTE_REQUESTS, [table.name, keys, versions])
        if is_whole:
            halls, days = list(read.site_ids), list(read.days or ())
            connection.execute(NOTE_READ, [table.name, halls, days, read.started_at])
    return rivals


def _restore(
    connection: Connection, table: OdsTable, read: Read, bills: list[Stored], found: Difference
) -> None:
    """A ticket that was deleted with its bill comes back with it, even from an older file."""
    keys = {bill.key for bill in bills} - {ticket.key for ticket, _ in found.arrived}
    for key, stored in latest_versions(connection, table, keys).items():
        if stored.is_gone:
            found.arrived.append((read.records[key], stored))
            found.held_back -= 1


def _hold_back_rivals(read: Read, found: Difference) -> list[str]:
    """Nothing says which of two copies of one time is right, so neither replaces the other."""
    rivals = {
        record.key
        for record, stored in found.arrived
        if stored and not stored.is_gone and stored.seen_at == read.started_at
    }
    found.arrived = [pair for pair in found.arrived if pair[0].key not in rivals]
    found.held_back += len(rivals)
    return sorted(rivals)


def _arrivals(
    connection: Connection, table: OdsTable, read: Read, records: list[Record]
) -> Difference:
    found = Difference()
    if read.started_at != UNTIMED:
        add_arrivals(connection, table, records, NewerReads(connection, table, read), found)
        return found
    versions = latest_versions(connection, table, (record.key for record in records))
    for record in records:
        stored = versions.get(record.key)
        if stored is None:
            found.arrived.append((record, None))
        elif stored.is_gone or stored.content_hash != record.content_hash:
            found.held_back += 1
    return found


def _corrected_since(connection: Connection, table: OdsTable, read: Read) -> list[Stored]:
    """Keyless records that this same file once held. Nothing else can say that they are gone."""
    rows = connection.execute(
        f"select record_key from {table.relation} where is_latest and problem is not null "
        "and not is_gone and starts_with(record_key, $1) and source_file = $2",
        [KEYLESS, read.origin],
    )
    lacking = {key for (key,) in rows} - read.records.keys()
    return list(latest_versions(connection, table, lacking).values())


def _withdraw_passes(connection: Connection, table: OdsTable, found: Difference) -> None:
    """A day that matched the API before a file changed it has to be read again to say so."""
    versions = [version for pair in found.arrived for version in pair if version]
    if touched := {(version.asked_site_id, version.day) for version in versions}:
        connection.execute(
            """
            delete from etl_admin.check_result as result
            using unnest($3::bigint[], $4::date[]) as touched (site_id, day)
            where table_name = $1 and check_name = $2 and status = 'passed'
                and (result.site_id = touched.site_id) is not false
                and ($5 or result.day = touched.day)
            """,
            [
                *(table.name, verdicts.MATCHES_API),
                *map(list, zip(*touched, strict=True)),
                not table.is_dated,
            ],
        )


def _mark_loaded(connection: Connection, read: Read) -> None:
    by_hall: dict[int, set[date]] = defaultdict(set)
    for bill in read.records.values():
        if bill.day and read.days and bill.day in read.days:
            by_hall[bill.asked_site_id].add(bill.day)
    for site_id, days in by_hall.items():
        for part in as_ranges(days):
            ledger.mark_loaded(connection, site_id, part)
