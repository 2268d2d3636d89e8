"""Tells the totals and remarks that people put among their rows from the rows themselves."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import TypeVar

from etl_assets.files.cells import CellError, plain
from etl_assets.files.import_cells import is_dash, read_amount, read_day
from etl_assets.files.sheet import Cell, SheetRow
from etl_assets.files.sheet_header import Header

_TOTAL = r"(?:[合总小累共] *计|汇 *总|总 *额|\b(?:grand |sub[- ]?)?totals?\b|\bsum\b)"
_MENTIONS_TOTAL = re.compile(_TOTAL, re.IGNORECASE)
_ENDS_IN_TOTAL = re.compile(rf"{_TOTAL}\W*$", re.IGNORECASE)
_ONLY_TOTAL = re.compile(rf"\W*(?:[本当][日月页年])?{_TOTAL}\W*", re.IGNORECASE)
# `制表人:张三`, `Source: the till`, `* in yuan`.
_REMARK = re.compile(r"[^0-9,;\t]{1,20}:.*|[*#※].*", re.DOTALL)
Value = TypeVar("Value")


class UnclearRowError(ValueError):
    def __init__(self, position: int) -> None:
        super().__init__("this may be a total or a real row. Delete the row, or reword this cell.")
        self.position = position


class Sums:
    """What a total could come to: any run of rows that ends at the latest one."""

    def __init__(self) -> None:
        self.total = Decimal(0)
        self._earlier: set[Decimal] = set()

    def add(self, amount: Decimal) -> None:
        self._earlier.add(self.total)
        self.total += amount

    def __contains__(self, amount: Decimal | None) -> bool:
        return amount is not None and self.total - amount in self._earlier


class RowShape:
    """What a row's cells look like, before any of them is held to its column's rules."""

    def __init__(self, header: Header, row: SheetRow) -> None:
        self._columns = header.columns
        self._own = {at: c for at, c in enumerate(row.cells) if c.text and not c.is_merged}
        first = {column.cell: at for at, column in reversed(header.columns.items())}
        first["yuan"] = next(
            at
            for at, column in header.columns.items()
            if column.cell == "yuan" and not (column.optional or column.empty_is_zero)
        )
        day, amount = (cell_at(row, first[kind]) for kind in ("day", "yuan"))
        self._day_at = first["day"]
        self.has_day = _tried(read_day, day) is not None
        self.amount = _tried(read_amount, amount)
        self._names = [
            at
            for at, column in header.columns.items()
            if column.cell in ("text", "choice", "assistant") and not column.optional
        ]
        self._is_named = any(cell_at(row, at).text for at in self._names)

    def is_total(self, sums: Sums) -> bool:
        adds_up = self.amount in sums
        texts = {at: plain(cell.text) for at, cell in self._own.items()}
        if self.has_day and self._is_named:
            return self._is_dated_total(texts, adds_up)
        labels = [at for at, text in texts.items() if _MENTIONS_TOTAL.search(text)]
        if not labels:
            kinds = {self._columns[at].cell if at in self._columns else None for at in texts}
            return adds_up and kinds == {"yuan"}
        if adds_up or self._day_at in labels:
            return True
        if any(_ONLY_TOTAL.fullmatch(texts[at]) for at in labels):
            if not (self.has_day or self._is_named) or {*labels} & {*self._names}:
                return True
        elif not (self.has_day or self._is_named or self.amount):
            return True
        raise UnclearRowError(labels[0])

    def _is_dated_total(self, texts: dict[int, str], adds_up: bool) -> bool:
        for at, text in texts.items():
            is_bare = bool(_ONLY_TOTAL.fullmatch(text))
            if at in self._names and is_bare and adds_up:
                return True
            if _ENDS_IN_TOTAL.search(text) if at in self._names else is_bare and adds_up:
                raise UnclearRowError(at)
        return False

    def is_remark(self) -> bool:
        """It holds no figure, so no money is lost by leaving it out."""
        texts = [plain(cell.text) for cell in self._own.values()]
        if all(map(_REMARK.fullmatch, texts)) and not any(c.fault for c in self._own.values()):
            return True
        used = [at for at, cell in self._own.items() if at in self._columns and not is_dash(cell)]
        if not used:
            # Rows that were numbered in advance and never filled in.
            return len(texts) == 1 or all(map(is_dash, self._own.values()))
        is_lone_text = len(texts) == 1 and not re.search("[0-9]", texts[0])
        return is_lone_text and self._columns[used[0]].cell == "day"


def cell_at(row: SheetRow, position: int) -> Cell:
    return row.cells[position] if position < len(row.cells) else Cell()


def _tried(read: Callable[[Cell], Value], cell: Cell) -> Value | None:
    try:
        return read(cell)
    except CellError:
        return None
