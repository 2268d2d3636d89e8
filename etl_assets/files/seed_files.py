"""Reads a folder of configuration CSVs, and refuses all of it if anything is wrong."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from etl_assets.errors import UsageError
from etl_assets.files.cells import CellError
from etl_assets.files.csv_rows import read_csv_rows
from etl_assets.files.header import NamedRow, column_name, name_cells
from etl_assets.files.problems import BadFilesError, Problem
from etl_assets.files.rule_cells import KnownIds, read_rule_cell
from etl_assets.files.rule_checks import find_faults
from etl_assets.files.rules import Rule, case_of
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable
from etl_assets.tables.table_file import suggestion

SHIPPED_SEEDS = Path(str(files("etl_assets.seeds")))
MAX_BYTES = 1_000_000
MAX_ROWS = 2_000


def read_seed_folder(
    catalog: Catalog, folder: Path, known_ids: KnownIds | None = None
) -> Mapping[str, list[Rule]]:
    """The rules of each table that has a file there. `known_ids` exposes ids that lost digits."""
    tables = catalog.of(ConfigTable)
    paths, problems = _find_files(folder, list(tables))
    rules = {}
    for name, path in paths.items():
        try:
            rules[name] = read_seed_file(tables[name], path, known_ids)
        except BadFilesError as error:
            problems += error.problems
    if problems:
        raise BadFilesError(problems)
    return rules


def read_shipped_rules(table: ConfigTable) -> list[Rule]:
    return read_seed_file(table, SHIPPED_SEEDS / f"{table.name}.csv")


def read_seed_file(table: ConfigTable, path: Path, known_ids: KnownIds | None = None) -> list[Rule]:
    names = [column.name for column in table.columns]
    required = [name for name in names if name not in table.optional]
    raw_rows = read_csv_rows(path, lambda cell: column_name(cell) in names, MAX_BYTES, MAX_ROWS)
    rows, problems = name_cells(path, raw_rows, names, required)
    if not (rows or problems or table.may_be_empty):
        message = "this table cannot be empty. Add rows, or remove the file to leave it as it is."
        raise BadFilesError([Problem(path, message)])

    # A row that does not fit the header is one of which no cell could be read.
    rules: dict[int, Rule] = {problem.line: {} for problem in problems}
    for row in rows:
        rules[row.line], unreadable = _read_rule(table, path, row, known_ids or {})
        problems += unreadable
    problems += [Problem(path, *fault) for fault in find_faults(table, rules)]
    if problems:
        raise BadFilesError(problems)
    return list(rules.values())


def _read_rule(
    table: ConfigTable, path: Path, row: NamedRow, known_ids: KnownIds
) -> tuple[Rule, list[Problem]]:
    rule: Rule = {}
    problems = []
    # The case comes first, since it decides what the other cells may hold.
    for column in sorted(table.columns, key=lambda column: column.name != table.case_column):
        cell = row.cells.get(column.name, "")
        try:
            rule[column.name] = read_rule_cell(table, case_of(table, rule), column, cell, known_ids)
        except CellError as error:
            message = f"{cell[:60]!r} {error}" if cell else str(error)
            problems.append(Problem(path, message, row.line, column.name))
    return rule, problems


def _find_files(folder: Path, names: list[str]) -> tuple[dict[str, Path], list[Problem]]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give the folder that holds the CSV files.")
    # A leading dot or tilde marks the lock files of spreadsheet programs.
    visible = sorted(folder.glob("[!.~]*"))
    found: dict[str, Path] = {}
    problems = []
    for path in (path for path in visible if path.suffix.lower() == ".csv"):
        name = path.stem.lower()
        if name not in names:
            hint = suggestion(name, names) or f" The tables are {', '.join(names)}."
            problems.append(Problem(path, f"no configuration table has this name.{hint}"))
        elif name in found:
            problems.append(Problem(path, f"{found[name].name} is for the same table."))
        else:
            found[name] = path
    for path in visible:
        name = path.name.lower().partition(".")[0]
        if name in names and name not in found and path.suffix.lower() != ".csv":
            problems.append(Problem(path, f"only CSV files are read. Save it as {name}.csv."))
    if not found and not problems:
        raise UsageError(f"{folder} holds no CSV file. `etl seed --template DIR` writes them.")
    return found, problems
