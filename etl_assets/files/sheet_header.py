"""Recognises the headings of an import's spreadsheet, in English or Chinese."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby, permutations
from typing import NamedTuple

from etl_assets.files.cells import plain
from etl_assets.files.sheet import SheetRow
from etl_assets.tables.spec import ImportTable, SheetColumn

# Only yuan. 金额(万元) must not pass for 金额.
_UNIT = re.compile(r"[(\[/]\s*(?:单位:)?(?:元|人民币|yuan|rmb|cny|¥)\s*[)\]]?$")

# How closely a heading's ending pins down a day or a person. Any other heading ranks 0.
_PRECISION = {"month": -1, "月份": -1, "昵称": 1, "工号": 2, "手机号": 2, "id": 3}


class Header(NamedTuple):
    row: SheetRow
    # By position. A heading that is not here is one that the import has no use for.
    columns: dict[int, SheetColumn]
    lacking: list[SheetColumn]

    @property
    def amount_at(self) -> int:
        return next(
            position
            for position, column in self.columns.items()
            if column.cell == "yuan" and not (column.optional or column.empty_is_zero)
        )

    def heading(self, position: int) -> str:
        cells = self.row.cells
        return " ".join(cells[position].text.split()) if position < len(cells) else ""

    def place(self, position: int) -> str:
        """`C (金额)`."""
        heading = self.heading(position)
        return column_letters(position) + (f" ({heading})" if heading else "")

    def table(self) -> set[int]:
        """The columns that are read, and those that an unbroken run of headings joins to them."""
        runs = groupby(range(len(self.row.cells)), key=lambda at: bool(self.heading(at)))
        required = {at for at, column in self.columns.items() if not column.optional}
        joined = (run for run in (set(run) for _, run in runs) if run & required)
        return set(self.columns).union(*joined)

    def repeated(self) -> Iterator[int]:
        seen = set()
        for position, column in self.columns.items():
            if column in seen:
                yield position
            seen.add(column)


def as_header(columns: tuple[SheetColumn, ...], row: SheetRow) -> Header:
    """The row is the header if nothing is lacking."""
    by_heading = _by_heading(columns)
    found = {
        position: column
        for position, cell in enumerate(row.cells)
        if (column := by_heading.get(_key(cell.text)))
    }
    ranks = {at: _precision(row.cells[at].text) for at in found}
    best = {found[at]: ranks[at] for at in sorted(found, key=ranks.__getitem__)}
    found = {
        at: column
        for at, column in found.items()
        if column.cell not in ("day", "assistant", "member") or ranks[at] == best[column]
    }
    return Header(row, found, [c for c in columns if not c.optional and c not in found.values()])


def is_heading(table: ImportTable, text: str) -> bool:
    return _key(text) in _by_heading(table.sheet_columns)


def in_words(columns: list[SheetColumn]) -> str:
    return ", ".join("{} ({})".format(*column.headings[:2]) for column in columns)


def column_letters(position: int) -> str:
    more, last = divmod(position, 26)
    return (column_letters(more - 1) if more else "") + chr(ord("A") + last)


@cache
def _by_heading(columns: tuple[SheetColumn, ...]) -> dict[str, SheetColumn]:
    """Each heading alone, and the English and Chinese ones side by side."""
    return {
        _key(heading): column
        for column in columns
        for heading in (*column.headings, *map(" ".join, permutations(column.headings[:2])))
    }


def _precision(heading: str) -> int:
    return next((rank for end, rank in _PRECISION.items() if _key(heading).endswith(end)), 0)


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", _UNIT.sub("", plain(heading).casefold()))
