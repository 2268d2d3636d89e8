"""Takes the records out of a reply. A reply that is not plainly a success is never "no rows"."""

from typing import NamedTuple

import msgspec
from msgspec import Raw

from etl_assets.feiqiu.errors import ApiError, TokenError, TransientError
from etl_assets.records import exact_json
from etl_assets.records.exact_json import elements_of, members_of

SUCCESS_CODES = ("0", "200")
TOKEN_REFUSED = "401"
NULL = Raw(b"null")


class Reply(NamedTuple):
    code: str
    data: Raw


class Page(NamedTuple):
    payloads: list[Raw]
    total: int | None
    list_key: str | None


def open_reply(body: bytes) -> Reply:
    try:
        # Postgres would refuse the payload later; here the page can still be asked for again.
        body.decode()
        members = members_of(exact_json.disguise_half_pairs(body.removeprefix(b"\xef\xbb\xbf")))
    except (msgspec.DecodeError, UnicodeDecodeError):
        is_html = body.lstrip().startswith(b"<")
        what = "an HTML page" if is_html else "cut off or malformed"
        raise TransientError(f"the reply is {what}, not JSON") from None
    code = str(exact_json.decode(members.get("code", NULL)))
    if code == TOKEN_REFUSED:
        raise TokenError
    if code not in SUCCESS_CODES:
        message = exact_json.decode(members.get("msg") or members.get("message") or b'""')
        raise TransientError(f"the reply has error code {code} {message}".strip())
    return Reply(code, members.get("data", NULL))


def open_page(data: Raw, list_key: str) -> Page:
    if _starts_with(data, b"["):
        return Page(elements_of(data), None, None)
    if not _starts_with(data, b"{"):
        raise TransientError("the reply has no data")
    members = members_of(data)
    stated = str(exact_json.decode(members.get("total", NULL)))
    total = int(stated) if stated.isascii() and stated.isdigit() else None
    lists = [key for key, value in members.items() if _starts_with(value, b"[")]
    matching = [key for key in lists if key.lower() == list_key.lower()] or lists
    if len(matching) == 1:
        return Page(elements_of(members[matching[0]]), total, matching[0])
    if matching:
        raise ApiError(f"the reply has the lists {', '.join(lists)}; name one as list_key")
    if total == 0:
        return Page([], 0, None)
    raise TransientError("the reply has no list of records")


def open_ticket(data: Raw) -> Raw:
    """The ticket is documented at `data.data`, but one of those levels may not be real."""
    ticket = members_of(data).get("data", data) if _starts_with(data, b"{") else NULL
    if not _starts_with(ticket, b"{") or not members_of(ticket):
        raise TransientError("the reply has no ticket")
    return ticket


def _starts_with(value: Raw, character: bytes) -> bool:
    return memoryview(value)[:1] == character
