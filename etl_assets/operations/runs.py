"""The record of runs and their steps. Any process may write any part of a run."""

import re
from dataclasses import asdict, dataclass, field, fields
from datetime import date, datetime, timedelta
from typing import Literal

from psycopg.rows import class_row

from etl_assets.days import DayRange, now
from etl_assets.errors import UsageError
from etl_assets.operations.failures import Failure, Stage
from etl_assets.warehouse.connection import Connection, quoted, scalar
from etl_assets.warehouse.tally import Tally

KEPT_FOR = timedelta(days=90)
SHORT_ID = 8
Action = Literal["load", "check", "job"]
Status = Literal["running", "succeeded", "warnings", "failed", "killed", "canceled", "unknown"]
DONE = ("succeeded", "warnings")
FAILED = ("failed", "killed")
COUNTS = ("fetched", "added", "changed", "deleted", "set_aside", "held_back", "days_written")


@dataclass
class Run:
    run_id: str
    job: str
    launched_by: str
    started_at: datetime
    ended_at: datetime | None = None
    status: Status = "running"
    first_day: date | None = None
    last_day: date | None = None
    # Empty for every hall.
    site_ids: list[int] = field(default_factory=list)
    accept_deletes: bool = False
    missing_only: bool = False
    # The tables that it set out to load or build, and to check.
    loads: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    # The run that this one resumes.
    parent_run_id: str | None = None
    resume: str | None = None

    @property
    def days(self) -> DayRange | None:
        return DayRange(self.first_day, self.last_day) if self.first_day and self.last_day else None


@dataclass
class Step:
    run_id: str
    table_name: str
    action: Action
    started_at: datetime
    ended_at: datetime | None = None
    status: Status = "running"
    fetched: int = 0
    added: int = 0
    changed: int = 0
    deleted: int = 0
    set_aside: int = 0
    held_back: int = 0
    days_written: int = 0
    requests: int | None = None
    cpu_seconds: float | None = None
    peak_memory_mb: int | None = None
    warnings: list[str] = field(default_factory=list)
    stage: Stage | None = None
    failed_days: str | None = None
    error: str | None = None

    @property
    def tally(self) -> Tally:
        return Tally(**{name: getattr(self, name) for name in COUNTS})

    def count(self, tally: Tally) -> None:
        for name in COUNTS:
            setattr(self, name, getattr(tally, name))

    def failure(self, run: Run) -> Failure | None:
        if self.error is None:
            return None
        return Failure(self.stage, self.table_name, self.failed_days, self.error, run.resume)


RUN_COLUMNS = quoted(column.name for column in fields(Run))
STEP_COLUMNS = quoted(column.name for column in fields(Step))


def is_alive(connection: Connection, run_id: str) -> bool:
    """Whether any process holds the lock that is named after the run."""
    query = "select not pg_try_advisory_xact_lock(hashtextextended($1, 0))"
    return bool(scalar(connection, query, run_id))


def open_run(connection: Connection, run: Run) -> None:
    """Each of a run's processes calls this, and the first one records it."""
    _insert(connection, "run", run, "(run_id) do update set processes = run.processes + 1")


def leave_run(connection: Connection, run_id: str) -> None:
    query = "update etl_admin.run set processes = processes - 1 where run_id = $1"
    connection.execute(query, [run_id])


def end_run(connection: Connection, run: Run) -> None:
    connection.execute(
        "update etl_admin.run set status = $2, ended_at = $3 where run_id = $1",
        [run.run_id, run.status, run.ended_at],
    )


def save_step(connection: Connection, step: Step) -> None:
    new = quoted((column.name for column in fields(Step)), "excluded.")
    replace = f"(run_id, table_name, action) do update set ({STEP_COLUMNS}) = ({new})"
    _insert(connection, "table_run", step, replace)


def runs_where(connection: Connection, clauses: str, *parameters: object) -> list[Run]:
    query = f"select {RUN_COLUMNS} from etl_admin.run where {clauses}"
    return connection.cursor(row_factory=class_row(Run)).execute(query, parameters).fetchall()


def steps_where(connection: Connection, condition: str, *parameters: object) -> list[Step]:
    query = f"select {STEP_COLUMNS} from etl_admin.table_run where {condition} order by started_at"
    return connection.cursor(row_factory=class_row(Step)).execute(query, parameters).fetchall()


def steps_of(connection: Connection, run_id: str) -> list[Step]:
    return steps_where(connection, "run_id = $1", run_id)


def find_run(connection: Connection, beginning: str) -> Run:
    if not re.fullmatch(r"[0-9a-f-]{4,36}", beginning.lower()):
        raise UsageError(f"{beginning!r} is not a run's id, or four or more characters of one.")
    found = runs_where(connection, "starts_with(run_id, $1) limit 2", beginning.lower())
    if not found:
        raise UsageError(f"There is no run {beginning} in the last {KEPT_FOR.days} days.")
    if found[1:]:
        raise UsageError(f"Several runs begin with {beginning}. Give more of the id.")
    return found[0]


def forget_old_runs(connection: Connection) -> None:
    """Each job's newest run stays, so that a failure is never taken for cured by mere age."""
    connection.execute(
        """
        with gone as (
            delete from etl_admin.run as old where started_at < $1 and exists (
                select from etl_admin.run where job = old.job and started_at > old.started_at
            )
            returning run_id
        )
        delete from etl_admin.table_run where run_id in (select run_id from gone)
        """,
        [now() - KEPT_FOR],
    )


def _insert(connection: Connection, table: str, row: Run | Step, on_conflict: str) -> None:
    values = asdict(row)
    places = ", ".join(f"${number}" for number in range(1, len(values) + 1))
    connection.execute(
        f"insert into etl_admin.{table} ({quoted(values)}) values ({places}) "
        f"on conflict {on_conflict}",
        list(values.values()),
    )
