"""What decides a row's answer, besides the row."""

import hashlib
import inspect
import json
import types
from collections.abc import Mapping
from typing import Any

from .._agents.spec import AgentSpec
from .._core.tool import Tool
from .._runtime.model.digests import NO_EFFECT
from .._runtime.model.plan import Plan


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def outline(agent: AgentSpec, plan: Plan, template: str) -> dict[str, str]:
    """Digests, by the names that a message gives the parts."""
    parts = {"prompt": template, **_parts(agent), "model": plan.model.name}
    return {name: digest(part) for name, part in parts.items()}


def changed_parts(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [name for name in new if old.get(name) != new[name]]


def _parts(agent: AgentSpec) -> dict[str, Any]:
    output = agent._parts.output
    tools = zip(agent.tools, agent._parts.tools, strict=False)
    return {
        "instructions": agent.instructions,
        "tools": [agent.memory, *sorted(digest(_tool(*pair)) for pair in tools)],
        "settings": {k: v for k, v in agent.settings.items() if k not in NO_EFFECT},
        "output schema": output and output.schema,
        "model": getattr(agent.model, "name", agent.model),
    }


def _tool(given: Any, source: object) -> Any:
    if not isinstance(source, Tool):
        return repr(source)
    spec = [source.name, source.spec.description, source.spec.parameters]
    if isinstance(given, AgentSpec):
        return [spec, _parts(given)]
    function = inspect.unwrap(given) if callable(given) else None
    return [spec, _code(getattr(function, "__code__", None))]


def _code(code: Any) -> Any:
    """A function's behaviour, without its comments or its place in a file."""
    if isinstance(code, frozenset):  # its order differs from process to process
        return sorted(map(repr, code))
    if not isinstance(code, types.CodeType):
        return repr(code)
    return [code.co_code.hex(), code.co_names, list(map(_code, code.co_consts))]
