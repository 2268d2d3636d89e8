"""Reads a spreadsheet as the rows of an import, and refuses all of it if anything is wrong."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from etl_assets.files.cells import CellError, plain
from etl_assets.files.directory import Directory
from etl_assets.files.import_cells import NAME_THE_HALL, quote, read_cell
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.files.sheet import Cell, Sheet, SheetRow
from etl_assets.files.sheet_asides import (
    RowShape,
    Sums,
    UnclearRowError,
    cell_at,
    is_figure,
    is_row_of_money,
)
from etl_assets.files.sheet_choice import NAME_THE_SHEETS, OPPOSITES, chosen_sheets, doubtful_sheets
from etl_assets.files.sheet_header import Header, as_header, in_words, is_heading
from etl_assets.files.split_amounts import are_even, split_amounts
from etl_assets.files.workbook import read_sheets
from etl_assets.tables.spec import ImportTable

# A value for `line` and for each of the table's sheet columns.
ImportRow = dict[str, Any]

# After a numeral, as in 5万元 or 伍万元整, it is part of an amount.
_OTHER_UNIT = re.compile(
    r"(?<![0-9一二两三四五六七八九十百千壹贰叁肆伍陆柒捌玖拾佰仟])[十百千]?[万千百]元|单位\W*[万千]"
)
_ONLY_OTHER_UNIT = re.compile(r"\W*(?:单位\W*)?[万千百]元\W*")
_NOT_YUAN = "this says that the amounts are not in yuan. Write them in yuan."
_SECOND_TABLE = "a second table stands beside the first. Move it below, or to a sheet of its own."
# `门店:一店`, in one cell or two, up to the next label.
_LABELLED = re.compile(r"(\w+) *:\s*([^\s:][^\t:]*?)(?=\t|$|\s+\w+ *:)")
_REMARK_LENGTH = 500


@dataclass
class ImportFile:
    path: Path
    rows: list[ImportRow] = field(default_factory=list)
    # What was read and what was left out, for the user to see.
    notices: list[str] = field(default_factory=list)


def read_import_file(
    table: ImportTable, path: Path, directory: Directory, sheet_names: Sequence[str] = ()
) -> ImportFile:
    """Naming sheets leaves the others out, and vouches that none is a summary or a copy."""
    file = ImportFile(path)
    problems: list[Problem] = []
    headless: list[Problem] = []
    rows_by_sheet = {}
    every_sheet = read_sheets(path, partial(is_heading, table))
    sheets = chosen_sheets(path, every_sheet, sheet_names)
    file.notices += [
        f"Sheet {sheet.name} was not read: --sheet does not name it."
        for sheet in every_sheet
        if sheet_names and sheet.name not in sheet_names
    ]
    for sheet in sheets:
        candidates = [as_header(table.sheet_columns, row) for row in sheet.rows]
        if any(not header.lacking for header in candidates):
            reader = _SheetReader(table, path, sheet, directory)
            reader.read(candidates)
            lines_before = file.rows[-1]["line"] if file.rows else 0
            file.rows += [row | {"line": row["line"] + lines_before} for row in reader.rows]
            file.notices += reader.notices()
            problems += reader.problems
            rows_by_sheet[sheet.name] = reader.rows
        elif len(sheets) > 1 and any(map(_is_nearly_header, candidates[:-1])):
            problem = _no_header(table, path, sheet, candidates)
            advice = f"Correct it, or leave the sheet out. {NAME_THE_SHEETS}"
            problems.append(problem._replace(message=f"{problem.message} {advice}"))
        else:
            headless.append(_no_header(table, path, sheet, candidates))
            reason = headless[-1].message if sheet.rows else "it is empty."
            file.notices.append(f"Sheet {sheet.name} was not read: {reason}")
    if not sheet_names:
        problems += doubtful_sheets(table, path, rows_by_sheet, directory.hall_names)
    if sheet_names or len(headless) == len(sheets):
        problems += headless
    if not (problems or file.rows):
        problems.append(Problem(path, "there is no row to import below the header."))
    if problems:
        raise BadFilesError(problems)
    return file


def _is_nearly_header(candidate: Header) -> bool:
    return len({column for column in candidate.columns.values() if not column.optional}) > 1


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
        self._sums = Sums(sheet.rows)
        self._has_second_table = False
        self._is_even = False
        self._unused: dict[str, None] = {}
        self._remarks: list[int] = []
        self._remarks_with_figures: dict[int, str] = {}
        self._totals: list[int] = []
        # By line, the totals that no run of rows above them comes to.
        self._odd_totals: dict[int, Decimal] = {}

    def read(self, candidates: list[Header]) -> None:
        """A header may come again further down, and its columns may then be in another order."""
        header = first = next(candidate for candidate in candidates if not candidate.lacking)
        self._is_even = are_even(row for row in self._sheet.rows if row.line >= first.row.line)
        for candidate in candidates:
            if not candidate.lacking:
                if is_figure(cell_at(candidate.row, header.amount_at)):
                    self._refuse(_SECOND_TABLE, candidate.row, candidate.place(candidate.amount_at))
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
        for line, text in self._remarks_with_figures.items():
            yield f"  Warning: row {line} is not counted: {quote(text, _REMARK_LENGTH)}."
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
        self._check_markers(header, header.row)
        has_hall = any(column.cell == "hall" for column in header.columns.values())
        if not has_hall and self._directory.only_hall is None:
            self._refuse(f"the file does not say which hall. {NAME_THE_HALL}", header.row)

    def _check_title(self, header: Header, row: SheetRow) -> None:
        shape = RowShape(header, row)
        # Sorting a sheet can move its header down, and the rows above it must not pass for a title.
        if shape.has_day and shape.amount is not None:
            self._refuse("this row is above the header. Move it below.", row)
        self._check_aside(row)

    def _check_aside(self, row: SheetRow) -> None:
        """A title or a remark may say that the rows are in another unit, or another hall's."""
        text = "\t".join(plain(cell.text) for cell in row.cells if cell.text)
        if _OTHER_UNIT.search(text):
            self._refuse(_NOT_YUAN, row)
        # With several halls, every row has to name its own.
        if self._directory.only_hall is None:
            return
        [hall] = (column for column in self._table.sheet_columns if column.cell == "hall")
        for label, name in _LABELLED.findall(text):
            if as_header((hall,), SheetRow(row.line, [Cell(label)])).columns:
                try:
                    read_cell(hall, Cell(name), self._directory, None)
                except CellError as error:
                    advice = "If it is the same hall, write its id here."
                    self._refuse(f"{quote(name)} {error} {advice}", row)

    def _check_markers(self, header: Header, row: SheetRow) -> None:
        """A cell in any column may say that the row is in another unit, or is income."""
        for position, cell in enumerate(row.cells):
            text = plain(cell.text)
            if _ONLY_OTHER_UNIT.fullmatch(text):
                self._refuse(_NOT_YUAN, row, header.place(position))
            elif text == OPPOSITES.get(self._table.kind) and row is not header.row:
                message = f"a row marked {text} is not among {self._table.kind}. Delete the row."
                self._refuse(message, row, header.place(position))

    def _read_row(self, header: Header, row: SheetRow) -> None:
        shape = RowShape(header, row)
        try:
            is_total = shape.is_total(self._sums)
            is_remark = not is_total and shape.is_remark()
        except UnclearRowError as error:
            self._refuse(str(error), row, header.place(error.position))
            return
        if is_total:
            self._totals.append(row.line)
            if shape.amount and not self._sums.rows_summed(shape.amount):
                self._odd_totals[row.line] = shape.amount
        elif is_remark:
            self._remarks.append(row.line)
            if text := shape.remark_with_figure():
                self._remarks_with_figures[row.line] = text
            self._check_aside(row)
        else:
            self._check_markers(header, row)
            self._check_commas(header, row)
            self._check_other_cells(header, row)
            self.rows.append(self._values(header, row))
            self._check_fee(header, row, self.rows[-1])
            if shape.amount is not None:
                self._sums.add(shape.amount)

    def _check_fee(self, header: Header, row: SheetRow, values: ImportRow) -> None:
        for position, column in header.columns.items():
            if (
                column.name == "fee"
                and "amount" in values
                and values.get("fee", 0) > values["amount"]
            ):
                message = "the fee is more than the amount. Correct one, or remove a stray comma."
                self._refuse(message, row, header.place(position))

    def _check_commas(self, header: Header, row: SheetRow) -> None:
        """In a text file, a delimiter that is not in quotation marks moves the cells after it."""
        delimiter = self._sheet.delimiter
        if delimiter == "," and (split := next(split_amounts(header, row, self._is_even), None)):
            position, joined = split
            message = f"this and the next cell may be one amount, {joined}. Write it "
            message += "without the comma or, if they are two cells, add .00 to this one."
            self._refuse(message, row, header.place(position))
            return
        for position in range(len(header.row.cells), len(row.cells)) if delimiter else ():
            if row.cells[position].text:
                message = (
                    "this cell has no heading. Put quotation marks around a value with a comma."
                )
                self._refuse(message, row, header.place(position))
                return

    def _check_other_cells(self, header: Header, row: SheetRow) -> None:
        unused = [at for at, cell in enumerate(row.cells) if cell.text and at not in header.columns]
        self._unused |= dict.fromkeys(map(header.place, unused))
        apart = sorted({*unused} - header.table()) if unused[1:] else []
        # Each side by itself: a row number on the left and a remark on the right make no row.
        for _, group in groupby(apart, key=lambda at: at < header.amount_at):
            side = list(group)
            if not self._has_second_table and is_row_of_money(header, row, side):
                self._has_second_table = True
                self._refuse(_SECOND_TABLE, row, header.place(side[0]))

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
