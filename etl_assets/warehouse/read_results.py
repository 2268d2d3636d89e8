"""Turns what a read showed into check results, for loads and for checks alike."""

from collections import defaultdict
from dataclasses import replace
from datetime import date, datetime

from etl_assets.days import BusinessCalendar, DayRange
from etl_assets.records.read import Read, Source
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.ods_difference import Difference, Stored
from etl_assets.warehouse.verdicts import COMPLETE_READ, MATCHES_API, CheckResult, Discrepancy

REFUSED = "too many records vanished at once; if they really are gone, use --accept-deletes"


def read_results(
    table: OdsTable, calendar: BusinessCalendar, read: Read, difference: Difference
) -> list[CheckResult]:
    """The verdict on each day of a read, supposing that its arrivals and deletions are applied."""
    passes = _passes(table, calendar, read.site_ids, read.days, read.started_at)

    def days_of(stored: Stored) -> list[date]:
        return [day for day in stored.days or passes if day in passes]

    doubts = dict.fromkeys(passes, read.doubt) if read.doubt else {}
    for stored, doubt in difference.unconfirmed:
        doubts |= dict.fromkeys(days_of(stored), doubt)
    refused: dict[date, Discrepancy] = defaultdict(Discrepancy)
    for stored in difference.refused:
        for day in days_of(stored):
            refused[day].extra.add(stored.key)
    return [
        *(_unverified(passes[day], doubt) for day, doubt in doubts.items()),
        *(found.failing(passes[day], REFUSED) for day, found in refused.items()),
        *(result for day, result in passes.items() if day not in doubts and day not in refused),
    ]


def unreachable_results(
    source: Source, calendar: BusinessCalendar, started_at: datetime, reason: str
) -> list[CheckResult]:
    """Recording these leaves alone the days that were read after `started_at`."""
    return [
        _unverified(result, reason)
        for site_ids, days in source.scopes()
        for result in _passes(source.parser.table, calendar, site_ids, days, started_at).values()
    ]


def _unverified(result: CheckResult, reason: str) -> CheckResult:
    return replace(result, check_name=COMPLETE_READ, status="unverified", reason=reason)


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
