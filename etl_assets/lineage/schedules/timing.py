"""A schedule, a run, and what a scheduler is found to start."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from heapq import merge
from itertools import count, groupby, islice

from cronsim import CronSim

from etl_assets.days import SHANGHAI
from etl_assets.lineage.model import Unresolved

NEXT_RUNS = 10
CRON_PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Schedule:
    """One that no clock decides: at boot, on an event, or paused."""

    text: str
    origin: str

    def times(self, after: datetime) -> Iterator[datetime]:
        return iter(())

    def __str__(self) -> str:
        return f"{self.text} ({self.origin})"


@dataclass(frozen=True)
class Cron(Schedule):
    zone: tzinfo

    def __post_init__(self) -> None:
        """Raises CronSimError for a bad expression."""
        self.times(datetime.now(self.zone))

    def times(self, after: datetime) -> Iterator[datetime]:
        return CronSim(CRON_PRESETS.get(self.text, self.text), after.astimezone(self.zone))

    def __str__(self) -> str:
        zone = "" if self.zone == SHANGHAI else f" {self.zone}"
        return f"{self.text}{zone} ({self.origin})"


@dataclass(frozen=True)
class Interval(Schedule):
    step: timedelta
    # Any one of its times.
    anchor: datetime

    def times(self, after: datetime) -> Iterator[datetime]:
        passed = max((after - self.anchor) // self.step + 1, 0)
        return (self.anchor + self.step * steps for steps in count(passed))


@dataclass(frozen=True)
class Run:
    started_at: datetime
    # Empty where the record does not say.
    outcome: str
    origin: str

    def __str__(self) -> str:
        return f"{shown(self.started_at)} {self.outcome}".strip() + f" ({self.origin})"


@dataclass(frozen=True)
class Launch:
    """A scheduler or a log names a job: by its file's path on that machine, or else by name."""

    place: str
    path: str = ""
    name: str = ""
    schedules: tuple[Schedule, ...] = ()
    run: Run | None = None
    # It is a job in its own right, as a DAG is, and need match no scanned file.
    is_job: bool = False


Finding = Launch | Unresolved


def next_runs(schedules: Iterable[Schedule], after: datetime) -> list[datetime]:
    times = merge(*(schedule.times(after) for schedule in schedules))
    return [time.astimezone(SHANGHAI) for time, _ in islice(groupby(times), NEXT_RUNS)]


def latest(runs: Iterable[Run | None]) -> Run | None:
    return max(filter(None, runs), key=lambda run: run.started_at, default=None)


def shown(time: datetime) -> str:
    return f"{time.astimezone(SHANGHAI):%Y-%m-%d %H:%M}"
