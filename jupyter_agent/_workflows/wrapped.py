"""Notices that an agent still holds a function that has since been defined anew.

Nobody knows how to apply a decorator again, or make an `Agent` again, but whoever wrote the call.
"""

import contextlib
import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any

from .._agents.spec import AgentSpec
from .._core.errors import ConfigError
from .engine.recipes import code_of

_MOST_PARTS = 200


def superseded(agent: Any) -> Iterator[FunctionType]:
    """The functions inside it whose names now stand for other code."""
    for old in _functions_in(agent):
        name = old.__code__.co_qualname
        now = old.__globals__.get(name)
        new = [each for each in _functions_in(now) if each.__code__.co_qualname == name]
        if new and old not in new and all(code_of(each, {}) != code_of(old, {}) for each in new):
            yield old


def refuse_superseded(agents: Mapping[str, Any], meant: Iterable[FunctionType]) -> None:
    """Those that are `meant` had lost their names before the workflow was loaded."""
    allowed = set(meant)
    for name, agent in agents.items():
        if old := next((each for each in superseded(agent) if each not in allowed), None):
            function = old.__code__.co_qualname
            raise ConfigError(
                f"Nothing was run, because `{function}` has changed and the agent `{name}` still "
                "holds the old version.",
                fix=f"Make that agent again from the new `{function}`, and load the workflow again "
                "into the same variable. Then retry, and the finished nodes are kept.",
            )


def _functions_in(agent: Any) -> list[FunctionType]:
    found: dict[int, Any] = {}
    waiting = [agent]
    while waiting and len(found) < _MOST_PARTS:
        value = waiting.pop()
        if id(value) not in found and not isinstance(value, type):
            found[id(value)] = value
            waiting += (each for each in _parts_of(value) if _may_hold_one(each))
    return [each for each in found.values() if inspect.isfunction(each)]


def _may_hold_one(value: Any) -> bool:
    is_short = type(value) in (list, tuple) and len(value) <= 20
    return callable(value) or isinstance(value, AgentSpec) or is_short


def _parts_of(value: Any) -> Iterator[Any]:
    if isinstance(value, AgentSpec):
        yield from value.tools
    elif type(value) in (list, tuple):
        yield from filter(callable, value[:20])
    elif isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif callable(value):
        yield from list(getattr(value, "__dict__", {}).values())
    for cell in value.__closure__ or () if inspect.isfunction(value) else ():
        with contextlib.suppress(ValueError):  # a variable that has no value yet
            yield cell.cell_contents
