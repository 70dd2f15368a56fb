"""The format as a JSON Schema, and its complaints in plain words.

`python -m jupyter_agent._workflows.format.schema > docs/workflow.schema.json` publishes it.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..._core.text import one_line
from ..._values.formats.limits import Place
from .problems import Problem, choices

MOST_NODES = 5_000


def _of(kind: str | list[str], description: str, **rules: Any) -> dict[str, Any]:
    return {"description": description, "type": kind, **rules}


def _object(description: str, required: list[str], /, **properties: Any) -> dict[str, Any]:
    rules = {"properties": properties, "required": required, "additionalProperties": False}
    return _of("object", description, **rules)


def _texts(description: str, **rules: Any) -> dict[str, Any]:
    return _of("array", description, items={"type": "string"}, **rules)


def _limit(kind: str, description: str, least: int = 0) -> dict[str, Any]:
    return _of([kind, "null"], f"{description}, or null for no limit", minimum=least)


_QUOTA = _object(
    "Limits, such as {usd: 0.5}",
    [],
    steps=_limit("integer", "Model requests"),
    tool_calls=_limit("integer", "Tool calls and attempts of nodes"),
    tokens=_limit("integer", "Tokens"),
    usd=_limit("number", "Dollars"),
    seconds=_limit("number", "Seconds"),
    concurrency=_limit("integer", "Requests and functions at once", 1),
    depth=_limit("integer", "Levels of sub-agents"),
    files=_limit("integer", "Files"),
)
_A_QUOTA = {"$ref": "#/$defs/quota"}
_IMPORT = _of(
    "string", 'A name to import, as "module:name" or "file.py:name"', pattern=r"^.+:[^:/\\ ]+$"
)
_TIMEOUT = _of("number", "Seconds for each attempt, above 0", exclusiveMinimum=0)
_IDEMPOTENT = _of("boolean", "Whether running it twice does no harm")
_APPROVAL = _of("boolean", "Whether a person must agree to each call")
_RATE = _of("number", "Dollars per million tokens", minimum=0)

_AGENTS = {
    "function": _object(
        "A Python function, or an Agent made in Python",
        ["function"],
        function=_IMPORT,
        needsApproval=_APPROVAL,
    ),
    "command": _object(
        "A program that reads JSON on stdin and writes JSON to stdout",
        ["command"],
        command=_texts('The program and its arguments, as in ["node", "resize.js"]', minItems=1),
        env=_texts("The names of the environment variables to pass on"),
        needsApproval=_APPROVAL,
    ),
    "model": _object(
        "An Agent. Give `function`, `command` or `model`",
        ["model"],
        model=_of(["string", "null"], 'A model such as "local", or null for the configured one'),
        instructions=_of("string", "The system prompt"),
        tools=_of("array", "Functions to import as tools", items=_IMPORT),
        output=_IMPORT,
        baseUrl=_of("string", "Where the model's server is"),
        price=_object(
            "For a model of unknown price", ["input", "output"], input=_RATE, output=_RATE
        ),
        settings=_of("object", "For the provider, such as {temperature: 0}"),
        quota=_A_QUOTA,
    ),
}

_NODE = _object(
    "One step, with an id and an agent",
    ["id", "agent"],
    id=_of("string", "A name of up to 64 letters, digits, _ and -", pattern=r"^[^\s.]{1,64}$"),
    agent=_of("string", "The name of the agent that does it"),
    description=_of("string", "What it is for"),
    input=_of("object", "Its arguments by name, which may hold {{references}}"),
    prompt=_of("string", "For an Agent: the task, which may hold {{references}}"),
    attach=_texts("For an Agent: a list of the paths of documents and images to send"),
    needs=_texts("A list of the ids that it waits for, in place of the node before it"),
    **{"if": _of(["string", "boolean"], "An expression. The node is skipped if it is false")},
    onError={
        "description": '"fail", "continue", "retry", {"fallback": VALUE} or {"compensate": ID}',
        "oneOf": [
            {"enum": ["fail", "continue", "retry"]},
            _object("Go on with this output", ["fallback"], fallback={}),
            _object("Run this node, then fail", ["compensate"], compensate={"type": "string"}),
        ],
    },
    retryConfig=_object(
        "How to retry, such as {maxAttempts: 3, delayMs: 200}",
        [],
        maxAttempts=_of("integer", "Attempts in all, from 1 to 100", minimum=1, maximum=100),
        delayMs=_of("number", "The first wait, up to an hour", minimum=0, maximum=3_600_000),
        backoff=_of("number", "What multiplies each later wait, 1 to 10", minimum=1, maximum=10),
    ),
    timeout=_TIMEOUT,
    quota=_A_QUOTA,
    idempotent=_IDEMPOTENT,
    isolated=_of("boolean", "Whether a function runs in a process of its own"),
    inputSchema=_of("object", "A JSON Schema that the input must match"),
    outputSchema=_of("object", "A JSON Schema that the output must match"),
)
_NODES = {"items": {"$ref": "#/$defs/node"}, "maxItems": MOST_NODES}

SCHEMA: dict[str, Any] = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "jupyter_agent workflow",
    **_object(
        'A workflow, such as {"name": "photos", "nodes": [{"id": "a", "agent": "b"}]}',
        ["nodes"],
        **{"$schema": _of("string", "Where editors find this schema")},
        name=_of("string", "Its name in cards, history and metrics", minLength=1, maxLength=200),
        description=_of("string", "What it is for"),
        quota=_A_QUOTA,
        agents=_of("object", "Agents by name", additionalProperties={"$ref": "#/$defs/agent"}),
        nodes=_of("array", f"A list of up to {MOST_NODES:,} nodes", **_NODES),
        **{"finally": _of("array", "A list of nodes that always run last", **_NODES)},
    ),
    "$defs": {
        "node": _NODE,
        "quota": _QUOTA,
        "agent": {
            "if": {"type": "object", "required": ["function"]},
            "then": _AGENTS["function"],
            "else": {
                "if": {"type": "object", "required": ["command"]},
                "then": _AGENTS["command"],
                "else": _AGENTS["model"],
            },
        },
    },
}


_TYPES: dict[str, Callable[[Any], bool]] = {
    "object": lambda value: isinstance(value, dict),
    "array": lambda value: isinstance(value, list),
    "string": lambda value: isinstance(value, str),
    "boolean": lambda value: isinstance(value, bool),
    "null": lambda value: value is None,
    "number": lambda value: (
        isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
    ),
    "integer": lambda value: _TYPES["number"](value) and value == int(value),
}
_RULES: dict[str, Callable[[Any, Any], object]] = {
    "enum": lambda value, known: value in known,
    "pattern": lambda value, pattern: re.search(pattern, value),
    "oneOf": lambda value, forms: any(not any(check_shape(value, each)) for each in forms),
    "minimum": lambda value, least: value is None or value >= least,
    "exclusiveMinimum": lambda value, bound: value > bound,
    "maximum": lambda value, most: value <= most,
    **dict.fromkeys(("minLength", "minItems"), lambda value, least: len(value) >= least),
    **dict.fromkeys(("maxLength", "maxItems"), lambda value, most: len(value) <= most),
}


def check_shape(value: Any, rules: dict[str, Any] = SCHEMA, place: Place = ()) -> Iterator[Problem]:
    """Knows only the keywords that `SCHEMA` uses. Beside Jupyter, importing jsonschema takes
    seconds, which every load would pay."""
    if "$ref" in rules:
        rules = SCHEMA["$defs"][rules["$ref"].rpartition("/")[2]]
    while "if" in rules:
        rules = rules["else" if any(check_shape(value, rules["if"])) else "then"]
    kinds = [rules["type"]] if isinstance(rules.get("type"), str) else rules.get("type", _TYPES)
    is_kind = any(_TYPES[kind](value) for kind in kinds)
    if not (is_kind and all(_RULES[key](value, rules[key]) for key in rules.keys() & _RULES)):
        form = (
            ""
            if is_kind
            else {"boolean": " (true or false)", "string": " (as text)"}.get(kinds[0], "")
        )
        wanted = rules.get("description", "Text")
        yield Problem(
            place, f"{_shown(value)} is not valid. Give {wanted[0].lower()}{wanted[1:]}{form}."
        )
    elif "items" in rules:
        for index, each in enumerate(value):
            yield from check_shape(each, rules["items"], (*place, index))
    elif isinstance(value, dict):
        known, others = rules.get("properties", {}), rules.get("additionalProperties", {})
        for key in (key for key in rules.get("required", ()) if key not in value):
            about = rules if key == "model" else known.get(key, {})
            yield Problem(place, f"`{key}` is missing. {about.get('description')}.")
        for key, each in value.items():
            if (inner := known.get(key, others)) is False:
                hint = choices(key, known)
                yield Problem((*place, key), f"There is no key `{one_line(key, 64)}`. {hint}")
            elif inner:
                yield from check_shape(each, inner, (*place, key))


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"A list of {len(value):,}"
    return (
        "An empty value" if value is None else one_line(json.dumps(value, ensure_ascii=False), 60)
    )


if __name__ == "__main__":
    print(json.dumps(SCHEMA, indent=2))
