"""Takes the records out of a reply. A reply that is not plainly a success is never "no rows"."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from etl_assets.feiqiu.errors import ApiError, TokenError, TransientError
from etl_assets.records import exact_json
from etl_assets.records.exact_json import members_of

SUCCESS_CODES = ("0", "200")
TOKEN_REFUSED = "401"
NULL = Raw(b"null")
Scalar = str | int | float | bool | None
# A reply's `data`, with the records of each list in it as they were sent. One pass finds them.
Listed = dict[str, list[Raw] | dict[str, Raw] | Scalar] | list[Raw] | Scalar


class _Envelope(msgspec.Struct):
    code: Any = None
    msg: Any = None
    message: Any = None
    data: Listed = None


_envelope_of = exact_json.decoder_of(_Envelope)
listed_in = exact_json.decoder_of(Listed)


class Reply(NamedTuple):
    code: str
    listed: Listed
    document: bytes

    @property
    def data(self) -> Raw:
        return members_of(self.document).get("data", NULL)


class Page(NamedTuple):
    payloads: list[Raw]
    total: int | None
    list_key: str | None


def open_reply(body: bytes) -> Reply:
    try:
        # Postgres would refuse the payload later; here the page can still be asked for again.
        body.decode()
        document = exact_json.disguise_half_pairs(body.removeprefix(b"\xef\xbb\xbf"))
        envelope = _envelope_of(document)
    except (msgspec.DecodeError, UnicodeDecodeError):
        is_html = body.lstrip().startswith(b"<")
        what = "an HTML page" if is_html else "cut off or malformed"
        raise TransientError(f"the reply is {what}, not JSON") from None
    code = str(envelope.code)
    if code == TOKEN_REFUSED:
        raise TokenError
    if code not in SUCCESS_CODES:
        message = envelope.msg or envelope.message or ""
        raise TransientError(f"the reply has error code {code} {message}".strip())
    return Reply(code, envelope.data, document)


def open_page(data: Listed, list_key: str) -> Page:
    if isinstance(data, list):
        return Page(data, None, None)
    if not isinstance(data, dict):
        raise TransientError("the reply has no data")
    stated = str(data.get("total")).removesuffix(".0")
    total = int(stated) if stated.isascii() and stated.isdigit() else None
    lists = {key: value for key, value in data.items() if isinstance(value, list)}
    matching = [key for key in lists if key.lower() == list_key.lower()] or list(lists)
    if len(matching) == 1:
        return Page(lists[matching[0]], total, matching[0])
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
