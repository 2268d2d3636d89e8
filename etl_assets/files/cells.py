"""Reads the text of one cell as a value, in the forms that people and spreadsheets write."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from datetime import date
from decimal import Decimal

# A spreadsheet keeps this many digits of a number and writes zeros for the rest.
SPREADSHEET_DIGITS = 15
FEN = Decimal("0.01")
# Far above any real line, and low enough that a float still tells one fen from the next.
MAX_YUAN = 10_000_000
FORMAT_AS_TEXT = "Format the column as text and type it again."

_PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([, ][0-9]{3})+(\.[0-9]*)?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]{1,2}")
_POINT_OR_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_SCIENTIFIC = re.compile(r"[+-]?[0-9.,]+e[+-]?[0-9]+", re.IGNORECASE)
_CURRENCY = re.compile(r"^([+-]?)\s*(?:¥|RMB|CNY)\s*|\s*(?:元|¥|RMB|CNY)$", re.IGNORECASE)
_MIDNIGHT = r"(?:[ T]0?0:00(?::00(?:\.0+)?)?)?"
_DATES = (
    re.compile(r"([0-9]{4}) ?[-/.年] ?([0-9]{1,2}) ?[-/.月] ?([0-9]{1,2}) ?[日号]?" + _MIDNIGHT),
    re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})"),
)
# After a point the month needs both digits, since a spreadsheet makes 2026.1 of 2026.10.
_MONTH = re.compile(r"([0-9]{4}) ?(?:[-/年]|\.(?=[0-9]{2})) ?([0-9]{1,2}) ?(?:月份?)?")
_TIME_OF_DAY = re.compile(r"(?: +|T)([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?$")
_YEAR_UNCLEAR = re.compile(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{1,4}\b.*")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "是"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "否"), False)
_LONGEST_NUMBER = 40
_FLOAT_NOISE = Decimal("1e-7")


class CellError(ValueError):
    """Its text goes on from the cell's own: `'abc'` + ` is not a number.`"""


def read_number(cell: str) -> Decimal:
    text = plain(cell)
    if _SCIENTIFIC.fullmatch(text):
        raise CellError(f"is in scientific notation, which drops digits. {FORMAT_AS_TEXT}")
    if _GROUPED.fullmatch(text):
        text = re.sub("[, ]", "", text)
    elif _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if len(text) > _LONGEST_NUMBER or not _PLAIN.fullmatch(text):
        raise CellError("is not a number like 1200.50.")
    return Decimal(text)


def read_ratio(cell: str) -> Decimal:
    text = plain(cell)
    return read_number(text[:-1]).scaleb(-2) if text.endswith("%") else read_number(text)


def read_yuan(cell: str) -> Decimal:
    text = _CURRENCY.sub(r"\1", plain(cell))
    if _POINT_OR_THOUSANDS.fullmatch(text):
        raise CellError("is ambiguous: its point may mark thousands. Write two decimals at most.")
    return read_number(text)


def read_integer(cell: str, bits: int = 64) -> int:
    number = read_number(cell)
    if number != int(number):
        raise CellError("is not a whole number.")
    if abs(number) >= 2 ** (bits - 1):
        raise CellError("is too large.")
    return int(number)


def whole_fen(amount: Decimal) -> Decimal:
    """Drops what binary arithmetic leaves behind, as in 0.30000000000000004, and nothing more."""
    if amount < -_FLOAT_NOISE:
        raise CellError("is negative.")
    if amount > MAX_YUAN:
        raise CellError(f"is more than {MAX_YUAN:,} yuan.")
    rounded = abs(amount.quantize(FEN))
    if abs(amount - rounded) > _FLOAT_NOISE:
        raise CellError("is finer than a fen. Round it, in a formula with ROUND(…, 2).")
    return rounded


def read_id(cell: str, known: Collection[int]) -> int:
    """An id need not be known, unless it is what a spreadsheet makes of one that is."""
    number = read_integer(cell)
    lost = 10 ** max(len(str(number)) - SPREADSHEET_DIGITS, 0)
    if number not in known and number % lost == 0:
        for original in sorted(known):
            if abs(original - number) < lost:
                raise CellError(f"looks like {original} rounded by a spreadsheet. {FORMAT_AS_TEXT}")
    return number


def read_date(cell: str) -> date:
    text = plain(cell)
    for form in _DATES:
        if match := form.fullmatch(text):
            try:
                return date(*map(int, match.groups()))
            except ValueError:
                raise CellError("is not a day in the calendar.") from None
    if _YEAR_UNCLEAR.fullmatch(text):
        raise CellError("is in an ambiguous order. Write the whole year first, as in 2026-03-01.")
    raise CellError("is not a date like 2026-03-01.")


def read_day_or_month(cell: str) -> date:
    """A month alone is its 1st, and a time of day is dropped."""
    text = _TIME_OF_DAY.sub("", plain(cell))
    month = _MONTH.fullmatch(text)
    return read_date(f"{month[1]}-{month[2]}-1" if month else text)


def read_flag(cell: str) -> bool:
    flag = _FLAGS.get(plain(cell).casefold())
    if flag is None:
        raise CellError("is neither true nor false.")
    return flag


def read_choice(cell: str, choices: Sequence[str]) -> str:
    for choice in choices:
        if choice.casefold() == plain(cell).casefold():
            return choice
    raise CellError(f"is not one of {', '.join(choices)}.")


def plain(cell: str) -> str:
    """Half-width, and without the `'` or `="…"` that keeps a spreadsheet from converting it."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    return re.sub(r"""^'|^="(.*)"$""", r"\1", text)
