"""Warns when a source field has lately stopped arriving, gone empty or appeared.

Nothing is remembered between checks. A change shows either from one day to the next, or between
the versions of the same records, and is reported until it is undone or `NEWS_DAYS` old.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from math import comb
from typing import NamedTuple

from etl_assets.days import BusinessCalendar, DayRange, now
from etl_assets.profiling.drift_samples import NEWS_DAYS, Counts, Sample, samples
from etl_assets.profiling.payloads import declared_names
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.verdicts import CheckResult

FIELD_DRIFT = "field_drift"
# Some thousand fields are judged each day, and chance should raise less than one alarm a decade.
CHANCE = 1e-7
FEWEST_DAYS_BEFORE = 3
FEWEST_REWRITTEN = 5
NAMES_SHOWN = 10
ABSENT = "fields that no longer arrive"
EMPTY = "fields that are now always empty"
NEW = "new fields"


class _Day(NamedTuple):
    day: date
    records: int
    hits: int


def check_field_drift(
    connection: Connection, table: OdsTable, days: DayRange, calendar: BusinessCalendar
) -> None:
    """Judges the fields as of the last of `days`, and replaces the warnings up to then."""
    day, checked_at = days.last if table.is_dated else calendar.today(), now()
    results = [
        CheckResult(table.name, site_id, day, FIELD_DRIFT, checked_at, "warning", reason)
        for site_id, sample in samples(connection, table, days).items()
        if (reason := _reason(table, sample))
    ]
    with connection.transaction():
        connection.execute(
            "delete from etl_admin.check_result "
            "where table_name = $1 and check_name = $2 and day <= $3",
            [table.name, FIELD_DRIFT, day],
        )
        verdicts.record(connection, results)


def _reason(table: OdsTable, sample: Sample) -> str:
    found: dict[str, list[str]] = defaultdict(list)
    for folded, name in sorted(sample.names.items()):
        for kind, since in _changes(sample, folded):
            # To declare a new field is to have taken notice of it.
            if kind != NEW or folded not in declared_names(table):
                found[kind].append(f"{name} (since {since})" if since else name)
            break
    return "; ".join(
        f"{kind}: {', '.join(names[:NAMES_SHOWN])}"
        + (f" and {len(names) - NAMES_SHOWN} more" if names[NAMES_SHOWN:] else "")
        for kind, names in found.items()
    )


def _changes(sample: Sample, name: str) -> Iterator[tuple[str, date | None]]:
    """The most telling first. Only a change from one day to the next has a date."""
    by_day = sorted(sample.by_day.items())
    present = [_Day(day, it.records, it.present[name]) for day, it in by_day]
    filled = [_Day(day, it.records, it.filled[name]) for day, it in by_day]
    oldest_news = by_day[-1][0] - timedelta(days=NEWS_DAYS) if by_day else date.max
    for kind, series in ((ABSENT, present), (EMPTY, filled)):
        at = _break(series)
        if at and at >= FEWEST_DAYS_BEFORE and series[at].day > oldest_news:
            yield kind, series[at].day
    at = _break(present[::-1])
    if at and len(present) - at >= FEWEST_DAYS_BEFORE and present[-at].day > oldest_news:
        yield NEW, present[-at].day

    before, after, live = sample.before, sample.after, sample.live
    enough = min(FEWEST_REWRITTEN, max(live.records, 2))
    current: tuple[Counts, ...] = (after, live)
    if before.present[name] >= enough and not any(it.present[name] for it in current):
        yield ABSENT, None
    if before.filled[name] >= enough and not any(it.filled[name] for it in current):
        yield EMPTY, None
    is_everywhere = all(it.present[name] == it.records for it in current)
    if before.records - before.present[name] >= enough and is_everywhere:
        yield NEW, None


def _break(series: Sequence[_Day]) -> int | None:
    """Where a closing run of days with no hit begins, unless habit or chance explains it."""
    runs = [(has_hits, len(list(run))) for has_hits, run in groupby(d.hits > 0 for d in series)]
    if len(runs) < 2 or runs[-1][0]:
        return None
    # A field that is filled only at weekends, say, has had such gaps before.
    *earlier_gaps, gap = (length for has_hits, length in runs if not has_hits)
    if gap <= 2 * max(earlier_gaps, default=0):
        return None
    at = len(series) - gap
    hits, records = sum(d.hits for d in series), sum(d.records for d in series)
    # Fisher's exact test: how likely it is that hits strewn over all records miss that run.
    chance = comb(sum(d.records for d in series[:at]), hits) / comb(records, hits)
    return at if chance < CHANCE else None
