"""Any callable is offered rightly, or refused by name when the agent is made."""

import dataclasses
import enum
import functools
import itertools
import math
from typing import Annotated, NotRequired, TypedDict, Unpack

import pydantic
import pytest

from jupyter_agent import ConfigError, tool
from jupyter_agent.testing import call
from tests.support.runs import results, scripted


def of_library(module, name, /, **attributes):
    return type(name, (), {"__module__": module, **attributes})


class Scaler:
    def __call__(self, n: int):
        """Scales."""
        return 3 * n

    def method(self, n: int):
        return 3 * n

    @classmethod
    async def stream(cls, n: int):
        yield n


class Order(pydantic.BaseModel):
    n: int = pydantic.Field(description="How many.")
    notes: list[str] = pydantic.Field(default_factory=list)


@dataclasses.dataclass
class Box:
    n: "int"


def count(n: int):
    yield from range(n)


def fetch(n: int, key: str, **options):
    return [n, key]


def joined(n: int, *parts: str, end: str = "!"):
    return n * "".join(parts) + end


class Keys(TypedDict):
    n: int
    notes: NotRequired[str]


def unpacking(**keys: Unpack[Keys]):
    return keys


def made_by_exec():
    exec("def double(n: int): return 2 * n", made := {})
    return made["double"]


def test_callables_of_every_kind():
    async def lazily(n: int):
        return map(str, range(n))

    for function, expected in [
        (Scaler(), "6"),
        (Scaler().method, "6"),
        (Scaler.stream, "[2]"),
        (functools.partial(Scaler()), "6"),
        (functools.partial(tool(functools.partial(fetch, key="k"))), '[2, "k"]'),
        (functools.cache(count), "[0, 1]"),
        (tool(count, timeout=9), "[0, 1]"),
        (tool(lambda n=0: (each for each in range(n)), name="f"), "[0, 1]"),
        (lazily, '["0", "1"]'),
        (made_by_exec(), "4"),
        (functools.singledispatch(count), "[0, 1]"),
        (unpacking, '{"n": 2}'),
        (Order, '{"n": 2, "notes": []}'),
        (Box, '{"n": 2}'),
        (math.factorial, "2"),
    ]:
        agent = scripted(lambda request: call(request.tools[0].name, n=2), "ok", tools=[function])
        assert results(agent.run("go")) == [expected], function
        offered = agent.model.requests[0].tools[0].parameters["properties"]
        assert set(offered) - {"notes"} == {"n"}, function


def test_what_the_model_is_told_of_classes_and_starred_parameters():
    calls = [call("joined", n=2, parts=["a", "b"]), call("fetch", n=1, key="x"), call("endless")]
    tools = [Order, Scaler(), joined, functools.partial(fetch, key="k")]
    agent = scripted(calls, "ok", tools=[*tools, tool(lambda: itertools.count(), name="endless")])
    starred, overridden, endless = results(agent.run("go"))
    assert (starred, "not permitted" in overridden, "limit" in endless) == ("abab!", True, True)
    order, scaler, *_ = agent.model.requests[0].tools
    assert order.parameters["properties"]["n"] == {"type": "integer", "description": "How many."}
    assert (order.description, scaler.description) == ("", "Scales.")


def test_what_cannot_be_offered_rightly_is_refused_by_name():
    theirs = of_library("smolagents.tools", "Tool", name="double", __call__=lambda self, n: n)
    injected = of_library("langchain_core.tools.base", "InjectedToolArg")
    server = of_library("pydantic_ai.mcp", "MCPServerStdio", list_tools=list)

    def hidden(*args, tidy=False, **kwargs): ...
    def needs(user: Annotated[str, injected]): ...
    def sized(size: enum.Enum("Size", {})): ...

    for given, why in [
        (theirs(), "`double` belongs to smolagents"),
        (type("Mine", (theirs,), {}), "`double` belongs to smolagents"),
        (tool(theirs(), timeout=1), "`double` belongs to smolagents"),
        (server(), r"`MCPServerStdio`.*tools\.mcp"),
        (needs, "`needs` takes `user`, which langchain fills in"),
        (hidden, r"`hidden` takes \*args"),
        (sized, "`sized`: `size` has no members"),
        (Scaler, "`Scaler` is a class"),
        (Scaler.method, "`method` takes `self`"),
        (lambda: 1, "<lambda>"),
        (max, "`max`"),
        (functools.partial(max, 0), "`max`"),
        ({"name": "double"}, "double.* is not a tool"),
    ]:
        with pytest.raises(ConfigError, match=why):
            scripted(tools=[given])
    with pytest.raises(ConfigError, match="`double` belongs to smolagents"):
        scripted(tools=theirs())
    scripted(tools=[functools.partial(needs, user="kim")])
