"""An MCP server on stdio that misbehaves to order. It uses no SDK, so that it starts at once.

Its arguments are the names of further tools, which answer with their own name.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

FAULT = os.environ.get("FAULT")
AROUND = os.environ.get("AROUND", "@")
answers = {}
cancelled = []
released = threading.Event()
writing = threading.Lock()


def send(**message):
    with writing:
        print(AROUND.replace("@", json.dumps({"jsonrpc": "2.0", **message})), flush=True)


def about(request):
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ), "cancelled": cancelled})


def reply(request, **message):
    send(id=request["id"], **message)


def crash(request):
    print(f"fatal: the key {os.environ.get('API_KEY')} is bad", file=sys.stderr, flush=True)
    os._exit(3)


def wait(request):
    report = {"progressToken": request["params"]["_meta"]["progressToken"], "progress": 1}
    send(method="notifications/progress", params=report | {"total": 4, "message": "waiting"})
    released.wait()
    return "released"


def release(request):
    released.set()
    return "done"


def ask(request, schema):
    key = f"question-{request['id']}"
    answers[key] = queue.Queue()
    params = {"message": "Which?", "requestedSchema": schema}
    send(id=key, method="elicitation/create", params=params)
    return json.dumps(answers[key].get())


def noise(request):
    with writing:
        print(f"not JSON, with {os.environ.get('API_KEY')}", flush=True)
    sys.stderr.write("x" * 1_000_000)
    return "heard"


def raw(request, line):
    with writing:
        print(line.replace("ID", str(request["id"])), flush=True)


def large(request, size):
    return "x" * size


def spawn(request):
    """Leaves a process that is in another session, and no longer ends when its input does."""
    child = subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=subprocess.DEVNULL)
    threading.Thread(target=time.sleep, args=[600], daemon=False).start()
    return json.dumps([os.getpid(), child.pid])


OWN = (about, reply, crash, wait, release, ask, noise, raw, large, spawn)
TOOLS = {each.__name__: each for each in OWN}
TOOLS |= {name: lambda request: request["params"]["name"] for name in sys.argv[1:]}


def declared(name):
    hints = {"readOnlyHint": name == "about"}
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": hints}


def call(request):
    params = request["params"]
    if text := TOOLS[params["name"]](request, **params.get("arguments", {})):
        reply(request, result={"content": [{"type": "text", "text": text}]})


def serve(message):
    params = message.get("params") or {}
    match message.get("method"):
        case "initialize":
            hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
            reply(message, result=hello | {"serverInfo": {"name": "faulty", "version": "1"}})
        case "tools/list" if "LISTING" in os.environ:
            reply(message, result=json.loads(Path(os.environ["LISTING"]).read_bytes()))
        case "tools/list":
            start = int(params.get("cursor", 0))
            page = {"tools": [declared(name) for name in list(TOOLS)[start : start + 4]]}
            more = (
                {"nextCursor": str(start + 4)}
                if start + 4 < len(TOOLS) or FAULT == "endless"
                else {}
            )
            reply(message, result=page | more)
        case "tools/call":
            threading.Thread(target=call, args=[message], daemon=True).start()
        case "notifications/cancelled":
            cancelled.append(params["requestId"])
        case None:
            answers[message["id"]].put(message.get("result") or message["error"])
        case _ if "id" in message:
            reply(message, error={"code": -32601, "message": "Method not found"})


if starts := os.environ.get("STARTS"):
    with Path(starts).open("a") as log:
        print(os.getpid(), file=log)
if FAULT == "crash":
    crash(None)
for line in sys.stdin:
    if FAULT == "echo":
        with writing:
            print("received", line, flush=True)
    if FAULT != "silent":
        serve(json.loads(line))
