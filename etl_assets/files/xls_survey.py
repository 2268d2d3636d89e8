"""Finds the cells of an .xls file that are formatted as percentages, which calamine cannot see."""

import io
from pathlib import Path

import xlrd

from etl_assets.files.xlsx_survey import Survey


def survey_old_sheets(path: Path) -> dict[str, Survey]:
    book = xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    codes = {key: known.format_str or "" for key, known in book.format_map.items()}
    styles = {xf.xf_index for xf in book.xf_list if "%" in codes.get(xf.format_key, "")}
    surveys = {}
    for sheet in book.sheets():
        cells = ((r, c) for r in range(sheet.nrows) for c in range(sheet.row_len(r)))
        percentages = {place for place in cells if sheet.cell_xf_index(*place) in styles}
        # The extent is measured once the sheet is read: this format cannot be very large.
        surveys[sheet.name] = Survey(0, 0, set(), percentages)
    return surveys
