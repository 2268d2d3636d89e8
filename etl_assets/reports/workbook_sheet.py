"""Writes a worksheet from top to bottom, for A4 paper. Text is always stored as text."""

import re
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from itertools import accumulate
from math import ceil
from typing import Any

from rich.cells import cell_len

from etl_assets.payroll.sections import Value

Style = dict[str, Any]

PLAIN: Style = {}
TITLE: Style = {"bold": True, "font_size": 14}
SUBTITLE: Style = {"bold": True, "font_size": 11}
# Bold and boxed, so that it stands out on a black-and-white print too.
WARNING: Style = {"bold": True, "font_color": "#9C0006", "bg_color": "#FFC7CE", "border": 1}
HEADING: Style = {"bold": True, "bg_color": "#E7E6E6", "border": 1, "align": "center"}
CELL: Style = {"border": 1, "border_color": "#A6A6A6"}
TOTAL: Style = CELL | {"bold": True, "bg_color": "#F2F2F2"}
MONEY = "#,##0.00"

FONT_SIZE = 10
A4 = 9
LONGEST_NAME = 31
TALLEST_ROW = 409
WIDEST_COLUMN = 20


def sheet_name(number: int, name: str) -> str:
    """The number keeps it distinct. Excel counts a name's length in UTF-16 units."""
    allowed = re.sub(r"[\[\]:*?/\\'\x00-\x1f\ufffe\uffff]", "_", f"{number} {name}")
    return allowed.encode("utf-16-le")[: 2 * LONGEST_NAME].decode("utf-16-le", "ignore").strip()


def narrowest_widths(headings: Sequence[str], rows: Sequence[Sequence[Value]]) -> list[float]:
    """A wide sheet is shrunk to fit the page, so no column takes more than it needs."""

    def width(value: Value) -> int:
        return cell_len(f"{value:,.3f}" if isinstance(value, Decimal) else str(value or ""))

    return [
        min(max(map(width, [*heading.split(), *(row[at] for row in rows)])) + 1, WIDEST_COLUMN)
        for at, heading in enumerate(headings)
    ]


class Sheet:
    def __init__(self, book: Any, name: str, widths: Sequence[float]) -> None:
        self.page = book.add_worksheet(name)
        self._book = book
        self._widths = widths
        self._row = 0
        self._formats: dict[frozenset[tuple[str, Any]], Any] = {}
        for at, width in enumerate(widths):
            self.page.set_column(at, at, width)
        self.page.set_paper(A4)
        self.page.fit_to_pages(1, 0)
        self.page.set_margins(left=0.4, right=0.4, top=0.6, bottom=0.7)
        self.page.set_footer("&L&A&R&P")
        self.page.hide_gridlines(2)

    def line(self, text: str, style: Style = PLAIN) -> None:
        self.row([text], style, [len(self._widths)])

    def gap(self) -> None:
        self._row += 1

    def row(
        self,
        values: Sequence[Value],
        style: Style,
        spans: Sequence[int] = (),
        number_formats: Sequence[str] = (),
    ) -> None:
        """`spans` gives the columns that each value takes, and `number_formats` its decimals."""
        spans = spans or [1] * len(values)
        size, lines = style.get("font_size", FONT_SIZE), 1
        for at, (value, end) in enumerate(zip(values, accumulate(spans), strict=True)):
            first = end - spans[at]
            format_ = self._format(value, style, number_formats[at] if number_formats else MONEY)
            if spans[at] > 1:
                self.page.merge_range(self._row, first, self._row, end - 1, None, format_)
            self._write(first, value, format_)
            if isinstance(value, str):
                room = sum(self._widths[first:end]) * FONT_SIZE / size
                wrapped = sum(ceil(cell_len(part) / room) or 1 for part in value.split("\n"))
                lines = max(lines, wrapped)
        # Spreadsheets do not fit a row's height to merged cells.
        self.page.set_row(self._row, min(lines * size * 1.4 + 3, TALLEST_ROW))
        self._row += 1

    def _write(self, column: int, value: Value, format_: Any) -> None:
        place = (self._row, column)
        if value is None or value == "":
            self.page.write_blank(*place, None, format_)
        elif isinstance(value, timedelta):
            self.page.write_number(*place, value / timedelta(days=1), format_)
        elif not isinstance(value, str):
            self.page.write_number(*place, value, format_)
        elif value.startswith("<r>"):
            # XlsxWriter would take it for its own markup, and write it unescaped.
            self.page.write_rich_string(*place, "<", "r", value[2:], format_)
        else:
            self.page.write_string(*place, value, format_)

    def _format(self, value: Value, style: Style, decimals: str) -> Any:
        kinds: dict[type, Style] = {
            str: {"num_format": "@", "text_wrap": True},
            int: {"align": "center"},
            Decimal: {"num_format": decimals},
            timedelta: {"num_format": "[h]:mm:ss"},
        }
        whole = {"font_size": FONT_SIZE, "valign": "vcenter"} | kinds.get(type(value), {}) | style
        key = frozenset(whole.items())
        if key not in self._formats:
            self._formats[key] = self._book.add_format(whole)
        return self._formats[key]
