"""Finds the records in a JSON file of unknown origin. A saved error is never "no rows"."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from etl_assets.archive.folders import BadFileError
from etl_assets.feiqiu.envelope import SUCCESS_CODES, listed_in, open_page, open_ticket
from etl_assets.feiqiu.errors import ApiError
from etl_assets.files.text import decoded
from etl_assets.records import exact_json
from etl_assets.records.exact_json import elements_of, members_of
from etl_assets.tables.spec import OdsTable

DEEPEST_JSON = 64
TOO_DEEP = f"is over the limit of {DEEPEST_JSON} levels of JSON nesting"
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))

_value = msgspec.json.Decoder(Raw).decode


def payloads_in(data: bytes, table: OdsTable) -> list[Raw]:
    document = exact_json.disguise_half_pairs(_text(data).encode())
    if not document.strip():
        raise BadFileError("is empty")
    try:
        top = _value(document)
        _check_nesting(document)
        if _opens(top) not in b"[{" or (_opens(top) == b"{" and not _is_known(top, table)):
            raise BadFileError("holds neither a list of records nor a reply with `data`")
        return list(_unwrap(top, table))
    except RecursionError:
        raise BadFileError(TOO_DEEP) from None
    except msgspec.DecodeError as error:
        raise BadFileError(f"is not valid JSON ({error})") from None
    except ApiError as error:
        raise BadFileError(f"cannot be loaded: {error}") from None


def _text(data: bytes) -> str:
    text = decoded(data)
    if text is None:
        raise BadFileError("is not text in UTF-8, UTF-16 or GB18030")
    return text.lstrip("\ufeff")


def _check_nesting(document: bytes) -> None:
    brackets = _STRING.sub(b"", document).translate(_SQUARE, _NOT_BRACKETS)
    for _ in range(DEEPEST_JSON):
        brackets = brackets.replace(b"[]", b"")
    if brackets:
        raise BadFileError(TOO_DEEP)


def _unwrap(value: Raw, table: OdsTable) -> Iterator[Raw]:
    """Whatever is neither a list nor a page is a record, be it one to set aside."""
    if _opens(value) == b"[":
        for element in elements_of(value):
            yield from _unwrap(element, table)
        return
    members = _folded(value)
    if _is_reply(members, table):
        yield from _of_reply(members, table)
    elif _is_listing(members, table):
        yield from _of_listing(value, table)
    else:
        yield value


def _of_reply(members: dict[str, Raw], table: OdsTable) -> Iterator[Raw]:
    code = str(exact_json.decode(members.get("code", b"0")))
    if code not in SUCCESS_CODES:
        raise BadFileError(f"holds an error reply (code {code[:20]}), not records")
    if bytes(members.get("success", b"")) == b"false":
        raise BadFileError("holds an error reply (success is false), not records")
    data = members.get("data", Raw(b"null"))
    inner = _folded(data)
    if _is_reply(inner, table):
        yield from _of_reply(inner, table)
    elif table.is_tickets and _opens(data) != b"[":
        yield open_ticket(data)
    elif _opens(data) == b"[":
        yield from _unwrap(data, table)
    else:
        yield from _of_listing(data, table)


def _of_listing(data: Raw, table: OdsTable) -> list[Raw]:
    page = open_page(listed_in(data), table.list_key)
    others = [value for value in _folded(data).values() if _opens(value) == b"["]
    if page.total and not page.payloads and any(map(elements_of, others)):
        raise BadFileError(f"has an empty {page.list_key} beside another list that is not empty")
    return page.payloads


def _is_known(value: Raw, table: OdsTable) -> bool:
    members = _folded(value)
    return _is_record(members, table) or _is_reply(members, table) or _is_listing(members, table)


def _is_record(members: dict[str, Raw], table: OdsTable) -> bool:
    key = next(field for field in table.fields if field.name == table.key)
    wrapped = members.get((table.unwrap or "").lower())
    has_key = any(name.lower() in members for name in (key.source, *key.formerly))
    return has_key or (wrapped is not None and _opens(wrapped) == b"{")


def _is_reply(members: dict[str, Raw], table: OdsTable) -> bool:
    marks = members.keys() & {"code", "data", "success"}
    return len(marks) > 1 or (bool(marks) and not _is_record(members, table))


def _is_listing(members: dict[str, Raw], table: OdsTable) -> bool:
    """The `data` of a reply, saved by itself."""
    lists = (members[name] for name in (table.list_key.lower(), "list") if name in members)
    return any(_opens(value) == b"[" for value in lists) and not _is_record(members, table)


def _folded(value: Raw) -> dict[str, Raw]:
    members = members_of(value) if _opens(value) == b"{" else {}
    return {name.lower(): member for name, member in members.items()}


def _opens(value: Raw) -> bytes:
    return bytes(memoryview(value)[:1])
