"""A sheet of cells, whichever format it was saved in."""

from typing import NamedTuple

MAX_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_ROWS = 20_000
# A sheet is read as one block from A1 to its last filled cell, however empty the block is.
MAX_CELLS = 2_000_000
STRUCK = "is struck through. Delete what does not count, or take the line off."


class Cell(NamedTuple):
    text: str = ""
    # A workbook stores it as a number, so it has no separators and may have lost digits.
    is_number: bool = False
    # It repeats the cell above, with which it is merged.
    is_merged: bool = False
    # Why it cannot be taken at its word. Goes on from `text`, as a `CellError` does.
    fault: str = ""
    # It shows as 10% and holds 0.1.
    is_percent: bool = False


class SheetRow(NamedTuple):
    line: int
    cells: list[Cell]


class Sheet(NamedTuple):
    # Empty for a text file.
    name: str
    # Those that are not blank.
    rows: list[SheetRow]
    is_hidden: bool = False
    # Empty for a workbook.
    delimiter: str = ""
