"""Writes rules as the CSV files that `etl seed` reads and a spreadsheet opens unharmed."""

import csv
from collections.abc import Mapping
from pathlib import Path

from etl_assets.errors import UsageError
from etl_assets.files.rules import Rule, as_text
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable

# From twelve digits on, Excel shows and saves a number in scientific notation.
LONG_ID = 10**11


def write_seed_folder(
    catalog: Catalog, rules: Mapping[str, list[Rule]], folder: Path
) -> dict[str, Path]:
    """Writes all of the files or, if one exists, none: a mixture of old and new would mislead."""
    paths = {name: folder / f"{name}.csv" for name in rules}
    if taken := [path.name for path in paths.values() if path.exists()]:
        raise UsageError(
            f"{folder} already holds {', '.join(taken)}. Nothing was written; name a new folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in paths.items():
        columns = [column.name for column in catalog.of(ConfigTable)[name].columns]
        # Without the byte order mark, Excel reads the file in the system's own code page.
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            writer.writerows([_cell(rule[column]) for column in columns] for rule in rules[name])
    return paths


def _cell(value: object) -> str:
    # The tab makes a spreadsheet take the id for text, and is kept when it saves.
    return f"{value}\t" if isinstance(value, int) and value >= LONG_ID else as_text(value)
