"""Loads a source into ODS: one transaction per read, holding its rows, owed days and verdicts."""

from collections.abc import Iterator
from typing import NamedTuple

from etl_assets.days import ALL_DAYS, BusinessCalendar, now
from etl_assets.errors import EtlError
from etl_assets.records.read import Read, Source
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.ods_append import append_versions
from etl_assets.warehouse.ods_difference import Difference, find_difference
from etl_assets.warehouse.read_results import read_results, unreachable_results
from etl_assets.warehouse.site_profiles import keep_site_profiles
from etl_assets.warehouse.tally import Tally

NOTE_READ = """
    insert into etl_admin.newest_read as known
    select $1, site_id, day, $4 from unnest($2::bigint[]) as site_id, unnest($3::date[]) as day
    on conflict (table_name, day, site_id) do update
    set started_at = greatest(known.started_at, excluded.started_at)
"""


class LoadPolicy(NamedTuple):
    accept_deletes: bool = False
    # Only add records that ODS lacks. Such a load proves nothing, so it records no verdict.
    missing_only: bool = False
    # Look for rows edited in place. A load of a day that failed its check always does.
    distrust_ods: bool = False


def load_ods(
    connection: Connection,
    source: Source,
    calendar: BusinessCalendar,
    tally: Tally,
    policy: LoadPolicy,
) -> Iterator[Read]:
    """Yields each read once it is committed."""
    table = source.parser.table
    started_at = now()
    try:
        for read in source.reads():
            with table_lock(connection, table, calendar):
                _apply(connection, source, calendar, read, tally, policy)
            yield read
    except EtlError as error:
        unverified = unreachable_results(source, calendar, started_at, str(error))
        verdicts.record_observed(connection, table, unverified)
        raise


def _apply(
    connection: Connection,
    source: Source,
    calendar: BusinessCalendar,
    read: Read,
    tally: Tally,
    policy: LoadPolicy,
) -> None:
    table = source.parser.table
    known = verdicts.findings(connection, [table], read.days or ALL_DAYS)
    found = find_difference(
        connection,
        source,
        read,
        accept_deletes=policy.accept_deletes,
        distrust_ods=policy.distrust_ods or any(result.status == "failed" for result in known),
    )
    if policy.missing_only:
        found = Difference([(new, old) for new, old in found.arrived if not old or old.is_gone])
    with connection.transaction():
        append_versions(connection, source.parser, calendar, read, found, tally)
        keep_site_profiles(connection, table.name, read)
        if table.name == BILLS and read.days and (read.records or not read.doubt):
            ledger.mark_loaded(connection, read.site_ids[0], read.days)
        if table.scope == "tenant":
            _adopt(connection, table, read)
        if policy.missing_only:
            return
        verdicts.record_observed(connection, table, read_results(table, calendar, read, found))
        # An incomplete read must not hold back an older one that has the records it lacked.
        if not read.doubt:
            days = list(read.days or [None])
            connection.execute(NOTE_READ, [table.name, list(read.site_ids), days, read.started_at])


def _adopt(connection: Connection, table: OdsTable, read: Read) -> None:
    """A record can be found gone only through its hall, so it passes to one that is still read."""
    connection.cursor().executemany(
        f"update {table.relation} set asked_site_id = $1 "
        "where is_latest and record_key = any($2) and asked_site_id <> all($3)",
        [
            (
                site_id,
                [r.key for r in read.records.values() if r.asked_site_id == site_id],
                list(read.site_ids),
            )
            for site_id in read.site_ids
        ],
    )
