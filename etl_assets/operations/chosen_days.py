"""The days that `start` and `end` stand for in run config."""

from datetime import date

from etl_assets.days import DayRange
from etl_assets.errors import UsageError
from etl_assets.settings import Settings


def configured_days(settings: Settings, start: str | None, end: str | None) -> DayRange:
    try:
        first, last = (date.fromisoformat(text) if text else None for text in (start, end))
    except ValueError:
        raise UsageError("start and end are days like 2026-03-01.") from None
    last = last or max(settings.calendar.last_closed_day(), first or settings.history_start)
    days = DayRange(first or last, last)
    if not days or not settings.history.covers(days):
        raise UsageError(f"start and end must be in order, and within {settings.history}.")
    return days
