"""Reads a spreadsheet as the rows of an import, and refuses all of it if anything is wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from etl_assets.files.cells import CellError, plain
from etl_assets.files.directory import Directory
from etl_assets.files.import_cells import NAME_THE_HALL, quote, read_cell
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.files.sheet import Cell, Sheet, SheetRow
from etl_assets.files.sheet_asides import RowShape, Sums, UnclearRowError, cell_at
from etl_assets.files.sheet_header import Header, as_header, in_words, is_heading
from etl_assets.files.workbook import read_sheets
from etl_assets.tables.spec import ImportTable

# A value for `line` and for each of the table's sheet columns.
ImportRow = dict[str, Any]

_OTHER_UNIT = re.compile(r"(?:单位\W*|\()(?:人民币)?[万千百]元")
_SPLIT_AMOUNT = re.compile(r"¥?[1-9][0-9]{0,2},[0-9]{3}(\.[0-9]{1,2})?元?")


@dataclass
class ImportFile:
    path: Path
    rows: list[ImportRow] = field(default_factory=list)
    # What was read and what was left out, for the user to see.
    notices: list[str] = field(default_factory=list)


def read_import_file(table: ImportTable, path: Path, directory: Directory) -> ImportFile:
    file = ImportFile(path)
    problems: list[Problem] = []
    headless: list[Problem] = []
    sheets = read_sheets(path, partial(is_heading, table))
    for sheet in sheets:
        candidates = [as_header(table.sheet_columns, row) for row in sheet.rows]
        if any(not header.lacking for header in candidates):
            reader = _SheetReader(table, path, sheet, directory)
            reader.read(candidates)
            lines_before = file.rows[-1]["line"] if file.rows else 0
            file.rows += [row | {"line": row["line"] + lines_before} for row in reader.rows]
            file.notices += reader.notices()
            problems += reader.problems
        else:
            headless.append(_no_header(table, path, sheet, candidates))
            reason = headless[-1].message if sheet.rows else "it is empty."
            file.notices.append(f"Sheet {sheet.name} was not read: {reason}")
    if len(headless) == len(sheets):
        problems += headless
    if not (problems or file.rows):
        problems.append(Problem(path, "there is no row to import below the header."))
    if problems:
        raise BadFilesError(problems)
    return file


def _no_header(table: ImportTable, path: Path, sheet: Sheet, candidates: list[Header]) -> Problem:
    best = max(candidates, key=lambda header: len(header.columns), default=None)
    if best and best.columns:
        message = f"the header lacks {in_words(best.lacking)}."
        return Problem(path, message, best.row.line, sheet=sheet.name)
    needed = in_words([column for column in table.sheet_columns if not column.optional])
    return Problem(path, f"no row has the headings {needed}.", sheet=sheet.name)


class _SheetReader:
    def __init__(self, table: ImportTable, path: Path, sheet: Sheet, directory: Directory) -> None:
        self.rows: list[ImportRow] = []
        self.problems: list[Problem] = []
        self._table = table
        self._path = path
        self._sheet = sheet
        self._directory = directory
        self._sums = Sums()
        self._unused: dict[str, None] = {}
        self._remarks: list[int] = []
        self._totals: list[int] = []
        # By line, the totals that no run of rows above them comes to.
        self._odd_totals: dict[int, Decimal] = {}

    def read(self, candidates: list[Header]) -> None:
        """A header may come again further down, and its columns may then be in another order."""
        header = first = next(candidate for candidate in candidates if not candidate.lacking)
        for candidate in candidates:
            if not candidate.lacking:
                header = candidate
                self._check_header(header)
            elif candidate.row.line < first.row.line:
                self._check_title(first, candidate.row)
            else:
                self._read_row(header, candidate.row)

    def notices(self) -> Iterator[str]:
        name = f"Sheet {self._sheet.name}" if self._sheet.name else self._path.name
        hidden = " (hidden)" if self._sheet.is_hidden else ""
        yield f"{name}{hidden}: read {counted(len(self.rows), 'row')}."
        for what, lines in (("totals", self._totals), ("remarks", self._remarks)):
            if lines:
                yield f"  Rows left out as {what}: {', '.join(map(str, lines))}."
        if self._unused:
            yield f"  Columns left out: {', '.join(self._unused)}."
        for line, amount in self._odd_totals.items():
            if amount != self._sums.total:
                yield (
                    f"  Warning: the total in row {line} is {amount:,}, which is not the sum of "
                    f"the rows above it. The rows that were read come to {self._sums.total:,}."
                )

    def _refuse(self, message: str, row: SheetRow, column: str = "") -> None:
        self.problems.append(Problem(self._path, message, row.line, column, self._sheet.name))

    def _check_header(self, header: Header) -> None:
        for position in header.repeated():
            self._refuse("the header has this column twice.", header.row, header.place(position))
        has_hall = any(column.cell == "hall" for column in header.columns.values())
        if not has_hall and self._directory.only_hall is None:
            self._refuse(f"the file does not say which hall. {NAME_THE_HALL}", header.row)

    def _check_title(self, header: Header, row: SheetRow) -> None:
        shape = RowShape(header, row)
        # Sorting a sheet can move its header down, and the rows above it must not pass for a title.
        if shape.has_day and shape.amount is not None:
            self._refuse("this row is above the header. Move it below.", row)
        self._check_unit(row)

    def _check_unit(self, row: SheetRow) -> None:
        if any(_OTHER_UNIT.search(plain(cell.text)) for cell in row.cells):
            self._refuse("this says that the amounts are not in yuan. Write them in yuan.", row)

    def _read_row(self, header: Header, row: SheetRow) -> None:
        shape = RowShape(header, row)
        try:
            is_total = shape.is_total(self._sums)
        except UnclearRowError as error:
            self._refuse(str(error), row, header.place(error.position))
            return
        if is_total:
            self._totals.append(row.line)
            if shape.amount is not None and shape.amount not in self._sums:
                self._odd_totals[row.line] = shape.amount
        elif shape.is_remark():
            self._remarks.append(row.line)
            self._check_unit(row)
        else:
            self._check_other_cells(header, row)
            self.rows.append(self._values(header, row))
            if shape.amount is not None:
                self._sums.add(shape.amount)

    def _check_other_cells(self, header: Header, row: SheetRow) -> None:
        """In a text file, a comma that is not in quotation marks moves the cells after it."""
        is_text_file = not self._sheet.name
        for position, cell in enumerate(row.cells):
            column, before = header.columns.get(position), header.columns.get(position - 1)
            follows_amount = before and before.cell == "yuan"
            if is_text_file and follows_amount and not (column and column.cell == "yuan"):
                joined = plain(f"{row.cells[position - 1].text},{cell.text}")
                if _SPLIT_AMOUNT.fullmatch(joined):
                    message = f"this and the next cell may be one amount, {joined}. Write it "
                    message += "without the comma or, if they are two cells, add .00 to this one."
                    self._refuse(message, row, header.place(position - 1))
                    return
            if column or not cell.text:
                continue
            if is_text_file and position >= len(header.row.cells):
                message = (
                    "this cell has no heading. Put quotation marks around a value with a comma."
                )
                self._refuse(message, row, header.place(position))
            else:
                self._unused[header.place(position)] = None

    def _values(self, header: Header, row: SheetRow) -> ImportRow:
        positions = {column.name: at for at, column in reversed(header.columns.items())}
        values: ImportRow = {"line": row.line}
        # The hall comes first, since it decides who the assistants are.
        for column in sorted(self._table.sheet_columns, key=lambda column: column.cell != "hall"):
            position = positions.get(column.name)
            cell = Cell() if position is None else cell_at(row, position)
            try:
                values[column.name] = read_cell(
                    column, cell, self._directory, values.get("site_id")
                )
            except CellError as error:
                # A column that is missing altogether was reported with the header.
                if position is not None:
                    is_shown = cell.text and column.cell != "member"
                    subject = quote(cell.text) if is_shown else "this cell"
                    self._refuse(f"{subject} {error}", row, header.place(position))
        return values


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
