"""Every use of Dagster that its public API does not cover. Each one has a test."""

import os

# Without these, Dagster writes two events per asset and day, each on a new connection, and takes
# longer over a backfill's bookkeeping than the backfill takes.
EVENT_SWITCHES = {
    "DAGSTER_EVENT_BATCH_SIZE": "1000",
    "DAGSTER_EMIT_PARTITION_SUBSET_IN_PLANNED_EVENTS": "1",
}
RANGE_START_TAG = "dagster/asset_partition_range_start"
RANGE_END_TAG = "dagster/asset_partition_range_end"


def batch_events() -> None:
    """For this process and all that it starts."""
    os.environ.update(EVENT_SWITCHES)
