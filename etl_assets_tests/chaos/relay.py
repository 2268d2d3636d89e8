"""A wire between a run and the campaign's Postgres, which can be cut with no word to either."""

import socket
import tempfile
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from threading import Thread

from psycopg.conninfo import make_conninfo

SOCKET = ".s.PGSQL.5432"


class Relay(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, cluster):
        folder = tempfile.mkdtemp(dir=cluster.folder)
        super().__init__(f"{folder}/{SOCKET}", _Wire)
        self.dsn = make_conninfo(cluster.dsn, host=folder)
        self.target = str(cluster.folder / SOCKET)
        self.ends = []
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self):
        """Ends the connections that are open. New ones get through."""
        _hang_up(*self.ends)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Wire(BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as database:
            database.connect(self.server.target)
            self.server.ends += [self.request, database]
            replies = Thread(target=_carry, args=(database, self.request), daemon=True)
            replies.start()
            _carry(self.request, database)
            replies.join()


def _carry(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    _hang_up(source, sink)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
