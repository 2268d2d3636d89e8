"""Which closed days of an ODS table are known to be whole, and which were never read whole."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from etl_assets.days import DayRange, as_ranges, without
from etl_assets.settings import Hall, Settings
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.verdicts import MATCHES_API

# A read that began before its day closed says nothing about the rest of that day.
SEEN_CLOSED = """
    select day, missing from etl_admin.check_result as result
    where table_name = $1 and site_id = $2 and check_name = $3 and status <> 'unverified'
        and etl_admin.business_day(checked_at, $4) > day
        and (table_name <> $5 or missing > 0 or exists (
            select from billiards_ods.loaded_days where site_id = $2 and biz_date = result.day
        ))
"""


class Coverage(NamedTuple):
    site_id: int
    # Never read completely since they closed.
    unread: list[DayRange]
    # A check found that ODS lacks records.
    lacking: list[DayRange]


def closed_days(settings: Settings) -> DayRange:
    return DayRange(settings.history_start, settings.calendar.last_closed_day())


def known_halls(connection: Connection, settings: Settings) -> list[Hall]:
    query = "select distinct site_id from billiards_ods.loaded_days"
    return settings.halls() or [Hall(site_id) for (site_id,) in connection.execute(query)]


def coverage(connection: Connection, settings: Settings, table: OdsTable) -> Iterator[Coverage]:
    closed = closed_days(settings)
    for hall in known_halls(connection, settings):
        values = [table.name, hall.site_id, MATCHES_API, settings.business_day_start_hour, BILLS]
        seen: dict[date, int] = dict(connection.execute(SEEN_CLOSED, values).fetchall())
        expected = closed & DayRange(hall.first_day, closed.last)
        lacking = as_ranges(day for day, missing in seen.items() if missing and day in expected)
        yield Coverage(hall.site_id, without([expected], as_ranges(seen)), lacking)
