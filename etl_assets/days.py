"""Business days, and ranges of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

SHANGHAI = ZoneInfo("Asia/Shanghai")
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True, order=True)
class DayRange:
    """Consecutive days, both ends included. It is empty when `last` is before `first`."""

    first: date
    last: date

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __len__(self) -> int:
        return max((self.last - self.first).days + 1, 0)

    def __iter__(self) -> Iterator[date]:
        return (self.first + timedelta(days=offset) for offset in range(len(self)))

    def __and__(self, other: "DayRange") -> "DayRange":
        return DayRange(max(self.first, other.first), min(self.last, other.last))

    def __str__(self) -> str:
        return str(self.first) if len(self) == 1 else f"{self.first} to {self.last}"

    def covers(self, other: "DayRange") -> bool:
        return self.first <= other.first and other.last <= self.last

    def spanning(self, other: "DayRange") -> "DayRange":
        return DayRange(min(self.first, other.first), max(self.last, other.last))

    def widened(self, days: int) -> "DayRange":
        return DayRange(self.first - timedelta(days=days), self.last + timedelta(days=days))

    def whole_months(self) -> "DayRange":
        return DayRange(self.first.replace(day=1), month_end(self.last))

    def by_month(self) -> Iterator["DayRange"]:
        first = self.first
        while first <= self.last:
            yield DayRange(first, min(month_end(first), self.last))
            first = month_end(first) + ONE_DAY


ALL_DAYS = DayRange(date(1970, 1, 1), date(2999, 12, 31))


def month_end(day: date) -> date:
    return (day.replace(day=28) + timedelta(days=4)).replace(day=1) - ONE_DAY


def merged(ranges: Iterable[DayRange]) -> list[DayRange]:
    """The same days as the fewest ranges, oldest first."""
    result: list[DayRange] = []
    for days in sorted(filter(None, ranges)):
        if result and days.first <= result[-1].last + ONE_DAY:
            result[-1] = DayRange(result[-1].first, max(result[-1].last, days.last))
        else:
            result.append(days)
    return result


def without(ranges: Iterable[DayRange], removed: Iterable[DayRange]) -> list[DayRange]:
    remaining = merged(ranges)
    for hole in merged(removed):
        before = DayRange(date.min, hole.first - ONE_DAY)
        after = DayRange(hole.last + ONE_DAY, date.max)
        remaining = merged(days & side for days in remaining for side in (before, after))
    return remaining


def as_ranges(days: Iterable[date]) -> list[DayRange]:
    return merged(DayRange(day, day) for day in days)


def now() -> datetime:
    return datetime.now(SHANGHAI)


@dataclass(frozen=True)
class BusinessCalendar:
    """Day D runs from `start_hour` on D to `start_hour` on the day after, in Shanghai."""

    start_hour: int

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(self.start_hour), SHANGHAI)

    def end_of(self, day: date) -> datetime:
        return self.start_of(day + ONE_DAY)

    def day_of(self, moment: datetime) -> date:
        local = moment.astimezone(SHANGHAI)
        return local.date() if local.hour >= self.start_hour else local.date() - ONE_DAY

    def today(self) -> date:
        return self.day_of(now())

    def last_closed_day(self) -> date:
        return self.today() - ONE_DAY
