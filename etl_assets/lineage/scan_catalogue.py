"""Reads the lists of tables and columns that let a scan see through `select *`."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic_settings import BaseSettings

from etl_assets.files.csv_rows import HEADER_WITHIN_ROWS, Row, read_csv_rows
from etl_assets.files.header import NamedRow, column_name, name_cells
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.lineage.model import Column, Dataset, JobKind
from etl_assets.lineage.own.relations import Relations
from etl_assets.lineage.scan_databases import Connection, Databases
from etl_assets.lineage.scan_files import MAX_FILE_BYTES, UnreadableError, read_text
from etl_assets.lineage.scan_findings import Findings
from etl_assets.lineage.sql.session import Session
from etl_assets.settings import Settings, env_file
from etl_assets.tables.catalog import load_catalog

# Ours, and those of information_schema.columns and Oracle's all_tab_columns.
HEADINGS = {
    **{name: name for name in ("database", "schema", "table", "column", "type")},
    **dict.fromkeys(("table_schema", "owner"), "schema"),
    **dict.fromkeys(("ordinal_position", "column_id"), "position"),
    "table_catalog": "database",
    "table_name": "table",
    "column_name": "column",
    "data_type": "type",
}
MAX_ROWS = 500_000


class _TablesSetting(BaseSettings):
    model_config = Settings.model_config

    etl_tables_dir: Path | None = None


def own_tables() -> Relations:
    """Whatever may be wrong with the other settings."""
    folder = _TablesSetting(_env_file=env_file()).etl_tables_dir
    return Relations(load_catalog(folder and folder.expanduser()))


def read_catalogue(
    paths: Iterable[Path], dialect: str | None = None
) -> dict[Dataset, list[Column]]:
    tables: dict[Dataset, list[Column]] = {}
    for path in paths:
        tables |= _from_ddl(path, dialect) if path.suffix.lower() == ".sql" else _from_csv(path)
    return tables


def _from_csv(path: Path) -> dict[Dataset, list[Column]]:
    rows = read_csv_rows(path, lambda cell: column_name(cell) in HEADINGS, MAX_FILE_BYTES, MAX_ROWS)
    named, problems = name_cells(path, *_with_our_headings(rows), required=("table", "column"))
    tables: dict[Dataset, dict[Column, None]] = defaultdict(dict)
    for line, cells in sorted(named, key=_position):
        database, schema, table, column, kind = (
            cells.get(name, "").lower()
            for name in ("database", "schema", "table", "column", "type")
        )
        if not table or not column:
            problems.append(Problem(path, "give both a table and a column.", line))
        if not cells.get("position", "0").isdecimal():
            problems.append(Problem(path, "the column's position is not a whole number.", line))
        if not schema:
            schema, _, table = table.rpartition(".")
        # MySQL calls its only catalogue `def`.
        dataset = Dataset(table, schema, "" if database == "def" else database)
        tables[dataset][Column(column, kind or None)] = None
    if problems:
        raise BadFilesError(problems)
    return {table: list(columns) for table, columns in tables.items()}


def _with_our_headings(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """Also gives the headings to accept, which are all that the header has."""
    for at, (line, cells) in enumerate(rows[:HEADER_WITHIN_ROWS]):
        names = [HEADINGS.get(name, name) for name in map(column_name, cells)]
        if "table" in names or "column" in names:
            return [*rows[:at], Row(line, names), *rows[at + 1 :]], names
    return rows, ["table", "column"]


def _position(row: NamedRow) -> int:
    position = row.cells.get("position", "")
    return int(position) if position.isdecimal() else 0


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
