"""Loads a source into ODS: one transaction per read, holding its rows, owed days and verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime

from etl_assets.days import BusinessCalendar, DayRange, now
from etl_assets.errors import EtlError
from etl_assets.records.read import Read, Source
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.ods_append import append_versions
from etl_assets.warehouse.ods_difference import Difference, find_difference
from etl_assets.warehouse.site_profiles import keep_site_profiles
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.verdicts import MATCHES_API, SAMPLE_SIZE, CheckResult

NOTE_READ = """
    insert into etl_admin.newest_read as known
    select $1, site_id, day, $4 from unnest($2::bigint[]) as site_id, unnest($3::date[]) as day
    on conflict (table_name, day, site_id) do update
    set started_at = greatest(known.started_at, excluded.started_at)
"""


def load_ods(
    connection: Connection,
    source: Source,
    calendar: BusinessCalendar,
    tally: Tally,
    *,
    accept_deletes: bool = False,
) -> Iterator[Read]:
    """Yields each read once it is committed."""
    table = source.parser.table
    started_at = now()
    try:
        for read in source.reads():
            with table_lock(connection, table, calendar):
                found = find_difference(connection, source, read, accept_deletes=accept_deletes)
                with connection.transaction():
                    append_versions(connection, source.parser, calendar, read, found, tally)
                    keep_site_profiles(connection, table.name, read)
                    _note_read(connection, table, read)
                    record_results(connection, table, read_results(table, calendar, read, found))
            yield read
    except EtlError as error:
        record_unverified(connection, source, calendar, started_at, str(error))
        raise


def read_results(
    table: OdsTable, calendar: BusinessCalendar, read: Read, difference: Difference
) -> dict[date, CheckResult]:
    """The verdict on each day of a read, once its arrivals and deletions are applied."""
    results = _passes(table, calendar, read.site_ids, read.days, read.started_at)
    doubts = dict.fromkeys(results, read.doubt) if read.doubt else {}
    for stored, doubt in difference.unconfirmed:
        doubts |= dict.fromkeys(stored.days or results, doubt)
    for day, doubt in doubts.items():
        results[day] = replace(results[day], status="unverified", reason=doubt)

    refused: dict[date, list[str]] = defaultdict(list)
    for stored in difference.refused:
        for day in stored.days or results:
            refused[day].append(stored.key)
    for day, keys in refused.items():
        results[day] = replace(
            results[day],
            status="failed",
            reason="too many records vanished at once; if they are really gone, --accept-deletes",
            extra=len(keys),
            sample_keys=sorted(keys)[:SAMPLE_SIZE],
        )
    return results


def record_results(
    connection: Connection, table: OdsTable, results: dict[date, CheckResult]
) -> None:
    verdicts.record(connection, list(results.values()))
    if table.shape == "snapshot":
        for result in results.values():
            verdicts.forget_before(connection, table.name, result.site_id, result.day)


def record_unverified(
    connection: Connection,
    source: Source,
    calendar: BusinessCalendar,
    started_at: datetime,
    reason: str,
) -> None:
    """Days that were read after `started_at` keep the verdict that they got then."""
    table = source.parser.table
    for site_ids, days in source.scopes():
        results = _passes(table, calendar, site_ids, days, started_at)
        unverified = {d: replace(r, status="unverified", reason=reason) for d, r in results.items()}
        record_results(connection, table, unverified)


def _passes(
    table: OdsTable,
    calendar: BusinessCalendar,
    site_ids: tuple[int, ...],
    days: DayRange | None,
    at: datetime,
) -> dict[date, CheckResult]:
    site_id = site_ids[0] if table.scope == "hall" else None
    return {
        day: CheckResult(table.name, site_id, day, MATCHES_API, at)
        for day in days or [calendar.day_of(at)]
    }


def _note_read(connection: Connection, table: OdsTable, read: Read) -> None:
    days = list(read.days or [None])
    connection.execute(NOTE_READ, [table.name, list(read.site_ids), days, read.started_at])
    if table.name == BILLS and read.days:
        ledger.mark_loaded(connection, read.site_ids[0], read.days)
