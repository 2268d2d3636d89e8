"""The smallest sets of columns that tell a table's rows apart."""

from itertools import combinations
from math import prod

from etl_assets.profiling.columns import ColumnProfile
from etl_assets.profiling.subject import Subject
from etl_assets.tables.spec import ClosedTable, DerivedTable, OdsTable, Table
from etl_assets.warehouse.connection import Connection, scalar

MOST_COLUMNS_TRIED = 8
WIDEST = 4
# Nearly every set that is no key shows it within these rows. Each of the rest costs a whole scan.
ROWS_TO_SIFT = 5_000
MOST_SCANS = 4


def declared_key(table: Table) -> tuple[str, ...]:
    if isinstance(table, OdsTable):
        return ("site_id", "biz_date", table.key) if table.shape == "per_day" else (table.key,)
    return table.key if isinstance(table, DerivedTable | ClosedTable) else ()


def candidate_keys(
    connection: Connection, subject: Subject, rows: int, columns: list[ColumnProfile]
) -> list[tuple[str, ...]]:
    """Amounts are unique only by chance, so they are in no key."""
    if rows < 2:
        return []
    declared = {*declared_key(subject.table), "scd2_version"}
    distinct = {
        it.name: it.distinct
        for it in columns
        if not it.nulls and it.distinct > 1
        if it.name in declared or not it.type.startswith(("numeric", "double", "real"))
    }
    keys: list[tuple[str, ...]] = [(name,) for name in distinct if distinct[name] == rows]
    parts = [name for name in distinct if distinct[name] < rows]
    parts.sort(key=lambda name: (name not in declared, not name.endswith(("_id", "_date"))))
    scans = 0
    for width in range(2, WIDEST + 1):
        sets = [
            names
            for names in combinations(parts[:MOST_COLUMNS_TRIED], width)
            if prod(distinct[name] for name in names) >= rows
            if not any(set(key) <= set(names) for key in keys)
        ]
        for names in _unique_in_first_rows(connection, subject, sets):
            # However many scans the others took, the declared key gets one.
            scans += not declared.issuperset(names)
            is_tried = scans <= MOST_SCANS or declared.issuperset(names)
            if is_tried and (rows <= ROWS_TO_SIFT or _is_unique(connection, subject, names)):
                keys.append(names)
    return keys


def _unique_in_first_rows(
    connection: Connection, subject: Subject, sets: list[tuple[str, ...]]
) -> list[tuple[str, ...]]:
    if not sets:
        return []
    tests = ", ".join(f"count(distinct ({_values(subject, names)})) = count(*)" for names in sets)
    first = f"(select * from {subject.rows} limit {ROWS_TO_SIFT}) as first_rows"
    results = scalar(connection, f"select array[{tests}] from {first}")
    return [names for names, is_unique in zip(sets, results, strict=True) if is_unique]


def _is_unique(connection: Connection, subject: Subject, names: tuple[str, ...]) -> bool:
    twice = f"select from {subject.rows} group by {_values(subject, names)} having count(*) > 1"
    return not scalar(connection, f"select exists ({twice})")


def _values(subject: Subject, names: tuple[str, ...]) -> str:
    return ", ".join(it.sql for it in subject.attributes if it.name in names)
