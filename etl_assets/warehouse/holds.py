"""The halls and days that a blocking check holds back, in its own table and in its readers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from etl_assets.days import ALL_DAYS, DayRange, merged, without
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, copy_rows
from etl_assets.warehouse.reach import only_checked, reached, shared, whole_periods
from etl_assets.warehouse.verdicts import INPUTS_PASSED, CheckResult

COLUMNS = ("table_name", "site_id", "first_day", "last_day", "is_frozen", "origin")


class Hold(NamedTuple):
    # None for every hall.
    site_id: int | None
    days: DayRange
    # Frozen days keep the rows that they had. The others are built, but from a frozen input.
    is_frozen: bool
    # The table whose check failed.
    origin: str

    def covers(self, site_id: int | None, day: date) -> bool:
        return day in self.days and self.site_id in (None, site_id)


def has_halls(table: DerivedTable) -> bool:
    return table.is_dated and any(column.name == "site_id" for column in table.columns)


def is_frozen(holds: Iterable[Hold], site_id: int | None, day: date) -> bool:
    return any(hold.is_frozen and hold.covers(site_id, day) for hold in holds)


def stored_holds(connection: Connection, names: Iterable[str]) -> dict[str, list[Hold]]:
    rows = connection.execute(
        f"select {', '.join(COLUMNS)} from etl_admin.held_days where table_name = any($1)",
        [list(names)],
    )
    holds = defaultdict(list)
    for name, site_id, first, last, *rest in rows:
        holds[name].append(Hold(site_id, DayRange(first, last), *rest))
    return holds


def own_holds(table: DerivedTable, results: Iterable[CheckResult]) -> list[Hold]:
    blocking = {check.name for check in table.checks if check.severity == "blocking"}
    return [
        Hold(result.site_id, days, True, table.name)
        for result in results
        if result.check_name in blocking
        for days in whole_periods(table, [DayRange(result.day, result.day)])
    ]


def inherited_holds(
    connection: Connection, table: DerivedTable, built: list[DayRange]
) -> list[Hold]:
    """An input's frozen day freezes only that day, or its month. All else that it reaches goes on
    being built, or one bad day would stop every running total for good."""
    holds = []
    for name, found in stored_holds(connection, table.inputs.keys() - only_checked(table)).items():
        reach = table.inputs[name]
        for hold in found:
            site_id = hold.site_id if has_halls(table) else None
            if hold.is_frozen and table.is_dated and hold.days != ALL_DAYS:
                same = shared(whole_periods(table, [hold.days]), built)
                holds += [Hold(site_id, days, True, hold.origin) for days in same]
            # What looks back over all of history, such as a card's balance, also crosses halls.
            site_id = None if reach.kind in ("later", "all") else site_id
            doubted = shared(whole_periods(table, reached(reach, [hold.days])), built)
            holds += [Hold(site_id, days, False, hold.origin) for days in doubted]
    return _merged(holds)


def unverified_by(inherited: list[Hold], passes: Iterable[CheckResult]) -> list[CheckResult]:
    results = []
    for result in passes:
        if found := [hold for hold in inherited if hold.covers(result.site_id, result.day)]:
            origins = ", ".join(sorted({hold.origin for hold in found}))
            effect = "held back" if any(hold.is_frozen for hold in found) else "in doubt"
            reason = f"{effect} until the blocking checks of {origins} pass"
            results.append(
                replace(result, check_name=INPUTS_PASSED, status="unverified", reason=reason)
            )
    return results


def replace_holds(
    connection: Connection, table: DerivedTable, built: list[DayRange], holds: list[Hold]
) -> None:
    """Readers owe the days on which a hold begins or ends, even if no row changed."""
    before = stored_holds(connection, [table.name])[table.name]
    kept = [hold._replace(days=days) for hold in before for days in without([hold.days], built)]
    old, new = _by_kind(before), _by_kind([*kept, *holds])
    if old == new:
        return
    connection.execute("delete from etl_admin.held_days where table_name = $1", [table.name])
    rows = (
        (table.name, hold.site_id, hold.days.first, hold.days.last, hold.is_frozen, hold.origin)
        for hold in _merged([*kept, *holds])
    )
    copy_rows(connection, "etl_admin.held_days", COLUMNS, rows)
    changed = [
        days
        for one, other in ((old, new), (new, old))
        for kind, ranges in one.items()
        for days in without(ranges, other.get(kind, ()))
    ]
    ledger.note_change(connection, table.name, changed)


def _by_kind(holds: Iterable[Hold]) -> dict[Hold, list[DayRange]]:
    days = defaultdict(list)
    for hold in holds:
        days[hold._replace(days=ALL_DAYS)].append(hold.days)
    return {kind: merged(ranges) for kind, ranges in days.items()}


def _merged(holds: Iterable[Hold]) -> list[Hold]:
    return [kind._replace(days=days) for kind, ranges in _by_kind(holds).items() for days in ranges]
