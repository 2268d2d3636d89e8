"""What must be learnt from an .xls file by other means, because calamine does not tell it."""

import io
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from struct import unpack_from

import xlrd
from xlrd.biffh import XL_BOUNDSHEET, XL_EOF, XL_FORMULA
from xlrd.compdoc import CompDoc

from etl_assets.files.xlsx_survey import Place, Survey

WORKSHEET = 0
# What programs that cannot calculate store as a formula's result: 0, or empty text.
PLACEHOLDERS = (bytes(8), b"\x03\0\0\0\0\0\xff\xff")


def survey_old_sheets(path: Path) -> dict[str, Survey]:
    data = path.read_bytes()
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    codes = {key: known.format_str or "" for key, known in book.format_map.items()}
    struck_fonts = {font.font_index for font in book.font_list if font.struck_out}
    percent_styles = {xf.xf_index for xf in book.xf_list if "%" in codes.get(xf.format_key, "")}
    struck_styles = {xf.xf_index for xf in book.xf_list if xf.font_index in struck_fonts}
    formulas = list(_formula_results(data))
    is_calculated = any(result not in PLACEHOLDERS for of in formulas for result in of.values())
    surveys = {}
    for sheet, results in zip(book.sheets(), formulas, strict=True):
        styles = {
            (row, column): sheet.cell_xf_index(row, column)
            for row in range(sheet.nrows)
            for column in range(sheet.row_len(row))
        }
        percentages = {place for place, style in styles.items() if style in percent_styles}
        struck = {place for place, style in styles.items() if style in struck_styles}
        for place, runs in sheet.rich_text_runlist_map.items():
            if any(font in struck_fonts for _, font in runs):
                struck.add(place)
        # The extent is measured once the sheet is read: this format cannot be very large.
        surveys[sheet.name] = Survey(
            0, 0, set(() if is_calculated else results), percentages, struck
        )
    return surveys


def _formula_results(data: bytes) -> Iterator[dict[Place, bytes]]:
    """For each worksheet. Neither library tells a formula's result from a typed value."""
    document = CompDoc(data, logfile=io.StringIO())
    stream = document.get_named_stream("Workbook") or document.get_named_stream("Book")

    def records(start: int, wanted: int) -> Iterator[bytes]:
        section = takewhile(lambda record: record[0] != XL_EOF, _records(stream, start))
        return (body for code, body in section if code == wanted)

    for about in records(0, XL_BOUNDSHEET):
        start, _, kind = unpack_from("<IBB", about)
        if kind == WORKSHEET:
            yield {unpack_from("<HH", body): body[6:14] for body in records(start, XL_FORMULA)}


def _records(stream: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    while position + 4 <= len(stream):
        code, length = unpack_from("<HH", stream, position)
        position += 4 + length
        yield code, stream[position - length : position]
