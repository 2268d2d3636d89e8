"""Times `etl ingest` on some pages of bills and on ten times as many, as folders and as zips."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import date, datetime, timedelta
from pathlib import Path

from etl_assets.simulator import Simulator
from etl_assets.tables.spec import BILLS
from etl_assets.warehouse.connection import connect, scalar
from etl_assets.warehouse.embedded import EmbeddedCluster

ETL = str(Path(sys.executable).with_name("etl"))
FIRST_DAY = date(2025, 7, 1)
DAYS = 365
PAGE_SIZE = 100
# In a small process of its own, because a child's peak memory starts at its parent's.
MEASURE = (
    "import resource, subprocess, sys, time;"
    "began = time.monotonic();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
LOADING_TIME = "select extract(epoch from max(ended_at - started_at)) from etl_admin.table_run"


def write_pages(folder: Path, count: int) -> None:
    simulator = Simulator(FIRST_DAY, datetime.fromisoformat(f"{FIRST_DAY + timedelta(2)} 08:00"))
    bills = simulator.records(BILLS)[:PAGE_SIZE]
    folder.mkdir()
    for number in range(count):
        paid = f"{FIRST_DAY + timedelta(number % DAYS)} 20:00:00"
        first_id = number * PAGE_SIZE + 1
        data = [bill | {"id": key, "payTime": paid} for key, bill in enumerate(bills, first_id)]
        page = json.dumps({"code": 0, "data": data}, default=float, ensure_ascii=False)
        (folder / f"GetAllOrderSettleList__p{number + 1:04}.json").write_text(page, "utf-8")


def time_ingest(label: str, path: Path, home: Path, count: int) -> None:
    """Into an empty warehouse. The loading time leaves out start-up, which is the same for all."""
    environment = os.environ | {"ETL_HOME": str(home), "ETL_ENV_FILE": os.devnull, "PG_DSN": ""}
    cluster = EmbeddedCluster(home)
    try:
        with connect(cluster.start()) as connection:
            subprocess.run([ETL, "init"], env=environment, check=True, stdout=subprocess.DEVNULL)
            command = [sys.executable, "-c", MEASURE, ETL, "ingest", str(path)]
            seconds, kilobytes = map(
                float, subprocess.check_output(command, env=environment).split()
            )
            loading = scalar(connection, LOADING_TIME)
            stored = scalar(connection, f"select count(*) from billiards_ods.{BILLS}_current")
    finally:
        cluster.stop()
    shutil.rmtree(home)
    if stored != count * PAGE_SIZE:
        sys.exit(f"{stored:,} bills were stored, of {count * PAGE_SIZE:,}.")
    print(
        f"{count:6,} files in a {label:<7}{loading:7.1f} s loading{seconds:7.1f} s in all"
        f"{kilobytes / 1024:6.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=300, help="The smaller number of files.")
    smaller = parser.parse_args().files
    for count in (smaller, smaller * 10):
        with tempfile.TemporaryDirectory() as scratch:
            pages, home = Path(scratch, "pages"), Path(scratch, "home")
            write_pages(pages, count)
            time_ingest("folder", pages, home, count)
            time_ingest("zip", Path(shutil.make_archive(str(pages), "zip", pages)), home, count)


if __name__ == "__main__":
    main()
