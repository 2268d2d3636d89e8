"""Writes an empty spreadsheet for an import to be typed into."""

import csv
import io
from pathlib import Path

import xlsxwriter

from etl_assets.errors import UsageError
from etl_assets.files.sheet import MAX_ROWS
from etl_assets.tables.spec import ImportTable, SheetColumn

# Every other column is text, in which an id keeps all of its digits.
NUMBER_FORMATS = {"day": "yyyy-mm-dd", "yuan": "#,##0.00"}
COLUMN_WIDTH = 26


def write_template(table: ImportTable, path: Path) -> None:
    """It has no example row, which would be imported by whoever forgot to delete it."""
    writer = {".xlsx": _as_xlsx, ".csv": _as_csv}.get(path.suffix.lower())
    if writer is None:
        raise UsageError(f"A template's name ends in .xlsx or .csv, and {path.name} does not.")
    content = writer(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise UsageError(f"{path} exists. Nothing was written; name a new file.") from None


def _as_csv(table: ImportTable) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(column.headings[0] for column in table.sheet_columns)
    # Without the byte order mark, Excel reads the file in the system's own code page.
    return text.getvalue().encode("utf-8-sig")


def _as_xlsx(table: ImportTable) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet(table.kind)
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True, "bottom": 1})
        for at, column in enumerate(table.sheet_columns):
            style = book.add_format({"num_format": NUMBER_FORMATS.get(column.cell, "@")})
            sheet.set_column(at, at, COLUMN_WIDTH, style)
            sheet.write_string(0, at, _heading(column), bold)
            if words := [word for choice in column.choices for word in choice]:
                sheet.data_validation(1, at, MAX_ROWS, at, {"validate": "list", "source": words})
    return content.getvalue()


def _heading(column: SheetColumn) -> str:
    english, chinese = column.headings[:2]
    return f"{chinese} {english}"
