"""When the token expires, by its own account. Its signature is for the API to judge."""

from base64 import urlsafe_b64decode
from datetime import datetime, timedelta

import msgspec

from etl_assets.days import SHANGHAI

NOTICE = timedelta(days=3)


class _Claims(msgspec.Struct):
    exp: float


def expiry_of(token: str) -> datetime | None:
    """None unless the token is a JWT with a readable `exp`."""
    try:
        _header, claims, _signature = token.split(".")
        # Some issuers write the number as text.
        parsed = msgspec.json.decode(urlsafe_b64decode(claims + "=="), type=_Claims, strict=False)
        return datetime.fromtimestamp(parsed.exp, SHANGHAI)
    except (ValueError, OverflowError, OSError, msgspec.DecodeError):
        return None
