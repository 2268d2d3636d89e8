"""Tells the totals and remarks that people put among their rows from the rows themselves."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import TypeVar

from etl_assets.files.cells import CellError, plain, read_yuan
from etl_assets.files.import_cells import is_dash, read_amount, read_day
from etl_assets.files.sheet import STRUCK, Cell, SheetRow
from etl_assets.files.sheet_header import Header

_TOTAL = (
    r"(?:[合总總小累共] *[计計]|[日月年][计計](?![时费划提件算])|[汇匯] *[总總]"
    r"|[总總] *(?:金?[额額]|支出|费用|提成)|[本当][日月年]支出"
    r"|\b(?:grand |sub[- ]?)?totals?\b|\bsum\b)"
)
MENTIONS_TOTAL = re.compile(_TOTAL, re.IGNORECASE)
_ONLY_TOTAL = re.compile(
    rf"\W*(?:[本当][日月页年]?)?{_TOTAL}(?:金额|大写|[\W\d元])*", re.IGNORECASE
)
# `制表人:张三`, `Source: the till`, `* in yuan`, `1、按季度支付`, `大写`.
_REMARK = re.compile(
    r"[^0-9,;\t]{1,20}:.*|[*#※].*|\(?[0-9]{1,2}[、.)][^0-9].*|\D{0,4}大写\W*", re.DOTALL
)
_SECTION = re.compile(r"(?:(?:[0-9]{4}年)?[0-9]{1,2}月)?[^0-9]*")
_NUMBERING = re.compile(r"[序编行] *号?|no\.?|#", re.IGNORECASE)
_MAY_BE_TOTAL = "this may be a total or a real row. Delete the row, or "
Value = TypeVar("Value")


class UnclearRowError(ValueError):
    def __init__(self, position: int, message: str = f"{_MAY_BE_TOTAL}reword this cell.") -> None:
        super().__init__(message)
        self.position = position


class Sums:
    """What a total could be of: a run of rows that ends at the latest, or all those of a name."""

    def __init__(self, rows: Iterable[SheetRow]) -> None:
        self.uses = Counter(cell.text for row in rows for cell in row.cells)
        self.total = Decimal(0)
        # For each earlier total, how many rows had been added by then.
        self._earlier: dict[Decimal, int] = {}

    def add(self, amount: Decimal) -> None:
        if amount:
            self._earlier[self.total] = len(self._earlier)
            self.total += amount

    def rows_summed(self, amount: Decimal | None) -> int:
        """0 if no run comes to the amount."""
        start = None if amount is None else self._earlier.get(self.total - amount)
        return 0 if start is None else len(self._earlier) - start


class RowShape:
    """What a row's cells look like, before any of them is held to its column's rules."""

    def __init__(self, header: Header, row: SheetRow) -> None:
        self._header = header
        self._row = row
        self._own = {at: c for at, c in enumerate(row.cells) if c.text and not c.is_merged}
        self._texts = {at: plain(cell.text) for at, cell in self._own.items()}
        self._day_at = min(at for at, column in header.columns.items() if column.cell == "day")
        self._amount_at = header.amount_at
        day, amount = cell_at(row, self._day_at), cell_at(row, self._amount_at)
        self.has_day = _tried(read_day, day) is not None
        self.amount = _tried(read_amount, amount)
        self._names = [
            at
            for at, column in header.columns.items()
            if column.cell in ("text", "choice", "assistant") and not column.optional
        ]

    def is_total(self, sums: Sums) -> bool:
        """A row that names someone or something is never one: it is real, or it is unclear."""
        summed = sums.rows_summed(self.amount)
        labels = [at for at, text in self._texts.items() if MENTIONS_TOTAL.search(text)]
        bare = [at for at in labels if _ONLY_TOTAL.fullmatch(self._texts[at])]
        as_name = [at for at in labels if at in self._names]
        is_named = any(cell_at(self._row, at).text for at in self._names if at not in labels)
        if not labels:
            is_sum = summed > 1 and {*map(self._kind, self._own)} == {"yuan"}
            if is_sum and is_named:
                raise UnclearRowError(self._amount_at, f"{_MAY_BE_TOTAL}give it a note.")
            return is_sum
        if is_named:
            has_namesakes = all(sums.uses[cell_at(self._row, at).text] > 1 for at in self._names)
            if not (as_name or bare or summed or has_namesakes or self._day_at in labels):
                return False
        elif self.has_day:
            if summed and bare:
                return True
        elif bare or self._day_at in labels or not self.amount or summed >= (1 if as_name else 2):
            return True
        raise UnclearRowError((as_name or bare or labels)[0])

    def is_remark(self) -> bool:
        """No cell of it is a figure. One may stand in its text, which is `remark_with_figure`."""
        if any(cell.fault not in ("", STRUCK) for cell in self._own.values()):
            return False
        filled = self._filled()
        if not filled:
            return True
        (first_at, first), *others = filled.items()
        if any(is_figure(self._own[at]) for at in filled):
            if not others and self._kind(first_at) is None:
                message = "this number stands alone. Move it into a whole row, or delete it."
                raise UnclearRowError(first_at, message)
            return False
        if _REMARK.fullmatch(first):
            return all(
                _REMARK.fullmatch(text) or not re.search("[0-9]", text) or self._is_day(at)
                for at, text in others
            ) and not self._is_day(self._day_at)
        kind = self._kind(first_at)
        return not others and (kind is None or (kind == "day" and bool(_SECTION.fullmatch(first))))

    def remark_with_figure(self) -> str:
        text = " ".join(self._filled().values())
        return text if re.search("[0-9](?![0-9]*[年月日、])|[元块]", text) else ""

    def _filled(self) -> dict[int, str]:
        """Without what a row that was prepared and never used holds: its number, dashes, zeros."""
        return {
            at: text
            for at, text in self._texts.items()
            if not is_dash(self._own[at])
            and _tried(read_amount, self._own[at]) != 0
            and not (text.isdecimal() and _NUMBERING.fullmatch(self._header.heading(at)))
        }

    def _kind(self, position: int) -> str | None:
        column = self._header.columns.get(position)
        return column.cell if column else None

    def _is_day(self, position: int) -> bool:
        return _tried(read_day, self._own.get(position, Cell())) is not None


def is_figure(cell: Cell) -> bool:
    return _tried(lambda found: read_yuan(found.text), cell) is not None


def cell_at(row: SheetRow, position: int) -> Cell:
    return row.cells[position] if position < len(row.cells) else Cell()


def _tried(read: Callable[[Cell], Value], cell: Cell) -> Value | None:
    try:
        return read(cell)
    except CellError:
        return None
