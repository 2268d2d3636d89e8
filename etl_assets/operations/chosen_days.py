"""The days that a start and an end stand for, as flags or in run config."""

from datetime import date
from typing import TYPE_CHECKING

from etl_assets.days import DayRange
from etl_assets.errors import UsageError

if TYPE_CHECKING:
    from etl_assets.settings import Settings


def chosen_days(settings: "Settings", start: date | None, end: date | None) -> DayRange:
    """`--end` defaults to the last closed day, and `--start` to the end."""
    history = settings.history
    last = end or max(settings.calendar.last_closed_day(), start or history.first)
    days = DayRange(start or last, last)
    if not days:
        raise UsageError(f"--start {days.first} is after --end {days.last}.")
    if days.first < history.first:
        raise UsageError(f"{days.first} is before HISTORY_START, which is {history.first}.")
    if days.last > history.last:
        raise UsageError(f"{days.last} is in the future. The open business day is {history.last}.")
    return days


def configured_days(settings: "Settings", start: str | None, end: str | None) -> DayRange:
    try:
        first, last = (date.fromisoformat(text) if text else None for text in (start, end))
    except ValueError:
        raise UsageError("start and end are days like 2026-03-01.") from None
    return chosen_days(settings, first, last)
