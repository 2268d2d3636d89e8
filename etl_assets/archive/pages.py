"""The files of one hall and window: writing them, and reading back those that are intact."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from hashlib import sha256
from pathlib import Path

import msgspec

from etl_assets.archive.folders import BadFileError, Folder, is_json
from etl_assets.archive.manifest import PRIVATE_FILE, Part, Window
from etl_assets.days import DayRange
from etl_assets.feiqiu.envelope import open_page, open_reply
from etl_assets.records.exact_json import as_sent
from etl_assets.records.record import Record, RecordParser
from etl_assets.tables.spec import OdsTable

PAGE_SIZE = 100
CHECKSUMS = "SHA256SUMS"
# Not called .json, so that nothing that gathers pages takes it for one.
SECOND_READ = "second_read.page"
PRIVATE = 0o700


def action_of(table: OdsTable) -> str:
    return table.endpoint.rpartition("/")[2]


@dataclass(frozen=True)
class PageWriter:
    root: Path
    pretty: bool

    def write(
        self,
        table: OdsTable,
        site_id: int,
        days: DayRange | None,
        records: Mapping[str, Record],
        nearby: Iterable[Record] = (),
    ) -> Part:
        """The folder appears whole or not at all, and replaces an earlier try at it."""
        window = "snapshot" if days is None else str(days).replace(" ", "_")
        folder = self.root / table.name / str(site_id) / window
        draft = self.root / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        for needed in (folder.parent.parent, folder.parent, draft):
            needed.mkdir(PRIVATE, exist_ok=True)
        lines = []
        for name, data in _files(table, records, list(nearby)):
            page = b'{"code":0,"data":%b}' % data
            content = as_sent(msgspec.json.format(page) if self.pretty else page)
            _write_private(draft / name, content)
            lines.append(f"{sha256(content).hexdigest()}  {name}\n")
        checksums = "".join(lines).encode()
        _write_private(draft / CHECKSUMS, checksums)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        relative = folder.relative_to(self.root).as_posix()
        return Part(site_id, relative, len(records), sha256(checksums).hexdigest())

    def remove(self, window: Window) -> None:
        for part in window.parts:
            shutil.rmtree(self.root / part.folder, ignore_errors=True)


def _write_private(path: Path, content: bytes) -> None:
    """A file keeps its own mode when it is copied out of its private folder."""
    path.touch(PRIVATE_FILE)
    path.write_bytes(content)


def _files(
    table: OdsTable, records: Mapping[str, Record], nearby: list[Record]
) -> Iterator[tuple[str, bytes]]:
    def array(of: list[Record]) -> bytes:
        return b"[%b]" % b",".join(record.payload for record in of)

    if table.is_tickets:
        for bill, ticket in records.items():
            yield f"{action_of(table)}__{bill}.json", bytes(ticket.payload)
        return
    listed = list(records.values())
    for number, first in enumerate(range(0, len(listed) or 1, PAGE_SIZE), 1):
        yield f"{action_of(table)}__p{number:04}.json", array(listed[first : first + PAGE_SIZE])
    if nearby:
        yield SECOND_READ, array(nearby)


@dataclass
class WindowContents:
    records: dict[str, Record] = field(default_factory=dict)
    # What the second read found outside the window, where a missing record may have moved.
    nearby: dict[str, Record] = field(default_factory=dict)
    # By file. Nothing is taken from these.
    damage: dict[str, str] = field(default_factory=dict)


def read_window(root: Folder, window: Window, parser: RecordParser) -> WindowContents:
    contents = WindowContents()
    for part in window.parts:
        for name, content in intact_files(root, part, contents.damage):
            reply = open_reply(content)
            if parser.table.is_tickets:
                bill = name.removesuffix(".json").rpartition("__")[2]
                [contents.records[bill]] = parser.parse([reply.data], part.hall, window.days)
                continue
            into = contents.nearby if name == SECOND_READ else contents.records
            payloads = open_page(reply.listed, parser.table.list_key).payloads
            into |= {r.key: r for r in parser.parse(payloads, part.hall, window.days)}
    return contents


def intact_files(root: Folder, part: Part, damage: dict[str, str]) -> Iterator[tuple[str, bytes]]:
    """Notes the other files in `damage`."""
    folder = reduce(lambda parent, name: parent.child(name), part.folder.split("/"), root)

    def verified(name: str, checksum: str) -> bytes | None:
        try:
            content = folder.read(name)
        except BadFileError as error:
            damage[folder.label(name)] = str(error)
            return None
        if sha256(content).hexdigest() != checksum:
            damage[folder.label(name)] = "does not match its checksum"
            return None
        return content

    listing = verified(CHECKSUMS, part.sha256)
    if listing is None:
        return
    lines = (line.partition("  ") for line in listing.decode(errors="replace").splitlines())
    checksums = {name: checksum for checksum, _, name in lines if "/" not in name}
    for name in folder.files():
        if is_json(name) and name not in checksums:
            damage[folder.label(name)] = "is not part of the archive"
    for name, checksum in checksums.items():
        if (content := verified(name, checksum)) is not None:
            yield name, content
