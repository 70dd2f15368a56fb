"""Serves one file on loopback as the Hugging Face hub would, for `HF_ENDPOINT`."""

import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HubServer:
    """Has `path` as `owner/repo/model.gguf`. While `slow`, a download never gets far."""

    def __init__(self, path):
        self.path = path
        self.slow = False
        self.downloads = 0
        self.abandoned = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        found = self.path == "/owner/repo/resolve/main/model.gguf"
        self.send_response(200 if found else 404)
        self.send_header("X-Repo-Commit", "1" * 40)
        if found:
            self.send_header("ETag", f'"{"2" * 40}"')
            self.send_header("Content-Length", str(self.server.owner.path.stat().st_size))
        else:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return found

    def do_GET(self):
        owner = self.server.owner
        if not self.do_HEAD():
            return
        owner.downloads += 1
        with owner.path.open("rb") as file:
            try:
                if owner.slow:
                    self.wfile.write(file.read(25_000_000))
                while owner.slow:
                    self.wfile.write(file.read(100))
                    time.sleep(0.02)
                shutil.copyfileobj(file, self.wfile)
            except OSError:
                owner.abandoned.set()
