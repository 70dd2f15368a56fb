"""Runs, usage and errors as a terminal's user should read them, and as JSON."""

import json
from typing import Any

from .._core.text import counted
from .._core.usage import Usage, spend_in_words
from .._runs.run import Run
from .._values.describing import as_json
from .._values.tables import as_table
from .._workflows.engine.values import shown

_OUTPUT_CHARACTERS = 2_000


def spent(usage: Usage) -> list[str]:
    if not usage.requests:
        return []
    cost = "price unknown" if usage.unpriced else spend_in_words(usage)
    return [counted(usage.requests, "request"), counted(usage.tokens, "token"), cost]


def output_line(node: str, value: Any) -> str:
    if (table := as_table(value)) and not table.lazy:
        return f"{node}:\n{value}\n"  # which its library cuts short
    if not isinstance(value, str):
        value = shown(value, _OUTPUT_CHARACTERS)
        value = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"{node}: {value}\n"


def usage_json(usage: Usage) -> dict[str, Any]:
    counts = {name: getattr(usage, name) for name in ("requests", "input_tokens", "output_tokens")}
    return counts | {"usd": None if usage.unpriced else usage.usd, "usd_up_to": usage.usd_up_to}


def error_json(error: BaseException | None) -> dict[str, Any] | None:
    if error is None:
        return None
    limit = getattr(error, "limit", None)
    return {"kind": type(error).__name__, "message": str(error), "limit": limit}


def run_json(run: Run) -> dict[str, Any]:
    kind = run._record.created.kind
    is_flow = kind == "workflow"
    return {
        "id": run.id,
        "kind": kind,
        "state": run.state.value,
        "text": run.text,
        "truncated": run.truncated,
        "output": {k: _data(v) for k, v in run.output.items()} if is_flow else run.output,
        "usage": usage_json(run.usage),
        "error": error_json(run.error),
    }


def _data(value: Any) -> Any:
    try:
        data = as_json(value)
    except Exception:  # it holds itself, say
        data = shown(value, 100 * _OUTPUT_CHARACTERS)
    return json.loads(json.dumps(data), parse_constant=lambda _: None)  # JSON has no NaN
