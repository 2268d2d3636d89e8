"""Pages through one request until the records can be trusted to be all of them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Raw

from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.envelope import open_page
from etl_assets.records.record import Record
from etl_assets.tables.spec import OdsTable

TRIES = 3
CHANGED = "the records changed while they were being read"
NO_TOTAL = "the reply has no total; if it never has, set has_total = false in the table's file"


class _Page(NamedTuple):
    records: dict[str, Record]
    size: int
    total: int | None


@dataclass
class Listing:
    records: dict[str, Record] = field(default_factory=dict)
    doubt: str | None = None


@dataclass(frozen=True)
class Pager:
    client: FeiqiuClient
    table: OdsTable
    body: Mapping[str, object]
    parse: Callable[[list[Raw]], list[Record]]
    # False when the caller is itself on one of the client's threads.
    concurrent: bool = True

    def read(self) -> Listing:
        incomplete = Listing()
        for _ in range(TRIES):
            listing = self._try()
            if not listing.records and not listing.doubt:
                # A struggling server answers with an empty list; believe it the second time.
                listing = self._try()
            if not listing.doubt and (listing.records or not incomplete.records):
                return listing
            incomplete = Listing(incomplete.records | listing.records, listing.doubt or CHANGED)
        return incomplete

    def count(self) -> int:
        page = self._page(1, 1)
        return len(self.read().records) if page.total is None else page.total

    def _try(self) -> Listing:
        first = self._page(1, self.client.settings.api_page_size)
        records = dict(first.records)
        if first.total is None:
            return self._without_total(first)
        if 0 < first.size < first.total:
            # The server may have clamped the limit, so its own page size is the one to go by.
            size, last_number = first.size, math.ceil(first.total / first.size)
            last = self._page(last_number, size)
            moved = last.total != first.total
            for page in self._pages(range(2, last_number), size):
                records |= page.records
                moved |= page.total != first.total
            records |= last.records
            # One row removed and one added leave `total` as it was, yet a live row slips between
            # two pages unseen. The first page or the last one then no longer holds the same keys.
            ends = {1: first} | ({last_number: last} if last_number > 2 else {})
            for before, after in zip(ends.values(), self._pages(ends, size), strict=True):
                moved |= after.total != first.total or after.records.keys() != before.records.keys()
            if moved:
                return Listing(records, CHANGED)
        if len(records) != first.total:
            doubt = f"the API counts {first.total} records but sent {len(records)} distinct ones"
            return Listing(records, doubt)
        return Listing(records)

    def _without_total(self, first: _Page) -> Listing:
        records, page, number = dict(first.records), first, 1
        while page.size:
            number += 1
            page = self._page(number, first.size)
            if page.records.keys() <= records.keys():
                break
            records |= page.records
        return Listing(records, NO_TOTAL if self.table.has_total else None)

    def _pages(self, numbers: Iterable[int], size: int) -> Iterator[_Page]:
        each = self.client.concurrently if self.concurrent else map
        return each(lambda number: self._page(number, size), numbers)

    def _page(self, number: int, size: int) -> _Page:
        page = self.client.call(
            self.table.endpoint,
            {**self.body, "page": number, "limit": size},
            lambda reply: open_page(reply.listed, self.table.list_key),
        )
        records = {record.key: record for record in self.parse(page.payloads)}
        return _Page(records, len(page.payloads), page.total)
