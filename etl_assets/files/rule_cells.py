"""Reads one cell of a configuration file as its column declares."""

from collections.abc import Collection, Mapping
from datetime import date
from decimal import Decimal

from etl_assets.days import ALL_DAYS
from etl_assets.files import cells
from etl_assets.files.cells import CellError
from etl_assets.tables.spec import Case, Column, ConfigTable

# Per column name, the ids that the warehouse has met.
KnownIds = Mapping[str, Collection[int]]

_UNIT_READERS = {"yuan": cells.read_yuan, "hours": cells.read_number, "ratio": cells.read_ratio}
# Far above any real rule, and low enough that pay computed from one fits its column.
_UNIT_MAXIMUMS = {"yuan": 1_000_000, "hours": 10_000, "ratio": 1}


def read_rule_cell(
    table: ConfigTable, case: Case | None, column: Column, cell: str, known_ids: KnownIds
) -> object:
    name = column.name
    if not cell:
        if name not in table.optional:
            raise CellError("must be filled in.")
        return False if column.type == "boolean" else None
    if choices := (case and case.choices.get(name)) or table.choices.get(name):
        return cells.read_choice(cell, choices)
    match column.type.partition("(")[0]:
        case "boolean":
            return cells.read_flag(cell)
        case "date":
            return _read_day(cell, may_be_open=name in table.optional)
        case "bigint":
            return _in_range(table, name, cells.read_id(cell, known_ids.get(name, ())))
        case "integer":
            return _in_range(table, name, cells.read_integer(cell, bits=32))
        case "numeric":
            read = _UNIT_READERS[table.units[name]] if name in table.units else cells.read_number
            return _in_range(table, name, read(cell))
    return cell


def _read_day(cell: str, *, may_be_open: bool) -> date | None:
    day = cells.read_date(cell)
    if may_be_open and day == date.max:
        return None
    if day not in ALL_DAYS:
        raise CellError(f"is not within {ALL_DAYS}.")
    return day


def _in_range(table: ConfigTable, name: str, number: int | Decimal) -> int | Decimal:
    unit = table.units.get(name)
    minimum = table.minimums.get(name, 0 if unit else None)
    if minimum is not None and number < minimum:
        raise CellError("is negative." if minimum == 0 else f"is less than {minimum}.")
    if unit and number > _UNIT_MAXIMUMS[unit]:
        hint = " Write a share as 0.4 or 40%." if unit == "ratio" else ""
        raise CellError(f"is more than {_UNIT_MAXIMUMS[unit]:,}.{hint}")
    return number
