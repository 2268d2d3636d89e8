"""The HTTP/1.1 keep-alive server, on the loopback address only."""

import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Event, Thread
from typing import Any

from .api import Api, Reply

HOST = "127.0.0.1"


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, api: Api, port: int) -> None:
        super().__init__((HOST, port), _Handler)
        self.api = api
        self.port: int = self.server_address[1]
        self.stopping = Event()
        self.connections: set[socket.socket] = set()
        # The interval is how long `stop` may take, which every test pays once.
        Thread(target=self.serve_forever, args=(0.02,), name="simulator", daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().close_request(request)

    def stop(self) -> None:
        self.stopping.set()
        self.shutdown()
        self.server_close()
        # Otherwise a kept-alive connection would go on being answered.
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any, **__: Any) -> None:
        """The API keeps its own log."""

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal():
            self.send_error(HTTPStatus.BAD_REQUEST)
            return
        api = self.server.api
        content = self.rfile.read(int(length))
        reply = api.answer(
            self.path, self.headers.get("Authorization"), content, self.client_address[1]
        )
        if api.behaviour.latency:
            self.server.stopping.wait(api.behaviour.latency)
        if isinstance(reply, Reply):
            self._send(reply)
            return
        if reply == "hang":
            # Returns when the client gives up or the server stops.
            self.rfile.read()
        self.close_connection = True

    def _send(self, reply: Reply) -> None:
        lines = [
            f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}",
            f"Content-Type: {reply.content_type}",
            f"Content-Length: {len(reply.content)}",
        ]
        if reply.retry_after is not None:
            lines.append(f"Retry-After: {str(reply.retry_after).removesuffix('.0')}")
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + reply.content)
