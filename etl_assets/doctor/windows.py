"""Finds out whether an endpoint honours its window, and which time it compares with it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.doctor.contact import FATAL
from etl_assets.doctor.fixes import SpecFile
from etl_assets.doctor.report import Endpoint, Finding
from etl_assets.doctor.sample import Asker, Sample
from etl_assets.feiqiu.errors import ApiError
from etl_assets.feiqiu.source import BEFORE_ANY_HALL, MARGIN, WINDOW_KEYS
from etl_assets.records.values import UnreadableError, read_time

MOST_TIMES_TRIED = 5


def examine_window(
    asker: Asker, sample: Sample, seen: Endpoint, file: SpecFile
) -> Iterator[Finding]:
    table, answer = sample.table, sample.fullest
    long_ago = asker.ask(answer.site_id, BEFORE_ANY_HALL).records
    if table.shape == "per_day":
        # A report has its rows for any window. Only their figures can differ.
        hashes = [[it.content_hash for it in records] for records in (long_ago, answer.records)]
        seen.window = "ignored" if hashes[0] == hashes[1] else "honoured"
        if seen.window == "ignored":
            message = (
                "The report for the year 2000 equals that for the latest month. Unless it has "
                "nothing to report, the window is ignored and every day would get the same figures."
            )
            yield Finding("warning", "window_ignored", message)
    elif long_ago:
        seen.window = "ignored"
        day = next((record.day for record in answer.records if record.day), None)
        style = day and working_style(asker, answer.site_id, DayRange(day, day).widened(1))
        message = "The window is ignored. Loads are right, but each reads the whole history."
        fix = file.set("window", style) if style else None
        yield Finding("warning", "window_ignored", message, fix=fix)
    else:
        seen.window = "honoured"
        yield from _examine_compared_time(asker, sample, seen)


def working_style(asker: Asker, site_id: int, days: DayRange) -> str | None:
    """Another spelling of the window that gets records on these days, and none in 2000."""
    for style in [style for style in WINDOW_KEYS if style != asker.table.window]:
        other = asker.supposing(window=style)
        try:
            if (
                other.ask(site_id, days, limit=1, attempts=1).records
                and not other.ask(site_id, BEFORE_ANY_HALL, limit=1, attempts=1).records
            ):
                return style
        except FATAL:
            raise
        except ApiError:
            continue
    return None


def _examine_compared_time(asker: Asker, sample: Sample, seen: Endpoint) -> Iterator[Finding]:
    dating = next(field for field in sample.table.fields if field.name == sample.table.time)
    record, times = max(
        zip(sample.records, map(_times, sample.contents), strict=True),
        key=lambda pair: (pair[0].time is not None, _count_apart(pair[1])),
    )
    for time in sorted(times, key=lambda time: time != record.time)[:MOST_TIMES_TRIED]:
        answer = asker.ask(record.asked_site_id, record.asked_days, around=time)
        if any(other.key == record.key for other in answer.records):
            seen.window_fields = times[time]
            if record.time and time != record.time:
                message = (
                    f"The window applies to {' or '.join(times[time])}, but {dating.source} dates "
                    "a record. Loads look one day back for that; a record whose two times are "
                    "further apart arrives only when the earlier day is read."
                )
                yield Finding("warning", "window_field", message, field=dating.name)
            return
    if times:
        message = "The window is honoured, but on none of the times in the record that was tried."
        yield Finding("warning", "window_field", message)


def _times(content: Mapping[str, object]) -> dict[datetime, list[str]]:
    times: dict[datetime, list[str]] = defaultdict(list)
    for name, value in content.items():
        # Eight digits in a row would pass for a date.
        if isinstance(value, str) and ":" in value:
            with suppress(UnreadableError):
                if (time := read_time(value)) and time.date() in ALL_DAYS:
                    times[time].append(name)
    return times


def _count_apart(times: Mapping[datetime, list[str]]) -> int:
    """How many of the times a narrow window can tell from all the others."""
    return sum(all(a == b or abs(a - b) > MARGIN for b in times) for a in times)
