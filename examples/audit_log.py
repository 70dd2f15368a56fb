"""Middleware that appends a line of JSON for each run, model request and tool call.

    agent = Agent(tools=[...], middleware=[AuditLog("audit.jsonl")])
    pandas.read_json("audit.jsonl", lines=True)

Put it last in the list to record what really goes to the model and the tools, or first to record
what was asked for, before other middleware changes or refuses it. If a line cannot be written, the
step that it announces does not happen.
"""

import json
import os
from datetime import UTC, datetime
from pathlib import Path


class AuditLog:
    def __init__(self, path):
        self.path = Path(path).expanduser().resolve()

    def before_run(self, run, prompt):
        self._write(run, "run_started", prompt=prompt)

    def before_request(self, run, request):
        tools = [tool.name for tool in request.tools]
        self._write(run, "request", messages=len(request.messages), tools=tools)

    def after_request(self, run, request, items):
        text = "".join(item.text for item in items if item.type == "assistant_message")
        calls = [item.call_id for item in items if item.type == "tool_call"]
        self._write(run, "reply", text=text, calls=calls)

    def before_call(self, run, call, arguments):
        self._write(run, "call", call_id=call.call_id, tool=call.name, arguments=arguments)

    def after_call(self, run, call, text):
        self._write(
            run, "result", call_id=call.call_id, tool=call.name, status=call.status, text=text
        )

    def after_run(self, run):
        self._write(
            run,
            "run_ended",
            state=run.state,
            error=run.error and str(run.error),
            input_tokens=run.usage.input_tokens,
            output_tokens=run.usage.output_tokens,
            usd=run.usage.usd,
        )

    def _write(self, run, event, **fields):
        entry = {"time": datetime.now(UTC).isoformat(), "run": run.id, "event": event, **fields}
        # One write for each line, so that several kernels can share the file.
        with open(self.path, "ab", opener=_for_owner_only) as file:
            file.write(json.dumps(entry, default=str).encode() + b"\n")


def _for_owner_only(path, flags):
    return os.open(path, flags, 0o600)
