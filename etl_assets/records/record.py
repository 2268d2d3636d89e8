"""Derives what ODS stores about a record from its payload alone, so it can be derived again."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple, TypeVar

import msgspec

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange
from etl_assets.records import exact_json
from etl_assets.records.values import READERS, UnreadableError, read_integer, read_time
from etl_assets.tables.spec import ODS_RECORD_COLUMNS, OdsTable

SITE_PROFILE = "siteprofile"
KEYLESS = "?"
ABSENT = object()
PROBLEM_AT = [column.name for column in ODS_RECORD_COLUMNS].index("problem")
Value = TypeVar("Value")


class Record(msgspec.Struct, gc=False):
    key: str
    content_hash: str
    day: date | None
    time: datetime | None
    site_id: int | None
    asked_site_id: int
    asked_days: DayRange | None
    payload: msgspec.Raw
    # The declared fields, still untyped: most records turn out to be stored already.
    values: list[object]
    site_profile: dict[str, Any] | None


class _Spelling(NamedTuple):
    """How records with one particular set of keys spell the fields of the spec."""

    fields: list[str | None]
    site: str | None
    volatile: list[str]
    wrapper: str | None
    site_profile: str | None


class RecordParser:
    def __init__(self, table: OdsTable, calendar: BusinessCalendar) -> None:
        self.table = table
        self._day_start = timedelta(hours=calendar.start_hour)
        self._readers = [READERS[field.kind] for field in table.fields]
        names = [field.name for field in table.fields]
        self._key_at = names.index(table.key)
        self._time_at = names.index(table.time) if table.time else None
        self._spellings: dict[tuple[str, ...], _Spelling] = {}
        self._last_profile: dict[str, Any] | None = None

    def parse(self, payload: msgspec.Raw, site_id: int, days: DayRange | None) -> Record:
        content, spelling, profile = self._unwrapped(payload)
        values = [content.get(name, ABSENT) for name in spelling.fields]
        own_site = _or_none(read_integer, content.get(spelling.site)) or (
            profile and _or_none(read_integer, profile.get("id"))
        )
        for name in spelling.volatile:
            del content[name]
        content_hash = exact_json.content_hash(content)

        # A record with no readable key is known by its content, so it is still stored only once.
        own_key = _or_none(self._readers[self._key_at], values[self._key_at])
        key = KEYLESS + content_hash if own_key is None else str(own_key)
        day = time = None
        if self._time_at is not None:
            time = _or_none(read_time, values[self._time_at])
            if time and time.year <= ALL_DAYS.last.year:
                day = max((time - self._day_start).date(), ALL_DAYS.first)
        elif days:
            day = days.first
            key = f"{site_id}:{day}:{key}"
        hall = (own_site or site_id) if self.table.scope == "hall" else None
        return Record(key, content_hash, day, time, hall, site_id, days, payload, values, profile)

    def columns(self, record: Record) -> list[object]:
        """The values of `OdsTable.columns`, with any reason to set it aside at `PROBLEM_AT`."""
        row: list[object] = [record.key, record.site_id, record.day, record.content_hash, None]
        problems = []
        for field, read, value in zip(self.table.fields, self._readers, record.values, strict=True):
            typed = None
            try:
                if value is not None and value is not ABSENT:
                    typed = read(value)
                if typed is None and field.required and (value is ABSENT or not field.may_be_null):
                    raise UnreadableError("is missing")
                if field.positive and isinstance(typed, int) and typed <= 0:
                    typed = None
                    raise UnreadableError("is not above 0")
            except UnreadableError as error:
                problems.append(f"{field.source} {error}")
            row.append(typed)
        if record.time and not record.day:
            problems.append(f"{self.table.time} is too far in the future")
        row[PROBLEM_AT] = "; ".join(problems) or None
        return row

    def opening_day(self, record: Record) -> date | None:
        """The business day of the record's earliest time, of whatever field."""
        times = (
            _or_none(read_time, value)
            for field, value in zip(self.table.fields, record.values, strict=True)
            if field.kind == "time"
        )
        return min(((time - self._day_start).date() for time in times if time), default=None)

    def content(self, payload: msgspec.Raw) -> dict[Any, Any]:
        """The record's own fields, under the names that the API used."""
        return self._unwrapped(payload)[0]

    def _unwrapped(
        self, payload: msgspec.Raw
    ) -> tuple[dict[Any, Any], _Spelling, dict[str, Any] | None]:
        content = exact_json.decode(payload)
        if type(content) is not dict:
            content = {"": content}
        spelling = self._spelling(content)
        profile = content.pop(spelling.site_profile, None)
        if type(content.get(spelling.wrapper)) is dict:
            content = content[spelling.wrapper]
            spelling = self._spelling(content)
            profile = content.pop(spelling.site_profile, profile)
        if type(profile) is not dict:
            return content, spelling, None
        # Nearly every record carries the same profile, and one copy in memory serves them all.
        site_profile = self._last_profile
        if profile != site_profile:
            site_profile = self._last_profile = profile
        return content, spelling, site_profile

    def _spelling(self, content: dict[str, Any]) -> _Spelling:
        keys = tuple(content)
        spelling = self._spellings.get(keys)
        if spelling is None:
            folded = {key.lower(): key for key in sorted(keys)}

            def find(name: str | None) -> str | None:
                return name if name is None or name in content else folded.get(name.lower())

            spelling = self._spellings[keys] = _Spelling(
                fields=[
                    next(filter(None, map(find, (f.source, *f.formerly))), None)
                    for f in self.table.fields
                ],
                site=find(self.table.site_field),
                volatile=sorted({key for name in self.table.volatile if (key := find(name))}),
                wrapper=find(self.table.unwrap),
                site_profile=find(SITE_PROFILE),
            )
        return spelling


def _or_none(read: Callable[[object], Value], value: object) -> Value | None:
    if value is None or value is ABSENT:
        return None
    try:
        return read(value)
    except UnreadableError:
        return None
