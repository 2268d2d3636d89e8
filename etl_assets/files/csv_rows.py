"""Turns a CSV file, however it was saved, into rows of text with their line numbers."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.files.text import decoded

DELIMITERS = ",;\t"
HEADER_WITHIN_ROWS = 20


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_csv_rows(
    path: Path, is_column_name: Callable[[str], bool], max_bytes: int, max_rows: int
) -> list[Row]:
    return read_csv(path, is_column_name, max_bytes, max_rows)[1]


def read_csv(
    path: Path, is_column_name: Callable[[str], bool], max_bytes: int, max_rows: int
) -> tuple[str, list[Row]]:
    """The delimiter that lays bare most column names, and the rows that are not blank."""
    text = _read_text(path, max_bytes)

    def names_found(delimiter: str) -> int:
        found = 0
        with suppress(BadFilesError):
            for row in islice(_rows(path, text, delimiter), HEADER_WITHIN_ROWS):
                found += sum(map(is_column_name, row.cells))
        return found

    delimiter = max(DELIMITERS, key=names_found)
    rows = list(islice(_rows(path, text, delimiter), max_rows + 1))
    if len(rows) > max_rows:
        raise BadFilesError([Problem(path, f"the file is over the limit of {max_rows:,} rows.")])
    return delimiter, rows


def _read_text(path: Path, max_bytes: int) -> str:
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise BadFilesError([Problem(path, f"the file is over the limit of {max_bytes:,} bytes.")])
    text = decoded(data)
    if text is None:
        message = "this is not text in UTF-8, UTF-16 or GB18030. Save it as CSV UTF-8."
        raise BadFilesError([Problem(path, message)])
    return text


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    # Without `strict`, an unclosed quote would swallow the rest of the file into one cell.
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip().strip("\ufeff\u200b") for cell in raw]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        message = f"this row is not valid CSV ({error}). Check its quotation marks."
        raise BadFilesError([Problem(path, message, line)]) from None
