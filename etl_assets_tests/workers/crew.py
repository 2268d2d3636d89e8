"""A real Redis on loopback, and `etl worker` as real processes."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from etl_assets_tests.daemon import free_port
from etl_assets_tests.rig import ETL

PASSWORD = "planted-broker-password"


@contextmanager
def redis_server(folder):
    """Yields its URL. All that it is ever told is in the files under `folder`."""
    port, conda = free_port(), Path(sys.prefix, "redis", "bin")
    program = shutil.which("redis-server") or shutil.which("redis-server", path=conda)
    assert program, "run scripts/install-programs redis"
    lines = ["bind 127.0.0.1", f"port {port}", f"requirepass {PASSWORD}", "appendonly yes"]
    with subprocess.Popen(
        [program, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, text=True
    ) as process:
        try:
            process.stdin.write("\n".join([*lines, "appendfsync no", 'save ""']))
            process.stdin.close()
            assert any("Ready to accept" in line for line in process.stdout)
            yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
        finally:
            process.terminate()


@contextmanager
def workers(count, environment, folder):
    """Yields the processes by name, once all are ready. What they complain of is in workers.log."""
    with (folder / "workers.log").open("a") as log:
        options = {"stdout": subprocess.PIPE, "stderr": log, "text": True, "process_group": 0}
        started = [
            subprocess.Popen([ETL, "worker"], env=environment, cwd=folder, **options)
            for _ in range(count)
        ]
    try:
        said = [process.stdout.readline() for process in started]
        assert all("is ready" in line for line in said), Path(log.name).read_text()
        yield {line.split()[2]: process for line, process in zip(said, started, strict=True)}
    finally:
        for process in started:
            kill(process)


def kill(worker):
    if worker.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.communicate()
