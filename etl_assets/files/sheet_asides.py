"""Tells the totals and remarks that people put among their rows from the rows themselves."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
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
_COUNT_OR_CODE = re.compile(
    r".*(?:[号码数量率]|单价|电话|余额|\b(?:id|no|number|qty|quantity|price|balance))\W*",
    re.IGNORECASE,
)
_MAY_BE_TOTAL = "this may be a total or a real row. Delete the row, or "
Value = TypeVar("Value")


class UnclearRowError(ValueError):
    def __init__(self, position: int, message: str = f"{_MAY_BE_TOTAL}reword this cell.") -> None:
        super().__init__(message)
        self.position = position


class Sums:
    """What a total could be of: a run of rows that ends at the latest, or all those of a name."""

    def __init__(self, rows: Sequence[SheetRow]) -> None:
        self._rows = rows
        # By the columns that were asked about, then by the names in them.
        self._amounts: dict[tuple[int, ...], dict[tuple[str, ...], list[Decimal]]] = {}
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

    def of_name(self, row: SheetRow, names_at: Sequence[int], amount_at: int) -> list[Decimal]:
        """The amounts of all the sheet's rows that are named as this one is, its own included."""

        def name(of: SheetRow) -> tuple[str, ...]:
            return tuple(cell_at(of, at).text for at in names_at)

        columns = (*names_at, amount_at)
        if columns not in self._amounts:
            self._amounts[columns] = defaultdict(list)
            for other in self._rows:
                if amount := _tried(read_amount, cell_at(other, amount_at)):
                    self._amounts[columns][name(other)].append(amount)
        return self._amounts[columns][name(row)]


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
            is_plain = not (as_name or bare or summed or self._day_at in labels)
            if is_plain and not self._may_total_its_name(sums, labels):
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

    def _may_total_its_name(self, sums: Sums, labels: list[int]) -> bool:
        """It says `小美合计` or `3月合计`, or comes to two or more other rows of its name."""
        amounts = sums.of_name(self._row, self._names, self._amount_at)
        names = (re.escape(plain(cell_at(self._row, at).text)) for at in self._names)
        scope = re.compile("|".join((*names, "[0-9]+[年月]份?")))
        if amounts[1:] and any(
            _ONLY_TOTAL.fullmatch(scope.sub("", self._texts[at])) for at in labels
        ):
            return True
        return bool(self.amount and amounts[2:] and sum(amounts) == 2 * self.amount)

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


def is_row_of_money(header: Header, row: SheetRow, positions: Sequence[int]) -> bool:
    """One cell alone is a remark or a row number, and cells headed 合计 are a summary."""
    headings = {at: plain(header.heading(at)) for at in positions}
    if not positions[1:] or any(map(MENTIONS_TOTAL.search, headings.values())):
        return False
    return any(
        is_figure(row.cells[at]) and not _COUNT_OR_CODE.fullmatch(headings[at]) for at in positions
    )


def is_figure(cell: Cell) -> bool:
    return _tried(lambda found: read_yuan(found.text), cell) is not None


def cell_at(row: SheetRow, position: int) -> Cell:
    return row.cells[position] if position < len(row.cells) else Cell()


def _tried(read: Callable[[Cell], Value], cell: Cell) -> Value | None:
    try:
        return read(cell)
    except CellError:
        return None
