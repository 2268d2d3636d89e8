"""What a run left undone. Each window is stored as it is read, so a retry asks for the rest."""

from datetime import date
from typing import NamedTuple

from etl_assets.days import DayRange, as_ranges, merged, without
from etl_assets.operations.runs import DONE, Run, runs_where, steps_where
from etl_assets.project import Project
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.verdicts import MATCHES_API

READ_SINCE = """
    select site_id, day from etl_admin.newest_read where table_name = $1 and started_at >= $2
    union
    select site_id, day from etl_admin.check_result
    where table_name = $1 and checked_at >= $2 and check_name = $3 and status = 'passed' and $4
"""


class Unread(NamedTuple):
    # Empty for every hall.
    site_ids: tuple[int, ...]
    days: DayRange


def tables_left(connection: Connection, run: Run) -> list[str]:
    condition = "run_id = $1 and action = 'load' and status = any($2)"
    done = {step.table_name for step in steps_where(connection, condition, run.run_id, list(DONE))}
    return [name for name in run.loads if name not in done]


def left_to_read(
    connection: Connection, project: Project, run: Run, name: str, *, or_checked: bool = False
) -> list[Unread]:
    """The run's halls and days with no complete read stored since this table was first tried."""
    table, settings, days = project.catalog[name], project.settings, run.days
    # Tickets need no resuming: each load asks only for those that are lacking.
    if not isinstance(table, OdsTable) or table.is_tickets or not days:
        return []
    since = _first_attempt(connection, run, name).started_at
    reads = connection.execute(READ_SINCE, [name, since, MATCHES_API, or_checked]).fetchall()
    unread = []
    for hall in settings.halls(run.site_ids):
        read = [day for site_id, day in reads if site_id in (hall.site_id, None)]
        trading = settings.history & DayRange(hall.first_day, date.max)
        if table.is_dated:
            lacking = without([days & trading], as_ranges(read))
        else:
            lacking = [days] if trading and not read else []
        unread += [Unread((hall.site_id,), part) for part in lacking]
    if table.scope == "tenant":
        return [Unread((), part) for part in merged(part.days for part in unread)]
    return unread


def _first_attempt(connection: Connection, run: Run, name: str) -> Run:
    while parents := runs_where(connection, "run_id = $1", run.parent_run_id):
        if name not in tables_left(connection, parents[0]):
            break
        run = parents[0]
    return run
