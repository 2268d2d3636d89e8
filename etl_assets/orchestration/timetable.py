"""Which of our schedules write each table, for the lineage commands."""

from zoneinfo import ZoneInfo

from etl_assets.lineage.schedules.timing import Cron
from etl_assets.orchestration.jobs import LOAD_JOB, TICKET_JOB, all_jobs
from etl_assets.orchestration.schedules import build_schedules
from etl_assets.project import Project


def table_schedules(project: Project) -> dict[str, list[Cron]]:
    schedules = build_schedules(project, all_jobs(project))
    return {
        table.name: [
            Cron(str(each.cron_schedule), each.name, ZoneInfo(each.execution_timezone or "UTC"))
            for each in schedules
            if each.job_name == (TICKET_JOB if table.is_tickets else LOAD_JOB)
        ]
        for table in project.catalog
        if project.is_materialisable(table)
    }
