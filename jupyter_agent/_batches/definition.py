"""What decides a row's answer, besides the row."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from .._agents.spec import AgentSpec
from .._core.tool import Tool
from .._reach.digests import digest
from .._runtime.model.digests import NO_EFFECT
from .._runtime.model.plan import Plan


def outline(agent: AgentSpec, plan: Plan, template: str) -> dict[str, str]:
    """Digests, by the names that a message gives the parts.

    A tool's code is left out. It is part of the basis of each row that called it.
    """
    parts = {"prompt": template, **_parts(agent, lambda _: "None"), "model": plan.model.name}
    return {name: digest(part) for name, part in parts.items()}


def tools_with(agent: AgentSpec, code_of: Callable[[Any], Any]) -> str:
    """A digest of the tools and their code."""
    return digest(_parts(agent, code_of)["tools"])


def is_closed(agent: AgentSpec, plan: Plan) -> bool:
    """Whether its outline and a row's prompt are all that the model gets."""
    return not (agent.tools or agent.memory or plan.middleware)


def source(agent: AgentSpec, plan: Plan) -> str | None:
    """A digest of what else decides an answer. None where that cannot be known."""
    endpoint = getattr(plan.model, "endpoint", None)
    if not (endpoint and is_closed(agent, plan)):
        return None
    return digest([endpoint, added] if (added := configured(agent, plan)) else endpoint)


def changed_parts(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [name for name in new if old.get(name) != new[name]]


def of_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in NO_EFFECT}


def configured(agent: AgentSpec, plan: Plan) -> dict[str, Any]:
    """The settings that the configuration adds, which the outline lacks."""
    added = of_settings(plan.settings).items()
    return {name: value for name, value in added if name not in (*agent.settings, "max_tokens")}


def _parts(agent: AgentSpec, code_of: Callable[[Any], Any]) -> dict[str, Any]:
    output = agent._parts.output
    tools = zip(agent.tools, agent._parts.tools, strict=False)
    return {
        "instructions": agent.instructions,
        "tools": [agent.memory, *sorted(digest(_tool(*pair, code_of)) for pair in tools)],
        "settings": of_settings(agent.settings),
        "output schema": output and output.schema,
        "model": getattr(agent.model, "name", agent.model),
    }


def _tool(given: Any, source: object, code_of: Callable[[Any], Any]) -> Any:
    if not isinstance(source, Tool):
        return repr(source)
    spec = [source.name, source.spec.description, source.spec.parameters]
    if isinstance(given, AgentSpec):
        return [spec, _parts(given, code_of)]
    function = inspect.unwrap(given) if callable(given) else None
    return [spec, code_of(function)]
