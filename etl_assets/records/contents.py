"""Decodes a payload into its hash and the raw values of its declared fields."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw

from etl_assets.records import exact_json
from etl_assets.tables.spec import OdsTable

SITE_PROFILE = "siteprofile"
ABSENT = object()
Keys = tuple[str, ...]


class Contents(msgspec.Struct, gc=False):
    hash: str
    # Still untyped: the declared fields, and then the record's own hall.
    values: Sequence[object]
    site_profile: dict[str, Any] | None


class _Spelling:
    """How an object with one particular set of keys spells the names in the spec."""

    def __init__(self, table: OdsTable, keys: Keys) -> None:
        folded = {key.lower(): key for key in sorted(keys)}

        def find(name: str | None) -> str | None:
            return name if name is None or name in keys else folded.get(name.lower())

        self.keys = keys
        self.wrapper = find(table.unwrap)
        self.site_profile = find(SITE_PROFILE)
        sources = [
            next(filter(None, map(find, (f.source, *f.formerly))), None) for f in table.fields
        ]
        self.values = [
            None if key == self.site_profile else key for key in (*sources, find(table.site_field))
        ]
        self.hashed = sorted(set(keys) - {self.site_profile, *map(find, table.volatile)})

    def slot(self, key: str | None) -> str:
        """The key's attribute in a struct, since a key need not be an identifier."""
        return "absent" if key is None else f"at{self.keys.index(key)}"

    def struct(self, keys: Sequence[str], types: Mapping[str | None, Any]) -> Any:
        return msgspec.defstruct(
            "Shape",
            [(self.slot(key), types.get(key, Any)) for key in keys],
            rename={self.slot(key): key for key in keys},
            namespace={"absent": ABSENT},
            forbid_unknown_fields=True,
            gc=False,
        )


class ContentsDecoder:
    """A table's records mostly have the same keys, and a struct of those is twice as quick to
    decode and hash as a dict. So once two in a row do, the next is tried as that struct."""

    def __init__(self, table: OdsTable) -> None:
        self._spelling = lru_cache(1024)(lambda keys: _Spelling(table, keys))
        self._struct_decoder = lru_cache(64)(_struct_decoder)
        self._last_shape: tuple[_Spelling, _Spelling] | None = None
        self._as_struct: Callable[[Raw], Contents] | None = None

    def decode(self, payload: Raw) -> Contents:
        if as_struct := self._as_struct:
            try:
                return as_struct(payload)
            except msgspec.ValidationError:
                self._as_struct = None
        content, profile, shape = self._unwrapped(payload)
        if shape == self._last_shape:
            # msgspec cannot name a field with a quote or a backslash.
            with suppress(ValueError):
                self._as_struct = self._struct_decoder(*shape)
        self._last_shape, own = shape, shape[1]
        return Contents(
            exact_json.content_hash({key: content[key] for key in own.hashed}),
            [content.get(key, ABSENT) for key in own.values],
            None if profile is ABSENT else _site_profile(exact_json.encode(profile)),
        )

    def content(self, payload: Raw) -> dict[Any, Any]:
        """The record's own fields, under the names that the API used."""
        return self._unwrapped(payload)[0]

    def _unwrapped(self, payload: Raw) -> tuple[dict[Any, Any], Any, tuple[_Spelling, _Spelling]]:
        content = exact_json.decode(payload)
        if type(content) is not dict:
            content = {"": content}
        own = outer = self._spelling(tuple(content))
        profile = content.pop(outer.site_profile, ABSENT)
        if type(content.get(outer.wrapper)) is dict:
            content = content[outer.wrapper]
            own = self._spelling(tuple(content))
            profile = content.pop(own.site_profile, profile)
        return content, profile, (outer, own)


def _struct_decoder(outer: _Spelling, own: _Spelling) -> Callable[[Raw], Contents] | None:
    """What it returns refuses a payload with any other keys."""
    # Whether such a key wraps the record depends on its value. And `attrgetter` gives no tuple
    # for one name.
    if own.wrapper is not None or len(own.hashed) < 2:
        return None
    shape = own.struct(own.keys, {own.site_profile: Raw})
    unwrap = attrgetter(outer.slot(outer.wrapper)) if outer is not own else None
    if unwrap:
        shape = outer.struct(outer.keys, {outer.wrapper: shape, outer.site_profile: Raw})
    decode, in_key_order = exact_json.decoder_of(shape), own.struct(own.hashed, {})
    hashed, values = (attrgetter(*map(own.slot, keys)) for keys in (own.hashed, own.values))
    profile_at = (own if own.site_profile else outer).slot(own.site_profile or outer.site_profile)

    def contents(payload: Raw) -> Contents:
        whole = decode(payload)
        record = unwrap(whole) if unwrap else whole
        profile = getattr(record if own.site_profile else whole, profile_at)
        return Contents(
            exact_json.content_hash(in_key_order(*hashed(record))),
            values(record),
            None if profile is ABSENT else _site_profile(bytes(profile)),
        )

    return contents


@lru_cache(256)
def _site_profile(text: bytes) -> dict[str, Any] | None:
    """Nearly every record carries the same profile, and one copy in memory serves them all."""
    profile = exact_json.decode(text)
    return profile if type(profile) is dict else None
