"""Recognises other agent libraries' tools, which only their own runners can call rightly.

They hide their parameters, and carry approvals, guardrails and injected values that we would skip.
"""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, get_args, get_origin

from ..._core.errors import ConfigError
from ..._core.text import one_line

_LIBRARY = re.compile(
    r"(smolagents|pydantic_ai|langchain|langgraph|crewai|llama_index|autogen|haystack|dspy|strands|"
    r"agno|google\.adk|semantic_kernel|fastmcp|mcp|agents)(?:_core|_community|_ext|_tools)?(?:\.|$)"
)
_RUNNERS_OWN = re.compile(r"Context|^Injected|RunnableConfig|Runtime")
_FIX = "Give the plain function that it was made from, or one of your own that calls it."


def refuse_foreign(given: Any) -> None:
    """Also one's class, or a method that it has from its library."""
    is_method = inspect.ismethod(given) and _library_of(given)
    is_theirs = is_method and any("Tool" in each.__name__ for each in type(given.__self__).__mro__)
    owner = given.__self__ if is_theirs else given
    kind = owner if isinstance(owner, type) else type(owner)
    if library := next(filter(None, map(_library_of, kind.__mro__)), None):
        name = getattr(owner, "name", None) or getattr(
            getattr(owner, "metadata", None), "name", None
        )
        shown = name if isinstance(name, str) else kind.__name__
        is_server = "mcp" in f"{library}{kind.__name__}".lower()
        fix = "Give its server's command or address to tools.mcp(...)." if is_server else _FIX
        raise ConfigError(
            f"`{one_line(shown, 64)}` belongs to {library}, and cannot be a tool here. {fix}"
        )


def refuse_injected(name: str, hints: Mapping[str, Any]) -> None:
    for parameter, hint in hints.items():
        for kind in _classes(hint) if parameter != "return" else ():
            if (library := _library_of(kind)) and _RUNNERS_OWN.search(kind.__name__):
                raise ConfigError(
                    f"The tool `{name}` takes `{parameter}`, which {library} fills in and a model "
                    "must not. Remove it, or bind it by name with functools.partial."
                )


def _library_of(thing: Any) -> str | None:
    found = _LIBRARY.match(str(getattr(thing, "__module__", "")))
    if found and found[1] == "agents":  # or a package of the user's own
        return "OpenAI Agents" if hasattr(sys.modules.get("agents"), "function_tool") else None
    return found[1] if found else None


def _classes(hint: Any) -> Iterator[type]:
    origin = get_origin(hint) or hint
    yield origin if isinstance(origin, type) else type(origin)
    for each in get_args(hint):
        yield from _classes(each)
