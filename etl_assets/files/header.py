"""Finds the header among a sheet's rows, and names the cells below it."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from etl_assets.files.csv_rows import HEADER_WITHIN_ROWS, Row
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.tables.table_file import suggestion


class NamedRow(NamedTuple):
    line: int
    cells: dict[str, str]


def column_name(heading: str) -> str:
    """`Effective From` is `effective_from`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", heading).strip().casefold())


def name_cells(
    path: Path, rows: Sequence[Row], known: Sequence[str], required: Collection[str]
) -> tuple[list[NamedRow], list[Problem]]:
    """The rows below the header, and the problems of those that do not fit under it."""
    scores = [len({*map(column_name, row.cells)} & {*known}) for row in rows[:HEADER_WITHIN_ROWS]]
    if not any(scores):
        message = f"there is no header row. The columns are {', '.join(known)}."
        raise BadFilesError([Problem(path, message)])
    position = scores.index(max(scores))
    header = rows[position]
    names = [column_name(cell) for cell in header.cells]
    if faults := list(_header_problems(path, header, known, required)):
        raise BadFilesError(faults)

    # Sorting a sheet can move its header down, and the rows above it must not pass for a title.
    problems = [
        Problem(path, "only a title, in one cell, may stand above the header.", row.line)
        for row in rows[:position]
        if sum(map(bool, row.cells)) > 1
    ]
    named = []
    for line, cells in rows[position + 1 :]:
        pairs = list(zip(names, cells, strict=False))
        if len(cells) > len(names) or any(cell and not name for name, cell in pairs):
            message = "a cell has no heading. Put quotation marks around a value with a comma."
            problems.append(Problem(path, message, line))
        else:
            named.append(NamedRow(line, dict(pairs)))
    return named, problems


def _header_problems(
    path: Path, header: Row, known: Sequence[str], required: Collection[str]
) -> Iterator[Problem]:
    seen = set()
    for heading in filter(None, header.cells):
        name = column_name(heading)
        if name not in known:
            hint = suggestion(name, list(known)) or f" The columns are {', '.join(known)}."
            yield Problem(path, f"there is no such column.{hint}", header.line, heading[:60])
        elif name in seen:
            yield Problem(path, "the header has this column twice.", header.line, name)
        seen.add(name)
    for name in required:
        if name not in seen:
            yield Problem(path, "the header lacks this column.", header.line, name)
