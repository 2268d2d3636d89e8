"""Adds the edges that a person lists in a CSV file, for tools that cannot be scanned."""

import re
from collections.abc import Mapping
from pathlib import Path

from cronsim import CronSimError

from etl_assets.days import SHANGHAI
from etl_assets.files.csv_rows import read_csv_rows
from etl_assets.files.header import column_name, name_cells
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.lineage.graph import Graph, JobCard
from etl_assets.lineage.lookup import Names
from etl_assets.lineage.model import Column, Dataset, Edge, Role
from etl_assets.lineage.schedules.timing import Cron, Schedule
from etl_assets.tables.spec import SCHEMAS
from etl_assets.tables.table_file import suggestion

MANUAL = "manual"
REQUIRED = ("source_table", "target_table")
HEADINGS = (*REQUIRED, "source_column", "target_column", "role", "job", "schedule", "note")
MAX_BYTES, MAX_ROWS = 10_000_000, 50_000
CRON_LIKE = re.compile(r"[\d*][\d*,/-]*(\s+\S+){4}|@\w+")


class _CellError(Exception):
    """Holds the heading and the message."""


def add_manual_edges(graph: Graph, path: Path) -> None:
    rows = read_csv_rows(path, lambda cell: column_name(cell) in HEADINGS, MAX_BYTES, MAX_ROWS)
    named, problems = name_cells(path, rows, HEADINGS, REQUIRED)
    names = Names(graph)
    seen: set[Edge] = set()
    for line, given in named:
        cells = dict.fromkeys(HEADINGS, "") | given
        try:
            source, source_column = _end(graph, names, cells, "source")
            target, target_column = _end(graph, names, cells, "target")
            role, job = _role(cells["role"]), _job(graph, path, cells)
        except _CellError as error:
            problems.append(Problem(path, error.args[1], line, error.args[0]))
            continue
        edge = Edge(source, target, job.id, source_column, target_column, role, cells["note"], True)
        if edge not in seen:
            seen.add(edge)
            graph.add_edge(edge)
    if problems:
        raise BadFilesError(problems)


def _end(
    graph: Graph, names: Names, cells: Mapping[str, str], side: str
) -> tuple[Dataset, Column | None]:
    table, column = cells[f"{side}_table"], cells[f"{side}_column"]
    if not table:
        raise _CellError(f"{side}_table", "this cell is empty.")
    found = names.tables(table)
    if len(found) > 1:
        choices = " or ".join(graph.label(each) for each in found[:5])
        raise _CellError(f"{side}_table", f"{table} could be {choices}.")
    dataset = found[0] if found else _new_table(graph, names, table, side)
    known, node = names.column(dataset, column), graph.nodes[dataset]
    if column and not known and node.relation:
        hint = suggestion(column, list(node.columns))
        raise _CellError(f"{side}_column", f"{dataset} has no column {column}.{hint}")
    return dataset, Column(known or column.lower()) if column else None


def _new_table(graph: Graph, names: Names, text: str, side: str) -> Dataset:
    qualified, _, database = text.lower().partition("@")
    schema, _, name = qualified.rpartition(".")
    if not name:
        raise _CellError(f"{side}_table", f"{text} is not a name like schema.table.")
    if schema in SCHEMAS and not database:
        hint = suggestion(qualified, [str(d) for d, node in graph.nodes.items() if node.relation])
        raise _CellError(f"{side}_table", f"the warehouse has no table {text}.{hint}")
    dataset = Dataset(name, schema, database)
    graph.note(dataset)
    names.add(dataset)
    return dataset


def _role(text: str) -> Role:
    try:
        return Role(text.lower() or Role.VALUE)
    except ValueError:
        raise _CellError("role", f"write one of {', '.join(Role)}, or nothing.") from None


def _job(graph: Graph, path: Path, cells: Mapping[str, str]) -> JobCard:
    name, when = cells["job"] or path.name, " ".join(cells["schedule"].split())
    job = graph.jobs.setdefault(
        f"{MANUAL}:{name}", JobCard(f"{MANUAL}:{name}", name, MANUAL, str(path))
    )
    if when and not cells["job"]:
        raise _CellError("job", "name the job that has this schedule.")
    if when:
        try:
            is_cron = CRON_LIKE.fullmatch(when)
            schedule = Cron(when, MANUAL, SHANGHAI) if is_cron else Schedule(when, MANUAL)
        except CronSimError as error:
            raise _CellError("schedule", f"{str(error).lower()} in this cron expression.") from None
        job.schedules = tuple(dict.fromkeys((*job.schedules, schedule)))
    return job
