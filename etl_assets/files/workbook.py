"""Opens a spreadsheet file of any supported format as sheets of cells, within the limits."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

import python_calamine as calamine
from xlrd import XLRDError
from xlrd.compdoc import CompDocError

from etl_assets.errors import UsageError
from etl_assets.files.csv_rows import read_csv
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.files.sheet import (
    MAX_BYTES,
    MAX_CELLS,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    STRUCK,
    Cell,
    Sheet,
    SheetRow,
)
from etl_assets.files.xls_survey import survey_old_sheets
from etl_assets.files.xlsx_survey import Place, Survey, survey_sheets

WORKBOOK_SUFFIXES = (".xlsx", ".xls")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
UNCALCULATED = Cell(
    "=…",
    fault="is a formula saved without its result. Save it in Excel or WPS, or type the value.",
)
# How a zip, an old workbook and a web page begin. Tills save plain text as .xls too.
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"<", b"\xef\xbb\xbf<")
_DAMAGE = (
    calamine.CalamineError,
    XLRDError,
    CompDocError,
    BadZipFile,
    zlib.error,
    ParseError,
    KeyError,
    ValueError,
)

Grid = dict[Place, Cell]


def read_sheets(path: Path, is_heading: Callable[[str], bool]) -> list[Sheet]:
    suffixes = (*WORKBOOK_SUFFIXES, *TEXT_SUFFIXES)
    if not path.is_file():
        raise UsageError(f"{path} is not a file.")
    if path.suffix.lower() not in suffixes:
        raise _refusal(path, f"only {', '.join(suffixes)} files are read. Save it as one of them.")
    _check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
    if _is_text(path):
        delimiter, lines = read_csv(path, is_heading, MAX_BYTES, MAX_ROWS)
        rows = [SheetRow(line, list(map(Cell, cells))) for line, cells in lines]
        return [Sheet("", rows, delimiter=delimiter)]
    try:
        return list(_workbook_sheets(path, _surveys(path) if is_zipfile(path) else None))
    except calamine.PasswordError:
        raise _refusal(path, "the workbook has a password. Save a copy without one.") from None
    except _DAMAGE:
        message = "this is not an Excel workbook, or it is damaged. Open it and save it as .xlsx."
        raise _refusal(path, message) from None


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        is_renamed = path.suffix.lower() == ".xls" and not file.read(4).startswith(_NOT_TEXT)
    return is_renamed or path.suffix.lower() in TEXT_SUFFIXES


def _surveys(path: Path) -> dict[str, Survey]:
    with ZipFile(path) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        _check_limit(path, unpacked, MAX_UNPACKED_BYTES, "bytes when unpacked")
        surveys = survey_sheets(archive)
    _check_extent(path, *((survey.filled_rows, survey.area) for survey in surveys.values()))
    return surveys


def _workbook_sheets(path: Path, surveys: Mapping[str, Survey] | None) -> Iterator[Sheet]:
    extents: list[tuple[int, int]] = []
    # From a stream the format is told by content, so an .xlsx that is named .xls opens too.
    with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
        surveys = survey_old_sheets(path) if surveys is None else surveys
        for about in book.sheets_metadata:
            if about.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            last_row, last_column = sheet.end or (0, 0)
            area = (last_row + 1) * (last_column + 1)
            _check_extent(path, *extents, (0, area))
            rows = _rows(_grid(sheet, surveys[about.name]))
            extents.append((len(rows), area))
            _check_extent(path, *extents)
            yield Sheet(about.name, rows, about.visible != calamine.SheetVisibleEnum.Visible)


def _grid(sheet: calamine.CalamineSheet, survey: Survey) -> Grid:
    values: Sequence[Sequence[object]] = sheet.to_python(False, preserve_errors=True)
    grid = {
        (row, column): cell
        for row, line in enumerate(values)
        for column, value in enumerate(line)
        if value != "" and (cell := _cell(value)).text
    }
    for place in grid.keys() & survey.percentages:
        grid[place] = grid[place]._replace(is_percent=grid[place].is_number)
    for place in grid.keys() & survey.struck:
        grid[place] = grid[place]._replace(fault=STRUCK)
    grid |= dict.fromkeys(survey.uncalculated, UNCALCULATED)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        first = grid.get((top, left))
        for row in range(top, min(bottom + 1, len(values))):
            # Some programs keep the values that merging hid, and nobody can see those.
            for column in range(left, min(right + 1, len(values[row]))):
                grid.pop((row, column), None)
            if first:
                grid[row, left] = first._replace(is_merged=row > top)
    return grid


def _rows(grid: Grid) -> list[SheetRow]:
    rows: dict[int, list[Cell]] = {}
    for (row, column), cell in sorted(grid.items()):
        cells = rows.setdefault(row + 1, [])
        cells += [*[Cell()] * (column - len(cells)), cell]
    return [
        SheetRow(line, cells)
        for line, cells in rows.items()
        if any(cell.text and not cell.is_merged for cell in cells)
    ]


def _cell(value: object) -> Cell:
    if isinstance(value, calamine.CellError):
        return Cell(value.value, fault="is a spreadsheet error. Correct its formula.")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Cell(f"{Decimal(repr(value)).normalize():f}", is_number=True)
    return Cell(str(value).strip().strip("\ufeff\u200b"))


def _check_extent(path: Path, *extents: tuple[int, int]) -> None:
    _check_limit(path, sum(rows for rows, _ in extents), MAX_ROWS, "rows")
    unit = "cells, counted from A1 to each sheet's last filled cell"
    _check_limit(path, sum(area for _, area in extents), MAX_CELLS, unit)


def _check_limit(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise _refusal(path, f"the file is over the limit of {limit:,} {unit}.")


def _refusal(path: Path, message: str) -> BadFilesError:
    return BadFilesError([Problem(path, message)])
