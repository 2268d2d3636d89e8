"""The peer's loader: dlt, fed with Arrow, merging through CSV and COPY. Run alone, it is timed."""

import gc
import math
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

import dlt
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import requests

SPEC = orjson.loads(Path("endpoints.json").read_bytes())
PAGE_SIZE = 100
DAY_START = timedelta(hours=8)
TYPES = {
    "integer": pa.int64(),
    "flag": pa.int64(),
    "decimal": pa.float64(),
    "text": pa.string(),
    "time": pa.string(),
    "json": pa.string(),
}
Entity = dict[str, Any]
Records = list[dict[str, Any]]

# As the `etl` command does.
gc.set_threshold(100_000)
os.environ.update(
    RUNTIME__DLTHUB_TELEMETRY="false",
    RUNTIME__LOG_LEVEL="ERROR",
    DATA_WRITER__DISABLE_COMPRESSION="true",
    RESTORE_FROM_DESTINATION="false",
    LOAD__DELETE_COMPLETED_JOBS="true",
)
pool = ThreadPoolExecutor(SPEC["concurrency"])
session = requests.Session()
session.trust_env = False
session.headers["Authorization"] = f"Bearer {os.environ['API_TOKEN']}"
pipeline = dlt.pipeline(
    "feiqiu",
    pipelines_dir="dlt",
    destination=dlt.destinations.postgres(os.environ["PG_DSN"]),
    dataset_name="raw",
)


def page(entity: Entity, days: list[date], number: int) -> tuple[int, Records]:
    body = {"siteId": SPEC["site_id"], **entity["parameters"]}
    if days:
        margin = timedelta(seconds=entity["shape"] == "windowed")
        start = datetime.combine(days[0], datetime.min.time()) + DAY_START
        edges = (start - margin, start + timedelta(len(days)) + margin)
        body |= dict(zip(entity["window"], map(str, edges), strict=True))
    body |= {"page": number, "limit": PAGE_SIZE}
    reply = session.post(os.environ["API_BASE"] + entity["endpoint"], json=body, timeout=20)
    data = orjson.loads(reply.content)["data"]
    return data["total"], next(value for value in data.values() if isinstance(value, list))


def window(entity: Entity, days: list[date], each: Any = pool.map) -> pa.Table | None:
    total, records = page(entity, days, 1)
    numbers = range(2, math.ceil(total / PAGE_SIZE) + 1)
    for _, more in each(lambda number: page(entity, days, number), numbers):
        records += more
    return as_arrow(entity, records, days) if records else None


def as_arrow(entity: Entity, records: Records, days: list[date]) -> pa.Table:
    """Each of a record's own fields is a column. The repeated siteProfile is not kept."""
    if entity["unwrap"]:
        records = [record[entity["unwrap"]] for record in records]
    kinds = entity["kinds"]
    for name in (name for name in records[0] if kinds.get(name.lower()) == "json"):
        for record in records:
            record[name] = orjson.dumps(record[name]).decode()
    schema = pa.schema(
        (name, pa.float64() if kinds.get(name.lower()) == "decimal" else pa.scalar(value).type)
        for name, value in records[0].items()
        if name != "siteProfile"
    )
    table = pa.Table.from_struct_array(pa.array(records, pa.struct(schema)))
    table = table.rename_columns([name.lower() for name in table.column_names])
    for name in kinds.keys() - set(table.column_names):
        table = table.append_column(name, pa.nulls(len(table), TYPES[kinds[name]]))
    if not days:
        return table
    if not entity["time"]:
        return table.append_column("biz_date", pa.repeat(days[0], len(table)))
    moment = table[entity["time"]].cast(pa.timestamp("s"))
    table = table.append_column("biz_date", pc.subtract(moment, DAY_START).cast(pa.date32()))
    return table.filter((pc.field("biz_date") >= days[0]) & (pc.field("biz_date") <= days[-1]))


def tables(entity: Entity, first: date, last: date) -> Iterator[pa.Table]:
    if entity["shape"] == "snapshot":
        yield from filter(None, [window(entity, [])])
        return
    days = (first + timedelta(offset) for offset in range((last - first).days + 1))
    for _, month in groupby(days, lambda day: day.month):
        if entity["shape"] == "windowed":
            yield from filter(None, [window(entity, list(month))])
        else:
            parts = pool.map(lambda day: window(entity, [day], map), month)
            yield pa.concat_tables(filter(None, parts))


@dlt.source
def feiqiu(first: date, last: date) -> Iterator[Any]:
    for name, entity in SPEC["entities"].items():
        yield dlt.resource(
            tables(entity, first, last),
            name=name,
            primary_key=entity["key"],
            write_disposition="merge",
        )


def add_indexes() -> None:
    """Without these, merging and building one day would read the whole history."""
    with pipeline.sql_client() as client:
        for name, entity in SPEC["entities"].items():
            if entity["shape"] != "snapshot":
                for column in {entity["key"][0], "biz_date"}:
                    client.execute_sql(f"create index on raw.{name} ({column})")
        client.execute_sql("analyze")


if __name__ == "__main__":
    began = time.monotonic()
    pipeline.run(feiqiu(*map(date.fromisoformat, sys.argv[1:3])), loader_file_format="csv")
    print(time.monotonic() - began)
