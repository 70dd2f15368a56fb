"""Gives out access tokens on loopback, as a cloud's sign-in service does."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer


class TokenServer(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/token"
        self.seconds = 3600
        self.asked, self.given = [], []

    @property
    def next(self):
        return f"made-up-{self.server_port}-{len(self.given)}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"] or 0))
        server.asked.append(body.decode() or self.path)
        server.given.append(server.next)
        token = {"access_token": server.given[-1], "token_type": "Bearer", "resource": ""}
        token |= {"expires_in": server.seconds, "expires_on": int(time.time()) + server.seconds}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(token).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
