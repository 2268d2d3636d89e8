"""Turns "this table, these days" into requests, whatever the server makes of a window."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from itertools import groupby

from msgspec import Raw

from etl_assets.days import ALL_DAYS, ONE_DAY, DayRange, now
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.paging import Pager
from etl_assets.records.read import Read
from etl_assets.records.record import Record, RecordParser
from etl_assets.tables.spec import OdsTable

WINDOW_KEYS = {
    "start_end": ("startTime", "endTime"),
    "range": ("rangeStartTime", "rangeEndTime"),
    "pay": ("StartPayTime", "EndPayTime"),
}
# Nobody knows whether the server includes the ends of a window.
MARGIN = timedelta(seconds=1)
BEFORE_ANY_HALL = DayRange(date(2000, 1, 1), date(2000, 1, 1))
EMPTY = "the API returned nothing where ODS holds records"


class ApiSource:
    def __init__(
        self,
        client: FeiqiuClient,
        table: OdsTable,
        days: DayRange,
        only_halls: Collection[int] = (),
        *,
        continues: bool = False,
        day_by_day: bool = False,
    ) -> None:
        """With `continues`, the day before has just been loaded, with all that came with it.

        Without `day_by_day`, a month of a per-day report is one read, as far as nothing is amiss.
        """
        self._continues, self._day_by_day = continues, day_by_day
        self.table = table
        self.parser = RecordParser(table, client.settings.calendar)
        self._client = client
        self._settings = client.settings
        self._days = days
        # A tenant's table is the union over all halls, so it is never read for only some of them.
        self._only_halls = only_halls if table.scope == "hall" else ()
        self._ignores_windows: bool | None = None
        self._whole_history_again: Read | None = None

    def scopes(self) -> list[tuple[tuple[int, ...], DayRange | None]]:
        today = self._settings.calendar.today()
        halls = self._settings.halls(self._only_halls)
        if self.table.shape == "snapshot":
            open_halls = tuple(hall.site_id for hall in halls if hall.first_day <= today)
            groups = [open_halls] if self.table.scope == "tenant" else [(h,) for h in open_halls]
            return [(group, None) for group in groups if group]
        return [
            ((hall.site_id,), days)
            for hall in halls
            if (days := self._days & DayRange(hall.first_day, today))
        ]

    def reads(self) -> Iterator[Read]:
        # A turn is never held across a yield: a writer that waits for a lock must not hold one.
        for site_ids, days in self.scopes():
            if days is None:
                yield self._snapshot(site_ids)
            elif self.table.shape == "per_day":
                yield from self._each_day(site_ids[0], days)
            else:
                yield from self._each_month(site_ids[0], days)

    def read_again(self, site_id: int, days: DayRange | None) -> Read:
        with self._client.turn():
            if days is None:
                read = self._read(site_id, days)
            elif self.table.shape == "per_day":
                read = _joined(self._daily_reads(site_id, days, now()))
            elif self._ignores_windows:
                read = self._whole_history_again or self._read(site_id, self._days)
                self._whole_history_again = read
            else:
                read = self._widening_read(site_id, days)
        if not read.records:
            read.doubt = read.doubt or EMPTY
        return read

    def count(self, site_id: int, days: DayRange | None) -> int:
        """The API's own total, from one request. The caller holds the client's turn."""
        body = self.request_body(site_id, days, exact=True)
        return Pager(self._client, self.table, body, self._parse(site_id, days)).count()

    def ignores_windows(self, site_id: int) -> bool:
        return self.count(site_id, BEFORE_ANY_HALL) > 0

    def _snapshot(self, site_ids: tuple[int, ...]) -> Read:
        reads = self._client.ahead(lambda site_id, at: self._read(site_id, None, at), site_ids)
        union = next(reads)
        for read in reads:
            union.records = read.records | union.records
            union.doubt = union.doubt or read.doubt
        return replace(union, site_ids=site_ids)

    def _each_day(self, site_id: int, days: DayRange) -> Iterator[Read]:
        for reads in self._client.ahead(partial(self._daily_reads, site_id), days.by_month()):
            for is_sound, group in groupby(reads, lambda it: bool(it.records and not it.doubt)):
                run = list(group)
                yield from [_joined(run)] if is_sound and not self._day_by_day else run

    def _daily_reads(self, site_id: int, days: DayRange, started_at: datetime) -> list[Read]:
        def read_day(day: date) -> Read:
            return self._read(site_id, DayRange(day, day), started_at, concurrent=False)

        return list(self._client.concurrently(read_day, days))

    def _each_month(self, site_id: int, days: DayRange) -> Iterator[Read]:
        self._whole_history_again = None
        # The server may filter on another time than the one that dates the record. A bill opened
        # at 07:30 and paid at 09:00 then comes with the day before, which no window here covers.
        has_other_times = sum(field.kind == "time" for field in self.table.fields) > 1
        saw_strays = False
        months = list(days.by_month())
        reads: Iterator[Read] = iter([self._take_turn(site_id, months[0])])
        for month in months:
            read = next(reads)
            saw_strays = saw_strays or self._has_strays(read, month)
            if saw_strays and self._ignores_windows is None:
                with self._client.turn():
                    self._ignores_windows = self.ignores_windows(site_id)
            if self._ignores_windows:
                read.days = days
                for record in read.records.values():
                    record.asked_days = days
                yield read
                return
            if month.first == days.first:
                # Only now: a server that ignores windows would send its whole history each time.
                reads = self._client.ahead(partial(self._read, site_id), months[1:])
                if (has_other_times or saw_strays) and not self._continues:
                    self._add_from_neighbour(read, days.first - ONE_DAY, days)
            if month.last == days.last and saw_strays:
                self._add_from_neighbour(read, days.last + ONE_DAY, days)
            yield read

    def _take_turn(self, site_id: int, days: DayRange | None) -> Read:
        with self._client.turn():
            return self._read(site_id, days)

    def _has_strays(self, read: Read, days: DayRange) -> bool:
        start, end = (edge.replace(tzinfo=None) for edge in self._window(days))
        return any(r.time and not start <= r.time <= end for r in read.records.values())

    def _add_from_neighbour(self, read: Read, day: date, wanted: DayRange) -> None:
        """Only the records of the wanted days: the neighbour itself is not being loaded."""
        neighbour = self._take_turn(read.site_ids[0], DayRange(day, day))
        for key, record in neighbour.records.items():
            if record.day and record.day in wanted:
                read.records[key] = record
        read.doubt = read.doubt or neighbour.doubt

    def _widening_read(self, site_id: int, days: DayRange) -> Read:
        """Only a reply with something in it shows that the server is really answering."""
        margin = 1
        while True:
            wider = days.widened(margin) & ALL_DAYS
            read = self._read(site_id, wider)
            if read.records or read.doubt or wider.covers(self._settings.history):
                return read
            margin *= 2

    def _read(
        self,
        site_id: int,
        days: DayRange | None,
        started_at: datetime | None = None,
        *,
        concurrent: bool = True,
    ) -> Read:
        started_at = started_at or now()
        body, parse = self.request_body(site_id, days), self._parse(site_id, days)
        listing = Pager(self._client, self.table, body, parse, concurrent).read()
        origin = self.table.endpoint
        return Read((site_id,), days, started_at, origin, listing.records, listing.doubt)

    def _parse(self, site_id: int, days: DayRange | None) -> Callable[[list[Raw]], list[Record]]:
        return lambda payloads: self.parser.skim(payloads, site_id, days)

    def request_body(
        self, site_id: int, days: DayRange | None, *, exact: bool = False
    ) -> dict[str, object]:
        body: dict[str, object] = {"siteId": site_id, **self.table.parameters}
        if days:
            edges = self._window(days, exact=exact)
            for key, edge in zip(WINDOW_KEYS[self.table.window], edges, strict=True):
                body[key] = edge.strftime("%Y-%m-%d %H:%M:%S")
        return body

    def _window(self, days: DayRange, *, exact: bool = False) -> tuple[datetime, datetime]:
        # A per-day report is computed over its window, so that window is always exact.
        margin = timedelta() if exact or self.table.shape == "per_day" else MARGIN
        calendar = self._settings.calendar
        return calendar.start_of(days.first) - margin, calendar.end_of(days.last) + margin


def _joined(reads: list[Read]) -> Read:
    """One read of consecutive days, in doubt if any of them is, or is empty."""
    first, last = reads[0].days, reads[-1].days
    assert first and last
    return replace(
        reads[0],
        days=first.spanning(last),
        records={key: record for read in reads for key, record in read.records.items()},
        doubt=next((read.doubt or EMPTY for read in reads if read.doubt or not read.records), None),
    )
