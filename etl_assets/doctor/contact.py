"""Whether the API answers at all, and for which halls: what would fail every table alike."""

import re
import time
from collections.abc import Sequence

from etl_assets.doctor.report import Finding
from etl_assets.doctor.sample import Asker
from etl_assets.feiqiu.client import CONCURRENCY, FeiqiuClient
from etl_assets.feiqiu.errors import ApiError, TokenError, UnreachableError
from etl_assets.settings import Hall
from etl_assets.tables.spec import BILLS, OdsTable

# These are about the service as a whole, whichever request met them.
FATAL = (TokenError, UnreachableError)
# A hall is taken for unknown when this many of its lists are empty.
EMPTY_LISTS = 3


def cause_of(error: ApiError) -> str:
    return re.sub(r"^POST \S+ failed: |; check API_BASE.*", "", str(error)).rstrip(".")


def is_unknown_path(cause: str) -> bool:
    return re.search(r"(HTTP|error code) 40[45]\b", cause) is not None


def find_outage(client: FeiqiuClient, tables: Sequence[OdsTable], hall: Hall) -> Finding | None:
    """None as soon as one endpoint answers. Bills go first and alone, which nearly always does."""

    def failure(table: OdsTable) -> str | None:
        asker = Asker(client, table)
        try:
            asker.ask(hall.site_id, asker.windows(hall)[0], limit=1, attempts=1)
        except FATAL:
            raise
        except ApiError as error:
            return cause_of(error)
        return None

    first, *others = sorted(tables, key=lambda table: table.name != BILLS)
    causes = [failure(first)]
    # A server that lets requests time out is not given the time to do so for every table.
    deadline = time.monotonic() + client.settings.api_timeout
    while all(causes) and others and time.monotonic() < deadline:
        causes += client.concurrently(failure, others[:CONCURRENCY])
        del others[:CONCURRENCY]
    if not all(causes):
        return None
    if all(is_unknown_path(str(cause)) for cause in causes):
        message = (
            "The server knows none of the paths. API_BASE must be all of a request's address that "
            "comes before /<Module>/<Action>."
        )
        return Finding("problem", "api_base", message)
    message = (
        f"None of the {len(causes)} endpoints tried gave a usable answer: "
        f"{max(causes, key=causes.count)}. The API is down, or API_BASE is wrong."
    )
    return Finding("problem", "outage", message)


def examine_hall(client: FeiqiuClient, tables: Sequence[OdsTable], hall: Hall) -> Finding | None:
    """An id that the API does not know may get empty lists, or another hall's, and no error."""
    own = [table for table in tables if table.scope == "hall" and table.site_field]
    empty = []
    for table in sorted(own, key=lambda table: (table.shape != "snapshot", table.name != BILLS)):
        try:
            records = Asker(client, table).sample([hall]).records
        except FATAL:
            raise
        except ApiError:
            continue
        if any(record.site_id == hall.site_id for record in records):
            return None
        others = sorted({str(record.site_id) for record in records})
        empty.append(f"{table.name} has only hall {', '.join(others)}" if others else table.name)
        if len(empty) == EMPTY_LISTS:
            break
    if not own:
        return None
    outcome = f"no record of its own ({'; '.join(empty)})" if empty else "only errors"
    message = (
        f"Hall {hall.site_id} returned {outcome}. STORE_ID must be the siteId that the admin site "
        "sends, for a hall that this token may read."
    )
    return Finding("problem", "hall", message)
