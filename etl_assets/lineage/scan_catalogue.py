"""Reads the lists of tables and columns that let a scan see through `select *`."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from etl_assets.files.csv_rows import read_csv_rows
from etl_assets.files.header import column_name, name_cells
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.lineage.model import Column, Dataset, JobKind
from etl_assets.lineage.scan_databases import Catalogue, Connection, Databases
from etl_assets.lineage.scan_files import MAX_FILE_BYTES, UnreadableError, read_text
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.sql.session import Session

HEADINGS = ("database", "schema", "table", "column", "type")
MAX_ROWS = 500_000


def read_catalogue(paths: Iterable[Path], dialect: str | None = None) -> Catalogue:
    tables: dict[Dataset, list[Column]] = {}
    for path in paths:
        tables |= _from_ddl(path, dialect) if path.suffix.lower() == ".sql" else _from_csv(path)
    return Catalogue(tables)


def _from_csv(path: Path) -> dict[Dataset, list[Column]]:
    rows = read_csv_rows(path, lambda cell: column_name(cell) in HEADINGS, MAX_FILE_BYTES, MAX_ROWS)
    named, problems = name_cells(path, rows, HEADINGS, required=("table", "column"))
    tables: dict[Dataset, dict[Column, None]] = defaultdict(dict)
    for line, cells in named:
        database, schema, table, column, kind = (cells.get(name, "").lower() for name in HEADINGS)
        if not table or not column:
            problems.append(Problem(path, "give both a table and a column.", line))
        if not schema:
            schema, _, table = table.rpartition(".")
        tables[Dataset(table, schema, database)][Column(column, kind or None)] = None
    if problems:
        raise BadFilesError(problems)
    return {table: list(columns) for table, columns in tables.items()}


def _from_ddl(path: Path, dialect: str | None) -> dict[Dataset, list[Column]]:
    findings = Findings(path, JobKind.SQL_SCRIPT, Databases(dialect=dialect))
    session = Session(findings, Connection())
    try:
        session.run(read_text(path))
    except UnreadableError as error:
        raise BadFilesError([Problem(path, f"{error}.")]) from None
    if not session.created:
        raise BadFilesError([Problem(path, "it has no CREATE TABLE that lists columns.")])
    return session.created
