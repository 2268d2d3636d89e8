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
FIRST_DAY, LAST_YEAR = ALL_DAYS.first, ALL_DAYS.last.year
Value = TypeVar("Value")


class Contents(msgspec.Struct, gc=False):
    """What only decoding the whole payload can tell."""

    hash: str
    own_site_id: int | None
    # The declared fields, still untyped.
    values: list[object]
    site_profile: dict[str, Any] | None


class Record(msgspec.Struct, gc=False):
    key: str
    day: date | None
    time: datetime | None
    asked_site_id: int
    asked_days: DayRange | None
    payload: msgspec.Raw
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
        is_tenants = self.parser.table.scope == "tenant"
        return None if is_tenants else self.contents.own_site_id or self.asked_site_id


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
        self._positive_at = [at for at, field in enumerate(table.fields) if field.positive]
        self._required_at = [at for at, field in enumerate(table.fields) if field.required]
        self._head_of = _head_decoder(table)
        self._spellings: dict[tuple[str, ...], _Spelling] = {}
        self._last_profile: dict[str, Any] | None = None

    def parse(self, payload: msgspec.Raw, site_id: int, days: DayRange | None) -> Record:
        contents = self.decode(payload)
        time = None if self._time_at is None else contents.values[self._time_at]
        return self._record(payload, site_id, days, contents.values[self._key_at], time, contents)

    def skim(self, payload: msgspec.Raw, site_id: int, days: DayRange | None) -> Record:
        """The same as `parse`, but reads only the key and the time until more is asked for."""
        try:
            head = self._head_of(payload)
        except msgspec.ValidationError:
            return self.parse(payload, site_id, days)
        return self._record(payload, site_id, days, head.key, head.time, None)

    def _record(
        self,
        payload: msgspec.Raw,
        site_id: int,
        days: DayRange | None,
        key_value: object,
        time_value: object,
        decoded: Contents | None,
    ) -> Record:
        own_key = _or_none(self._readers[self._key_at], key_value)
        # A record with no readable key is known by its content, so it is still stored only once.
        key = KEYLESS + self.decode(payload).hash if own_key is None else str(own_key)
        day = time = None
        if self._time_at is not None:
            time = _or_none(read_time, time_value)
            if time and time.year <= LAST_YEAR:
                day = (time - self._day_start).date()
                day = day if day > FIRST_DAY else FIRST_DAY
        elif days:
            day = days.first
            key = f"{site_id}:{day}:{key}"
        return Record(key, day, time, site_id, days, payload, self, decoded)

    def decode(self, payload: msgspec.Raw) -> Contents:
        content, spelling, profile = self._unwrapped(payload)
        values = [content.get(name, ABSENT) for name in spelling.fields]
        own_site = _or_none(read_integer, content.get(spelling.site))
        if profile and not own_site:
            own_site = _or_none(read_integer, profile.get("id"))
        for name in spelling.volatile:
            del content[name]
        return Contents(exact_json.content_hash(content), own_site, values, profile)

    def columns(self, record: Record) -> list[object]:
        """The values of `OdsTable.columns`, with any reason to set it aside at `PROBLEM_AT`."""
        contents, fields = record.contents, self.table.fields
        typed: list[Any] = []
        faults: dict[int, str] = {}
        for read, value in zip(self._readers, contents.values, strict=True):
            try:
                typed.append(None if value is None or value is ABSENT else read(value))
            except UnreadableError as error:
                faults[len(typed)] = str(error)
                typed.append(None)
        for at in self._required_at:
            if typed[at] is None and (contents.values[at] is ABSENT or not fields[at].may_be_null):
                faults.setdefault(at, "is missing")
        for at in self._positive_at:
            if isinstance(typed[at], int) and typed[at] <= 0:
                typed[at], faults[at] = None, "is not above 0"
        problems = [f"{fields[at].source} {faults[at]}" for at in sorted(faults)] if faults else []
        if record.time and not record.day:
            problems.append(f"{self.table.time} is too far in the future")
        problem = "; ".join(problems) if problems else None
        return [record.key, record.site_id, record.day, contents.hash, problem, *typed]

    def opening_day(self, record: Record) -> date | None:
        """The business day of the record's earliest time, of whatever field."""
        times = (
            _or_none(read_time, value)
            for field, value in zip(self.table.fields, record.contents.values, strict=True)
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


def _head_decoder(table: OdsTable) -> Callable[[msgspec.Raw], Any]:
    """Decodes `key` and `time` alone. It refuses a payload that spells them unlike the spec."""
    source = {field.name: field.source for field in table.fields}
    names = {"key": source[table.key]} | ({"time": source[table.time]} if table.time else {})
    head: Any = msgspec.defstruct(
        "Head", list(names), rename=names, namespace={} if table.time else {"time": None}, gc=False
    )
    if not table.unwrap:
        return exact_json.decoder_of(head)
    wrapped = msgspec.defstruct("Wrapped", [("head", head)], rename={"head": table.unwrap})
    decode = exact_json.decoder_of(wrapped)
    return lambda payload: decode(payload).head


def _or_none(read: Callable[[object], Value], value: object) -> Value | None:
    if value is None or value is ABSENT:
        return None
    try:
        return read(value)
    except UnreadableError:
        return None
