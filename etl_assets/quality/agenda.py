"""What the schedules should do next, worked out from the warehouse rather than from past ticks."""

from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from etl_assets.days import ONE_DAY, DayRange, as_ranges, merged, now, without
from etl_assets.project import Project
from etl_assets.quality.coverage import closed_days, coverage
from etl_assets.settings import Settings
from etl_assets.tables.spec import BILLS
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.verdicts import MATCHES_API

RECENT_DAYS = 7
WEEK = 7


class Load(NamedTuple):
    days: DayRange
    site_ids: list[int]
    tables: list[str]


def unread_days(connection: Connection, project: Project) -> list[Load]:
    """Yesterday, each morning; after downtime, or for a new hall or table, all that is lacking."""
    halls: dict[DayRange, set[int]] = defaultdict(set)
    tables: dict[DayRange, set[str]] = defaultdict(set)
    for table in project.entities:
        if table.is_dated and not table.is_tickets:
            for hall in coverage(connection, project.settings, table):
                for days in hall.unread:
                    halls[days].add(hall.site_id)
                    tables[days].add(table.name)
    return [Load(days, sorted(halls[days]), sorted(tables[days])) for days in sorted(halls)]


def recent_days(settings: Settings) -> DayRange:
    closed = closed_days(settings)
    return closed & DayRange(closed.last - (RECENT_DAYS - 1) * ONE_DAY, closed.last)


def unsettled_days(connection: Connection, project: Project) -> dict[DayRange, list[str]]:
    """Older days that were left failed or unverified: they need not wait a week for their turn."""
    settings = project.settings
    older = DayRange(settings.history_start, recent_days(settings).first - ONE_DAY)
    tables: dict[DayRange, list[str]] = defaultdict(list)
    for table in project.entities:
        if table.is_dated and not table.is_tickets:
            found = verdicts.findings(connection, [table], older, settings=settings)
            days = as_ranges(r.day for r in found if r.check_name != verdicts.READABLE)
            for part in days:
                tables[part].append(table.name)
    return tables


def rolling_days(connection: Connection, settings: Settings, today: date) -> list[DayRange]:
    """Each month has its own day of the week. One that missed its turn is taken up the next day."""
    closed = closed_days(settings)
    rows = connection.execute(
        "select distinct day from etl_admin.check_result "
        "where table_name = $1 and check_name = $2 and checked_at < $3 and site_id = any($4)",
        [
            BILLS,
            MATCHES_API,
            now() - timedelta(days=WEEK, hours=12),
            settings.site_ids,
        ],
    )
    overdue = [days & closed for days in as_ranges(day for (day,) in rows)]
    in_turn = [
        month
        for month in closed.by_month()
        if (month.first.year * 12 + month.first.month) % WEEK == today.toordinal() % WEEK
    ]
    return without(merged([*overdue, *in_turn]), [recent_days(settings)])
