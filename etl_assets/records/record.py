"""Derives what ODS stores about a record from its payload alone, so it can be derived again."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange
from etl_assets.records import exact_json
from etl_assets.records.contents import ABSENT, Contents, ContentsDecoder
from etl_assets.records.values import read_column
from etl_assets.tables.spec import ODS_RECORD_COLUMNS, Field, OdsTable

KEYLESS = "?"
PROBLEM_AT = [column.name for column in ODS_RECORD_COLUMNS].index("problem")
FIRST_DAY = ALL_DAYS.first
TOO_LATE = datetime.min.replace(year=ALL_DAYS.last.year + 1)  # noqa: DTZ901


class Record(msgspec.Struct, gc=False):
    key: str
    day: date | None
    time: datetime | None
    asked_site_id: int
    asked_days: DayRange | None
    payload: Raw
    parser: "RecordParser"
    # None until somebody asks: most records turn out to be stored already, byte for byte.
    decoded: Contents | None

    @property
    def contents(self) -> Contents:
        if self.decoded is None:
            self.decoded = self.parser.decode(self.payload)
        return self.decoded

    @property
    def content_hash(self) -> str:
        return self.contents.hash

    @property
    def site_id(self) -> int | None:
        return self.parser.site_ids([self])[0]


class RecordParser:
    """It works on many records at once, a column at a time, to save calls for each value."""

    def __init__(self, table: OdsTable, calendar: BusinessCalendar) -> None:
        self.table = table
        self._day_start = timedelta(hours=calendar.start_hour)
        self._earliest = calendar.start_of(FIRST_DAY).replace(tzinfo=None)
        names = [field.name for field in table.fields]
        self._key_at = names.index(table.key)
        self._time_at = names.index(table.time) if table.time else None
        self._head_of = _head_decoder(table)
        decoder = ContentsDecoder(table)
        self.decode, self.content = decoder.decode, decoder.content

    def parse(self, payloads: Sequence[Raw], site_id: int, days: DayRange | None) -> list[Record]:
        decoded = list(map(self.decode, payloads))
        keys = [contents.values[self._key_at] for contents in decoded]
        times = [] if self._time_at is None else [it.values[self._time_at] for it in decoded]
        return self._records(payloads, site_id, days, keys, times, decoded)

    def skim(self, payloads: Sequence[Raw], site_id: int, days: DayRange | None) -> list[Record]:
        """The same as `parse`, but reads only the key and the time until more is asked for."""
        try:
            heads = list(self._head_of(payloads))
        except msgspec.ValidationError:
            return self.parse(payloads, site_id, days)
        keys = [head.key for head in heads]
        times = [] if self._time_at is None else [head.time for head in heads]
        return self._records(payloads, site_id, days, keys, times, repeat(None))

    def _records(
        self,
        payloads: Sequence[Raw],
        site_id: int,
        days: DayRange | None,
        raw_keys: Sequence[object],
        raw_times: Sequence[object],
        decoded: Iterable[Contents | None],
    ) -> list[Record]:
        own_keys = read_column(self.table.fields[self._key_at].kind, raw_keys).values
        # A record with no readable key is known by its content, so it is still stored only once.
        keys = [
            KEYLESS + self.decode(payload).hash if key is None else str(key)
            for key, payload in zip(own_keys, payloads, strict=True)
        ]
        times: Iterable[datetime | None] = repeat(None)
        own_days: Iterable[date | None] = repeat(None)
        if self._time_at is not None:
            times = read_column("time", raw_times).values
            start, earliest = self._day_start, self._earliest
            own_days = [
                ((time - start).date() if time > earliest else FIRST_DAY)
                if time and time < TOO_LATE
                else None
                for time in times
            ]
        elif days:
            own_days, prefix = repeat(days.first), f"{site_id}:{days.first}:"
            keys = [prefix + key for key in keys]
        asked = repeat(site_id), repeat(days)
        return list(map(Record, keys, own_days, times, *asked, payloads, repeat(self), decoded))

    def columns(self, records: Sequence[Record]) -> list[list[Any]]:
        """A list for each of `OdsTable.columns`. Reasons to set aside are at `PROBLEM_AT`."""
        decoded = self._decoded(records)
        problems: dict[int, list[str]] = defaultdict(list)
        typed = []
        raw = zip(*(contents.values for contents in decoded), strict=True)
        for field in self.table.fields:
            values, faults = _typed(field, next(raw, ()))
            typed.append(values)
            for at, fault in faults.items():
                problems[at].append(f"{field.source} {fault}")
        days = [record.day for record in records]
        for at in (at for at, day in enumerate(days) if not day and records[at].time):
            problems[at].append(f"{self.table.time} is too far in the future")
        return [
            [record.key for record in records],
            self.site_ids(records),
            days,
            [contents.hash for contents in decoded],
            ["; ".join(problems[at]) if at in problems else None for at in range(len(records))],
            *typed,
        ]

    def rows(self, records: Sequence[Record]) -> list[tuple[Any, ...]]:
        return list(zip(*self.columns(records), strict=True))

    def site_ids(self, records: Sequence[Record]) -> list[int | None]:
        if self.table.scope == "tenant":
            return [None] * len(records)
        decoded = self._decoded(records)
        own = read_column("integer", [contents.values[-1] for contents in decoded]).values
        if all(own):
            return own
        profiles = (contents.site_profile or {} for contents in decoded)
        carried = read_column("integer", [profile.get("id") for profile in profiles]).values
        return [
            first or second or record.asked_site_id
            for first, second, record in zip(own, carried, records, strict=True)
        ]

    def _decoded(self, records: Sequence[Record]) -> list[Contents]:
        return [record.decoded or record.contents for record in records]

    def opening_day(self, record: Record) -> date | None:
        """The business day of the record's earliest time, of whatever field."""
        fields = zip(self.table.fields, record.contents.values, strict=False)
        times = read_column("time", [value for field, value in fields if field.kind == "time"])
        return min(((time - self._day_start).date() for time in times.values if time), default=None)


def _typed(field: Field, raw: Sequence[object]) -> tuple[list[Any], dict[int, str]]:
    values, faults = read_column(field.kind, raw)
    if field.required and not all(values):
        for at in [at for at, value in enumerate(values) if value is None]:
            if raw[at] is ABSENT or not field.may_be_null:
                faults.setdefault(at, "is missing")
    if field.positive:
        for at, value in enumerate(values):
            if isinstance(value, int) and value <= 0:
                values[at], faults[at] = None, "is not above 0"
    return values, faults


def _head_decoder(table: OdsTable) -> Callable[[Iterable[Raw]], Iterable[Any]]:
    """Decodes `key` and `time` alone. It refuses a payload that spells them unlike the spec."""
    source = {field.name: field.source for field in table.fields}
    names = {"key": source[table.key]} | ({"time": source[table.time]} if table.time else {})
    head: Any = msgspec.defstruct("Head", list(names), rename=names, gc=False)
    if not table.unwrap:
        decode = exact_json.decoder_of(head)
        return lambda payloads: map(decode, payloads)
    wrapped = msgspec.defstruct("Wrapped", [("head", head)], rename={"head": table.unwrap})
    decode = exact_json.decoder_of(wrapped)
    return lambda payloads: map(attrgetter("head"), map(decode, payloads))
