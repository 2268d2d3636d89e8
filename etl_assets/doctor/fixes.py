"""Words a correction as the line to write, and the file to write it in."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from etl_assets.doctor.report import Fix
from etl_assets.files.rules import Rule, as_text
from etl_assets.tables.catalog import SHIPPED_TABLES
from etl_assets.tables.spec import ConfigTable, Field, OdsTable


@dataclass(frozen=True)
class SpecFile:
    """The user's copy of an ODS table's file, which may not have been made yet."""

    table: OdsTable
    user_tables: Path | None

    @property
    def path(self) -> str:
        return f"{self.user_tables or '$ETL_TABLES_DIR'}/ods/{self.table.name}.toml"

    @property
    def copy_command(self) -> str | None:
        is_ours = self.table.file.is_relative_to(SHIPPED_TABLES)
        return f"etl table copy {self.table.name}" if is_ours else None

    def set(self, key: str, value: object) -> Fix:
        return self._fix(key, _toml(value))

    def set_field(self, field: Field) -> Fix:
        entries = {
            "from": field.source,
            "formerly": field.formerly,
            "type": field.kind,
            "required": field.required and field.name not in (self.table.key, self.table.time),
            "may_be_null": field.may_be_null,
            "positive": field.positive,
            "personal": field.personal,
            "mapped_in": field.mapped_in,
        }
        written = {key: value for key, value in entries.items() if value} | {"about": field.about}
        pairs = ", ".join(f"{key} = {_toml(value)}" for key, value in written.items())
        return self._fix(field.name, f"{{ {pairs} }}")

    def _fix(self, key: str, value: str) -> Fix:
        return Fix(self.path, [f"{key} = {value}"], self.copy_command, "etl init", key)


def add_rules(table: ConfigTable, rules: Iterable[Rule], choices: tuple[str, ...]) -> Fix:
    """Rows in the column order of the file that `etl seed --template` writes."""
    lines = [_csv(as_text(rule.get(column.name)) for column in table.columns) for rule in rules]
    file = f"DIR/{table.name}.csv"
    return Fix(file, lines, "etl seed --template DIR", "etl seed DIR", choices=choices)


def _toml(value: object) -> str:
    """TOML writes strings, booleans and lists of them as JSON does."""
    return json.dumps(value, ensure_ascii=False)


def _csv(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
