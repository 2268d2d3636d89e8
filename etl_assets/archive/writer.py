"""Writes down what the API's sources read, a window at a time, skipping what is there already."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path

from etl_assets.archive.destination import claim
from etl_assets.archive.folders import DiskFolder
from etl_assets.archive.manifest import Manifest, Window, write_manifest
from etl_assets.archive.pages import PageWriter, intact_files, read_window
from etl_assets.archive.second_read import read_twice
from etl_assets.days import DayRange, without
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.errors import ApiError
from etl_assets.feiqiu.source import EMPTY, ApiSource
from etl_assets.feiqiu.tickets import TicketSource
from etl_assets.project import Project
from etl_assets.records.record import PROBLEM_AT, RecordParser
from etl_assets.tables.spec import BILLS, OdsTable, Table
from etl_assets.warehouse.tally import Tally


def write_archive(
    project: Project,
    client: FeiqiuClient,
    root: Path,
    days: DayRange,
    *,
    pretty: bool = False,
    progress: Callable[[Table, Tally], None] = lambda _table, _tally: None,
) -> Manifest:
    with claim(root, project.settings, days) as manifest:
        writer = _Writer(project, client, manifest, PageWriter(root, pretty))
        manifest.complete, manifest.failures, manifest.tickets_lacking = False, {}, 0
        writer.drop_damaged_windows()
        for table in sorted(project.entities, key=lambda table: table.is_tickets):
            tally = Tally()
            progress(table, tally)
            for window in writer.tickets(table) if table.is_tickets else writer.listings(table):
                write_manifest(root, manifest)
                tally.fetched += sum(part.records for part in window.parts)
                progress(table, tally)
        manifest.complete = all(project.catalog[name].is_tickets for name in manifest.failures)
        write_manifest(root, manifest)
        return manifest


class _Writer:
    def __init__(
        self, project: Project, client: FeiqiuClient, manifest: Manifest, pages: PageWriter
    ) -> None:
        self._project = project
        self._client = client
        self._manifest = manifest
        self._pages = pages
        self._root = DiskFolder(pages.root)

    def drop_damaged_windows(self) -> None:
        """A power cut can leave files empty that the manifest already lists."""
        for window in list(self._manifest.windows):
            damage: dict[str, str] = {}
            for part in window.parts:
                for _ in intact_files(self._root, part, damage):
                    pass
            if damage:
                self._drop(window)

    def listings(self, table: OdsTable) -> Iterator[Window]:
        days = self._manifest.days
        for site_ids, scope in ApiSource(self._client, table, days).scopes():
            done = [w.days for w in self._windows(table.name, site_ids[0]) if w.complete]
            if scope is None:
                lacking = [] if done else [days]
            else:
                lacking = without([scope], filter(None, done))
            try:
                for part in lacking:
                    source = ApiSource(self._client, table, part, site_ids, day_by_day=True)
                    yield from self._fetch(source)
            except ApiError as error:
                self._manifest.failures[table.name] = str(error)

    def _fetch(self, source: ApiSource) -> Iterator[Window]:
        table = source.table
        for read in source.reads():
            seconds = {site_id: read_twice(source, read, site_id) for site_id in read.site_ids}
            for earlier in self._windows(table.name, read.site_ids[0]):
                if not earlier.days or not read.days or earlier.days & read.days:
                    self._drop(earlier)
            parts = []
            for site_id, second in seconds.items():
                own = {key: r for key, r in read.records.items() if r.asked_site_id == site_id}
                parts.append(self._pages.write(table, site_id, read.days, own, second.nearby))
                parts[-1].second_read_doubt = second.doubt
            # An empty reply confirms no deletion, but asking again would not change that.
            doubts = [read.doubt, *(s.doubt for s in seconds.values() if s.doubt != EMPTY)]
            if failure := next(filter(None, doubts), None):
                self._manifest.failures[table.name] = failure
            window = Window(
                table.name,
                table.endpoint,
                read.days,
                read.started_at,
                not failure,
                parts,
                read.doubt,
            )
            self._manifest.windows.append(window)
            yield window

    def tickets(self, table: OdsTable) -> Iterator[Window]:
        office = TicketSource(self._client, table, self._manifest.days)
        for site_id in office.site_ids:
            by_day = {window.days: window for window in self._windows(table.name, site_id)}
            for bills in self._windows(BILLS, site_id):
                for day, bill_ids in sorted(self._bill_ids(bills).items()):
                    earlier = by_day.get(DayRange(day, day))
                    if earlier and earlier.observed_at < bills.observed_at:
                        # These bills were read again since, and may have changed.
                        self._drop(earlier)
                        earlier = None
                    if not earlier or not earlier.complete:
                        yield from self._fetch_tickets(office, site_id, day, bill_ids, earlier)
        if self._manifest.tickets_lacking:
            self._manifest.failures[table.name] = office.last_failure or "some tickets are lacking"

    def _fetch_tickets(
        self,
        office: TicketSource,
        site_id: int,
        day: date,
        bill_ids: list[int],
        earlier: Window | None,
    ) -> Iterator[Window]:
        table = office.parser.table
        had = read_window(self._root, earlier, office.parser).records if earlier else {}
        read = office.read(site_id, day, [bill for bill in bill_ids if str(bill) not in had])
        tickets = had | read.records
        lacking = sum(str(bill) not in tickets for bill in bill_ids)
        self._manifest.tickets_lacking += lacking
        if not read.records:
            return
        if earlier:
            self._drop(earlier)
        observed_at = earlier.observed_at if earlier else read.started_at
        parts = [self._pages.write(table, site_id, read.days, tickets)]
        window = Window(table.name, table.endpoint, read.days, observed_at, not lacking, parts)
        self._manifest.windows.append(window)
        yield window

    def _bill_ids(self, window: Window) -> dict[date, list[int]]:
        table = self._project.catalog.of(OdsTable)[BILLS]
        parser = RecordParser(table, self._project.settings.calendar)
        by_day = defaultdict(list)
        bills = list(read_window(self._root, window, parser).records.values())
        for bill, problem in zip(bills, parser.columns(bills)[PROBLEM_AT], strict=True):
            is_inside = bill.day and window.days and bill.day in window.days
            if bill.day and is_inside and problem is None:
                by_day[bill.day].append(int(bill.key))
        return by_day

    def _windows(self, table_name: str, site_id: int) -> list[Window]:
        windows = self._manifest.windows
        return [w for w in windows if w.table == table_name and site_id in w.site_ids]

    def _drop(self, window: Window) -> None:
        self._manifest.windows.remove(window)
        self._pages.remove(window)
