"""Reads a field's values as its declared type. An empty or unset value is None."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from types import NoneType
from typing import Any, NamedTuple, cast

from etl_assets.days import SHANGHAI
from etl_assets.records import exact_json
from etl_assets.records.contents import ABSENT
from etl_assets.tables.spec import FieldType

_NUMERAL = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]{1,30})?")
_LARGEST_ID = 2**63 - 1
# Far above any real amount, and low enough that sums of such amounts fit DWS columns.
_LARGEST_AMOUNT = 10**12
# Vendors write "no time" as the zero of their language: year 1, 1900 or the Unix epoch.
_LAST_UNSET_YEAR = 1970


class UnreadableError(ValueError):
    """The message never quotes the value, which may be personal."""


def _number(value: object) -> int | Decimal | None:
    if type(value) is int or type(value) is Decimal:
        return value
    if type(value) is str:
        if not value.strip():
            return None
        if _NUMERAL.fullmatch(value.strip()):
            return cast("int | Decimal", exact_json.normal_number(value.strip()))
    raise UnreadableError("is not a number")


def read_integer(value: object) -> int | None:
    number = value if type(value) is int else _number(value)
    if number is None:
        return None
    if not -_LARGEST_ID <= number <= _LARGEST_ID or number % 1:
        raise UnreadableError("is not a 64-bit whole number")
    return int(number)


def read_decimal(value: object) -> int | Decimal | None:
    number = value if type(value) is int else _number(value)
    if number is not None and not -_LARGEST_AMOUNT < number < _LARGEST_AMOUNT:
        raise UnreadableError("is too large")
    return number


def read_time(value: object) -> datetime | None:
    """A time on the hall's wall clock. Connections are in Shanghai's zone, so Postgres agrees."""
    if value == "":
        return None
    try:
        moment = datetime.fromisoformat(value)  # type: ignore[arg-type]
        if moment.year <= _LAST_UNSET_YEAR:
            return None
        return moment.astimezone(SHANGHAI).replace(tzinfo=None) if moment.tzinfo else moment
    except (TypeError, ValueError, OverflowError):
        raise UnreadableError("is not a time like 2026-03-01 20:15:00") from None


def read_text(value: object) -> str | None:
    text = value if type(value) is str else exact_json.encode(value).decode()
    if not text.isprintable():
        text = exact_json.UNSTORABLE_TEXT.sub("", text)
    return text or None


def read_flag(value: object) -> bool | None:
    if value not in (0, 1, "0", "1", ""):
        raise UnreadableError("is neither 0 nor 1")
    return None if value == "" else value in (1, "1")


def read_json(value: object) -> str | None:
    return exact_json.encode(_storable(value)).decode() if value not in ("", [], {}) else None


def _storable(value: object) -> object:
    if isinstance(value, dict):
        return {read_text(key) or "": _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return read_text(value) if isinstance(value, str) else value


READERS: dict[FieldType, Callable[[object], object]] = {
    "integer": read_integer,
    "decimal": read_decimal,
    "time": read_time,
    "text": read_text,
    "flag": read_flag,
    "json": read_json,
}


class TypedColumn(NamedTuple):
    values: list[Any]
    # Why a value is unreadable, by its position. It is None in `values`.
    faults: dict[int, str]


def read_column(kind: FieldType, values: Sequence[Any]) -> TypedColumn:
    with suppress(TypeError, ValueError):
        if (at_once := _read_at_once(kind, values)) is not None:
            return TypedColumn(at_once, {})
    read = READERS[kind]
    typed, faults = TypedColumn([], {})
    for value in values:
        try:
            typed.append(None if value is None or value is ABSENT else read(value))
        except UnreadableError as error:
            faults[len(typed)] = str(error)
            typed.append(None)
    return TypedColumn(typed, faults)


def _read_at_once(kind: FieldType, values: Sequence[Any]) -> list[Any] | None:
    """For a column with nothing odd in it, where the reader need not be called for each value."""
    read, types = READERS[kind], set(map(type, values))
    if kind == "integer" and types == {int}:
        read(min(values)), read(max(values))
        return list(values)
    if kind == "time" and types == {str}:
        times = list(map(datetime.fromisoformat, values))
        # This raises if only some of them have a zone.
        earliest = min(times)
        return None if earliest.tzinfo or earliest.year <= _LAST_UNSET_YEAR else times
    # Among these, values that are equal read the same. `True` equals 1, and does not.
    if types <= {int, str, NoneType} or (kind == "decimal" and types <= {int, Decimal}):
        known = {value: read(value) for value in set(values) - {None}}
        return list(map(known.get, values))
    return None
