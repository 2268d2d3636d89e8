"""Loads an archived window as the API would be, allowing for newer ones being there already."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from etl_assets.days import ALL_DAYS, BusinessCalendar
from etl_assets.records.read import Read, Source
from etl_assets.records.record import Record
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.definition import table_lock
from etl_assets.warehouse.nearby_records import nearby_sightings
from etl_assets.warehouse.ods_load import NOTE_READ, LoadPolicy, load_ods
from etl_assets.warehouse.sightings import LaterRead, note_sightings, settle_sightings
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.verdicts import COMPLETE_READ, MATCHES_API, CheckResult

VANISHED = (
    "a newer read lacks too many of an older archive's records to be believed; read these days "
    "again or, if they really are gone, ingest that archive with --accept-deletes"
)
OUTDATED = "an older archive has records that a newer read lacked but did not prove gone"


class SavedWindow(Source, Protocol):
    read: Read

    @property
    def nearby(self) -> list[Record]: ...

    @property
    def unconfirmed_halls(self) -> list[int]:
        """Those whose second read cannot confirm that a record is gone."""


def load_window(
    connection: Connection,
    window: SavedWindow,
    calendar: BusinessCalendar,
    tally: Tally,
    accept_deletes: bool,
) -> None:
    parser, table, read = window.parser, window.parser.table, window.read

    def settle(sighting: Read) -> int:
        done, doubted = settle_sightings(connection, parser, calendar, sighting, accept_deletes)
        keys = sighting.records.keys() - doubted.keys()
        note_sightings(connection, table, keys, sighting.started_at)
        verdicts.record(connection, [_doubt(table, calendar, r) for r in set(doubted.values())])
        tally.added += done.added
        tally.changed += done.changed
        tally.set_aside += done.set_aside
        tally.days_written += done.days_written
        return done.rows_written

    with table_lock(connection, table, calendar), connection.transaction():
        last_id = scalar(connection, f"select coalesce(max(version_id), 0) from {table.relation}")
        held_back, unchanged = tally.held_back, tally.unchanged
        with _speaking_for_no_day(connection, table, read, window.unconfirmed_halls):
            list(load_ods(connection, window, calendar, tally, LoadPolicy(accept_deletes)))
        if accept_deletes:
            _lift_doubts(connection, table, read)
        if tally.held_back > held_back:
            tally.held_back -= settle(read)
        elif tally.unchanged > unchanged:
            note_sightings(connection, table, read.records, read.started_at)
        for sighting in nearby_sightings(connection, parser, read, window.nearby):
            tally.fetched += settle(sighting)
        _doubt_later_passes(connection, table, read, last_id)


@contextmanager
def _speaking_for_no_day(
    connection: Connection, table: OdsTable, read: Read, halls: list[int]
) -> Iterator[None]:
    """A read that could not have deleted a record must not keep an older one from adding it."""
    if not halls:
        yield
        return
    days = read.days or ALL_DAYS
    scope = [table.name, halls, days.first, days.last]
    rows = """
        from etl_admin.newest_read
        where table_name = $1 and site_id = any($2) and (day between $3 and $4) is not false
    """
    noted = connection.execute(f"select site_id, day, started_at {rows}", scope).fetchall()
    yield
    connection.execute(f"delete {rows}", scope)
    connection.cursor().executemany(
        NOTE_READ, [(table.name, [hall], [day], at) for hall, day, at in noted]
    )


def _doubt(table: OdsTable, calendar: BusinessCalendar, later: LaterRead) -> CheckResult:
    hall = later.site_id if table.scope == "hall" else None
    day = later.day or calendar.day_of(later.started_at)
    return CheckResult(
        table.name, hall, day, COMPLETE_READ, later.started_at, "unverified", VANISHED
    )


def _lift_doubts(connection: Connection, table: OdsTable, read: Read) -> None:
    days = read.days or ALL_DAYS
    connection.execute(
        "delete from etl_admin.check_result where table_name = $1 and reason = $2 "
        "and (site_id = any($3)) is not false and day between $4 and $5",
        [table.name, VANISHED, list(read.site_ids), days.first, days.last],
    )


def _doubt_later_passes(connection: Connection, table: OdsTable, read: Read, last_id: int) -> None:
    """A day passed without the versions after `last_id`, though they are older than its pass."""
    rows = connection.execute(
        f"""
        select site_id, day, checked_at from etl_admin.check_result as result
        where table_name = $1 and check_name = $2 and status = 'passed' and checked_at > $3
            and exists (
                select from {table.relation} as version
                where version_id > $4 and is_latest and not is_gone
                    and fetched_at < result.checked_at
                    and (asked_site_id = result.site_id) is not false
                    and ($5 or biz_date = result.day)
            )
        """,
        [table.name, MATCHES_API, read.started_at, last_id, not table.is_dated],
    )
    verdicts.record(
        connection,
        [
            CheckResult(table.name, hall, day, COMPLETE_READ, at, "unverified", OUTDATED)
            for hall, day, at in rows
        ],
    )
