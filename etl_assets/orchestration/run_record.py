"""Copies what Dagster knows of a run into our own record: its plan at first, and then its end."""

import shlex
from contextlib import suppress
from datetime import datetime
from typing import Any

import dagster as dg

from etl_assets.days import SHANGHAI, now
from etl_assets.errors import UsageError
from etl_assets.operations import ending, runs
from etl_assets.operations.failures import KILLED, main_stage, scrubbed
from etl_assets.operations.runs import SHORT_ID, Action, Run, Status, Step
from etl_assets.orchestration import dagster_internals as internals
from etl_assets.orchestration import tags
from etl_assets.project import Project
from etl_assets.tables.spec import ImportTable, OdsTable
from etl_assets.warehouse.connection import Connection

Event = dg.DagsterEventType
STEP_EVENTS = {Event.STEP_START, Event.STEP_SUCCESS, Event.STEP_FAILURE}
INTERRUPTED = "It was stopped by a signal, or from the UI."
# The command that does the work of each job which is not about tables.
COMMANDS = {
    "backup": "backup",
    "check_cutoff": "cutoff",
    "init_ods_schema": "init",
    "init_dwd_schema": "init",
    "init_dws_schema": "init",
    "manual_ingest": "ingest",
    "ods_json_archive": "archive",
    "seed_dws_config": "seed",
}


def planned_run(instance: dg.DagsterInstance, project: Project, run: dg.DagsterRun) -> Run:
    places = [_place(project, run, key) for key in internals.planned_steps(instance, run)]
    order = {name: at for at, name in enumerate(project.catalog.tables)}
    places.sort(key=lambda place: order.get(place[0], 0))
    loads = [name for name, action in places if action == "load"]
    policy = tags.policy_in(run)
    planned = Run(
        run_id=run.run_id,
        job=_job_name(project, run, loads),
        launched_by=internals.launched_by(run),
        started_at=now(),
        accept_deletes=policy.accept_deletes,
        missing_only=policy.missing_only,
        loads=loads,
        checks=[name for name, action in places if action == "check"],
        parent_run_id=tags.resumed_by(run),
    )
    # Tags are typed by hand. A bad one fails the steps, and that too must be recorded.
    with suppress(UsageError, ValueError):
        planned.site_ids = tags.halls_in(run)
        if days := internals.days_in(run):
            planned.first_day, planned.last_day = days.first, days.last
    if words := _resume_words(run, planned):
        environment = ["--env", project.settings.etl_env] if project.settings.etl_env else []
        planned.resume = shlex.join(["etl", *words, *environment])
    return planned


def record_end(
    instance: dg.DagsterInstance, connection: Connection, project: Project, run_id: str
) -> None:
    """Does nothing while the run goes on, and nothing a second time."""
    record = instance.get_run_record_by_id(run_id)
    if not record or not record.dagster_run.is_finished:
        return
    with connection.transaction():
        if not runs.runs_where(connection, "run_id = $1", run_id):
            unseen = planned_run(instance, project, record.dagster_run)
            unseen.started_at = _moment(record.start_time or record.create_timestamp.timestamp())
            runs.open_run(connection, unseen)
        for run in runs.runs_where(
            connection, "run_id = $1 and ended_at is null for no key update", run_id
        ):
            run.ended_at = _moment(record.end_time or record.update_timestamp.timestamp())
            for step in _conclude(instance, connection, project, record.dagster_run, run):
                runs.save_step(connection, step)
            runs.end_run(connection, run)


def record_ends(
    instance: dg.DagsterInstance, connection: Connection, project: Project, since: datetime
) -> None:
    """No step can know that it is its run's last, so ends are copied afterwards."""
    for run_id in internals.unrecorded_ends(connection, since):
        record_end(instance, connection, project, run_id)
    for run in runs.runs_where(connection, "ended_at is null"):
        # A restored backup has the runs that were under way when it was made.
        if not instance.get_run_by_id(run.run_id) and not runs.is_alive(connection, run.run_id):
            connection.execute(
                "with lost as (update etl_admin.run set status = 'unknown', ended_at = started_at "
                "where run_id = $1 and ended_at is null) "
                "delete from etl_admin.table_run where run_id = $1 and status = 'running'",
                [run.run_id],
            )


def _conclude(
    instance: dg.DagsterInstance,
    connection: Connection,
    project: Project,
    theirs: dg.DagsterRun,
    run: Run,
) -> list[Step]:
    """Sets the run's status, and returns the steps that this changes."""
    steps = runs.steps_of(connection, run.run_id)
    changed = []
    ended = [step for step in steps if step.status != "running"]
    if not theirs.is_success or len(ended) < (len(run.loads) + len(run.checks) or 1):
        changed += _complete_from_log(instance, project, theirs, run, steps)
    changed += ending.warn(connection, project, run, steps)
    if theirs.is_success:
        run.status = "warnings" if any(step.warnings for step in steps) else "succeeded"
        return changed
    run.status, cause = _how_it_ended(instance, theirs)
    return changed + ending.blame(project, run, steps, cause)


def _complete_from_log(
    instance: dg.DagsterInstance,
    project: Project,
    theirs: dg.DagsterRun,
    run: Run,
    steps: list[Step],
) -> list[Step]:
    """Fills in the steps that do not record themselves, or that had lost the database."""
    known = {(step.table_name, step.action): step for step in steps}
    changed = []
    for record in instance.get_records_for_run(run.run_id, of_type=STEP_EVENTS).records:
        event, at = record.event_log_entry.get_dagster_event(), _moment(record.timestamp)
        place = _place(project, theirs, event.step_key or "")
        if place not in known:
            steps.append(known.setdefault(place, Step(run.run_id, *place, at)))
        step = known[place]
        # Dagster can still fail a step whose own work has succeeded.
        is_news = step.status == "running" or (event.is_step_failure and not step.error)
        if event.is_step_start or not is_news:
            continue
        step.ended_at, step.status = at, "succeeded"
        if event.is_step_failure:
            said = internals.failure_in(event)
            step.status = "canceled" if said.is_interruption else "failed"
            table = project.catalog.tables.get(step.table_name)
            step.stage = said.metadata.get("stage", main_stage(table))
            step.failed_days = said.metadata.get("days", run.days and str(run.days))
            cause = INTERRUPTED if said.is_interruption else said.text
            step.error = scrubbed(cause, project.settings)
        changed.append(step)
    return changed


def _how_it_ended(instance: dg.DagsterInstance, run: dg.DagsterRun) -> tuple[Status, str]:
    for record in instance.get_records_for_run(run.run_id, of_type=Event.RUN_FAILURE).records:
        said = internals.failure_in(record.event_log_entry.get_dagster_event())
        if not said.is_interruption:
            return "killed" if said.text == KILLED else "failed", said.text
    return "canceled", INTERRUPTED


def _place(project: Project, run: dg.DagsterRun, step_key: str) -> tuple[str, Action]:
    kind, _, name = step_key.partition("__")
    if name not in project.catalog.tables:
        return run.job_name, "job"
    return name, "load" if kind == project.catalog[name].layer else "check"


def _job_name(project: Project, run: dg.DagsterRun, loads: list[str]) -> str:
    kinds = {type(project.catalog[name]) for name in loads}
    if ImportTable in kinds and OdsTable not in kinds:
        return "import"
    # Dagster's own job, behind backfills and the Materialize button.
    return "materialise" if run.job_name.startswith("__") else run.job_name


def _resume_words(run: dg.DagsterRun, planned: Run) -> list[str]:
    if planned.loads:
        return ["run", "--resume", run.run_id[:SHORT_ID]]
    if planned.checks:
        words = [
            "check",
            *_as_words("start", planned.first_day),
            *_as_words("end", planned.last_day),
        ]
        tables = planned.checks if len(planned.checks) < 4 else []
        words += [word for name in tables for word in ("--table", name)]
        return words + ["--counts"] * tags.is_set(run, tags.COUNTS_ONLY)
    if run.job_name not in COMMANDS:
        return []
    ops: Any = run.run_config.get("ops") or {}
    config = [item for op in ops.values() for item in ((op or {}).get("config") or {}).items()]
    return [COMMANDS[run.job_name], *(word for item in config for word in _as_words(*item))]


def _as_words(name: str, value: object) -> list[str]:
    """Run config is named after the command's flags, and `paths` and `folder` are its arguments."""
    flag = [] if name in ("paths", "folder") else [f"--{name.replace('_', '-')}"]
    if not value or value is True:
        return flag * bool(value)
    values = value if isinstance(value, list) else [value]
    return [word for each in values for word in (*flag, str(each))]


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, SHANGHAI)
