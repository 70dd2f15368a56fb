"""A scripted Chat Completions server that answers at once. Standard library only.

The request's `model` names the script, unless a prompt holds `#script=NAME`:

    text-N     N chunks of one word
    steps-N    calls add(a, b) until the request holds N tool results, and then says "done"
    label      a JSON object with a mood and a score

A client that offers a `final_answer` tool (smolagents) gets its answer through that.
"""

import asyncio
import json
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

Json = dict[str, Any]

HOST = "127.0.0.1"
VOCABULARY = ("alpha ", "bravo ", "delta ", "hotel ", "india ", "oscar ", "tango ")
OVERRIDE = re.compile(rb"#script=([\w-]+)")
STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)


def words(count: int) -> list[str]:
    return list(islice(cycle(VOCABULARY), count))


def count_tool_results(messages: list[Json]) -> int:
    """Tool messages, and the user messages that smolagents sends in their place."""
    count = 0
    for message in messages:
        content = message.get("content")
        if message["role"] == "tool":
            count += 1
        elif message["role"] == "user" and isinstance(content, list):
            count += any("Observation:\n" in part.get("text", "") for part in content)
    return count


def play(script: str, request: Json) -> tuple[list[str], tuple[str, Json] | None]:
    """The reply's chunks of text, and its call."""
    results = count_tool_results(request["messages"])
    match script.split("-"):
        case ["text", count]:
            chunks = words(int(count))
        case ["steps", count] if results < int(count):
            return [], ("add", {"a": results, "b": 1})
        case ["steps", _]:
            chunks = ["done"]
        case ["label"]:
            chunks = ['{"mood": ', '"good", ', '"score": ', "4}"]
        case _:
            raise ValueError(f"There is no script {script!r}.")
    if any(tool["function"]["name"] == "final_answer" for tool in request.get("tools") or ()):
        return chunks, ("final_answer", {"answer": "".join(chunks)})
    return chunks, None


def event(data: str) -> bytes:
    """One server-sent event in an HTTP chunk of its own."""
    framed = f"data: {data}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(framed), framed)


def completion(body: bytes, serial: int) -> bytes:
    request = json.loads(body)
    override = OVERRIDE.search(body)
    chunks, call = play(override[1].decode() if override else request["model"], request)
    envelope = {"id": f"chatcmpl-{serial}", "created": 1, "model": request["model"]}

    def chunk(**fields: Any) -> bytes:
        return event(json.dumps(envelope | {"object": "chat.completion.chunk"} | fields))

    def delta(said: Json, reason: str | None = None) -> bytes:
        return chunk(choices=[{"index": 0, "delta": said, "finish_reason": reason}])

    encoded = {text: delta({"content": text}) for text in set(chunks)}
    parts = [STREAM_HEAD, delta({"role": "assistant", "content": ""}), *map(encoded.get, chunks)]
    if call:
        named = {"id": f"call_{serial}", "type": "function"}
        named["function"] = {"name": call[0], "arguments": ""}
        filled = {"function": {"arguments": json.dumps(call[1])}}
        parts += [delta({"tool_calls": [{"index": 0} | part]}) for part in (named, filled)]
    read, written = 10 * len(request["messages"]), len(chunks) + 10 * bool(call)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    parts += [delta({}, "tool_calls" if call else "stop"), chunk(choices=[], usage=usage)]
    return b"".join([*parts, event("[DONE]"), b"0\r\n\r\n"])


async def serve() -> None:
    requests = 0

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal requests
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                if not (length := re.search(rb"(?i)\r\ncontent-length: *(\d+)", head)):
                    writer.write(b"%d" % requests)  # for `Server.requests`
                    return
                requests += 1
                serial = requests
                writer.write(completion(await reader.readexactly(int(length[1])), serial))
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(handle, HOST, 0, backlog=1024) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()


@dataclass(frozen=True)
class Server:
    port: int

    @property
    def base_url(self) -> str:
        return f"http://{HOST}:{self.port}/v1"

    def requests(self) -> int:
        """How many it has answered."""
        with socket.create_connection((HOST, self.port), timeout=10) as connection:
            connection.sendall(b"COUNT\r\n\r\n")
            return int(connection.recv(100))


@contextmanager
def running_server() -> Iterator[Server]:
    """In a process of its own, so that its CPU time is not the client's."""
    with subprocess.Popen([sys.executable, "-P", __file__], stdout=subprocess.PIPE) as process:
        try:
            yield Server(int(process.stdout.readline()))
        finally:
            process.terminate()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
