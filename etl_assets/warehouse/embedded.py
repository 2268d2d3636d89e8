"""A private PostgreSQL cluster under ETL_HOME, for when PG_DSN is not set."""

import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock
from psycopg import pq

from etl_assets.errors import EtlError
from etl_assets.warehouse.home import make_private_home
from etl_assets.warehouse.programs import find_program

CONFIGURATION = """
listen_addresses = ''
port = 5432
timezone = 'Asia/Shanghai'
shared_buffers = 256MB
max_wal_size = 2GB
"""


class EmbeddedCluster:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._folder = home / "postgres"
        self.data = self._folder / "data"
        self._pid_file = self.data / "postmaster.pid"
        # A socket's path holds about 100 bytes, which ETL_HOME may exceed. TMPDIR is not used,
        # because every process must arrive at the same path.
        digest = sha256(bytes(home)).hexdigest()[:12]
        self._sockets = Path(f"/tmp/feiqiu-{os.geteuid()}-{digest}")
        self.dsn = self.dsn_of("postgres")

    def dsn_of(self, role: str) -> str:
        return f"postgresql://{role}@:5432/postgres?host={quote(str(self._sockets))}"

    def exists(self) -> bool:
        return self.data.exists()

    def is_running(self) -> bool:
        return self._pid_file.exists() and pq.PGconn.ping(self.dsn.encode()) == pq.Ping.OK

    def start(self) -> str:
        self._make_private(self._sockets)
        make_private_home(self._home)
        if self.is_running():
            return self.dsn
        with FileLock(self._home / "postgres.lock"):
            self._make_private(self._folder)
            if not self.exists():
                self._create()
            if not self.is_running():
                self._end_orphan()
                self._require_passwords_on_ports()
                options = f"-k {self._sockets}"
                self._run("pg_ctl", "start", "-D", "{}/data", "-l", "{}/log", "-o", options)
        return self.dsn

    def stop(self) -> None:
        if self.is_running():
            self._run("pg_ctl", "stop", "-D", "{}/data", "-m", "fast")
        shutil.rmtree(self._sockets, ignore_errors=True)

    def _end_orphan(self) -> None:
        """A server whose folder was deleted keeps the socket for up to a minute."""
        if self._pid_file.exists():
            return
        lock = self._sockets / ".s.PGSQL.5432.lock"
        with (
            suppress(FileNotFoundError, ProcessLookupError),
            socket.socket(socket.AF_UNIX) as probe,
        ):
            pid = int(lock.read_text().split()[0])
            # Only while it listens is that number sure to be the server's.
            if probe.connect_ex(str(lock.with_suffix(""))) == 0:
                os.kill(pid, signal.SIGQUIT)
            deadline = time.monotonic() + 30
            while lock.exists() and time.monotonic() < deadline:
                os.kill(pid, 0)
                time.sleep(0.05)

    def _create(self) -> None:
        # Built aside and renamed, so that an interrupted first start leaves no half a cluster.
        new = self._folder / "new"
        shutil.rmtree(new, ignore_errors=True)
        # Trust is safe here: the only way in is a socket in a folder that others cannot enter.
        self._run("initdb", "{}/new", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C")
        with (new / "postgresql.conf").open("a") as configuration:
            configuration.write(CONFIGURATION)
        new.rename(self.data)

    def _require_passwords_on_ports(self) -> None:
        """The owner may open a port for a BI tool. The superuser, with no password, stays out."""
        path = self.data / "pg_hba.conf"
        rules, count = re.subn(r"(?m)^(host\s.*\s)trust$", r"\1scram-sha-256", path.read_text())
        if count:
            path.write_text(rules)

    def _make_private(self, folder: Path) -> None:
        account = _server_account()
        folder.mkdir(mode=0o700, exist_ok=True)
        owners = {os.geteuid(), account.pw_uid if account else os.geteuid()}
        if folder.lstat().st_uid not in owners:
            raise EtlError(f"{folder} belongs to another user. Run as that user, or remove it.")
        folder.chmod(0o700)
        if account:
            os.chown(folder, account.pw_uid, account.pw_gid)

    def _run(self, program: str, *arguments: str) -> None:
        """`{}` at the start of an argument stands for the cluster's folder."""
        account = _server_account()
        # Only the version that made a cluster can run it, whatever has been installed since.
        major = int((self.data / "PG_VERSION").read_text()) if self.exists() else None
        executable = find_program(program, major)
        descriptor = os.open(self._folder, os.O_RDONLY)
        folder = str(self._folder)
        as_account: dict[str, Any] = {}
        if account:
            # That account may not be allowed through the folders above ours (/root, say). An open
            # descriptor takes it straight in, with no permission loosened on the way.
            folder = f"/proc/self/fd/{descriptor}"
            as_account = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        try:
            result = subprocess.run(
                [executable, *(a.replace("{}", folder, 1) for a in arguments)],
                cwd="/",
                # The server outlives us, and has no business holding the API token.
                env={"PATH": os.defpath, "LC_ALL": "C"},
                pass_fds=[descriptor],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                **as_account,
            )
        finally:
            os.close(descriptor)
        if result.returncode:
            cause = " ".join(result.stderr.split())
            raise EtlError(f"The embedded database failed: {cause} See {self._folder / 'log'}.")


def _server_account() -> pwd.struct_passwd | None:
    """Postgres refuses to run as root, so root runs it as someone else."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
