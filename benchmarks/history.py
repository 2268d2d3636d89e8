"""Times the `etl` command on one simulated hall, as docs/performance.md describes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import requests

from etl_assets.days import BusinessCalendar
from etl_assets.simulator import Simulator
from etl_assets.warehouse.connection import Connection, connect, scalar
from etl_assets.warehouse.embedded import EmbeddedCluster

ETL = str(Path(sys.executable).with_name("etl"))
BILLS = "settlement_records"
PORT = 3917
LOADED = '{assetNodes(assetKeys:[{path:["dws","dws_finance_daily_summary"]}]){partitionStats{numMaterialized}}}'  # noqa: E501


class Bench:
    def __init__(self, home: Path, simulator: Simulator, first_day: date) -> None:
        self.home = home
        self.simulator = simulator
        self.environment = os.environ | {
            "ETL_HOME": str(home),
            "ETL_ENV_FILE": os.devnull,
            "PG_DSN": "",
            "API_BASE": simulator.url,
            "API_TOKEN": simulator.token,
            "STORE_ID": str(simulator.site_ids[0]),
            "API_RATE_LIMIT": "0",
            "HISTORY_START": str(first_day),
            "DISABLED_TABLES": "settlement_ticket_details",
        }

    def time(self, label: str, *arguments: object) -> None:
        self.simulator.requests.clear()
        # GNU time is not everywhere, and a child of this large process would report our own peak.
        measure = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        began = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-c", measure, ETL, *map(str, arguments)],
            env=self.environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stderr)
        seconds, megabytes = time.monotonic() - began, int(done.stdout) // 1024
        requests_made = len(self.simulator.requests)
        print(f"{label:<34}{seconds:7.1f} s{megabytes:6} MB{requests_made:7} requests", flush=True)


def print_last_run(connection: Connection, order: str, limit: int) -> None:
    rows = connection.execute(f"""
        select table_name, extract(epoch from ended_at - started_at), days_written,
            added + changed + deleted
        from etl_admin.table_run
        where run_id = (select run_id from etl_admin.table_run order by ended_at desc limit 1)
            and added + changed + deleted > 0
        order by {order} limit {limit}
    """)
    for name, seconds, days, written in rows:
        print(f"    {name:<38}{seconds:6.1f} s{days:6} days{written:9} rows")


def time_history(home: Path, days: int) -> None:
    last = BusinessCalendar(8).last_closed_day()
    first = last - timedelta(days=days)
    with Simulator(first) as simulator, connect(EmbeddedCluster(home).start()) as connection:
        bench = Bench(home, simulator, first)
        bench.time("etl --help", "--help")
        bench.time("etl seed --example, with init", "seed", "--example")
        bench.time(
            f"First load of {days} days", "run", "--start", first, "--end", last - timedelta(1)
        )
        print_last_run(connection, "2 desc", 8)
        fetched = scalar(connection, "select sum(fetched) from etl_admin.table_run")
        size = scalar(connection, "select pg_size_pretty(pg_database_size(current_database()))")
        print(f"    {fetched:,} records, {size}")
        bench.time("One new day", "run")
        print_last_run(connection, "2 desc", 4)
        bench.time("The same day again", "run")
        bench.time("Full check", "check")
        bench.time("Check of counts", "check", "--counts")
        bench.time("etl cutoff", "cutoff")
        bench.time("Everything again, unchanged", "run", "--start", first)

        day = max(last - timedelta(days=100), first)
        bill = next(b for b in simulator.records(BILLS, day=day) if b["memberId"] > 0)
        simulator.change(BILLS, bill["id"], goodsMoney=bill["goodsMoney"] + Decimal(1))
        bench.time(f"One bill edited {(last - day).days} days back", "run", "--end", day)
        print_last_run(connection, "started_at", 100)

        simulator.change(BILLS, bill["id"], goodsMoney=bill["goodsMoney"])
        time_repair(bench, connection, day)


def time_repair(bench: Bench, connection: Connection, day: date) -> None:
    """From the failed verdict until the sensor's run has rebuilt and rechecked everything."""
    repaired = """
        select extract(epoch from to_timestamp(end_time) - $1)
        from dagster.runs where backfill_id is not null and status = 'SUCCESS'
    """
    with serving(["up"], bench.environment):
        check = [ETL, "check", "--table", BILLS, "--start", str(day), "--end", str(day)]
        subprocess.run(check, env=bench.environment, capture_output=True)
        failed = "select recorded_at from etl_admin.check_result where status = 'failed'"
        failed_at, deadline = scalar(connection, failed), time.monotonic() + 600
        while not (seconds := scalar(connection, repaired, failed_at)):
            if time.monotonic() > deadline:
                sys.exit("The sensor did not repair the day.")
            time.sleep(1)
    print(f"{'One wrong day, verdict to green':<34}{seconds:7.1f} s")


@contextmanager
def serving(arguments: list[str], environment: dict[str, str]) -> Iterator[None]:
    command = [ETL, *arguments, "--port", str(PORT)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout or () if line.startswith("The UI is at"))
            yield
        finally:
            server.terminate()


def time_demo(home: Path) -> None:
    began = time.monotonic()
    with serving(["demo"], os.environ | {"ETL_HOME": str(home)}):
        reply = requests.post(
            f"http://127.0.0.1:{PORT}/graphql", json={"query": LOADED}, timeout=60
        )
        days = reply.json()["data"]["assetNodes"][0]["partitionStats"]["numMaterialized"]
        print(f"{f'etl demo, until the UI has {days} days':<34}{time.monotonic() - began:7.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=550)
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        time_demo(home)
        try:
            time_history(home, days)
        finally:
            EmbeddedCluster(home).stop()


if __name__ == "__main__":
    main()
