"""Runs a command, and says what it cost."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from etl_assets.days import BusinessCalendar, DayRange
from etl_assets.project import Project
from etl_assets.settings import Settings
from etl_assets.simulator import Simulator
from etl_assets.warehouse.embedded import EmbeddedCluster

ETL = str(Path(sys.executable).with_name("etl"))
# In a process of its own, so that it does not wait for the simulator's threads. A command's memory
# is the sum over its processes, with the pages that they share counted once.
MEASURE = """
import contextlib, psutil, subprocess, sys, threading, time
began, most = time.monotonic(), 0
command = subprocess.Popen(sys.argv[1:])
root = psutil.Process(command.pid)
def watch():
    global most
    while not time.sleep(0.5):
        with contextlib.suppress(psutil.Error):
            family = [root, *root.children(recursive=True)]
            most = max(most, sum(process.memory_full_info().pss for process in family))
threading.Thread(target=watch, daemon=True).start()
status = command.wait()
print(time.monotonic() - began, most // 2**20)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: int
    requests: int
    output: str


class Stopwatch:
    """Commands get settings for the simulator's halls, with no rate limit and no tickets."""

    def __init__(self, home: Path, simulator: Simulator, days: DayRange) -> None:
        self.home = home
        self.simulator = simulator
        self.days = days
        self.environment: Mapping[str, str] = {
            **os.environ,
            "ETL_HOME": str(home),
            "ETL_ENV_FILE": os.devnull,
            "PG_DSN": "",
            "API_BASE": simulator.url,
            "API_TOKEN": simulator.token,
            "STORE_ID": ",".join(map(str, simulator.site_ids)),
            "API_RATE_LIMIT": "0",
            "HISTORY_START": str(days.first),
            "DISABLED_TABLES": "settlement_ticket_details",
        }

    def project(self) -> Project:
        """For what is timed in this process."""
        given = {name.lower(): value for name, value in self.environment.items() if value}
        return Project.load(Settings.model_validate(given))

    def run(self, command: Sequence[object], **settings: str) -> Cost:
        self.simulator.requests.clear()
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, *map(str, command)],
            env={**self.environment, **settings},
            cwd=self.home,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        *output, figures = done.stdout.splitlines()
        seconds, megabytes = figures.split()
        return Cost(float(seconds), int(megabytes), len(self.simulator.requests), "\n".join(output))

    def show(self, label: str, *arguments: object, **settings: str) -> Cost:
        """Runs `etl`, and prints a line."""
        cost = self.run([ETL, *arguments], **settings)
        figures = f"{cost.seconds:7.1f} s{cost.megabytes:6} MB{cost.requests:7} requests"
        print(f"{label:<44}{figures}", flush=True)
        return cost


@contextmanager
def simulated_warehouse(days: int, halls: int = 1, seed: int = 1) -> Iterator[Stopwatch]:
    """An empty home, and halls that have traded for this many closed days."""
    last = BusinessCalendar(8).last_closed_day()
    traded = DayRange(last - timedelta(days - 1), last)
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulator(traded.first, halls=halls, seed=seed) as simulator,
    ):
        try:
            yield Stopwatch(Path(folder), simulator, traded)
        finally:
            EmbeddedCluster(Path(folder)).stop()
