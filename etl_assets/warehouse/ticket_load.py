"""Keeps tickets in step with bills: one for each live bill, fetched again when the bill changes."""

from collections.abc import Iterator
from datetime import date, datetime

from etl_assets.days import BusinessCalendar, DayRange, now
from etl_assets.records.read import Read, TicketOffice
from etl_assets.records.record import RecordParser
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.ods_append import append_versions
from etl_assets.warehouse.ods_difference import (
    Difference,
    NewerReads,
    add_arrivals,
    latest_versions,
)
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.verdicts import MATCHES_API, SAMPLE_SIZE, CheckResult

NOTE_REQUESTS = """
    insert into etl_admin.ticket_request
    select $1, * from unnest($2::text[], $3::bigint[])
    on conflict (table_name, bill_key) do update set bill_version_id = excluded.bill_version_id
"""


def load_tickets(
    connection: Connection, office: TicketOffice, calendar: BusinessCalendar, tally: Tally
) -> Iterator[Read]:
    """Yields each read once it is committed. A failing endpoint leaves days unverified."""
    parser, table = office.parser, office.parser.table
    for month in reversed(list(office.days.by_month())):
        for (site_id, day), bills in _due(connection, table, office.site_ids, month).items():
            if office.has_given_up:
                break
            read = office.read(site_id, day, [int(key) for key in bills])
            with table_lock(connection, table, calendar), connection.transaction():
                found, newer = Difference(), NewerReads(connection, table, read)
                add_arrivals(connection, table, list(read.records.values()), newer, found)
                append_versions(connection, parser, calendar, read, found, tally)
                versions = [bills[key] for key in read.records]
                connection.execute(NOTE_REQUESTS, [table.name, list(read.records), versions])
            yield read

    scope = (office.site_ids, office.days, now())
    settle_tickets(connection, parser, calendar, *scope, tally, office.last_failure)


def settle_tickets(
    connection: Connection,
    parser: RecordParser,
    calendar: BusinessCalendar,
    site_ids: list[int],
    days: DayRange,
    observed_at: datetime,
    tally: Tally,
    cause: str | None = None,
) -> None:
    """Deletes the tickets of bills that are gone, and records which days still lack some."""
    table = parser.table
    with table_lock(connection, table, calendar), connection.transaction():
        orphans = latest_versions(connection, table, _orphans(connection, table, days))
        # A deletion must not come before the version that it closes.
        at = max([observed_at, *(orphan.seen_at for orphan in orphans.values())])
        nothing = Read((), None, at, BILLS, {})
        gone = Difference(gone=list(orphans.values()))
        append_versions(connection, parser, calendar, nothing, gone, tally)
        check_tickets(connection, table, site_ids, days, cause)


def days_wanting_tickets(
    connection: Connection, table: OdsTable, site_ids: list[int], days: DayRange
) -> list[date]:
    due = {day for _, day in _due(connection, table, site_ids, days)}
    return sorted(due.union(_orphans(connection, table, days).values()))


def check_tickets(
    connection: Connection,
    table: OdsTable,
    site_ids: list[int],
    days: DayRange,
    cause: str | None = None,
) -> None:
    """Compares tickets with bills, which needs no API."""
    due, at = _due(connection, table, site_ids, days), now()
    loaded = connection.execute(
        "select site_id, biz_date from billiards_ods.loaded_days "
        "where site_id = any($1) and biz_date between $2 and $3",
        [site_ids, days.first, days.last],
    )
    results = [
        CheckResult(table.name, site_id, day, MATCHES_API, at)
        for site_id, day in set(loaded) - set(due)
    ]
    reason = "some bills have no up-to-date ticket" + (f": {cause}" if cause else "")
    results += [
        CheckResult(
            *(table.name, site_id, day, MATCHES_API, at, "unverified", reason),
            missing=len(bills),
            sample_keys=list(bills)[:SAMPLE_SIZE],
        )
        for (site_id, day), bills in due.items()
    ]
    verdicts.record(connection, results)


def _due(
    connection: Connection, table: OdsTable, site_ids: list[int], days: DayRange
) -> dict[tuple[int, date], dict[str, int]]:
    """Per hall and day, newest first: the bills that want a ticket, and their versions."""
    rows = connection.execute(
        f"""
        select
            bill.asked_site_id, bill.biz_date,
            json_object_agg(bill.record_key, bill.version_id order by bill.record_key)
        from billiards_ods.{BILLS} as bill
        left join etl_admin.ticket_request as request
            on request.table_name = $1 and request.bill_key = bill.record_key
        where bill.is_latest and not bill.is_gone and bill.problem is null
            and bill.asked_site_id = any($2) and bill.biz_date between $3 and $4
            and bill.version_id is distinct from request.bill_version_id
        group by bill.asked_site_id, bill.biz_date
        order by bill.biz_date desc, bill.asked_site_id
        """,
        [table.name, site_ids, days.first, days.last],
    )
    return {(site_id, day): bills for site_id, day, bills in rows}


def _orphans(connection: Connection, table: OdsTable, days: DayRange) -> dict[str, date]:
    """The live tickets of bills that are gone, and the days of those bills."""
    rows = connection.execute(
        f"""
        select ticket.record_key, bill.biz_date
        from {table.relation} as ticket
        inner join billiards_ods.{BILLS} as bill using (record_key)
        where ticket.is_latest and not ticket.is_gone
            and bill.is_latest and bill.is_gone and bill.biz_date between $1 and $2
        """,
        [days.first, days.last],
    )
    return dict(rows.fetchall())
