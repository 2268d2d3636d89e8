"""Reads a field's values as its declared type. An empty or unset value is None."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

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
            return Decimal(value)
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
# Of these types, a reader checks only the range and returns the value itself.
_READY: dict[FieldType, set[type]] = {"integer": {int}, "decimal": {int, Decimal}}


class TypedColumn(NamedTuple):
    values: list[Any]
    # Why a value is unreadable, by its position. It is None in `values`.
    faults: dict[int, str]


def read_column(kind: FieldType, values: Sequence[Any]) -> TypedColumn:
    read = READERS[kind]
    if values and kind in _READY and _READY[kind].issuperset(map(type, values)):
        with suppress(UnreadableError):
            read(min(values)), read(max(values))
            return TypedColumn(list(values), {})
    typed, faults = TypedColumn([], {})
    for value in values:
        try:
            typed.append(None if value is None or value is ABSENT else read(value))
        except UnreadableError as error:
            faults[len(typed)] = str(error)
            typed.append(None)
    return TypedColumn(typed, faults)
