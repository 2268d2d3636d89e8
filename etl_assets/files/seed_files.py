"""Reads a configuration table's CSV file."""

import csv
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable

SHIPPED_SEEDS = Path(str(files("etl_assets.seeds")))
Rule = dict[str, object]


def read_seed_folder(catalog: Catalog, folder: Path) -> Mapping[str, list[Rule]]:
    tables = catalog.of(ConfigTable)
    return {path.stem: read_seed_file(tables[path.stem], path) for path in folder.glob("*.csv")}


def read_seed_file(table: ConfigTable, path: Path) -> list[Rule]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [
        {c.name: row.get(c.name) or None for c in table.columns}
        | {"is_example": row.get("is_example") == "true"}
        for row in rows
    ]
