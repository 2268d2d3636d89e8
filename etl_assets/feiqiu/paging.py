"""Pages through one request until the records can be trusted to be all of them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise, starmap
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
        if first.total is None:
            return self._without_total(first)
        pages, moved = [first], False
        if 0 < first.size < first.total:
            # One row removed and one added leave `total` as it was, yet a live row slips between
            # two pages unseen. Each of these ways of reading looks out for that.
            pages = self._overlapping_pages(first, first.total)
            if not pages:
                pages, moved = self._pages_between_ends(first, first.total)
        records: dict[str, Record] = {}
        for page in pages:
            records |= page.records
        if moved or any(page.total != first.total for page in pages):
            return Listing(records, CHANGED)
        if len(records) != first.total:
            doubt = f"the API counts {first.total} records but sent {len(records)} distinct ones"
            return Listing(records, doubt)
        return Listing(records)

    def _overlapping_pages(self, first: _Page, total: int) -> list[_Page]:
        """Each page is one row shorter than the last, and so begins inside it.

        Empty if that would take more requests than the other way, or if they do not fit together.
        """
        # The server may have clamped the limit, so its own page size is the one to go by.
        limits = _shrinking_limits(first.size, total)
        if not limits:
            return []
        pages = [first, *self._pages(limits)]
        is_whole = len({key for page in pages for key in page.records}) == total
        return pages if is_whole and all(starmap(_overlap, pairwise(pages))) else []

    def _pages_between_ends(self, first: _Page, total: int) -> tuple[list[_Page], bool]:
        """The first and last pages are read before the rest and after. Says whether they moved."""
        size, last_number = first.size, math.ceil(total / first.size)
        last = self._page(last_number, size)
        middle = self._pages(dict.fromkeys(range(2, last_number), size))
        ends = {1: first} | ({last_number: last} if last_number > 2 else {})
        again = self._pages(dict.fromkeys(ends, size))
        moved = any(
            after.total != total or after.records.keys() != before.records.keys()
            for before, after in zip(ends.values(), again, strict=True)
        )
        return [first, *middle, last], moved

    def _without_total(self, first: _Page) -> Listing:
        records, page, number = dict(first.records), first, 1
        while page.size:
            number += 1
            page = self._page(number, first.size)
            if page.records.keys() <= records.keys():
                break
            records |= page.records
        return Listing(records, NO_TOTAL if self.table.has_total else None)

    def _pages(self, limits: Mapping[int, int]) -> list[_Page]:
        each = self.client.concurrently if self.concurrent else map
        return list(each(lambda number: self._page(number, limits[number]), limits))

    def _page(self, number: int, size: int) -> _Page:
        page = self.client.call(
            self.table.endpoint,
            {**self.body, "page": number, "limit": size},
            lambda reply: open_page(reply.listed, self.table.list_key),
        )
        records = {record.key: record for record in self.parse(page.payloads)}
        return _Page(records, len(page.payloads), page.total)


def _shrinking_limits(size: int, total: int) -> dict[int, int]:
    """By page, after the first. Empty unless they reach `total` with at most one extra page."""
    limits = {}
    for number in range(2, min(math.ceil(total / size) + 1, size) + 1):
        limits[number] = size - number + 1
        if number * limits[number] >= total:
            return limits
    return {}


def _overlap(earlier: _Page, later: _Page) -> bool:
    """At the seam. Any other record that they share may have been moved there by an edit."""
    return (
        next(iter(later.records), None) in earlier.records
        and next(reversed(earlier.records), None) in later.records
    )
