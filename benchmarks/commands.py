"""Times every command, and the UI, on simulated halls. Replies are worked out as they are asked."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from shutil import which
from typing import Any

from plans import print_slowest_plans
from playwright.sync_api import Page, sync_playwright
from stopwatch import ETL, Stopwatch, simulated_warehouse

from etl_assets.days import DayRange
from etl_assets.warehouse.connection import Connection, connect, scalar
from etl_assets.warehouse.embedded import EmbeddedCluster

BILLS = "settlement_records"
PORT = 3917
DAYS_SHOWN = 90
DEFINITIONS = "from etl_assets.definitions import defs; defs.get_repository_def()"
# Each page, and a text that it shows once it is ready.
PAGES = {
    "UI: the asset graph": ("asset-groups", "closed_payrolls"),
    "UI: an asset's days": ("assets/dws/dws_finance_daily_summary?view=partitions", "Materialized"),
}


def print_seconds(label: str, seconds: float) -> None:
    print(f"{label:<44}{seconds:7.1f} s", flush=True)


def print_slowest_steps(connection: Connection) -> None:
    rows = connection.execute("""
        select table_name, extract(epoch from ended_at - started_at), added + changed + deleted
        from etl_admin.table_run
        where run_id = (select run_id from etl_admin.table_run order by ended_at desc limit 1)
        order by 2 desc limit 4
    """)
    for name, seconds, written in rows:
        print(f"    {name:<40}{seconds:7.1f} s{written:10,} rows written")


def time_loads(watch: Stopwatch, connection: Connection) -> None:
    first, last = watch.days.first, watch.days.last
    watch.show("etl seed --example, with init", "seed", "--example")
    watch.show("First load", "run", "--start", first, "--end", last - timedelta(1))
    print_slowest_steps(connection)
    fetched = scalar(connection, "select sum(fetched) from etl_admin.table_run")
    size = scalar(connection, "select pg_size_pretty(pg_database_size(current_database()))")
    print(f"    {fetched:,} records, {size}")
    watch.show("One new day", "run")
    print_slowest_steps(connection)
    print_slowest_plans(connection, DayRange(last, last))


def time_other_commands(watch: Stopwatch, connection: Connection) -> None:
    month = f"{watch.days.last.replace(day=1) - timedelta(1):%Y-%m}"
    assistant = scalar(
        connection,
        "select min(assistant_id) from billiards_dws.dws_assistant_salary_calc "
        "where to_char(salary_month, 'YYYY-MM') = $1",
        month,
    )
    (watch.home / "expenses.csv").write_text(f"date,category,amount\n{month}-01,rent,9000\n")
    hall = watch.simulator.site_ids[0]
    print_seconds("Loading the definitions", watch.run([sys.executable, "-c", DEFINITIONS]).seconds)
    for command in (
        "--help",
        "cutoff",
        "runs",
        "rejects",
        "doctor",
        "check",
        f"check --start {watch.days.last - timedelta(6)}",
        f"import expenses expenses.csv --store-id {hall}",
        f"report --month {month}",
        f"payroll explain {assistant} {month} --store-id {hall}",
        "profile dwd_settlement_head",
        "test",
        "lineage upstream dws_finance_daily_summary.net_income",
        "lineage export",
        "archive archived",
        "ingest archived",
        "backup",
    ):
        watch.show(f"etl {command}"[:43], *command.split())
    backup = next((watch.home / "backups").glob("*.zip"))
    watch.show("etl restore", "restore", backup, "--overwrite", "--no-catch-up")


def time_ui(watch: Stopwatch) -> None:
    day = max(watch.days.last - timedelta(days=100), watch.days.first)
    with serving(["up"], watch.environment), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=which("chromium")).new_page()
        for label, (path, text) in PAGES.items():
            began = time.monotonic()
            page.goto(f"http://127.0.0.1:{PORT}/{path}")
            page.get_by_text(text).first.wait_for(timeout=120_000)
            print_seconds(label, time.monotonic() - began)
        time_backfill(watch, page)
        page.close()
        time_repair(watch, day)


def time_backfill(watch: Stopwatch, page: Page) -> None:
    """Of the bills and all that is built from them, for every day."""
    began = time.monotonic()
    page.goto(f"http://127.0.0.1:{PORT}/assets/ods/{BILLS}?view=lineage&lineageScope=downstream")
    page.get_by_role("button", name="Materialize all").first.click()
    dialog = page.get_by_role("dialog").last
    if len(watch.days) > DAYS_SHOWN:
        dialog.get_by_text("Show all partitions").click()
    dialog.get_by_role("button", name="Custom").click()
    dialog.get_by_role("textbox").first.fill(f"[{watch.days.first}...{watch.days.last}]")
    dialog.get_by_role("textbox").first.press("Enter")
    dialog.get_by_role("button", name="Launch backfill").click()
    dialog.wait_for(state="hidden")
    print_seconds("UI: launching a backfill of every day", time.monotonic() - began)
    began = time.monotonic()
    wait_for(watch, "select true from dagster.bulk_actions where status = 'COMPLETED_SUCCESS'")
    print_seconds("    until Dagster calls it done", time.monotonic() - began)


def wait_for(watch: Stopwatch, query: str) -> Any:
    deadline = time.monotonic() + 1200
    with connect(EmbeddedCluster(watch.home).start()) as connection:
        while not (answer := scalar(connection, query)):
            if time.monotonic() > deadline:
                sys.exit(f"This never had a row: {query}")
            time.sleep(1)
    return answer


def time_repair(watch: Stopwatch, day: date) -> None:
    """From the failed verdict until the sensor's backfill has rebuilt and rechecked everything."""
    bill = next(b for b in watch.simulator.records(BILLS, day=day) if b["memberId"] > 0)
    watch.simulator.change(BILLS, bill["id"], goodsMoney=bill["goodsMoney"] + Decimal(1))
    check = [ETL, "check", "--table", BILLS, "--start", str(day), "--end", str(day)]
    subprocess.run(check, env=watch.environment, capture_output=True)
    failed_at = wait_for(
        watch, "select recorded_at from etl_admin.check_result where status = 'failed'"
    )
    repaired = f"""
        select to_timestamp(end_time) from dagster.runs
        where backfill_id is not null and status = 'SUCCESS' and end_time > {failed_at.timestamp()}
    """
    seconds = (wait_for(watch, repaired) - failed_at).total_seconds()
    print_seconds("One wrong day, verdict to green", seconds)


@contextmanager
def serving(arguments: list[str], environment: Mapping[str, str]) -> Iterator[None]:
    command, began = [ETL, *arguments, "--port", str(PORT)], time.monotonic()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout or () if line.startswith("The UI is at"))
            print_seconds(f"etl {arguments[0]}, until the UI answers", time.monotonic() - began)
            yield
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=550)
    parser.add_argument("--halls", type=int, default=1)
    parser.add_argument("--loads-only", action="store_true")
    options = parser.parse_args()
    # Not the seed of the other benchmarks, which is the one that the code was tuned on.
    with simulated_warehouse(options.days + 1, options.halls, seed=7) as watch:
        with connect(EmbeddedCluster(watch.home).start()) as connection:
            time_loads(watch, connection)
            if options.loads_only:
                return
            time_other_commands(watch, connection)
        time_ui(watch)
        with serving(["demo"], watch.environment):
            pass


if __name__ == "__main__":
    main()
