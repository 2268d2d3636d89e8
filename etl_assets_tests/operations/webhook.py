"""A real HTTP server for Apprise to post to."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Webhook(ThreadingHTTPServer):
    SECRET = "s3cret-hook-path"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/{self.SECRET}"
        self.is_broken = False
        self.messages = []

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def titles(self):
        """Without the sender."""
        return [message["title"].split(": ", 1)[1] for message in self.messages]

    def take_titles(self):
        titles = self.titles
        self.messages.clear()
        return titles


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.is_broken:
            self.server.messages.append(message)
        self.send_response(500 if self.server.is_broken else 200)
        self.end_headers()

    def log_message(self, *_):
        pass
