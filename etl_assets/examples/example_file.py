"""Finds and reads `<table>.test.toml`: rows that are given, and the rows that should result."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from etl_assets.errors import UsageError
from etl_assets.tables.catalog import EXAMPLES_SUFFIX, USER_FOLDERS, Catalog, is_examples_file
from etl_assets.tables.spec import DerivedTable
from etl_assets.tables.table_file import Section, TableFile, TableFileError, suggestion

MOST_BYTES = 1_000_000
COMMENT_OR_TEXT = re.compile(r"""("{3}.*?"{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*')|#[^\n]*""", re.DOTALL)
Cells = dict[str, Any]


class _Example(Section, kw_only=True):
    about: str
    given: dict[str, list[Cells]] = msgspec.field(default_factory=dict)
    expect: list[Cells]
    partial: bool = False


class _ExampleFile(Section, kw_only=True):
    defaults: dict[str, Cells] = msgspec.field(default_factory=dict)
    example: Annotated[list[_Example], msgspec.Meta(min_length=1)]


@dataclass(frozen=True)
class Cell:
    value: object
    line: int


@dataclass(frozen=True)
class WrittenRow:
    cells: Mapping[str, Cell]
    line: int


@dataclass(frozen=True)
class WrittenTable:
    rows: list[WrittenRow]
    line: int


@dataclass(frozen=True)
class Example:
    file: Path
    line: int
    about: str
    given: Mapping[str, WrittenTable]
    defaults: Mapping[str, WrittenRow]
    expect: list[WrittenRow]
    # The table may hold other rows beside those expected.
    is_partial: bool

    def error(self, line: int, message: str) -> TableFileError:
        return TableFileError(self.file, line, message)


def find_example_files(catalog: Catalog, user_tables: Path | None) -> dict[str, list[Path]]:
    """Each table's: the one beside its file, and the user's own even if the table is ours."""
    tables = catalog.of(DerivedTable)
    beside = [table.file.with_suffix(EXAMPLES_SUFFIX) for table in tables.values()]
    folders = [user_tables / folder for folder in USER_FOLDERS] if user_tables else []
    own = sorted(path for folder in folders for path in folder.glob("[!._~]*"))
    found: dict[str, list[Path]] = defaultdict(list)
    for path in dict.fromkeys([*filter(Path.exists, beside), *filter(is_examples_file, own)]):
        name = path.name[: -len(EXAMPLES_SUFFIX)]
        if name not in tables:
            hint = suggestion(name, list(tables))
            raise TableFileError(path, 1, f"there is no DWD or DWS table {name}.{hint}")
        found[name].append(path)
    return found


def read_examples(path: Path) -> list[Example]:
    if path.stat().st_size > MOST_BYTES:
        raise UsageError(f"{path} is over the limit of {MOST_BYTES:,} bytes.")
    file = TableFile.read(path)
    code = COMMENT_OR_TEXT.sub(_blanked, file.text)
    starts = [found.start() for found in re.finditer(r"\[\[\s*example\s*\]\]", code)]
    spans = list(zip(starts, [*starts[1:], len(code)], strict=False))
    parsed = _parse(file, spans)
    if len(spans) != len(parsed.example):
        raise file.error("begin each example with a line [[example]].", near="example")
    whole = _Finder(file, code, 0, len(code))
    defaults = {
        name: whole.after("defaults").table(name, [cells]).rows[0]
        for name, cells in parsed.defaults.items()
    }
    examples = []
    for (start, end), it in zip(spans, parsed.example, strict=True):
        finder = _Finder(file, code, start, end)
        given = {name: finder.table(name, rows) for name, rows in it.given.items()}
        expect = finder.table("expect", it.expect).rows
        examples.append(Example(path, finder.line, it.about, given, defaults, expect, it.partial))
        if it.partial and not expect:
            raise file.error("a partial example that expects no row cannot fail.", line=finder.line)
    return examples


def _parse(file: TableFile, spans: list[tuple[int, int]]) -> _ExampleFile:
    try:
        return file.parse_toml(_ExampleFile)
    except TableFileError as error:
        # All examples have the same keys, so the first line that has this one would mislead.
        if not (found := re.search(r":\d+: (.*) - at `\$\.example\[(\d+)\]([^`]*)`$", str(error))):
            raise
        start, end = spans[int(found[2])] if spans else (0, len(file.text))
        culprit = re.search(r"unknown field `(\w+)|^\.(\w+)", found[3] or found[1])
        word = "".join(culprit.groups("")) if culprit else "example"
        line = _Finder(file, file.text, start, end).after(word).line
        raise file.error(f"{word}: {found[1]}.", line=line) from None


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])


@dataclass(frozen=True)
class _Finder:
    """Finds the lines that tomllib does not report, in a text without comments and strings."""

    file: TableFile
    code: str
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.file.line_at(self.start)

    def after(self, word: str) -> "_Finder":
        start = next(self._offsets(rf"\b{re.escape(word)}\b"), self.start)
        return _Finder(self.file, self.code, start, self.end)

    def table(self, name: str, rows: list[Cells]) -> WrittenTable:
        table = self.after(name)
        columns = {column for row in rows for column in row}
        places = {column: table._offsets(rf"\b{re.escape(column)}\s*=") for column in columns}
        written = []
        for row in rows:
            lines = {name: self.file.line_at(next(places[name], table.start)) for name in row}
            cells = {name: Cell(value, lines[name]) for name, value in row.items()}
            written.append(WrittenRow(cells, min(lines.values(), default=table.line)))
        return WrittenTable(written, table.line)

    def _offsets(self, pattern: str) -> Iterator[int]:
        return (it.start() for it in re.compile(pattern).finditer(self.code, self.start, self.end))
