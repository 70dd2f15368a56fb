"""A Chat Completions server that knows every row's label, and counts what it is sent.

It counts with GPT-4o's tokenizer: each message's text and 4 tokens for its markers, and the JSON of
the tools and of the response format, without spaces.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import tiktoken

from .table import rows

ENCODING = tiktoken.get_encoding("o200k_base")


class Counter(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, skips: bool) -> None:
        """If it `skips`, each reply about several rows leaves out the second, as models do."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = self.input_tokens = self.output_tokens = 0
        self._labels, self._skips, self._lock = rows(), skips, threading.Lock()
        self._texts = re.compile(r'(?:"(\d+)":")?(' + "|".join(map(re.escape, self._labels)) + ")")

    def reply(self, request: dict[str, Any]) -> tuple[dict[str, Any], dict[str, int]]:
        texts = [each["content"] for each in request["messages"]]
        found = [(id, self._labels[text]) for id, text in self._texts.findall("\n".join(texts))]
        if self._skips and len(found) > 1:
            del found[1]
        said, schema = found[0][1], request.get("tools") or request.get("response_format")
        schema = json.dumps(schema, separators=(",", ":")) if schema else ""
        if '"answers"' in schema and '"id"' not in schema:
            said = {"answers": [each for id, label in found for each in (int(id), label)]}
        elif '"answers"' in schema:
            said = {"answers": [{"id": int(id), "answer": label} for id, label in found]}
        elif '"results"' in schema:
            said = {"results": [{"label": label} for _, label in found]}
        elif schema:
            said = {"value" if '"value"' in schema else "label": said}
        said = json.dumps(said, separators=(",", ":")) if schema else said
        read = sum(len(ENCODING.encode(text)) + 4 for text in texts) + len(ENCODING.encode(schema))
        written = len(ENCODING.encode(said))
        with self._lock:
            self.requests += 1
            self.input_tokens += read
            self.output_tokens += written
        message: dict[str, Any] = {"role": "assistant", "content": said}
        if tools := request.get("tools"):
            function = {"name": tools[0]["function"]["name"], "arguments": said}
            call = {"id": "call", "type": "function", "function": function}
            message |= {"content": None, "tool_calls": [call]}
        usage = {"prompt_tokens": read, "completion_tokens": written}
        return message, usage | {"total_tokens": read + written}


class _Handler(BaseHTTPRequestHandler):
    server: Counter

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message, usage = self.server.reply(request)
        streams = request.get("stream")
        choice = {"index": 0, "delta" if streams else "message": message, "finish_reason": "stop"}
        reply = {"id": "1", "created": 1, "model": request["model"], "choices": [choice]}
        text = json.dumps(reply | {"usage": usage})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {text}\n\ndata: [DONE]\n\n" if streams else text).encode())

    def log_message(self, *_: Any) -> None:
        pass
