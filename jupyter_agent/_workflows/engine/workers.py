"""What does a node's work: a function, a tool such as a command, or a child run."""

import dataclasses
import functools
import inspect
import os
import types
import typing
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..._core.model import ToolSpec
from ..._core.tool import Tool, ToolError
from ..._runtime.calls.functions import is_async, options_of, take_confinement
from ..._runtime.calls.hints import current_hints
from ..._runtime.processes.confinement import TIMEOUT_SECONDS, Confinement
from ..._runtime.processes.isolation import isolate
from ..._runtime.run.execution import Execution
from ..._runtime.run.scope import CallScope
from ..._values.describing import as_json
from ..._values.literals import is_a
from ..._values.schemas import adapter, explain
from ..format.definition import Node
from ..format.problems import Problem, choices
from .values import own_copy

_ANY_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": True}


@dataclass(frozen=True)
class Delegate:
    """Does the work in a child run, as an `Agent` does."""

    run: Callable[[CallScope, dict[str, Any], str | None, bool], Awaitable[Any]]
    """Takes the call, its arguments, the id of a child run to go on from, and whether no other
    node can run beside it."""
    is_part: bool = False
    """The child only holds the node's quota. Its one call is the node's, with the timeout."""
    idempotent: bool = False


def as_tool(worker: Callable[..., Any] | Tool, *, isolated: bool) -> Tool:
    """Its `validate` turns a node's input into the arguments of its `function`."""
    return _for_tool(worker) if isinstance(worker, Tool) else _for_function(worker, isolated)


def tool_for(node: Node, tool: Tool) -> Tool:
    return replace(
        tool,
        spec=ToolSpec(node.id, tool.spec.description, tool.spec.parameters),
        timeout=node.timeout(tool.timeout),
        idempotent=node.source.get("idempotent", tool.idempotent),
    )


def _for_tool(tool: Tool) -> Tool:
    if tool.validate is dict:
        return tool
    return replace(tool, validate=lambda arguments: tool.validate(as_json(arguments)))


def _for_function(function: Callable[..., Any], isolated: bool) -> Tool:
    options = options_of(function)
    confinement = take_confinement(options)
    # A node can add isolation, but not take away a sandbox that the function asks for.
    isolated = isolated or bool(options.get("isolated")) or confinement != Confinement()
    fields = {name: options[name] for name in options.keys() - {"name", "description", "isolated"}}
    if isolated:
        fields.setdefault("timeout", TIMEOUT_SECONDS)
    return Tool(
        spec=ToolSpec("", "", _ANY_ARGUMENTS),
        function=isolate(function, confinement) if isolated else function,
        portable=True,
        validate=functools.partial(_converted, _conversions(function)),
        **fields,
    )


def prepared(tool: Tool, run: Execution, failed: Callable[[BaseException], object]) -> Tool:
    """The one place that decides where a node's function executes.

    Its input is checked and copied in this process, and `failed` hears what it raised.
    """
    tool = run.inherited.cluster.place(tool) if run.inherited.cluster else tool

    def call(**arguments: Any) -> Any:
        try:
            return tool.function(**tool.validate(own_copy(arguments)))
        except Exception as error:
            failed(error)
            raise

    async def acall(**arguments: Any) -> Any:
        try:
            return await tool.function(**tool.validate(own_copy(arguments)))
        except Exception as error:
            failed(error)
            raise

    return replace(tool, function=acall if is_async(tool.function) else call, portable=False)


def _conversions(function: Callable[..., Any]) -> dict[str, type]:
    """The parameters whose type a file cannot write: a path, a pydantic model or a dataclass."""
    try:
        hints = current_hints(inspect.unwrap(getattr(function, "func", function)), extras=False)
    except Exception:  # then it gets its input as it is
        return {}
    found = {}
    for name, hint in hints.items():
        is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
        kinds = [each for each in typing.get_args(hint) if each is not type(None)]
        kind = kinds[0] if is_union and len(kinds) == 1 else hint
        is_class = isinstance(kind, type) and not typing.get_origin(kind)
        if is_class and (
            kind is Path or hasattr(kind, "model_validate") or dataclasses.is_dataclass(kind)
        ):
            found[name] = kind
    return found


def _converted(kinds: Mapping[str, type], arguments: Mapping[str, Any]) -> dict[str, Any]:
    converted = dict(arguments)
    for name, kind in kinds.items():
        value = arguments.get(name)
        if kind is Path and isinstance(value, str | os.PathLike):
            converted[name] = Path(value)
        elif kind is not Path and isinstance(value, dict):
            try:
                converted[name] = adapter(kind).validate_python(value)
            except ValueError as error:
                is_pydantic = is_a(error, "pydantic", "ValidationError")
                why = explain(error) if is_pydantic else error  # type: ignore[arg-type]
                raise ToolError(f"`{name}` is not a valid {kind.__name__}: {why}") from None
    return converted


def misfits(node: Node, worker: object, *, is_agent: bool) -> Iterator[Problem]:
    """What the node asks that its agent cannot do."""

    def problem(message: str, *keys: str) -> Problem:
        return Problem((*node.place, *keys), message, node.id)

    if is_agent:
        if "prompt" not in node.source:
            yield problem(f"`prompt` is missing. `{node.agent}` is an Agent, and needs a task.")
        if node.source.get("isolated"):
            yield problem("An Agent cannot be isolated. Isolate its tools.", "isolated")
        return
    for key in node.source.keys() & {"prompt", "attach"}:
        yield problem(f"`{node.agent}` is not an Agent. Give it `input` only.", key)
    if not callable(worker):
        return
    try:
        parameters = inspect.signature(worker).parameters.values()
    except (TypeError, ValueError):  # a built-in
        return
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    for p in parameters:
        if p.default is p.empty and p.kind is p.POSITIONAL_ONLY:
            yield problem(f"`{node.agent}` cannot take `{p.name}` by name. Wrap it.", "agent")
        elif p.default is p.empty and p.name in named and p.name not in node.input:
            yield problem(f"`{node.agent}` needs `{p.name}`. Add it to `input`.", "input")
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for key in (key for key in node.input if key not in named):
            yield problem(f"`{node.agent}` takes no `{key}`. {choices(key, named)}", "input", key)
