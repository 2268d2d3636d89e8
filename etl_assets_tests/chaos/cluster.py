"""A Postgres server of the campaign's own, which may be stopped, crashed and run out of room."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from psycopg import pq
from psycopg.conninfo import make_conninfo

from etl_assets.warehouse.embedded import _server_account
from etl_assets.warehouse.programs import find_program

FAST, IMMEDIATE = signal.SIGINT, signal.SIGQUIT
TMPFS, FILE_LIMIT = "a 256 MB tmpfs", "a file-size limit"
LARGEST_FILE = 64 * 1024
# No fault here loses the kernel's cache, so fsync would cost time and prove nothing.
SETTINGS = ("listen_addresses=", "fsync=off", "min_wal_size=4MB", "max_wal_size=32MB")
PATIENCE = 120


class Cluster:
    def __init__(self, folder, disk, room):
        self.folder, self.room = folder, room
        self.dsn = make_conninfo(host=str(folder), port=5432, user="postgres", dbname="postgres")
        self._disk, self._data, self._log = disk, disk / "data", folder / "server.log"
        self._process = None
        self._as_owner = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        if account := _server_account():
            self._as_owner |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (folder, disk):
                os.chown(path, account.pw_uid, account.pw_gid)
        # Small WAL segments, so that a full disk stops the log too, and not only the tables.
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync", "--wal-segsize=1"]
        self._run(find_program("initdb"), self._data, *options).check_returncode()

    def start(self):
        """Returns once it answers. A server that has crashed is left to recover by itself."""
        deadline = time.monotonic() + PATIENCE
        while pq.PGconn.ping(self.dsn.encode()) != pq.Ping.OK:
            assert time.monotonic() < deadline, self._log.read_text()[-2000:]
            if self._process is None or self._process.poll() is not None:
                command = [find_program("postgres"), "-D", self._data, "-k", self.folder]
                with self._log.open("ab") as log:
                    self._process = subprocess.Popen(
                        [*command, *(f"--{setting}" for setting in SETTINGS)],
                        stderr=log,
                        **self._as_owner,
                    )
            time.sleep(0.05)

    def stop(self, mode):
        if self._process:
            self._process.send_signal(mode)
            self._process.wait(PATIENCE)

    @contextmanager
    def out_of_room(self):
        """Afterwards, `was_refused_room` says whether the server met the limit."""
        self._log.write_bytes(b"")
        ballast = self._disk / "ballast"
        if self.room == TMPFS:
            assert self._disk.is_mount()
            with ballast.open("wb", buffering=0) as file, suppress(OSError):
                while file.write(bytes(1 << 20)):
                    pass
        else:
            self._limit_files(LARGEST_FILE)
        try:
            yield
        finally:
            if self.room == TMPFS:
                ballast.unlink()
            else:
                self._limit_files("unlimited")
            self.start()

    def was_refused_room(self):
        log = self._log.read_text(errors="replace")
        return "No space left on device" in log or "File too large" in log

    def _limit_files(self, size):
        def limit(pid):
            # As the server's own user, which needs no privilege. A backend may have just ended.
            self._run("prlimit", f"--pid={pid}", f"--fsize={size}:")

        if self._process.poll() is None:
            limit(self._process.pid)
            for backend in psutil.Process(self._process.pid).children():
                limit(backend.pid)

    def _run(self, *command):
        return subprocess.run(command, capture_output=True, **self._as_owner)


@contextmanager
def own_cluster(may_mount=True):
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="chaos-"))
        stack.callback(shutil.rmtree, folder)
        disk = folder / "disk"
        disk.mkdir()
        if may_mount and os.geteuid() == 0:
            mount = ["mount", "-t", "tmpfs", "-o", "size=256m,mode=700", "chaos", disk]
            subprocess.run(mount, capture_output=True)
        if disk.is_mount():
            stack.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        cluster = Cluster(folder, disk, TMPFS if disk.is_mount() else FILE_LIMIT)
        stack.callback(cluster.stop, IMMEDIATE)
        cluster.start()
        yield cluster
