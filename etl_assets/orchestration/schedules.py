"""The schedules. Each asks the warehouse what is due, so downtime is caught up on the next tick."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import dagster as dg

from etl_assets.days import SHANGHAI, DayRange
from etl_assets.errors import UsageError
from etl_assets.orchestration import tags
from etl_assets.orchestration.activity import is_writing, unfinished_runs
from etl_assets.orchestration.dagster_internals import range_tags
from etl_assets.orchestration.jobs import CHECK_JOB, LOAD_JOB, TICKET_JOB
from etl_assets.orchestration.naming import asset_keys, check_key
from etl_assets.orchestration.resources import peek_at_warehouse
from etl_assets.project import Project
from etl_assets.quality import agenda
from etl_assets.tables.spec import BILLS
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.ticket_load import days_wanting_tickets

Context = dg.ScheduleEvaluationContext
Requests = Iterator[dg.RunRequest]
Plan = Callable[[Project, Context, Connection], Requests]


def build_schedules(project: Project, jobs: Mapping[str, Any]) -> list[dg.ScheduleDefinition]:
    hour = project.settings.business_day_start_hour
    timetable: list[tuple[Plan, str, str]] = [
        (load_closed_days, "5,35 * * * *", LOAD_JOB),
        (load_today, "20 * * * *", LOAD_JOB),
        (fetch_tickets, "50 * * * *", TICKET_JOB),
        (check_recent_days, f"0 {(hour + 1) % 24} * * *", CHECK_JOB),
        (check_history, f"0 {(hour + 2) % 24} * * *", CHECK_JOB),
    ]
    return [
        _schedule(project, plan, cron, jobs[job]) for plan, cron, job in timetable if job in jobs
    ]


def load_today(project: Project, context: Context, connection: Connection) -> Requests:
    """Loads the open day and the snapshots, and builds what they change."""
    runs = unfinished_runs(context.instance, connection)
    if not any(run.tags.get("dagster/schedule_name") == load_today.__name__ for run in runs):
        today = project.settings.calendar.day_of(context.scheduled_execution_time)
        yield _load(project, _all_but_tickets(project), DayRange(today, today))


def load_closed_days(project: Project, context: Context, connection: Connection) -> Requests:
    """Loads each closed day that has not been read since it closed: yesterday, and any gap."""
    if is_writing(context.instance, connection):
        return
    for load in agenda.unread_days(connection, project):
        names = set(load.tables)
        if BILLS in names:
            dated = {table.name for table in project.entities if table.is_dated}
            names |= set(_all_but_tickets(project)) - dated
        yield _load(project, project.catalog.with_descendants(names), load.days, load.site_ids)


def fetch_tickets(project: Project, context: Context, connection: Connection) -> Requests:
    """Fetches the tickets of new and changed bills. A backlog is taken a month each hour."""
    runs = unfinished_runs(context.instance, connection)
    if any(r.job_name == TICKET_JOB or tags.is_set(r, tags.ONLY_TICKETS_LEFT) for r in runs):
        return
    settings = project.settings
    halls = settings.site_ids
    wanting = [
        day
        for table in project.entities
        if table.is_tickets
        for day in days_wanting_tickets(connection, table, halls, settings.history)
    ]
    # The months take turns, so that tickets which always fail cannot starve the others.
    if months := sorted({day.replace(day=1) for day in wanting}):
        month = months[int(context.scheduled_execution_time.timestamp() // 3600) % len(months)]
        days = [day for day in wanting if day.replace(day=1) == month]
        yield dg.RunRequest(tags=range_tags(DayRange(min(days), max(days))))


def check_recent_days(project: Project, _: Context, connection: Connection) -> Requests:
    """Checks the last seven closed days, and older ones that are failed or unverified."""
    if recent := agenda.recent_days(project.settings):
        yield dg.RunRequest(run_key=str(recent), tags=range_tags(recent))
    for days, names in agenda.unsettled_days(connection, project).items():
        yield _check(project, names, days)


def check_history(project: Project, context: Context, connection: Connection) -> Requests:
    """Checks a seventh of the history, so that all of it is checked every week."""
    dated = [t.name for t in project.catalog if project.is_checked(t) and t.is_dated]
    today = context.scheduled_execution_time.date()
    for days in agenda.rolling_days(connection, project.settings, today):
        yield _check(project, dated, days)


def _schedule(project: Project, plan: Plan, cron: str, job: Any) -> dg.ScheduleDefinition:
    def evaluate(context: Context) -> Iterator[dg.RunRequest | dg.SkipReason]:
        try:
            project.settings.require_api()
        except UsageError as error:
            yield dg.SkipReason(str(error))
            return
        with peek_at_warehouse(project) as connection:
            if connection is None:
                yield dg.SkipReason("There is no warehouse yet. Run `etl init`.")
                return
            requests = list(plan(project, context, connection))
        yield from requests
        if not requests:
            yield dg.SkipReason("Nothing is due, or it is in flight already.")

    return dg.ScheduleDefinition(
        name=plan.__name__,
        description=plan.__doc__,
        job=job,
        cron_schedule=cron,
        execution_timezone=SHANGHAI.key,
        execution_fn=evaluate,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def _all_but_tickets(project: Project) -> list[str]:
    return [t.name for t in project.catalog if project.is_materialisable(t) and not t.is_tickets]


def _load(
    project: Project, names: Iterable[str], days: DayRange, site_ids: Iterable[int] = ()
) -> dg.RunRequest:
    return dg.RunRequest(
        run_key=str(days),
        asset_selection=asset_keys(project, names),
        asset_check_keys=[],
        tags=range_tags(days) | tags.for_halls(site_ids),
    )


def _check(project: Project, names: Iterable[str], days: DayRange) -> dg.RunRequest:
    return dg.RunRequest(
        run_key=str(days),
        asset_selection=[],
        asset_check_keys=[check_key(project.catalog[name]) for name in names],
        tags=range_tags(days),
    )
