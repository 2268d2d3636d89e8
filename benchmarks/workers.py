"""Times a run's own processes against Celery workers on this machine."""

import argparse
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from stopwatch import ETL, Stopwatch, simulated_warehouse


@contextmanager
def running(command: list[str], watch: Stopwatch, ready: str) -> Iterator[None]:
    with subprocess.Popen(
        command, env=watch.environment, cwd=watch.home, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            if not any(ready in line for line in process.stdout or ()):
                sys.exit(f"{command[0]} did not start.")
            yield
        finally:
            process.terminate()


def start_workers(stack: ExitStack, watch: Stopwatch, count: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    redis = shutil.which("redis-server") or f"{sys.prefix}/redis/bin/redis-server"
    command = [redis, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    stack.enter_context(running(command, watch, "Ready to accept"))
    watch.environment = {**watch.environment, "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0"}
    for _ in range(count):
        stack.enter_context(running([ETL, "worker"], watch, "is ready"))


def time_with(workers: int, days: int) -> None:
    print(f"{workers} workers (memory is the command's alone)" if workers else "No workers")
    with simulated_warehouse(days) as watch, ExitStack() as stack:
        watch.environment = {**watch.environment, "CELERY_BROKER_URL": ""}
        watch.run([ETL, "seed", "--example"])
        if workers:
            start_workers(stack, watch, workers)
        first, last = watch.days.first, watch.days.last
        watch.show("First load", "run", "--start", first, "--end", last - timedelta(1))
        watch.show("One new day", "run")
        watch.show("Rebuild of DWD and DWS", "run", "--rebuild")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=180)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    for workers in (0, arguments.workers):
        time_with(workers, arguments.days)


if __name__ == "__main__":
    main()
