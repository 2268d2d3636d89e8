"""Runs as `etl runs` shows them. It only reads, and needs nothing of Dagster's."""

from dataclasses import dataclass

from etl_assets.operations.ending import blame
from etl_assets.operations.failures import KILLED, Failure
from etl_assets.operations.runs import Run, Step, is_alive, runs_where, steps_of
from etl_assets.project import Project
from etl_assets.warehouse.connection import Connection


@dataclass(frozen=True)
class RunReport:
    run: Run
    steps: list[Step]

    @property
    def failures(self) -> list[Failure]:
        return [failure for step in self.steps if (failure := step.failure(self.run))]

    @property
    def not_run(self) -> list[str]:
        begun = {(step.table_name, step.action) for step in self.steps}
        names = [name for name in self.run.loads if (name, "load") not in begun]
        names += [name for name in self.run.checks if (name, "check") not in begun]
        return list(dict.fromkeys(names))


def report_on(connection: Connection, project: Project, run: Run) -> RunReport:
    is_killed = (
        run.status == "running"
        and not is_alive(connection, run.run_id)
        and runs_where(connection, "run_id = $1 and processes > 0", run.run_id)
    )
    steps = steps_of(connection, run.run_id)
    if is_killed:
        run.status = "killed"
        blame(project, run, steps, KILLED)
    return RunReport(run, steps)


def newest_runs(connection: Connection, project: Project, limit: int) -> list[RunReport]:
    runs = runs_where(connection, "true order by started_at desc limit $1", limit)
    return [report_on(connection, project, run) for run in runs]
