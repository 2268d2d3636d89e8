"""Tells `1,200` typed without quotation marks from two cells that only look like it."""

import re
from collections.abc import Iterable, Iterator

from etl_assets.files.cells import plain, read_yuan
from etl_assets.files.sheet import SheetRow
from etl_assets.files.sheet_asides import RowShape, cell_at, is_figure
from etl_assets.files.sheet_header import Header

_SPLIT_AMOUNT = re.compile(r"¥?[1-9][0-9]{0,2},[0-9]{3}(\.[0-9]{1,2})?元?")
# Not `12,000`, since no cell holds 000, nor `1,200`, which is far likelier than a lone yuan.
_LIKELY_TWO = re.compile(r"[0-9]{2,3},[1-9].*")
_FEWEST_CELLS = 3


def are_even(rows: Iterable[SheetRow]) -> bool:
    """Programs write every cell of every row. People leave off the empty ones at the end."""
    filled = (row.cells for row in rows if sum(bool(c.text) for c in row.cells) >= _FEWEST_CELLS)
    return len(set(map(len, filled))) == 1


def split_amounts(header: Header, row: SheetRow, is_even: bool) -> Iterator[tuple[int, str]]:
    """The positions of cells that may be one amount with the next, and that amount."""
    amounts = {at: column for at, column in header.columns.items() if column.cell == "yuan"}
    for at, column in amounts.items():
        joined = plain(",".join(cell.text for cell in row.cells[at : at + 2]))
        if not _SPLIT_AMOUNT.fullmatch(joined):
            continue
        if is_even and _LIKELY_TWO.fullmatch(joined) and not _has_figure_as_note(header, row):
            payout = RowShape(header, row).amount or 0
            if at + 1 in amounts or (column.name == "fee" and read_yuan(joined) > payout):
                continue
        yield at, joined


def _has_figure_as_note(header: Header, row: SheetRow) -> bool:
    """A stray comma would have pushed it there."""
    notes = (at for at, column in header.columns.items() if column.name == "note")
    return any(is_figure(cell_at(row, at)) for at in notes)
