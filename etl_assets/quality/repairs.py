"""Decides which failed days to repair, and remembers how often a repair has been no cure."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from etl_assets.days import DayRange, as_ranges, now
from etl_assets.project import Project
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.read_results import REFUSED
from etl_assets.warehouse.verdicts import MATCHES_API, MATCHES_INPUTS, CheckResult

MOST_TRIES = 3
LONGEST_WAIT = timedelta(hours=1)
Place = tuple[str, int | None, date]


class _Attempts(NamedTuple):
    keys: list[str]
    fruitless: int
    interrupted: int
    launched_at: datetime | None


def repairable(
    results: Iterable[CheckResult], *, accept_deletes: bool = False
) -> list[CheckResult]:
    """Loading again cannot cure an unreadable record, an unknown code or a refused deletion."""
    return [
        result
        for result in results
        if result.status == "failed"
        and result.check_name in (MATCHES_API, MATCHES_INPUTS)
        and (accept_deletes or result.reason != REFUSED)
    ]


def days_to_repair(failures: Iterable[CheckResult], history: DayRange) -> dict[str, list[DayRange]]:
    days: dict[str, set[date]] = defaultdict(set)
    for result in failures:
        # A month's verdict is kept under its 1st, which may be before the first partition.
        days[result.table_name].add(min(max(result.day, history.first), history.last))
    return {name: as_ranges(wrong) for name, wrong in days.items()}


def due_repairs(connection: Connection, project: Project) -> list[CheckResult]:
    """Call this when no repair is running: it takes stock of those that have ended."""
    checked = filter(project.is_checked, project.catalog)
    failures = repairable(
        verdicts.findings(connection, checked, project.settings.history, settings=project.settings)
    )
    with connection.transaction():
        rows = connection.execute("""
            delete from etl_admin.repair
            returning table_name, site_id, day, keys, fruitless, interrupted, launched_at
        """)
        earlier: dict[Place, _Attempts] = {row[:3]: _Attempts(*row[3:]) for row in rows}
        due = []
        for result in failures:
            place = (result.table_name, result.site_id, result.day)
            attempts = _taking_stock(earlier.get(place), result)
            connection.execute(
                "insert into etl_admin.repair values ($1, $2, $3, $4, $5, $6, $7)",
                [*place, *attempts],
            )
            if attempts.fruitless < MOST_TRIES and _has_waited(attempts):
                due.append(result)
    return due


def note_launched(connection: Connection, failures: Iterable[CheckResult]) -> None:
    connection.cursor().executemany(
        """
        update etl_admin.repair
        set interrupted = interrupted + (launched_at is not null)::integer, launched_at = $4
        where table_name = $1 and site_id is not distinct from $2 and day = $3
        """,
        [(result.table_name, result.site_id, result.day, now()) for result in failures],
    )


def given_up(connection: Connection) -> dict[str, list[DayRange]]:
    rows = connection.execute(
        """
        select repair.table_name, array_agg(repair.day) from etl_admin.repair
        inner join etl_admin.check_result as result using (table_name, day)
        where repair.fruitless >= $1 and result.status = 'failed'
            and result.site_id is not distinct from repair.site_id
        group by repair.table_name
        """,
        [MOST_TRIES],
    )
    return {name: as_ranges(days) for name, days in rows}


def _taking_stock(attempts: _Attempts | None, result: CheckResult) -> _Attempts:
    if attempts is None or not set(result.sample_keys) <= set(attempts.keys):
        known = attempts.keys if attempts else []
        return _Attempts(sorted({*known, *result.sample_keys}), 0, 0, None)
    # Only a failure found after the repair counts against it. An outage leaves the old one.
    if attempts.launched_at and result.checked_at > attempts.launched_at:
        return _Attempts(attempts.keys, attempts.fruitless + 1, 0, None)
    return attempts


def _has_waited(attempts: _Attempts) -> bool:
    """A repair that keeps ending with no verdict uses up no try, but is launched less often."""
    if attempts.launched_at is None or not attempts.interrupted:
        return True
    wait = min(timedelta(minutes=2 ** min(attempts.interrupted, 10)), LONGEST_WAIT)
    return now() - attempts.launched_at >= wait
