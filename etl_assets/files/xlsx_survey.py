"""What must be learnt from an .xlsx file's XML, because the workbook library does not tell it."""

import re
from pathlib import PurePosixPath
from typing import IO, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from etl_assets.files.sheet import MAX_ROWS

_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_STYLES = "xl/styles.xml"
_BUILT_IN_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}


class Survey(NamedTuple):
    # From A1 to the last filled cell.
    area: int
    filled_rows: int
    # The row and column, from 0, of each formula that was saved without its result.
    uncalculated: set[tuple[int, int]]
    # Likewise, of each cell that is formatted as a percentage.
    percentages: set[tuple[int, int]]


def survey_sheets(archive: ZipFile) -> dict[str, Survey]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "") for link in links}
    # Programs that cannot calculate store 0 for each result, and ask Excel to work them out.
    doubts_zero = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.findall("{*}calcPr"))
    percent_styles = _percent_styles(archive)
    surveys = {}
    for sheet in book.findall("{*}sheets/{*}sheet"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), None)
        with archive.open(str(PurePosixPath("/xl", parts[link])).lstrip("/")) as part:
            surveys[sheet.attrib["name"]] = _survey(part, doubts_zero, percent_styles)
    return surveys


def _percent_styles(archive: ZipFile) -> set[str]:
    if _STYLES not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read(_STYLES))
    codes = _BUILT_IN_PERCENT_FORMATS | {
        form.get("numFmtId", ""): form.get("formatCode", "")
        for form in styles.findall("{*}numFmts/{*}numFmt")
    }
    return {
        str(index)
        for index, style in enumerate(styles.findall("{*}cellXfs/{*}xf"))
        if "%" in codes.get(style.get("numFmtId", ""), "")
    }


def _survey(part: IO[bytes], doubts_zero: bool, percent_styles: set[str]) -> Survey:
    height = width = filled_rows = row = 0
    uncalculated, percentages = set(), set()
    for _, element in ElementTree.iterparse(part):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 1)), 0
        for cell in element:
            reference = _REFERENCE.fullmatch(cell.get("r", ""))
            column = _column_number(reference[1]) if reference else column + 1
            if len(cell):
                height, width = max(height, row), max(width, column)
                if _is_uncalculated(cell, doubts_zero):
                    uncalculated.add((row - 1, column - 1))
                if cell.get("s", "0") in percent_styles:
                    percentages.add((row - 1, column - 1))
        filled_rows += any(map(len, element))
        element.clear()
        if filled_rows > MAX_ROWS:
            break
    return Survey(height * width, filled_rows, uncalculated, percentages)


def _is_uncalculated(cell: ElementTree.Element, doubts_zero: bool) -> bool:
    if cell.find("{*}f") is None or cell.get("t") in ("str", "inlineStr"):
        return False
    result = cell.findtext("{*}v")
    return not result or (doubts_zero and result == "0")


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
