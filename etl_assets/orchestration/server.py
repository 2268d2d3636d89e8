"""Serves the Dagster UI and runs its daemon, on loopback, until told to stop."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from etl_assets.errors import EtlError, UsageError
from etl_assets.orchestration.instance import dagster_home, open_instance
from etl_assets.orchestration.workers import require_celery_if_chosen
from etl_assets.settings import ENV_FILE_VARIABLE, Settings, env_file

HOST = "127.0.0.1"
START_TIMEOUT = 180
STOP_TIMEOUT = 20


def require_free_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UsageError(f"Port {port}: {os.strerror(error.errno or 0)}. Use --port.") from None


@contextmanager
def serving(settings: Settings, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Enters once the UI answers, and leaves no process behind."""
    require_free_port(port)
    require_celery_if_chosen(settings)
    open_instance(settings).dispose()
    home = dagster_home(settings)
    paths = {"ETL_HOME": settings.etl_home, "ETL_TABLES_DIR": settings.etl_tables_dir}
    paths[ENV_FILE_VARIABLE] = env_file().absolute()
    command = [sys.executable, "-m", "dagster", "dev", "-m", "etl_assets.definitions"]
    with (home / "server.log").open("ab") as log:
        process = subprocess.Popen(
            [*command, "--host", HOST, "--port", str(port), "--log-level", "warning"],
            # Dagster copies a .env in its working folder into its environment, which would pin
            # the token of that moment. Each run reads our file itself instead.
            cwd=home,
            env=os.environ | {name: str(path) for name, path in paths.items() if path},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # Dagster's processes talk through sockets in /tmp, which no other user may open.
            umask=0o077,
        )
    # The guard's input closes when we end, even by SIGKILL, and it then ends all of Dagster.
    guard = ["sh", "-c", f"read _; kill -s KILL -- -{process.pid} 2>/dev/null"]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, start_new_session=True):
        try:
            _wait_until_answering(process, port, Path(log.name))
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_TIMEOUT)


def _wait_until_answering(process: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + START_TIMEOUT
    with requests.Session() as session:
        session.trust_env = False
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.RequestException):
                if session.get(f"http://{HOST}:{port}/server_info", timeout=5).ok:
                    return
            time.sleep(0.2)
    raise EtlError(f"The Dagster UI did not start. See {log}.")
