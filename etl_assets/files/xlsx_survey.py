"""What must be learnt from an .xlsx file's XML, because the workbook library does not tell it."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import IO, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from etl_assets.files.sheet import MAX_ROWS

_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_BUILT_IN_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}

# A row and a column, from 0.
Place = tuple[int, int]


class Survey(NamedTuple):
    # From A1 to the last filled cell.
    area: int
    filled_rows: int
    # Formulas that were saved without their result.
    uncalculated: set[Place]
    percentages: set[Place]
    # Struck through, wholly or in part.
    struck: set[Place]


class _Looks(NamedTuple):
    """Positions in the workbook's lists, as its cells refer to them."""

    percent_styles: set[str]
    struck_styles: set[str]
    struck_strings: set[str]


def survey_sheets(archive: ZipFile) -> dict[str, Survey]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "") for link in links}
    # Programs that cannot calculate store 0 for each result, and ask Excel to work them out.
    doubts_zero = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.findall("{*}calcPr"))
    looks = _looks(archive)
    surveys = {}
    for sheet in book.findall("{*}sheets/{*}sheet"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), None)
        with archive.open(str(PurePosixPath("/xl", parts[link])).lstrip("/")) as part:
            surveys[sheet.attrib["name"]] = _survey(part, doubts_zero, looks)
    return surveys


def _looks(archive: ZipFile) -> _Looks:
    styles, strings = (
        ElementTree.fromstring(archive.read(name) if name in archive.namelist() else "<none/>")
        for name in ("xl/styles.xml", "xl/sharedStrings.xml")
    )
    codes = _BUILT_IN_PERCENT_FORMATS | {
        form.get("numFmtId", ""): form.get("formatCode", "")
        for form in styles.findall("{*}numFmts/{*}numFmt")
    }
    forms = styles.findall("{*}cellXfs/{*}xf")
    struck_fonts = _positions(map(_is_struck, styles.findall("{*}fonts/{*}font")))
    return _Looks(
        _positions("%" in codes.get(form.get("numFmtId", ""), "") for form in forms),
        _positions(form.get("fontId") in struck_fonts for form in forms),
        _positions(map(_is_struck, strings)),
    )


def _positions(flags: Iterable[bool]) -> set[str]:
    return {str(position) for position, flag in enumerate(flags) if flag}


def _is_struck(element: ElementTree.Element) -> bool:
    return any(mark.get("val") not in ("0", "false") for mark in element.iterfind(".//{*}strike"))


def _survey(part: IO[bytes], doubts_zero: bool, looks: _Looks) -> Survey:
    height = width = filled_rows = row = 0
    uncalculated, percentages, struck = set(), set(), set()
    for _, element in ElementTree.iterparse(part):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 1)), 0
        for cell in element:
            reference = _REFERENCE.fullmatch(cell.get("r", ""))
            column = _column_number(reference[1]) if reference else column + 1
            if len(cell):
                height, width = max(height, row), max(width, column)
                place, style = (row - 1, column - 1), cell.get("s", "0")
                shared = cell.findtext("{*}v") if cell.get("t") == "s" else None
                if _is_uncalculated(cell, doubts_zero):
                    uncalculated.add(place)
                if style in looks.percent_styles:
                    percentages.add(place)
                if (
                    style in looks.struck_styles
                    or shared in looks.struck_strings
                    or _is_struck(cell)
                ):
                    struck.add(place)
        filled_rows += any(map(len, element))
        element.clear()
        if filled_rows > MAX_ROWS:
            break
    return Survey(height * width, filled_rows, uncalculated, percentages, struck)


def _is_uncalculated(cell: ElementTree.Element, doubts_zero: bool) -> bool:
    if cell.find("{*}f") is None or cell.get("t") in ("str", "inlineStr"):
        return False
    result = cell.findtext("{*}v")
    return not result or (doubts_zero and result == "0")


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
