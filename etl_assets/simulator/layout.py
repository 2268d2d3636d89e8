"""The fields of a record, and how a compact tuple of values becomes JSON or a dict."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from functools import cache
from operator import call, itemgetter
from typing import Any, NamedTuple

import msgspec

from .times import time_text

Record = dict[str, Any]


class Missing(Enum):
    MISSING = "missing"


MISSING = Missing.MISSING
"""Given as a field's value in an edit, it drops the field from the record."""

_encoder = msgspec.json.Encoder(decimal_format="number")


def to_json(value: object) -> str:
    return _encoder.encode(value).decode()


@cache
def money_text(fen: int) -> str:
    """Yuan as the vendor writes them: 48.0, 39.9, 0.05."""
    yuan, rest = divmod(abs(fen), 100)
    return f"{'-' if fen < 0 else ''}{yuan}.{rest:02}".removesuffix("0")


@cache
def yuan_of(fen: int) -> Decimal:
    return Decimal(money_text(fen))


class Kind(NamedTuple):
    as_json: Callable[[Any], str]
    as_value: Callable[[Any], Any]
    blank: object


INTEGER = Kind(str, int, 0)
TEXT = Kind(to_json, str, "")
TIME = Kind(lambda seconds: f'"{time_text(seconds)}"', time_text, 0)
MONEY = Kind(money_text, yuan_of, 0)
BARE_ZERO_MONEY = Kind(
    lambda fen: money_text(fen) if fen else "0", lambda fen: yuan_of(fen) if fen else 0, 0
)
CHILDREN = Kind(to_json, lambda nodes: [dict(node) for node in nodes], ())

_FILLER_TOPICS = "salesman activity deposit channel booking delivery invoice locker tip light audit"
_FILLER_ASPECTS = {"id": 0, "name": "", "status": 1, "amount": yuan_of(0), "remark": ""}


def filler_fields(*, camel_case: bool) -> Iterator[tuple[str, object]]:
    """Invented constant fields, which make a record as costly to move as a real one."""
    for topic in _FILLER_TOPICS.split():
        for aspect, value in _FILLER_ASPECTS.items():
            yield (topic + aspect.title() if camel_case else f"{topic}_{aspect}"), value


class Layout:
    """Field names are separated by spaces. `width` counts every field but `siteProfile`."""

    def __init__(
        self,
        width: int,
        *,
        integers: str,
        texts: str = "",
        money: str = "",
        bare_zero_money: str = "",
        times: str = "",
        children: str = "",
        constants: Mapping[str, object] | None = None,
        camel_case: bool = False,
    ) -> None:
        groups = (
            (integers, INTEGER),
            (texts, TEXT),
            (money, MONEY),
            (bare_zero_money, BARE_ZERO_MONEY),
            (times, TIME),
            (children, CHILDREN),
        )
        self.kinds = {name: kind for names, kind in groups for name in names.split()}
        self.positions = {name: position for position, name in enumerate(self.kinds)}
        self.time_fields = times.split()
        self.pack: Callable[[Mapping[str, Any]], tuple[Any, ...]] = itemgetter(*self.kinds)
        self._constants = dict(constants or {})
        filler = filler_fields(camel_case=camel_case)
        while len(self.kinds) + len(self._constants) < width:
            self._constants.setdefault(*next(filler))
        self._as_json = [kind.as_json for kind in self.kinds.values()]
        self._as_value = [kind.as_value for kind in self.kinds.values()]
        members = [f'"{name}":%s' for name in self.kinds] + [
            f'"{name}":{to_json(value)}'.replace("%", "%%")
            for name, value in self._constants.items()
        ]
        self._template = "{" + ",".join(members) + "}"

    def as_json(self, values: tuple[Any, ...]) -> str:
        return self._template % tuple(map(call, self._as_json, values))

    def as_record(self, values: tuple[Any, ...]) -> Record:
        varying = zip(self.kinds, map(call, self._as_value, values), strict=True)
        return dict(varying) | self._constants
