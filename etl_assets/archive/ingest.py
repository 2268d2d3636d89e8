"""Walks files, folders and zips and loads each into ODS. One that is bad stops no other."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path

import psycopg

from etl_assets.archive import folders
from etl_assets.archive.folders import BadFileError, DiskFolder, Folder
from etl_assets.archive.loose import TableNames, read_loose
from etl_assets.archive.manifest import MANIFEST, Manifest, Window, read_manifest
from etl_assets.archive.replay import ArchivedWindow
from etl_assets.days import ALL_DAYS, SHANGHAI, DayRange, now
from etl_assets.errors import UsageError
from etl_assets.feiqiu.errors import ApiError
from etl_assets.project import Project
from etl_assets.records.record import RecordParser
from etl_assets.tables.spec import BILLS, OdsTable, Table
from etl_assets.tables.table_file import suggestion
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection, analyze_if_grown
from etl_assets.warehouse.file_load import UNTIMED, load_fragment, load_saved_tickets
from etl_assets.warehouse.tally import Tally
from etl_assets.warehouse.ticket_load import settle_tickets
from etl_assets.warehouse.window_load import load_window

# An archive may come from a machine whose clock runs a little ahead.
CLOCK_SKEW = timedelta(seconds=5)
NO_DAYS = DayRange(ALL_DAYS.last, ALL_DAYS.first)


@dataclass(frozen=True)
class Request:
    paths: list[Path]
    # Empty for every table.
    tables: Collection[str] = ()
    observed_at: datetime | None = None
    accept_deletes: bool = False


@dataclass
class Outcome:
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    days: dict[str, set[date]] = field(default_factory=lambda: defaultdict(set))
    # What is wrong, by file or folder.
    failures: dict[str, str] = field(default_factory=dict)
    findings: list[verdicts.CheckResult] = field(default_factory=list)
    loose_files: int = 0
    held_back_untimed: int = 0


def checked_request(
    project: Project,
    paths: Iterable[str | Path],
    include: Iterable[str] = (),
    observed_at: str | None = None,
    accept_deletes: bool = False,
) -> Request:
    known = TableNames(project.catalog.of(OdsTable).values()).tables
    tables = set()
    for name in filter(None, (name.strip() for item in include for name in item.split(","))):
        if name.lower() not in known:
            hint = suggestion(name, list(known))
            raise UsageError(f"--include: {name} is not an ODS table.{hint}")
        tables.add(known[name.lower()].name)
    moment = None if observed_at is None else _moment(observed_at)
    return Request(list(map(Path, paths)), tables, moment, accept_deletes)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(f"--observed-at: {text!r} is not a time like 2026-03-01T20:15.") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=SHANGHAI)
    if moment > now():
        raise UsageError(f"--observed-at {text} is in the future, so it would block real reads.")
    if moment <= UNTIMED:
        raise UsageError(f"--observed-at {text} is too long ago.")
    return moment


class Ingest:
    def __init__(
        self,
        connection: Connection,
        project: Project,
        request: Request,
        progress: Callable[[Table, Tally], None] = lambda _table, _tally: None,
    ) -> None:
        self.outcome = Outcome()
        self._connection = connection
        self._request = request
        self._progress = progress
        self._halls = project.settings.site_ids
        self._calendar = project.settings.calendar
        self._history = project.settings.history
        self._tables = project.catalog.of(OdsTable)
        self._names = TableNames(self._tables.values())
        self._parsers = {name: RecordParser(t, self._calendar) for name, t in self._tables.items()}
        self._replayed: set[str] = set()
        self._found = 0

    def run(self) -> Outcome:
        started_at = now()
        for path in self._request.paths:
            self._path(path)
        for name, tally in self.outcome.tallies.items():
            table = self._tables[name]
            analyze_if_grown(self._connection, table.relation, tally.rows_written)
            self.outcome.findings += [
                result
                for result in verdicts.findings(self._connection, [table], NO_DAYS, started_at)
                if name in self._replayed or result.check_name == verdicts.READABLE
            ]
        return self.outcome

    def _path(self, path: Path) -> None:
        before = self._found, len(self.outcome.failures)
        with self._naming(DiskFolder(path).label()):
            if not path.exists():
                raise BadFileError("does not exist")
            if path.is_dir() or path.name == MANIFEST:
                self._folder(DiskFolder(path if path.is_dir() else path.parent), 0)
            else:
                self._file(DiskFolder(path.parent), path.name)
            if before == (self._found, len(self.outcome.failures)):
                raise BadFileError("holds no JSON pages")

    def _folder(self, folder: Folder, depth: int) -> None:
        folders.check_depth(depth)
        names = folder.files()
        if MANIFEST in names:
            try:
                manifest = read_manifest(folder)
            except BadFileError as error:
                remedy = "Without that file, its pages load as loose files"
                raise BadFileError(f"was not loaded: its {MANIFEST} {error}. {remedy}") from None
            if manifest:
                self._archive(folder, manifest)
                return
        for name in names:
            if name != MANIFEST and (folders.is_json(name) or folders.is_zip(name)):
                with self._naming(folder.label(name)):
                    self._file(folder, name)
        for name in folder.folders():
            with self._naming(folder.label(name)):
                self._folder(folder.child(name), depth + 1)

    def _file(self, folder: Folder, name: str) -> None:
        if folders.is_zip(name):
            with folders.open_zip(folder, name) as inside:
                self._folder(inside, 0)
            return
        self._found += 1
        table = self._names.table_of(name)
        if not self._is_wanted(table.name):
            return
        parser, today = self._parsers[table.name], self._calendar.today()
        observed_at = self._request.observed_at or UNTIMED
        data, origin = folder.read(name), folder.label(name)
        read, twins = read_loose(data, origin, parser, self._halls, observed_at, self._history)
        tally = self.outcome.tallies[table.name]
        held_before = tally.held_back
        load = load_saved_tickets if table.is_tickets else load_fragment
        rivals = load(self._connection, parser, self._calendar, read, tally)
        if twins or rivals:
            self.outcome.failures[origin] = _conflict(twins, rivals)
        self.outcome.loose_files += 1
        if observed_at == UNTIMED:
            self.outcome.held_back_untimed += tally.held_back - held_before
        days = (record.day for record in read.records.values()) if table.is_dated else [today]
        self.outcome.days[table.name].update(filter(None, days))
        self._progress(table, tally)

    def _archive(self, root: Folder, manifest: Manifest) -> None:
        self._found += 1
        times = [manifest.observed_at, *(window.observed_at for window in manifest.windows)]
        if max(times) > now() + CLOCK_SKEW:
            raise BadFileError("was not loaded: its manifest's time is in the future")
        if manifest.business_day_start_hour != self._calendar.start_hour:
            raise BadFileError(
                f"was not loaded: its days start at hour {manifest.business_day_start_hour}, "
                f"and BUSINESS_DAY_START_HOUR is {self._calendar.start_hour}"
            )
        if not manifest.complete:
            self.outcome.failures[root.label()] = (
                "is an unfinished archive. What it has was loaded, but it deleted nothing. "
                "Repeat its `etl archive` command to finish it"
            )
        listed = {root.label(part.folder) for window in manifest.windows for part in window.parts}
        for stray in _strays(root, listed):
            if stray != root.label(MANIFEST):
                self.outcome.failures[stray] = "is not part of the archive that it lies in"

        tickets = [t for t in self._tables.values() if t.is_tickets and self._is_wanted(t.name)]
        # A ticket is judged against its bill, so bills go first.
        for window in sorted(manifest.windows, key=lambda window: window.table != BILLS):
            if self._is_wanted(window.table):
                with self._naming(root.label(window.parts[0].folder)):
                    self._window(root, manifest, window)
        bills_seen_at = [w.observed_at for w in manifest.windows if w.table == BILLS]
        for table in tickets if bills_seen_at else ():
            tally = self.outcome.tallies.get(table.name, Tally())
            scope = (manifest.halls, manifest.days, max(bills_seen_at))
            settle_tickets(
                self._connection, self._parsers[table.name], self._calendar, *scope, tally
            )

    def _window(self, root: Folder, manifest: Manifest, window: Window) -> None:
        parser = self._parsers.get(window.table)
        if parser is None:
            raise BadFileError(f"is of {window.table}, which is not an ODS table here")
        source = ArchivedWindow(root, manifest, window, parser)
        self.outcome.failures |= source.damage
        connection, tally = self._connection, self.outcome.tallies[window.table]
        if parser.table.is_tickets:
            is_whole = window.complete and not source.damage
            load_saved_tickets(connection, parser, self._calendar, source.read, tally, is_whole)
        else:
            load_window(connection, source, self._calendar, tally, self._request.accept_deletes)
        self._replayed.add(window.table)
        if not source.read.doubt:
            self.outcome.days[window.table].update(window.days or manifest.days)
        self._progress(parser.table, tally)

    def _is_wanted(self, table_name: str) -> bool:
        return not self._request.tables or table_name in self._request.tables

    @contextmanager
    def _naming(self, label: str) -> Iterator[None]:
        try:
            yield
        except BadFileError as error:
            self.outcome.failures[label] = str(error)
        except ApiError as error:
            self.outcome.failures[label] = f"cannot be loaded: {error}"
        except psycopg.DataError as error:
            # Not the database's own words, which quote the record.
            self.outcome.failures[label] = f"holds a value that Postgres refuses ({error.sqlstate})"


def _conflict(twins: Collection[str], rivals: Collection[str]) -> str:
    def listed(keys: Collection[str]) -> str:
        return f"{len(keys):,} in all, such as {', '.join(sorted(keys)[: verdicts.SHOWN])}"

    within = (
        f"holds differing copies of a record ({listed(twins)}). Neither copy was loaded: "
        "remove the outdated one"
    )
    across = (
        f"differs from another file given the same time ({listed(rivals)}). ODS keeps the copies "
        "that it had: if this file's are newer, load it alone with a later --observed-at"
    )
    return ". It also ".join(text for text, keys in ((within, twins), (across, rivals)) if keys)


def _strays(folder: Folder, listed: Collection[str], depth: int = 0) -> Iterator[str]:
    folders.check_depth(depth)
    if folder.label() not in listed:
        yield from (folder.label(name) for name in folder.files() if folders.is_json(name))
    for name in folder.folders():
        yield from _strays(folder.child(name), listed, depth + 1)
