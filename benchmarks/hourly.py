"""Hour after hour of loading the open day: does a run slow down, and does anything bloat?"""

import argparse
import time
from datetime import datetime, timedelta
from statistics import median

from stopwatch import ETL, simulated_warehouse

from etl_assets.days import DayRange, now
from etl_assets.orchestration.dagster_internals import prune_log
from etl_assets.orchestration.launch import launcher
from etl_assets.warehouse.ods_load import LoadPolicy

HISTORY = 30
SIZES = """
    select schemaname, sum(pg_total_relation_size(relid)) / 2 ^ 20, sum(n_live_tup), sum(n_dead_tup)
    from pg_stat_user_tables group by 1 order by 1
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=4)
    days = parser.parse_args().days
    with simulated_warehouse(HISTORY + days) as watch:
        first = watch.days.first + timedelta(HISTORY)
        opening = datetime.combine(first, datetime.min.time()) + timedelta(hours=8)
        watch.simulator.set_clock(opening)
        watch.run([ETL, "seed", "--example"])
        watch.run([ETL, "run", "--start", watch.days.first, "--end", first - timedelta(1)])
        project = watch.project()
        names = [table.name for table in project.catalog if project.is_materialisable(table)]
        with launcher(project, lambda _table, _tally: None) as jobs:
            for day in DayRange(first, watch.days.last):
                began_at, seconds = now(), []
                for _ in range(24):
                    opening += timedelta(hours=1)
                    watch.simulator.set_clock(opening)
                    began = time.monotonic()
                    report = jobs.load(names, DayRange(day, day), LoadPolicy())
                    seconds.append(time.monotonic() - began)
                    assert not report.errors, report.errors
                # In service the log is kept for a week, and autovacuum has all day to look.
                prune_log(jobs.connection, began_at)
                jobs.connection.execute("vacuum analyze")
                print(f"{day}: the median run takes {median(seconds):.2f} s")
                for schema, megabytes, live, dead in jobs.connection.execute(SIZES):
                    print(f"    {schema:<16}{megabytes:8.1f} MB{live:10,} rows{dead:8,} dead")


if __name__ == "__main__":
    main()
