"""JSON in which no number passes through a float, and equal content has an equal hash."""

import re
from collections.abc import Callable
from decimal import Context, Decimal
from functools import lru_cache
from hashlib import sha256
from typing import Any

import msgspec

_UNROUNDED = Context(prec=1000)
# Postgres takes 131,072 digits before the point and 16,383 after it.
_STORABLE_MAGNITUDES = range(_UNROUNDED.prec - 16_384, 131_072)


@lru_cache(maxsize=1 << 16)
def normal_number(literal: str) -> int | Decimal | str:
    """48, 48.0 and 48.00 are the same amount, so they must not make different versions."""
    number = Decimal(literal).normalize(_UNROUNDED)
    # As text it sets its record aside, where as a number it would fail the whole load.
    if number.adjusted() not in _STORABLE_MAGNITUDES:
        return str(number)
    return int(number) if number == number.to_integral() and number.adjusted() < 30 else number


def decoder_of(shape: Any) -> Callable[[bytes | str | msgspec.Raw], Any]:
    return msgspec.json.Decoder(shape, float_hook=normal_number).decode


decode = decoder_of(Any)
# Sorts the keys of a dict, and leaves a struct's as they were declared.
encode = msgspec.json.Encoder(decimal_format="number", order="deterministic").encode
# One level only: what is inside stays as it was sent.
members_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
elements_of = msgspec.json.Decoder(list[msgspec.Raw]).decode


def content_hash(value: object) -> str:
    return sha256(encode(value)).hexdigest()


# A nickname cut in the middle of an emoji leaves half a surrogate pair. That is legal JSON, which
# msgspec refuses, and one such name would make its page unreadable for good. So each half is
# disguised as a Unicode noncharacter and four letters, and the payload gets it back when stored.
_DISGUISE = rb"\uFDD0"
_BACKSLASH = ord("\\")
_ESCAPES = re.compile(
    rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u([dD][89a-fA-F]\w\w)",
)
# What a Postgres text column cannot hold.
UNSTORABLE_TEXT = re.compile("\x00|\ufdd0[0-9a-fA-F]{4}")


def disguise_half_pairs(document: bytes) -> bytes:
    if _BACKSLASH not in document:
        return document
    return _ESCAPES.sub(lambda found: _DISGUISE + found[1] if found[1] else found[0], document)


def as_sent(payload: msgspec.Raw | bytes) -> bytes:
    text = bytes(payload)
    return re.sub(rb"\\uFDD0(?=[dD])", rb"\\u", text) if _BACKSLASH in text else text
