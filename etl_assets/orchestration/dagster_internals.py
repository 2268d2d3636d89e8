"""Every use of Dagster that its public API does not cover. Each one has a test."""

import logging
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import cache, partial
from typing import Any, NamedTuple

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.definitions.assets.graph.asset_graph_subset import AssetGraphSubset
from dagster._core.events import StepMaterializationData
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._core.execution.retries import RetryMode

from etl_assets.days import DayRange
from etl_assets.warehouse.connection import Connection

# Without this, Dagster logs that it plans each asset and day, each on a new connection, and takes
# longer over a backfill's bookkeeping than the backfill takes.
EVENT_SWITCHES = {"DAGSTER_EMIT_PARTITION_SUBSET_IN_PLANNED_EVENTS": "1"}
PARTITION_ROWS = "dagster/partition_row_count"
SENSOR_NAME = "dagster/sensor_name"
RANGE_START = "dagster/asset_partition_range_start"
RANGE_END = "dagster/asset_partition_range_end"
FAILURE_PREFIX = f"{dg.Failure.__module__}.{dg.Failure.__name__}: "
INTERRUPTIONS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
UNFINISHED_BACKFILLS = BulkActionsFilter(
    statuses=[BulkActionStatus.REQUESTED, BulkActionStatus.CANCELING]
)

INSERT_DAYS = """
    insert into dagster.event_logs
        (run_id, dagster_event_type, timestamp, step_key, asset_key, event, partition)
    select $1, $2, $3, $4, $5,
        replace(replace($6, '<day>', day::text), '"value": -1', '"value": ' || row_count), day
    from unnest($7::date[], $8::bigint[]) as days (day, row_count)
"""
PLAN_CHECK = """
    insert into asset_check_executions (
        execution_status, asset_key, check_name, run_id,
        evaluation_event, evaluation_event_timestamp, evaluation_event_storage_id, partition
    )
    select 'PLANNED', %s, %s, %s, %s, %s, %s, unnest(%s::text[])
"""
UNRECORDED_ENDS = """
    select run_id from dagster.runs as theirs left join etl_admin.run as ours using (run_id)
    where theirs.status in ('SUCCESS', 'FAILURE', 'CANCELED') and ours.ended_at is null
        and (ours.run_id is not null or update_timestamp > $1::timestamptz at time zone 'UTC')
    order by theirs.id
"""
# Dagster's own `delete_run` would take the days that a run materialised away with it.
PRUNING = [
    """
    with newest as (
        select max(id) as id from dagster.event_logs
        where dagster_event_type in ('ASSET_MATERIALIZATION', 'ASSET_OBSERVATION')
        group by asset_key, dagster_event_type, partition
    )
    delete from dagster.event_logs as event
    where timestamp < $1 and not exists (select from newest where id = event.id) and not exists (
        select from dagster.runs where run_id = event.run_id and update_timestamp >= $1
    )
    """,
    """
    delete from dagster.asset_event_tags
    where event_timestamp < $1 and not exists (select from dagster.event_logs where id = event_id)
    """,
    """
    with newest as (
        select max(id) as id from dagster.asset_check_executions
        group by asset_key, check_name, partition
    )
    delete from dagster.asset_check_executions as result
    where create_timestamp < $1 and not exists (select from newest where id = result.id)
    """,
    # A check whose run is missing would be shown as under way for ever.
    """
    with gone as (
        delete from dagster.runs as run
        where update_timestamp < $1 and status in ('SUCCESS', 'FAILURE', 'CANCELED', 'NOT_STARTED')
            and not exists (select from dagster.event_logs where run_id = run.run_id)
            and not exists (select from dagster.asset_check_executions where run_id = run.run_id)
        returning run_id
    ),
    used as (
        select
            unnest(array[snapshot_id, run_body::json ->> 'execution_plan_snapshot_id']) as id,
            run_id in (select run_id from gone) as is_gone
        from dagster.runs
    )
    delete from dagster.snapshots
    where snapshot_id in (select id from used group by id having bool_and(is_gone))
    """,
    """
    with gone as (
        delete from dagster.bulk_actions
        where timestamp < $1 and status not in ('REQUESTED', 'CANCELING', 'FAILING')
            and not exists (select from dagster.runs where backfill_id = key)
        returning key
    )
    delete from dagster.backfill_tags where backfill_id in (select key from gone)
    """,
]


def prepare_process() -> None:
    """The switches hold for this process and all that it starts."""
    os.environ.update(EVENT_SWITCHES)
    # Dagster is pinned, so these two features cannot change under us.
    warnings.filterwarnings("ignore", ".*`backfill_policy`", dg.BetaWarning)
    warnings.filterwarnings("ignore", ".*partitions_def", dg.PreviewWarning)


def quicken(instance: dg.DagsterInstance) -> None:
    """Left alone, Dagster connects anew for each query and asks after its own tables each time."""
    log: Any = instance.event_log_storage
    if "has_table" not in vars(log):
        instance.optimize_for_webserver(statement_timeout=0, pool_recycle=300, max_overflow=8)
        log.has_table, log.has_asset_key_col = cache(log.has_table), cache(log.has_asset_key_col)
        log._store_asset_check_evaluation_planned = partial(_plan_check, log)


def _plan_check(log: Any, event: Any, event_id: int | None) -> None:
    """The rows of Dagster's own method, which serialises the event again for each day."""
    planned = event.dagster_event.event_specific_data
    days = planned.partitions_subset.get_partition_keys() if planned.partitions_subset else [None]
    same = (planned.asset_key.to_string(), planned.check_name, event.run_id)
    logged = (dg.serialize_value(event), log._event_insert_timestamp(event), event_id)
    with log.index_connection() as connection:
        connection.exec_driver_sql(PLAN_CHECK, (*same, *logged, list(days)))


def storage_errors() -> tuple[type[Exception], ...]:
    """What Dagster raises when it cannot write its log. The imports take half a second."""
    from dagster_postgres.utils import DagsterPostgresException
    from sqlalchemy.exc import DBAPIError

    return DagsterPostgresException, DBAPIError


def days_in(run: dg.DagsterRun) -> DayRange | None:
    day = run.tags.get("dagster/partition")
    first, last = run.tags.get(RANGE_START, day), run.tags.get(RANGE_END, day)
    return DayRange(date.fromisoformat(first), date.fromisoformat(last)) if first and last else None


def set_days(instance: dg.DagsterInstance, run: dg.DagsterRun, days: DayRange) -> None:
    """Before the first step. Steps take their partitions from this very object's tags."""
    if not days_in(run):
        instance.add_run_tags(run.run_id, range_tags(days))
        run.tags.update(range_tags(days))  # type: ignore[attr-defined]


def launched_by(run: dg.DagsterRun) -> str:
    for kind in ("schedule", "sensor"):
        if name := run.tags.get(f"dagster/{kind}_name"):
            return f"{kind} {name}"
    return "UI" if run.remote_job_origin else "command"


def planned_steps(instance: dg.DagsterInstance, run: dg.DagsterRun) -> Sequence[str]:
    if run.step_keys_to_execute or not run.execution_plan_snapshot_id:
        return run.step_keys_to_execute or []
    plan = instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    return plan.step_keys_to_execute


class Said(NamedTuple):
    text: str
    metadata: dict[str, Any]
    is_interruption: bool


def failure_in(event: dg.DagsterEvent) -> Said:
    """The innermost message of a failure, and what was given to `dg.Failure` with it."""
    error = getattr(event.event_specific_data, "error", None)
    given = getattr(event.event_specific_data, "user_failure_data", None)
    metadata = {name: entry.value for name, entry in given.metadata.items()} if given else {}
    if not error:
        return Said(event.message or "", metadata, is_interruption=False)
    while error.cause:
        error = error.cause
    text = metadata.get("cause") or error.message.strip().removeprefix(FAILURE_PREFIX)
    return Said(text, metadata, error.cls_name in INTERRUPTIONS)


def range_tags(days: DayRange) -> dict[str, str]:
    """Make one run cover all of these partitions."""
    return {RANGE_START: str(days.first), RANGE_END: str(days.last)}


def materialise_earlier_days(
    connection: Connection, context: dg.OutputContext, days: DayRange, rows: Mapping[date, int]
) -> None:
    """Leaves only the last day for Dagster to log once the IO manager returns."""
    step, subset = context.step_context, context._asset_partitions_subset
    assert subset
    *earlier, last = days
    _insert_days(connection, step.dagster_run, step.step.key, context.asset_key, earlier, rows)
    context._asset_partitions_subset = subset.empty_subset().with_partition_keys([str(last)])


def report_materialised(
    connection: Connection, context: dg.OpExecutionContext, key: dg.AssetKey, days: Sequence[date]
) -> None:
    _insert_days(connection, context.run, context.op.name, key, days[:-1], {})
    for day in days[-1:]:
        context.log_event(dg.AssetMaterialization(key, partition=str(day)))


def _insert_days(
    connection: Connection,
    run: dg.DagsterRun,
    step_key: str,
    key: dg.AssetKey,
    days: Sequence[date],
    rows: Mapping[date, int],
) -> None:
    """Copies of one event. Dagster takes half a millisecond for each, or 20 s for a first load.

    An event that Dagster logs itself must follow, as that is what updates its index of assets.
    """
    if not days:
        return
    happened = dg.AssetMaterialization(key, None, {PARTITION_ROWS: -1} if rows else {}, "<day>")
    kind, at = dg.DagsterEventType.ASSET_MATERIALIZATION.value, datetime.now(UTC)
    entry = dg.EventLogEntry(  # type: ignore[no-untyped-call]
        error_info=None,
        level=logging.DEBUG,
        user_message=f"Materialized value {' '.join(key.path)}.",
        run_id=run.run_id,
        timestamp=at.timestamp(),
        step_key=step_key,
        job_name=run.job_name,
        dagster_event=dg.DagsterEvent(
            kind,
            run.job_name,
            step_key=step_key,
            event_specific_data=StepMaterializationData(happened),
        ),
    )
    same = [run.run_id, kind, at.replace(tzinfo=None), step_key, key.to_string()]
    counts = [rows.get(day, 0) for day in days]
    connection.execute(INSERT_DAYS, [*same, dg.serialize_value(entry), list(days), counts])


def backfill_request(
    partitions: dg.PartitionsDefinition,
    days: Mapping[dg.AssetKey, list[DayRange]],
    tags: Mapping[str, str],
) -> dg.RunRequest:
    """What a sensor returns to launch a real backfill, with its own days for each asset."""
    subsets = {
        key: partitions.subset_with_partition_keys([str(day) for part in ranges for day in part])
        for key, ranges in days.items()
    }
    subset = AssetGraphSubset(subsets)  # type: ignore[call-arg]
    return dg.RunRequest.for_asset_graph_subset(subset, tags)


def has_unfinished_backfill(instance: dg.DagsterInstance) -> bool:
    return bool(instance.get_backfills(UNFINISHED_BACKFILLS, limit=1))


def cancel_backfills(instance: dg.DagsterInstance) -> None:
    """Only the sensor's. Dagster carries on with those that a person launched."""
    for backfill in instance.get_backfills(UNFINISHED_BACKFILLS):
        if SENSOR_NAME not in backfill.tags:
            continue
        canceled = backfill.with_status(BulkActionStatus.CANCELED)  # type: ignore[no-untyped-call]
        instance.update_backfill(canceled.with_end_timestamp(time.time()))


def mark_canceled(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_canceled(run, message)


def unrecorded_ends(connection: Connection, since: datetime) -> list[str]:
    """The runs that have ended, by Dagster's account but not by ours."""
    return [run_id for (run_id,) in connection.execute(UNRECORDED_ENDS, [since])]


def prune_log(connection: Connection, before: datetime) -> None:
    """Of what is older, keeps each day's newest materialisation and check, and their runs' rows."""
    with connection.transaction():
        for statement in PRUNING:
            connection.execute(statement, [before.astimezone(UTC).replace(tzinfo=None)])


def mark_failed(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_failed(run, message)


def day_evaluation(
    instance: dg.DagsterInstance, key: dg.AssetCheckKey, day: str, result: dg.AssetCheckResult
) -> dg.AssetCheckEvaluation | None:
    """One day's result within a run over many. The UI shows it only beside a materialisation."""
    wanted = dg.AssetRecordsFilter(key.asset_key, asset_partitions=[day])
    for record in instance.fetch_materializations(wanted, limit=1).records:
        return dg.AssetCheckEvaluation(
            asset_key=key.asset_key,
            check_name=key.name,
            passed=result.passed,
            metadata=result.metadata,
            severity=result.severity,
            description=result.description,
            partition=day,
            target_materialization_data=AssetCheckEvaluationTargetMaterializationData(
                storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
            ),
        )
    return None


def execute_here(plan_context: Any, plan: Any) -> Any:
    """The events of a run whose own executor has chosen to do every step in this process."""
    from dagster._core.executor.in_process import InProcessExecutor

    return InProcessExecutor(plan_context.retry_mode).execute(plan_context, plan)


class ExecutorWithoutRetries(dg.Executor):
    @property
    def retries(self) -> RetryMode:
        return RetryMode.DISABLED


def goes_last(step: Any) -> bool:
    return int(step.tags.get("dagster/priority", 0)) < 0


def active_execution(plan: Any) -> Any:
    """What knows, from the events so far, which of a plan's steps may begin."""
    return plan.start(RetryMode.DISABLED)


@contextmanager
def run_resource(plan_context: Any, resource: dg.ResourceDefinition) -> Iterator[Any]:
    """For an executor whose steps, and so whose resources, are in other processes."""
    with dg.build_resources(
        {"only": resource},
        plan_context.instance,
        dagster_run=plan_context.dagster_run,
        log_manager=plan_context.log,
    ) as resources:
        yield resources.only


def execute_with_own_executor(
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    run_config: Mapping[str, object],
    tags: Mapping[str, str],
    run_id: str | None,
) -> dg.ExecuteInProcessResult:
    """`execute_in_process`, without its replacing the job's executor."""
    from dagster._core.definitions.job_base import InMemoryJob
    from dagster._core.execution.execute_in_process import core_execute_in_process

    return core_execute_in_process(
        run_config, InMemoryJob(job), instance, False, False, run_tags=tags, run_id=run_id
    )


def job_of(definitions: dg.Definitions, run: dg.DagsterRun) -> Any:
    return definitions.get_repository_def().get_maybe_subset_job_def(
        run.job_name, None, run.asset_selection, run.asset_check_selection
    )


def execute_step(
    instance: dg.DagsterInstance, job: dg.JobDefinition, run: dg.DagsterRun, step_key: str
) -> list[str]:
    """Returns those of its events by which an executor decides what comes next."""
    from dagster._core.definitions.job_base import InMemoryJob
    from dagster._core.execution.api import create_execution_plan, execute_plan_iterator

    plan = create_execution_plan(job, run.run_config, [step_key])
    events = execute_plan_iterator(plan, InMemoryJob(job), run, instance, None, run.run_config)
    try:
        return _deciding(events)
    finally:
        # The next step's `reuse_connections` makes new pools, and would leave these open.
        for storage in (instance.run_storage, instance.event_log_storage):
            storage._engine.dispose()  # type: ignore[union-attr]


class Selection(NamedTuple):
    """What another process needs to make a run's job again."""

    run_id: str
    assets: set[dg.AssetKey]
    checks: set[dg.AssetCheckKey]


def selection_of(plan_context: Any) -> Selection:
    graph = plan_context.job.get_definition().asset_layer.asset_graph
    return Selection(plan_context.run_id, {*graph.executable_asset_keys}, {*graph.asset_check_keys})


def execute_steps(
    instance: dg.DagsterInstance, definitions: dg.Definitions, of: Selection, keys: Iterable[str]
) -> Iterator[list[str]]:
    """Like `execute_step` for each key, but the plan and the resources are made only once."""
    from dagster._core.definitions.job_base import InMemoryJob
    from dagster._core.execution.api import create_execution_plan
    from dagster._core.execution.context_creation_job import scoped_job_context
    from dagster._core.execution.plan.execute_plan import dagster_event_sequence_for_step
    from dagster._utils.interrupts import capture_interrupts

    quicken(instance)
    run = instance.get_run_by_id(of.run_id)
    assert run
    chosen = dg.AssetSelection.assets(*of.assets).without_checks()
    unresolved = dg.define_asset_job(run.job_name, chosen | dg.AssetSelection.checks(*of.checks))
    job = unresolved.resolve(definitions.resolve_asset_graph(), None, definitions.resources)
    plan = create_execution_plan(job, run.run_config)
    arguments = (plan, InMemoryJob(job), run.run_config, run, instance)
    with capture_interrupts(), scoped_job_context(*arguments) as context:
        for key in keys:
            step = context.for_step(plan.get_executable_step_by_key(key), plan.known_state)
            yield _deciding(dagster_event_sequence_for_step(step))


def _deciding(events: Iterable[dg.DagsterEvent]) -> list[str]:
    return [
        dg.serialize_value(event)
        for event in events
        if event.is_step_success or event.is_step_failure or event.is_successful_output
    ]


def note_on_step(
    instance: dg.DagsterInstance, run: dg.DagsterRun, step_key: str, message: str
) -> None:
    instance.report_engine_event(message, run, step_key=step_key)


def fail_step(step_context: Any, cause: str) -> str:
    """Logs the failure of a step that could not log its own, and returns the event."""
    from dagster._core.execution.plan.objects import StepFailureData
    from dagster_shared.error import SerializableErrorInfo

    error = SerializableErrorInfo(cause, [], dg.Failure.__name__)
    failure = StepFailureData(error, None)  # type: ignore[no-untyped-call]
    return dg.serialize_value(dg.DagsterEvent.step_failure_event(step_context, failure))


def celery_loop(plan_context: Any, plan: Any, submit: Any) -> Any:
    """dagster-celery's loop, with `submit(step)` returning what stands for the step's result."""
    from dagster_celery import core_execution_loop as loop

    # Its own second would be lost at every level of the graph.
    loop.TICK_SECONDS = 0.1  # type: ignore[assignment]
    # It would warn on every run that `dagster/priority` is ignored, which `submit` does not do.
    loop._warn_on_priority_misuse = lambda *_: None
    return loop.core_celery_execution_loop(  # type: ignore[no-untyped-call]
        plan_context, plan, lambda _app, _context, step, *_: submit(step)
    )
