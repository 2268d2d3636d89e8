"""Times as whole seconds of Shanghai wall-clock time, which are compact and cheap to compare.

Second 0 is 0001-01-01 00:00:00, which is also how the API writes an unset time.
"""

from bisect import bisect_right
from datetime import date, datetime, timedelta, timezone
from functools import cache

MINUTE = 60
HOUR = 3600
DAY = 86400
UNSET = 0
DAY_START_HOUR = 8
SHANGHAI = timezone(timedelta(hours=8))


def seconds_of(moment: datetime) -> int:
    if moment.tzinfo is not None:
        moment = moment.astimezone(SHANGHAI)
    return start_of(moment, moment.hour) + moment.minute * MINUTE + moment.second


def start_of(day: date, hour: int = DAY_START_HOUR) -> int:
    return (day.toordinal() - 1) * DAY + hour * HOUR


def date_of(seconds: int) -> date:
    return date.fromordinal(seconds // DAY + 1)


@cache
def _date_text(days: int) -> str:
    return date.fromordinal(days + 1).isoformat()


@cache
def _time_of_day_text(seconds: int) -> str:
    return f"{seconds // HOUR:02}:{seconds // MINUTE % 60:02}:{seconds % MINUTE:02}"


def time_text(seconds: int) -> str:
    return f"{_date_text(seconds // DAY)} {_time_of_day_text(seconds % DAY)}"


def read_time(text: object) -> int | None:
    """The seconds of a time, or None if it is unreadable or unset."""
    if not isinstance(text, str):
        return None
    try:
        return seconds_of(datetime.fromisoformat(text)) or None
    except (ValueError, OverflowError):
        return None


class Timeline:
    """A number that changes over time, so that a snapshot can be served as of any clock."""

    __slots__ = ("_times", "_values")

    def __init__(self, initial: int) -> None:
        self._times: list[int] = []
        self._values = [initial]

    @property
    def latest(self) -> int:
        return self._values[-1]

    def set(self, at: int, value: int) -> None:
        self._times.append(at)
        self._values.append(value)

    def as_of(self, at: int) -> int:
        return self._values[bisect_right(self._times, at)]
