"""Runs the checks in a table's header, and gives each hall and day its results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from hashlib import sha256

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange, as_ranges, now, without
from etl_assets.errors import EtlError
from etl_assets.tables.checks import Check
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection, quoted
from etl_assets.warehouse.holds import has_halls
from etl_assets.warehouse.reach import only_checked, reached, shared, unsettled_days, whole_periods
from etl_assets.warehouse.table_rows import kept_days, naming_the_file, parameters_for
from etl_assets.warehouse.verdicts import MATCHES_INPUTS, SAMPLE_SIZE, CheckResult

# Joins a day column to the ranges whose first and last days are in $1 and $2.
WITHIN = """
    unnest($1::date[], $2::date[]) as built (built_from, built_to)
    on {} between built_from and built_to
"""
UNDECIDED = "its checks wait for inputs that are still being loaded or built"


def bad_rows(
    connection: Connection,
    table: DerivedTable,
    checks: Sequence[Check],
    days: list[DayRange],
    calendar: BusinessCalendar,
) -> list[CheckResult]:
    """A result for each check, hall and day with bad rows, in the table as it now stands."""
    parts = shared(days, kept_days(connection, table)) if checks else []
    return [
        result
        for check in checks
        for part in parts
        for result in _bad_rows(connection, table, check, part, calendar)
    ]


def split_undecided(
    connection: Connection, table: DerivedTable, found: list[CheckResult]
) -> tuple[list[CheckResult], list[CheckResult]]:
    """The findings that stand, and the new ones that may only mean that an input is behind."""
    if not found:
        return [], []
    known = {_place(result) for result in _recorded(connection, table, table.checks)}
    new = {_place(result) for result in found} - known
    unsettled = unsettled_days(connection, table) if new else []
    doubtful = {place for place in new if any(place[2] in days for days in unsettled)}
    return (
        [result for result in found if _place(result) not in doubtful],
        [result for result in found if _place(result) in doubtful],
    )


def as_unverified(undecided: Iterable[CheckResult]) -> list[CheckResult]:
    return [
        replace(result, status="unverified", reason=UNDECIDED, changed=0, sample_keys=[])
        for result in undecided
        if result.status == "failed"
    ]


def take_days_to_judge_again(
    connection: Connection, table: DerivedTable, built: list[DayRange], calendar: BusinessCalendar
) -> list[DayRange]:
    """Settles what is owed to inputs that only checks read, and returns what is left to build."""
    # A day may be blocked by rows of another day that were refused too. Those were never written,
    # so no change is noted when they go.
    across = [check for check in table.checks if check.severity == "blocking" and check.own_reach]
    blocked = as_ranges(r.day for r in _recorded(connection, table, across)) if across else []
    if not (causes := only_checked(table)):
        return blocked
    rows = connection.execute(
        "delete from etl_admin.owed_days where table_name = $1 and cause = any($2) "
        "returning first_day, last_day",
        [table.name, list(causes)],
    )
    days = without(whole_periods(table, [DayRange(*row) for row in rows]), built)
    checks = [check for check in table.checks if check.inputs]
    return blocked + _suspect_days(connection, table, checks, days, days, calendar)


def days_affected_within(
    connection: Connection,
    table: DerivedTable,
    changed: list[DayRange],
    built: list[DayRange],
    calendar: BusinessCalendar,
) -> list[DayRange]:
    """The table's other days whose verdicts may have changed along with these days' rows."""
    suspects = []
    for check in table.checks:
        if check.own_reach:
            days = without(whole_periods(table, reached(check.own_reach, changed)), built)
            # A new duplicate was found on its own day, so history need not be searched for it.
            searched = [] if check.kind == "unique" else days
            suspects += _suspect_days(connection, table, [check], days, searched, calendar)
    return suspects


def create_indexes(connection: Connection, table: DerivedTable) -> None:
    for columns in {check.index for check in table.checks} - {()}:
        digest = sha256(repr((table.name, columns)).encode()).hexdigest()[:16]
        connection.execute(
            f"create index if not exists check_{digest} on {table.relation} ({quoted(columns)})"
        )


def forget_results(
    connection: Connection, table: DerivedTable, days: list[DayRange], only: str | None = None
) -> None:
    connection.execute(
        f"""
        delete from etl_admin.check_result where ctid = any(array(
            select result.ctid from etl_admin.check_result as result
            inner join {WITHIN.format("result.day")}
            where result.table_name = $3 and result.check_name = coalesce($4, result.check_name)
        ))
        """,
        [*_ends(days), table.name, only],
    )


def passes(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> list[CheckResult]:
    """A passed result for each loaded hall and day among these, or for today if it has no days."""
    at = now()
    if not table.day:
        return [CheckResult(table.name, None, calendar.today(), MATCHES_INPUTS, at)]
    rows = connection.execute(
        f"select distinct {verdict_columns(table, calendar)[0]}, biz_date "
        f"from billiards_ods.loaded_days inner join {WITHIN.format('biz_date')}",
        _ends(days),
    )
    return [CheckResult(table.name, site_id, day, MATCHES_INPUTS, at) for site_id, day in rows]


def verdict_columns(table: DerivedTable, calendar: BusinessCalendar) -> tuple[str, str, str]:
    """SQL for the hall and the day whose verdict a row counts towards, and for its key as text."""
    return (
        "site_id" if has_halls(table) else "null::bigint",
        f'"{table.day}"' if table.day else f"date '{calendar.today()}'",
        f"concat_ws(':', {quoted(table.key)})",
    )


def results_query(table: DerivedTable, check: Check, calendar: BusinessCalendar) -> str:
    site, day, _ = verdict_columns(table, calendar)
    site = site if "site_id" in check.returns else "null::bigint"
    day = f"date_trunc('month', {day})" if table.grain == "month" else day
    names = quoted(name for name in table.key if name in check.returns)
    key = f"concat_ws(':', {names})"
    keys = f"(array_agg({key} order by {key}))[:{SAMPLE_SIZE}]" if names else "'{}'::text[]"
    inside = f"coalesce({day}::date between $1 and $2, true)" if table.day else "true"
    return (
        f"select {site}::bigint, {day}::date, count(*), {keys} from ({check.bad_rows.sql}\n) "
        f"as bad where {inside} group by 1, 2"
    )


def _bad_rows(
    connection: Connection,
    table: DerivedTable,
    check: Check,
    days: DayRange,
    calendar: BusinessCalendar,
) -> Iterator[CheckResult]:
    where = f":{check.bad_rows.first_line}: check {check.name}"
    with naming_the_file(table, where):
        query = results_query(table, check, calendar)
        rows = connection.execute(query, parameters_for(days, calendar)).fetchall()
    for site_id, day, count, keys in rows:
        if day is None:
            raise EtlError(f"{table.file}{where}: a bad row has no {table.day}.")
        yield CheckResult(
            table_name=table.name,
            site_id=site_id,
            day=day,
            check_name=check.name,
            checked_at=now(),
            status="warning" if check.severity == "warning" else "failed",
            reason=check.about,
            changed=count,
            sample_keys=keys,
        )


def _suspect_days(
    connection: Connection,
    table: DerivedTable,
    checks: list[Check],
    days: list[DayRange],
    searched: list[DayRange],
    calendar: BusinessCalendar,
) -> list[DayRange]:
    """A day that had no bad rows and has none now keeps its verdict without being built."""
    if not days:
        return []
    found = bad_rows(connection, table, checks, searched, calendar)
    found += _recorded(connection, table, checks)
    return shared(as_ranges(result.day for result in found), days)


def _recorded(
    connection: Connection, table: DerivedTable, checks: Iterable[Check]
) -> list[CheckResult]:
    names = {check.name for check in checks}
    return [
        result
        for result in verdicts.findings(connection, [table], ALL_DAYS)
        if result.check_name in names and result.status != "unverified"
    ]


def _place(result: CheckResult) -> tuple[str, int | None, date]:
    return result.check_name, result.site_id, result.day


def _ends(days: list[DayRange]) -> list[list[date]]:
    return [[part.first for part in days], [part.last for part in days]]
