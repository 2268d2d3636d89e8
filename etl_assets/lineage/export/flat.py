"""The flat table: a row for each edge and each constant, as CSV or as a workbook."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

import xlsxwriter

from etl_assets.errors import EtlError
from etl_assets.lineage.graph import Graph
from etl_assets.lineage.model import Column, Dataset
from etl_assets.lineage.schedules.timing import next_runs, shown

END = {"layer": 9, "database": 14, "table": 42, "column": 26, "type": 15}
# With the width of each in a workbook.
HEADINGS = {
    **{f"{side}_{part}": width for side in ("source", "target") for part, width in END.items()},
    "role": 9,
    "rule": 40,
    "manual": 8,
    "job": 36,
    "job_file": 36,
    "planned_schedule": 40,
    "next_runs": 30,
    "last_run": 40,
}
SHEET_ROWS = 1_048_575
FORMULA = re.compile(r"\s*[=+\-@]")
NUMBER_LIKE = re.compile(r"\d[\d.,:/eE%-]*|true|false", re.IGNORECASE)


def flat_rows(graph: Graph, now: datetime) -> Iterator[list[str]]:
    jobs = {
        job.id: [
            job.name,
            job.file,
            job.planned,
            ", ".join(map(shown, next_runs(job.schedules, now))),
            str(job.last_run or ""),
        ]
        for job in graph.jobs.values()
    }

    def end(dataset: Dataset, column: Column | None) -> list[str]:
        name, kind = column.name if column else "", graph.type_of(dataset, column)
        return [graph.nodes[dataset].layer, dataset.database, str(dataset), name, kind]

    for edge in graph.edges:
        ends = (*end(edge.source, edge.source_column), *end(edge.target, edge.target_column))
        yield [*ends, str(edge.role), edge.rule, "manual" * edge.manual, *jobs[edge.job]]
    for constants in graph.constants.values():
        for each in constants:
            ends = (*[""] * len(END), *end(each.target, each.column))
            yield [*ends, "constant", each.rule, "", *jobs[each.job]]


def flat_csv(graph: Graph, now: datetime) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(HEADINGS)
    writer.writerows(map(_as_text, row) for row in flat_rows(graph, now))
    # Without the byte order mark, Excel reads the file in the system's own code page.
    return text.getvalue().encode("utf-8-sig")


def flat_xlsx(graph: Graph, now: datetime) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True}) as book:
        _add_sheet(book, "lineage", HEADINGS, list(flat_rows(graph, now)))
        _add_sheet(book, "unresolved", {"reason": 160}, [[why] for why in graph.all_unresolved()])
    return content.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run the one as a formula, and turn the other into a number or a date."""
    if FORMULA.match(cell):
        return f"'{cell}"
    return f"{cell}\t" if NUMBER_LIKE.fullmatch(cell) else cell


def _add_sheet(
    book: xlsxwriter.Workbook, name: str, widths: dict[str, int], rows: Sequence[list[str]]
) -> None:
    if len(rows) > SHEET_ROWS:
        raise EtlError(f"{len(rows):,} rows do not fit on a sheet. Export with --format csv.")
    sheet = book.add_worksheet(name)
    bold, text = book.add_format({"bold": True, "bottom": 1}), book.add_format({"num_format": "@"})
    for at, (heading, width) in enumerate(widths.items()):
        sheet.set_column(at, at, max(width, len(heading) + 4), text)
        sheet.write_string(0, at, heading, bold)
    for number, row in enumerate(rows, 1):
        for at, cell in enumerate(row):
            if cell:
                sheet.write_string(number, at, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(widths) - 1)
