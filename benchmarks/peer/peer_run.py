"""The peer's whole command: one Dagster run of dlt and then dbt, over a range of days."""

import os
import sys
import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg
import peer_extract as extract
from dagster_dbt import DbtCliResource, dbt_assets
from dagster_dlt import DagsterDltResource, dlt_assets

first, last = map(date.fromisoformat, sys.argv[1:3])
is_first_load = str(first) == extract.SPEC["history_start"]
days = dg.DailyPartitionsDefinition(
    start_date=extract.SPEC["history_start"], timezone="Asia/Shanghai", hour_offset=8, end_offset=1
)
one_run: dict[str, Any] = {
    "partitions_def": days,
    "backfill_policy": dg.BackfillPolicy.single_run(),
}


@dlt_assets(dlt_source=extract.feiqiu(first, last), dlt_pipeline=extract.pipeline, **one_run)
def raw(context: dg.AssetExecutionContext) -> Iterator[Any]:
    results = list(DagsterDltResource().run(context=context, loader_file_format="csv"))
    if is_first_load:
        extract.add_indexes()
    # dlt's metadata lists every column and job, and Dagster would copy it to each day's event.
    yield from (dg.MaterializeResult(asset_key=result.asset_key) for result in results)


@dbt_assets(manifest=Path("dbt/target/manifest.json"), **one_run)
def models(context: dg.AssetExecutionContext) -> Iterator[Any]:
    dbt = DbtCliResource("dbt", dbt_executable=str(Path(sys.executable).with_name("dbt")))
    # Not --vars, which would make dbt parse the whole project again.
    os.environ.update(FIRST_DAY=str(first), LAST_DAY=str(last))
    for event in dbt.cli(["run"], context=context).stream():
        yield dg.Output(None, event.output_name)


@dg.multi_asset(
    specs=[dg.AssetSpec(["idle", *key.path]) for key in raw.keys | models.keys], **one_run
)
def idle(context: dg.AssetExecutionContext) -> Iterator[Any]:
    """As many assets, doing nothing. What that takes is Dagster's bookkeeping."""
    began = time.monotonic()
    yield from (dg.MaterializeResult(asset_key=key) for key in context.selected_asset_keys)
    print(time.monotonic() - began)


if __name__ == "__main__":
    with dg.DagsterInstance.get() as instance:
        instance.optimize_for_webserver(statement_timeout=0, pool_recycle=300, max_overflow=8)
        dg.materialize(
            [idle] if "--idle" in sys.argv else [raw, models],
            instance=instance,
            run_config={"loggers": {"console": {"config": {"log_level": "ERROR"}}}},
            tags={
                "dagster/asset_partition_range_start": str(first),
                "dagster/asset_partition_range_end": str(last),
            },
        )
