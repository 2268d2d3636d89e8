"""Every use of Dagster that its public API does not cover. Each one has a test."""

import os
import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from uuid import uuid4

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.definitions.assets.graph.asset_graph_subset import AssetGraphSubset
from dagster._core.events import DagsterEventBatchMetadata, StepMaterializationData
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus

from etl_assets.days import DayRange

# Without these, Dagster writes two events per asset and day, each on a new connection, and takes
# longer over a backfill's bookkeeping than the backfill takes.
EVENT_SWITCHES = {
    "DAGSTER_EVENT_BATCH_SIZE": "1000",
    "DAGSTER_EMIT_PARTITION_SUBSET_IN_PLANNED_EVENTS": "1",
}


def prepare_process() -> None:
    """The switches hold for this process and all that it starts."""
    os.environ.update(EVENT_SWITCHES)
    # Dagster is pinned, so these two features cannot change under us.
    warnings.filterwarnings("ignore", ".*`backfill_policy`", dg.BetaWarning)
    warnings.filterwarnings("ignore", ".*partitions_def", dg.PreviewWarning)


def reuse_connections(instance: dg.DagsterInstance) -> None:
    """Outside its web server Dagster connects anew for each query, which halves a run's speed."""
    instance.optimize_for_webserver(statement_timeout=0, pool_recycle=300, max_overflow=8)


def range_tags(days: DayRange) -> dict[str, str]:
    """Make one run cover all of these partitions."""
    return {
        "dagster/asset_partition_range_start": str(days.first),
        "dagster/asset_partition_range_end": str(days.last),
    }


def report_materialised(
    context: dg.OpExecutionContext, key: dg.AssetKey, days: Sequence[date]
) -> None:
    """In one batch. `context.log_event` would write each day on its own, thirty times slower."""
    run, batch = context.run, str(uuid4())
    for day in days:
        event = dg.DagsterEvent(
            dg.DagsterEventType.ASSET_MATERIALIZATION.value,
            run.job_name,
            step_key=context.op.name,
            event_specific_data=StepMaterializationData(
                dg.AssetMaterialization(key, partition=str(day))
            ),
        )
        place = DagsterEventBatchMetadata(batch, is_end=day == days[-1])
        context.instance.report_dagster_event(event, run.run_id, batch_metadata=place)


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
    unfinished = [BulkActionStatus.REQUESTED, BulkActionStatus.CANCELING]
    return bool(instance.get_backfills(BulkActionsFilter(statuses=unfinished), limit=1))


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
