"""A scripted Chat Completions server on loopback, in a thread of the test process.

    with ChatServer() as server:
        server.script(calls(("add", {"a": 1, "b": 2})), "It is 3.")
        Agent("openai-chat:test", base_url=server.base_url, tools=[add]).run("1 + 2?")

A reply is a `str`, a `Say`, an `Endless`, a `Cut`, an `HttpError`, a `Raw`, or a function that
takes the request's body and returns one of those. `Raw` and `HttpError` serve any protocol.
"""

import json
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import wait


@dataclass(frozen=True)
class Say:
    """A whole reply: text, streamed word by word, then calls as (name, dict or JSON text)."""

    text: str = ""
    calls: Sequence[tuple] = ()
    finish: str | None = None
    usage: tuple[int, int] | bool = True
    """Input and output tokens; True for a count that grows with the text; False for none."""


def calls(*each, text=""):
    return Say(text, each)


@dataclass(frozen=True)
class Endless:
    """Says `word` every `interval` seconds until the client leaves."""

    word: str = "word "
    interval: float = 0.02


@dataclass(frozen=True)
class Cut:
    """Text with no finish marker. The connection drops, or with `clean` the body ends properly."""

    text: str = "The answer is"
    clean: bool = False


@dataclass(frozen=True)
class HttpError:
    status: int
    body: str | Mapping | list | bytes = "scripted error"
    """A message to put in OpenAI's error form, or the whole body."""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """A 200 with these bytes, one HTTP chunk for each piece. With `hang` it then falls silent."""

    body: bytes | Sequence[bytes]
    content_type: str = "text/event-stream"
    hang: bool = False


def sse(*events):
    """Each event, as JSON unless it is text, on a `data:` line."""
    lines = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


class ChatServer:
    """Replies follow the script, whose last one repeats. With `key`, other keys get a 401."""

    def __init__(self, key=None, tls=None):
        self.key = key
        self.requests = []
        """The parsed bodies; `headers` and `paths` run parallel to it."""
        self.headers = []
        self.paths = []
        self.pages = {}
        """The JSON that a GET gets, by path."""
        self.connections = 0
        self.open_streams = 0
        self.closed_at = None
        """The `time.time()` at which a client last left an unfinished stream."""
        self._replies = deque(["done"])
        self._sockets = set()
        self._changed = threading.Condition()
        self._http = _HttpServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.base_url = f"{self.origin}/v1"

    def script(self, *replies):
        """Replace what is left of the script."""
        with self._changed:
            self._replies = deque(replies)

    def wait_for(self, condition, timeout=60):
        """Block until `condition()`, which reads this server's attributes, is true."""
        with self._changed:
            assert self._changed.wait_for(condition, timeout), "the server never saw it happen"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        self.drop_connections()

    def drop_connections(self):
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _answer(self, path, headers, body):
        with self._changed:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(body)
            self._changed.notify_all()
            sent = headers.get("authorization", "").removeprefix("Bearer ")
            if self.key and sent != self.key:
                return HttpError(401, f"Incorrect API key provided: {sent}")
            if path.endswith("/chat/completions") and (ids := _unanswered(body["messages"])):
                return HttpError(400, f"These tool calls have no result: {sorted(ids)}")
            reply = self._replies.popleft() if len(self._replies) > 1 else self._replies[0]
        reply = reply(body) if callable(reply) else reply
        return Say(reply) if isinstance(reply, str) else reply

    def _count(self, **changes):
        with self._changed:
            for name, change in changes.items():
                setattr(self, name, getattr(self, name) + change)
            self._changed.notify_all()


def _unanswered(messages):
    pending = set()
    for message in messages:
        if message["role"] == "tool":
            pending.discard(message["tool_call_id"])
        elif pending:
            break
        else:
            pending = {call["id"] for call in message.get("tool_calls") or ()}
    return pending


def _words(text):
    return [delta(content=word) for word in re.findall(r"\S+\s*|\s+", text)]


def _events(reply, request, serial):
    events = [delta(role="assistant", content=""), *_words(reply.text)]
    for index, (name, arguments) in enumerate(reply.calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        named = {"index": index, "id": f"call_{serial}_{index}", "function": {"name": name}}
        events.append(delta(tool_calls=[named | {"type": "function"}]))
        for half in (text[: len(text) // 2], text[len(text) // 2 :]):
            events.append(delta(tool_calls=[{"index": index, "function": {"arguments": half}}]))
    counted = (10 * len(request["messages"]), len(events) - 1)
    events.append(delta(reply.finish or ("tool_calls" if reply.calls else "stop")))
    if reply.usage:
        read, written = counted if reply.usage is True else reply.usage
        usage = {"prompt_tokens": read, "completion_tokens": written}
        events.append({"choices": [], "usage": usage | {"total_tokens": read + written}})
    return [*events, "[DONE]"]


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        owner = self.server.owner
        owner._sockets.add(self.connection)
        owner._count(connections=1)
        with suppress(OSError):
            super().handle()
        owner._sockets.discard(self.connection)

    def do_GET(self):
        page = self.server.owner.pages.get(self.path)
        self._refuse(HttpError(404) if page is None else HttpError(200, page))

    def do_POST(self):
        owner = self.server.owner
        length = int(self.headers["Content-Length"])
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionError("the client left while sending")
        request = json.loads(sent)
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = owner._answer(self.path, headers, request)
        if isinstance(reply, HttpError):
            self._refuse(reply)
            return
        owner._count(open_streams=1)
        try:
            self._stream(reply, request, len(owner.requests))
        except OSError:
            owner.closed_at = time.time()
            raise
        finally:
            owner._count(open_streams=-1)

    def _refuse(self, reply):
        body = {"error": {"message": reply.body}} if isinstance(reply.body, str) else reply.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._head(reply.status, {"Content-Length": len(body), **reply.headers})
        self.wfile.write(body)

    def _stream(self, reply, request, serial):
        content_type = reply.content_type if isinstance(reply, Raw) else "text/event-stream"
        self._head(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})
        match reply:
            case Say():
                self._send(*map(sse, _events(reply, request, serial)))
            case Endless():
                while True:
                    self._send(sse(delta(content=reply.word)))
                    self._watch_client(reply.interval)
            case Cut():
                self._send(*map(sse, _words(reply.text)))
                if not reply.clean:
                    self.close_connection = True
                    return
            case Raw():
                self._send(*([reply.body] if isinstance(reply.body, bytes) else reply.body))
                if reply.hang:
                    self._watch_client(None)
            case _:
                raise TypeError(f"{reply!r} is not a reply")
        self.wfile.write(b"0\r\n\r\n")

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send(self, *pieces):
        self.wfile.write(b"".join(b"%x\r\n%b\r\n" % (len(p), p) for p in pieces if p))

    def _watch_client(self, seconds):
        # A client sends nothing during a reply, so a readable socket is a closed one.
        if wait([self.connection], seconds):  # `select` fails above descriptor 1,023
            raise ConnectionError("the client left")
