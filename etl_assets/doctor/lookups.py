"""Which fields take their meaning from configuration, and which of their values have none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from etl_assets.doctor.fixes import add_rules
from etl_assets.doctor.report import BLANK, Fix
from etl_assets.files.rules import Rule, days_in_force
from etl_assets.project import Project
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable, Field, OdsTable
from etl_assets.tables.table_file import TableFile, suggestion

Code = int | str | None
Rules = Mapping[str, list[Rule]]
# No HISTORY_START is earlier, so a row from this day covers every record.
ALWAYS = date(2000, 1, 1)


class Use(NamedTuple):
    """The records of one hall and day that agree on a lookup's fields."""

    site_id: int | None
    day: date
    codes: tuple[Code, ...]
    records: int
    # The sums of `Lookup.amounts`.
    sums: tuple[Decimal, ...]


@dataclass(frozen=True)
class Lookup:
    """Fields of one table that share a `mapped_in`. A match on any of them maps the record."""

    table: OdsTable
    mapped_in: str
    config: ConfigTable
    case: str | None
    fields: tuple[Field, ...]
    # For each field, the column of `config` that holds its values.
    columns: tuple[str, ...]

    @property
    def amounts(self) -> list[Field]:
        return [field for field in self.table.fields if field.kind == "decimal" and field.required]

    @property
    def meaning_columns(self) -> list[str]:
        given = (*self.config.key, *self.config.optional, "effective_from")
        return [column.name for column in self.config.columns if column.name not in given]

    def rules(self, rules: Rules) -> list[Rule]:
        column = self.config.case_column or ""
        return [rule for rule in rules[self.config.name] if rule.get(column) == self.case]

    def naming(self, codes: Sequence[Code], rules: Rules) -> list[Rule]:
        """The rows that name these codes, on whatever days and for whatever hall."""
        return [
            rule
            for column, code in zip(self.columns, codes, strict=True)
            for rule in self.rules(rules)
            if code is not None and rule[column] == code
        ]

    def rule_for(self, use: Use, rules: Rules) -> Rule | None:
        for rule in self.naming(use.codes, rules):
            if rule["site_id"] in (None, use.site_id) and use.day in days_in_force(rule):
                return rule
        return None

    def unmapped(self, uses: Iterable[Use], rules: Rules) -> dict[tuple[Code, ...], list[Use]]:
        # Having no pay rules yet is one fact, not a fault in each record.
        if self.config.is_pay_rule and not rules[self.config.name]:
            return {}
        # A required field that is empty has set its record aside, or is allowed to be empty.
        needs_code = not any(field.required for field in self.fields)
        found: dict[tuple[Code, ...], list[Use]] = defaultdict(list)
        for use in uses:
            has_code = any(code is not None for code in use.codes)
            if (has_code or needs_code) and not self.rule_for(use, rules):
                found[use.codes].append(use)
        return found

    def shown_at(self, codes: Sequence[Code]) -> int:
        """Which code to speak of: a name, which people know, before an id."""
        return max(
            range(len(codes)), key=lambda at: (codes[at] is not None, type(codes[at]) is str)
        )

    def fix(self, unmapped: Iterable[Sequence[Code]], rules: Rules) -> Fix:
        """A code that has a row for other days gets no new one, which would overlap it."""
        rows = {}
        for codes in unmapped:
            at = self.shown_at(codes)
            if codes[at] is not None and all(r["site_id"] for r in self.naming(codes, rules)):
                rows[codes[at]] = dict.fromkeys(self.meaning_columns, BLANK) | {
                    self.config.case_column or "": self.case,
                    self.columns[at]: codes[at],
                    "effective_from": ALWAYS,
                }
        choices = (self.config.cases[self.case] if self.case else self.config).choices
        return add_rules(self.config, rows.values(), choices.get(self.meaning_columns[0], ()))


def lookups_of(project: Project) -> list[Lookup]:
    lookups = []
    for table in project.entities:
        for mapped_in in dict.fromkeys(it.mapped_in for it in table.fields if it.mapped_in):
            fields = [field for field in table.fields if field.mapped_in == mapped_in]
            lookups.append(_lookup(table, mapped_in, fields, project.catalog))
    return lookups


def _lookup(table: OdsTable, mapped_in: str, fields: list[Field], catalog: Catalog) -> Lookup:
    targets = {
        f"{config.name}/{case}" if case else config.name: (config, case)
        for config in catalog.of(ConfigTable).values()
        for case in config.cases or [None]
    }
    if mapped_in not in targets:
        message = f"there is no mapping {mapped_in}.{suggestion(mapped_in, list(targets))}"
        raise TableFile.read(table.file).error(message, near=fields[0].name)
    config, case = targets[mapped_in]
    keys = [name for name in config.key if name != config.case_column]
    columns = tuple(keys[0] if len(keys) == 1 else field.name for field in fields)
    if not set(columns) <= set(keys):
        message = f"a field mapped in {mapped_in} must be named {' or '.join(keys)}."
        raise TableFile.read(table.file).error(message, near=fields[0].name)
    return Lookup(table, mapped_in, config, case, tuple(fields), columns)
