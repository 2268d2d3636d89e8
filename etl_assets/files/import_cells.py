"""Reads one cell of an import's spreadsheet as its column declares."""

import re
from datetime import date
from decimal import Decimal

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.files import cells
from etl_assets.files.cells import CellError
from etl_assets.files.directory import Directory, Roll
from etl_assets.files.sheet import Cell
from etl_assets.tables.spec import SheetColumn

# A small number in a cell that is formatted as a date shows as a day in the 1900s.
PLAUSIBLE_DAYS = DayRange(date(2000, 1, 1), ALL_DAYS.last)
NAME_THE_HALL = "Name the hall in a site_id (门店) column, or give one hall with --store-id."
_LOAD_FIRST = "If they are new, load them first with `etl run`."
# How people, and Excel's accounting format, write that there is nothing.
_NOTHING = re.compile(r"¥? *[-–—/]*|无")
_PHONE = re.compile(r"(?<![0-9])(?:86)?1[3-9][0-9](?:[ -]?[0-9]{4}){2}(?![0-9])")
_SCIENTIFIC = re.compile(r"[0-9]\.([0-9]{1,20})[Ee]([+-][0-9]{1,2})")
_SHOWN_LENGTH = 60


def read_cell(column: SheetColumn, cell: Cell, directory: Directory, hall: int | None) -> object:
    if cell.fault:
        raise CellError(cell.fault)
    if not cell.text or (column.cell in ("yuan", "member") and is_dash(cell)):
        return _when_empty(column, directory)
    match column.cell:
        case "day":
            return read_day(cell)
        case "yuan":
            return read_amount(cell)
        case "choice":
            values = {word: words[0] for words in column.choices for word in words}
            return values[cells.read_choice(cell.text, list(values))]
        case "hall":
            return directory.halls.find(cell, "is not a hall in STORE_ID or --store-id.")
        case "assistant":
            # With no hall the row is refused anyway, and nobody can be looked up.
            unknown = f"is no id, job number or nickname of an assistant of hall {hall}."
            roll = directory.assistants.get(hall or 0, Roll())
            return hall and roll.find(cell, f"{unknown} {_LOAD_FIRST}")
        case "member":
            unknown = "is no member's id, phone number or nickname."
            return directory.members.find(cell, f"{unknown} {_LOAD_FIRST}")
    if "\0" in cell.text:
        raise CellError("holds a NUL character. Type it again.")
    return cell.text


def read_day(cell: Cell) -> date:
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", cell.text):
        raise CellError("is a number. If it stands for a day, format the cell as a date.")
    day = cells.read_day_or_month(cell.text)
    if day not in PLAUSIBLE_DAYS:
        raise CellError(f"is not within {PLAUSIBLE_DAYS}.")
    return day


def read_amount(cell: Cell) -> Decimal:
    if cell.is_merged:
        raise CellError("is merged across rows, so it may be meant once or for each. Unmerge it.")
    if cell.is_percent:
        raise CellError("is formatted as a percentage. Write the amount in yuan.")
    # Scientific notation has dropped nothing if its digits go down to the fen.
    scientific = _SCIENTIFIC.fullmatch(cell.text)
    is_exact = cell.is_number or (scientific and len(scientific[1]) - int(scientific[2]) >= 2)
    return cells.whole_fen(Decimal(cell.text) if is_exact else cells.read_yuan(cell.text))


def is_dash(cell: Cell) -> bool:
    return bool(_NOTHING.fullmatch(cells.plain(cell.text)))


def quote(text: str, length: int = _SHOWN_LENGTH) -> str:
    """For a message. A phone number can turn up in any column."""
    return repr(_PHONE.sub("(a phone number)", cells.plain(text))[:length])


def _when_empty(column: SheetColumn, directory: Directory) -> object:
    if column.cell == "hall":
        if directory.only_hall is None:
            raise CellError(f"does not say which hall. {NAME_THE_HALL}")
        return directory.only_hall
    if column.empty_is_zero:
        return Decimal("0.00")
    if not column.optional:
        raise CellError("must be filled in.")
    return None
