"""The failures that no later run has made good."""

from etl_assets.operations.failures import Failure
from etl_assets.operations.resume import left_to_read
from etl_assets.operations.runs import DONE, Run, Step, runs_where, steps_where
from etl_assets.project import Project
from etl_assets.warehouse.connection import Connection, scalar

# An outage fails the same work every hour, and the newest of those failures speaks for them all.
STANDING = """
    (run_id, table_name, action) in (
        select distinct on (table_name, action, first_day, last_day, site_ids)
            run_id, table_name, action
        from etl_admin.table_run as step inner join etl_admin.run using (run_id)
        where step.status in ('failed', 'killed') and not is_overcome
        order by table_name, action, first_day, last_day, site_ids, step.started_at desc
    )
"""
OVERCOME = """
    update etl_admin.table_run as step set is_overcome = true from etl_admin.run
    where run.run_id = step.run_id and step.status in ('failed', 'killed') and not is_overcome
        and table_name = $1 and action = $2 and step.started_at <= $3
        and (first_day, last_day, site_ids) is not distinct from ($4, $5, $6::bigint[])
"""


def standing_failures(connection: Connection, project: Project) -> list[tuple[Run, Step, Failure]]:
    """Oldest first. Those found to be made good are marked, and never looked at again."""
    steps = steps_where(connection, STANDING)
    ids = list({step.run_id for step in steps})
    runs = {run.run_id: run for run in runs_where(connection, "run_id = any($1)", ids)}
    standing = []
    for step in steps:
        run = runs[step.run_id]
        if _is_made_good(connection, project, run, step):
            work = [run.first_day, run.last_day, run.site_ids]
            connection.execute(OVERCOME, [step.table_name, step.action, step.started_at, *work])
        elif failure := step.failure(run):
            standing.append((run, step, failure))
    return standing


def _is_made_good(connection: Connection, project: Project, run: Run, step: Step) -> bool:
    if step.action == "job":
        later = "job = $1 and started_at > $2 and status = any($3) limit 1"
        return bool(runs_where(connection, later, run.job, run.started_at, list(DONE)))
    table = project.catalog.tables.get(step.table_name)
    if not table or not project.is_materialisable(table):
        return True
    # That today loads well is no cure for last March.
    if step.action == "load" and left_to_read(
        connection, project, run, table.name, or_checked=True
    ):
        return False
    query = (
        "select true from etl_admin.table_run where table_name = $1 and action = $2 "
        "and started_at > $3 and status = any($4) limit 1"
    )
    return bool(scalar(connection, query, table.name, step.action, step.started_at, list(DONE)))
