"""Finds every table's file, ours and the user's, and puts the tables in dependency order."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from etl_assets.errors import UsageError
from etl_assets.tables.derived_file import Surroundings, read_python_table, read_sql_table
from etl_assets.tables.ods_file import read_ods_table
from etl_assets.tables.spec import (
    LOADED_DAYS,
    SITE_PROFILES,
    ClosedTable,
    ConfigTable,
    DerivedTable,
    Layer,
    Table,
)
from etl_assets.tables.stored_file import read_closed_table, read_config_table, read_import_table
from etl_assets.tables.table_file import NAME_PATTERN, TableFile, TableFileError, suggestion

SHIPPED_TABLES = Path(str(files("etl_assets.sql")))
USER_FOLDERS = ("ods", "dwd", "dws")
# Beside a table's file, in place of its suffix: the examples that `etl test` runs.
EXAMPLES_SUFFIX = ".test.toml"
# Per folder: the suffixes of table files, the pattern that names must fit, and that rule in words.
NAMING = {
    "ods": (
        (".toml",),
        rf"(?!dwd_|dim_|dws_|cfg_|import_|{LOADED_DAYS}$|{SITE_PROFILES}$)",
        "an ODS table is named after its entity, with no other layer's prefix",
    ),
    "imports": ((".toml",), "import_", "an import table's name begins with import_"),
    "config": ((".toml",), "cfg_", "a configuration table's name begins with cfg_"),
    "closed": ((".toml",), "closed_", "a closed table's name begins with closed_"),
    "dwd": ((".sql", ".py"), "dwd_|dim_", "a DWD table's name begins with dwd_ or dim_"),
    "dws": ((".sql", ".py"), "dws_", "a DWS table's name begins with dws_"),
}
Kind = TypeVar("Kind", bound=Table)


@dataclass(frozen=True)
class Catalog:
    """Every table, each after the tables that it reads."""

    tables: Mapping[str, Table]

    def __iter__(self) -> Iterator[Table]:
        return iter(self.tables.values())

    def __getitem__(self, name: str) -> Table:
        if name not in self.tables:
            raise UsageError(f"There is no table {name}.{suggestion(name, list(self.tables))}")
        return self.tables[name]

    def of(self, kind: type[Kind]) -> dict[str, Kind]:
        return {table.name: table for table in self if isinstance(table, kind)}

    def with_descendants(self, names: Iterable[str]) -> list[str]:
        found = set(names)
        for table in self.of(DerivedTable).values():
            if found & table.parents:
                found.add(table.name)
        return [name for name in self.tables if name in found]


def load_catalog(user_tables: Path | None = None) -> Catalog:
    if user_tables and not user_tables.is_dir():
        raise UsageError(f"Bad setting ETL_TABLES_DIR: {user_tables} is not a folder")
    found = {folder: _files(SHIPPED_TABLES, folder) for folder in NAMING}
    if user_tables:
        for folder in USER_FOLDERS:
            found[folder] |= _files(user_tables, folder)
    for name in found["ods"].keys() & found["closed"].keys():
        raise found["ods"][name].error("this name belongs to a table of the closed payrolls.")

    readers = {
        "ods": read_ods_table,
        "imports": read_import_table,
        "config": read_config_table,
        "closed": read_closed_table,
    }
    sources: dict[str, Table] = {
        name: read(file) for folder, read in readers.items() for name, file in found[folder].items()
    }
    around = Surroundings(_relations(sources, found), sources)
    layers: tuple[Layer, ...] = ("dwd", "dws")
    derived = {
        name: (read_python_table if file.path.suffix == ".py" else read_sql_table)(
            file, layer, around
        )
        for layer in layers
        for name, file in found[layer].items()
    }
    return Catalog({**sources, **{name: derived[name] for name in _build_order(derived)}})


def is_examples_file(path: Path) -> bool:
    return path.name.lower().endswith(EXAMPLES_SUFFIX)


def _files(root: Path, folder: str) -> dict[str, TableFile]:
    suffixes, pattern, rule = NAMING[folder]
    found: dict[str, TableFile] = {}
    # A leading dot, underscore or tilde marks editors' own files and Python's.
    for path in sorted((root / folder).glob("[!._~]*")):
        if path.suffix.lower() not in (".toml", ".sql", ".py") or is_examples_file(path):
            continue
        if path.suffix not in suffixes:
            raise TableFileError(path, 1, f"files in {folder}/ end in {' or '.join(suffixes)}.")
        if not re.match(NAME_PATTERN, path.stem) or not re.match(pattern, path.stem):
            raise TableFileError(path, 1, f"{rule}, in lower case and at most 50 characters long.")
        if path.stem.endswith(("_ex", "_current", "_on")):
            raise TableFileError(path, 1, "names that end in _ex, _current or _on are generated.")
        if path.stem in found:
            raise TableFileError(path, 1, f"{found[path.stem].path.name} defines this table too.")
        found[path.stem] = TableFile.read(path)
    return found


def _relations(
    sources: Mapping[str, Table], found: Mapping[str, Mapping[str, TableFile]]
) -> dict[str, str]:
    relations = {f"billiards_ods.{name}": name for name in (LOADED_DAYS, SITE_PROFILES)}
    for name, table in sources.items():
        relations[table.relation] = name
        if not isinstance(table, ClosedTable):
            suffix = "_on" if isinstance(table, ConfigTable) else "_current"
            relations[table.relation + suffix] = name
    for layer in ("dwd", "dws"):
        relations |= {f"billiards_{layer}.{name}": name for name in found[layer]}
    return relations


def _build_order(derived: Mapping[str, DerivedTable]) -> list[str]:
    graph = {
        name: [parent for parent in table.inputs if parent in derived]
        for name, table in derived.items()
    }
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle: list[str] = error.args[1][::-1]
        # Our own tables have no cycle, so the file to correct is one of the user's.
        index = max(
            range(len(cycle) - 1),
            key=lambda at: not derived[cycle[at]].file.is_relative_to(SHIPPED_TABLES),
        )
        table, parent = derived[cycle[index]], derived[cycle[index + 1]]
        raise TableFile(table.file, table.text).error(
            f"these tables form a cycle: {' reads '.join(cycle)}.", near=parent.relation
        ) from None
