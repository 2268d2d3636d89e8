"""A row of configuration, wherever it comes from."""

from decimal import Decimal
from typing import Any

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.tables.spec import Case, ConfigTable

# A value for each column of its table. An empty cell is None.
Rule = dict[str, Any]


def case_of(table: ConfigTable, rule: Rule) -> Case | None:
    return table.cases.get(rule.get(table.case_column, "")) if table.case_column else None


def days_in_force(rule: Rule) -> DayRange:
    return DayRange(rule["effective_from"], rule["effective_to"] or ALL_DAYS.last) & ALL_DAYS


def days_in_words(days: DayRange) -> str:
    return f"{days.first} onwards" if days.last == ALL_DAYS.last else str(days)


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return "" if value is None else str(value)
