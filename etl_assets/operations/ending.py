"""Completes the record of a run that has ended, for which its own process may have had no time."""

from collections import defaultdict

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.operations.failures import main_stage, scrubbed
from etl_assets.operations.runs import DONE, Action, Run, Step
from etl_assets.project import Project
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection

NO_DAYS = DayRange(ALL_DAYS.last, ALL_DAYS.first)
MOST_WARNINGS = 10


def blame(project: Project, run: Run, steps: list[Step], cause: str) -> list[Step]:
    """Marks where a failed run stopped: the steps under way, or else the one that was next."""
    stopped = [step for step in steps if step.status == "running"]
    if all(step.status in DONE for step in steps):
        planned: list[tuple[str, Action]] = [(name, "load") for name in run.loads]
        planned += [(name, "check") for name in run.checks]
        begun = {(step.table_name, step.action) for step in steps}
        waiting = [place for place in planned if place not in begun] or planned[-1:]
        name, action = waiting[0] if waiting else (run.job, "job")
        at = max([run.started_at, *(step.ended_at for step in steps if step.ended_at)])
        same = [step for step in steps if (step.table_name, step.action) == (name, action)]
        stopped = same or [Step(run.run_id, name, action, at)]
        steps += [] if same else stopped
    for step in stopped:
        step.status, step.error = run.status, scrubbed(cause, project.settings)
        step.stage = main_stage(project.catalog.tables.get(step.table_name))
        step.failed_days = str(run.days) if run.days else None
    return stopped


def warn(connection: Connection, project: Project, run: Run, steps: list[Step]) -> list[Step]:
    """Marks the steps that ended well, but left their table with something other than a pass."""
    tables = project.catalog.tables
    done = {s.table_name: s for s in steps if s.status in DONE and s.table_name in tables}
    found = verdicts.findings(
        connection,
        map(tables.__getitem__, done),
        run.days or NO_DAYS,
        run.started_at,
        project.settings,
    )
    texts: dict[str, list[str]] = defaultdict(list)
    for finding in verdicts.summarise(found):
        texts[finding.table_name].append(f"{finding.status.capitalize()}{finding.detail}")
    for name, warnings in texts.items():
        done[name].status, done[name].warnings = "warnings", warnings[:MOST_WARNINGS]
    return [done[name] for name in texts]
