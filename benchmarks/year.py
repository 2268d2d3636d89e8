"""A year of hourly loads of the open day: does one slow down, and does anything bloat?

So that 8,760 fit into a quarter of an hour, they are of one table of each kind, with no Dagster.
`hourly.py` runs every table through Dagster, for a few days.
"""

import argparse
import time
from datetime import datetime, timedelta
from statistics import median

from stopwatch import ETL, simulated_warehouse

from etl_assets.days import DayRange
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.source import ApiSource
from etl_assets.tables.spec import DerivedTable, OdsTable
from etl_assets.warehouse.connection import Connection, analyze_if_grown
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.schema import open_warehouse
from etl_assets.warehouse.sync import sync_table
from etl_assets.warehouse.tally import Tally

TABLES = [
    *("settlement_records", "goods_stock_summary", "site_tables_master", "dim_table"),
    *("dwd_settlement_head", "dwd_goods_stock_summary", "dws_order_summary"),
]
SIZES = """
    select schemaname, sum(pg_total_relation_size(relid)) / 2 ^ 20 from pg_stat_all_tables
    where schemaname ~ '^(billiards|etl_admin|pg_catalog)' group by 1 order by 1
"""


def print_bloat(connection: Connection) -> None:
    before = connection.execute(SIZES).fetchall()
    connection.execute("vacuum full")
    for (schema, size), (_, least) in zip(before, connection.execute(SIZES), strict=True):
        print(f"    {schema:<16}{size:8.1f} MB, and {least:.1f} MB when written afresh")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    with simulated_warehouse(parser.parse_args().days) as watch:
        watch.run([ETL, "seed", "--example"])
        project = watch.project()
        calendar = project.settings.calendar
        with open_warehouse(project) as connection, FeiqiuClient(project.settings) as client:
            # The shortest there is. It looks once in ten loads, and in service 60 times for each.
            connection.execute("alter system set autovacuum_naptime = 1")
            connection.execute("select pg_reload_conf()")

            def load(day: DayRange) -> float:
                began = time.monotonic()
                for table in map(project.catalog.__getitem__, TABLES):
                    tally = Tally()
                    if isinstance(table, OdsTable):
                        source = ApiSource(client, table, day)
                        list(load_ods(connection, source, calendar, tally, LoadPolicy()))
                    elif isinstance(table, DerivedTable):
                        sync_table(connection, table, [day], calendar, tally)
                    analyze_if_grown(connection, table.relation, tally.rows_written)
                # In service, the other tables would have taken theirs.
                connection.execute("delete from etl_admin.owed_days")
                return time.monotonic() - began

            for month in watch.days.by_month():
                seconds = []
                for day in month:
                    for hour in range(9, 9 + 24):
                        midnight = datetime.combine(day, datetime.min.time())
                        watch.simulator.set_clock(midnight + timedelta(hours=hour))
                        seconds.append(load(DayRange(day, day)))
                took = f"{median(seconds) * 1000:.0f} ms"
                print(f"{month}: the median of {len(seconds)} loads takes {took}", flush=True)
            print_bloat(connection)


if __name__ == "__main__":
    main()
