"""Where the CPU goes for each record that is loaded into ODS, in one process."""

import time
from collections import Counter
from collections.abc import Callable
from threading import get_ident
from typing import Any

import psutil
from stopwatch import simulated_warehouse

from etl_assets import collector  # noqa: F401
from etl_assets.days import DayRange
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.source import ApiSource
from etl_assets.project import Project
from etl_assets.records.record import RecordParser
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import ods_append
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.schema import open_warehouse
from etl_assets.warehouse.tally import Tally

DAYS = 240
TIMED = {
    "call": FeiqiuClient,
    "skim": RecordParser,
    "_decoded": RecordParser,
    "copy_versions": ods_append,
}
# By function and thread, so that no two threads add to one number.
spent: Counter[tuple[str, int]] = Counter()


def timed(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        began = time.thread_time_ns()
        result = function(*arguments, **keywords)
        spent[function.__name__, get_ident()] += time.thread_time_ns() - began
        return result

    return call


def nanoseconds_in(name: str) -> int:
    return sum(count for (function, _), count in spent.items() if function == name)


def cost_of_load(project: Project, days: DayRange) -> dict[str, float]:
    """Microseconds a record."""
    spent.clear()
    tally, calendar = Tally(), project.settings.calendar
    with open_warehouse(project) as connection, FeiqiuClient(project.settings) as client:
        backend = psutil.Process(connection.info.backend_pid)
        began, backend_began = time.thread_time_ns(), sum(backend.cpu_times()[:2])
        for table in project.catalog.of(OdsTable).values():
            if not table.is_tickets:
                source = ApiSource(client, table, days)
                for _ in load_ods(connection, source, calendar, tally, LoadPolicy()):
                    pass
        # Some first pages are asked for on the writing thread.
        elsewhere = spent["call", get_ident()] + spent["skim", get_ident()]
        writing = time.thread_time_ns() - began - elsewhere
        postgres = (sum(backend.cpu_times()[:2]) - backend_began) * 1e9
    decoding, copying = nanoseconds_in("_decoded"), nanoseconds_in("copy_versions")
    costs = {
        "HTTP, and splitting the page": nanoseconds_in("call"),
        "Reading the key and the time": nanoseconds_in("skim"),
        "Decoding and hashing": decoding,
        "Typing, and encoding for COPY": max(copying - decoding, 0),
        "Comparing, and the rest": writing - max(copying, decoding),
        "Postgres": postgres,
    }
    return {work: cost / 1000 / tally.fetched for work, cost in costs.items()}


def main() -> None:
    for name, owner in TIMED.items():
        setattr(owner, name, timed(getattr(owner, name)))
    with simulated_warehouse(DAYS) as watch:
        project = watch.project()
        watch.simulator.stand_still(project.settings.calendar.end_of(watch.days.last))
        first, unchanged = cost_of_load(project, watch.days), cost_of_load(project, watch.days)
    print(f"{'µs a record':<32}{'First load':>12}{'Unchanged':>12}")
    for work, cost in first.items():
        print(f"{work:<32}{cost:12.1f}{unchanged[work]:12.1f}")


if __name__ == "__main__":
    main()
