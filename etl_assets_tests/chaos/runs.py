"""The two things that a fault can strike: an `etl` command, and a run under the daemon."""

import multiprocessing
import uuid
from contextlib import suppress

import psutil

from etl_assets_tests.chaos import forked
from etl_assets_tests.daemon import PATIENCE, wait_for

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([forked.__name__, "dagster_postgres", "psycopg2", "upath.core"])


class Command:
    def __init__(self, rig, arguments, *, is_later=False, **variables):
        self._output = rig.home / f"{uuid.uuid4()}.txt"
        self._process = FORKS.Process(
            target=forked.etl,
            args=(arguments, rig.environment(**variables), self._output, is_later),
        )
        self._process.start()

    def is_over(self):
        return not self._process.is_alive()

    def kill(self):
        self._process.kill()

    def succeeds(self):
        self._process.join(PATIENCE)
        assert self.is_over(), f"The command hangs.\n{self.said()}"
        return self._process.exitcode == 0

    def said(self):
        return self._output.read_text(errors="replace")[-3000:]


class DaemonRun:
    """Launched as from the UI."""

    def __init__(self, daemon, rig, days):
        self._rig = rig
        options = {"start": str(days.first), "end": str(days.last)}
        self._id = daemon.launch("load", {"resources": {"options": {"config": options}}})

    def _status(self):
        return self._rig.value("select status from dagster.runs where run_id = $1", self._id)

    def is_over(self):
        return self._status() in ("SUCCESS", "FAILURE", "CANCELED")

    def kill(self):
        """Among this process's descendants, only Dagster's run workers are spawned."""
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "spawn_main" in " ".join(process.cmdline()):
                    process.kill()

    def succeeds(self):
        wait_for(self.is_over)
        return self._status() == "SUCCESS"

    def said(self):
        return f"Run {self._id} is {self._status()}."
