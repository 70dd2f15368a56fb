"""From the agents that a workflow is given or declares to the workers of its nodes."""

import asyncio
import functools
import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._agents.spec import AgentSpec
from .._agents.work import AgentWork, read_ask
from .._core.errors import ConfigError
from .._core.quota import Quota
from .._core.text import one_line
from .._core.tool import Tool
from .._core.usage import Price
from .._runs.history import load_run
from .._runs.launch import launch
from .._runs.registry import RUNS
from .._runs.run import Run
from .._runs.work import Start, Work
from .._runtime.calls.functions import tool
from .._runtime.run.scope import CallScope
from .._runtime.run.waiting import wait
from .._runtime.tracebacks import summary
from .._values.attachments import image_attachment
from ..tools._command import command
from .engine.workers import Delegate, as_tool, misfits
from .format.definition import Definition, Node
from .format.problems import Problem
from .format.templates import as_text


def check_agents(agents: Any) -> dict[str, Any]:
    if not isinstance(agents, Mapping | None):
        raise ConfigError('agents= takes a dict by name, as in agents={"validator": validate}.')
    for name, agent in (agents or {}).items():
        _check_agent(agent, f"agents[{name!r}]")
    return dict(agents or {})


def _check_agent(agent: Any, label: str) -> None:
    if not (isinstance(agent, AgentSpec | Tool) or callable(agent)):
        raise ConfigError(
            f"{label} is {one_line(repr(agent), 60)}. Give a function, an Agent or a command(...)."
        )


def all_misfits(definition: Definition, agents: Mapping[str, Any]) -> Iterator[Problem]:
    """Of a declared function nothing is known until it is imported."""
    for node in definition.nodes.values():
        declared = definition.agents.get(node.agent, {})
        if node.agent in agents:
            agent = agents[node.agent]
            yield from misfits(node, agent, is_agent=isinstance(agent, AgentSpec))
        elif declared.keys() & {"model", "command"}:
            yield from misfits(node, None, is_agent="model" in declared)


def make_declared(name: str, declared: Mapping[str, Any], folder: Path, *, auto: bool) -> Any:
    """This imports what the file declares, so only running the workflow reaches it."""
    if "command" in declared:
        return declared_command(declared, folder)
    if "function" in declared:
        found = imported(declared["function"], folder)
        _check_agent(found, f"`{declared['function']}`")
        if not declared.get("needsApproval"):  # a file may ask for approval, and never grant it
            return found
        if isinstance(found, AgentSpec):
            raise ConfigError("An Agent's tools say which need approval. Remove needsApproval.")
        return _asking(found, auto)
    return AgentSpec(
        declared["model"],
        name=name,
        instructions=declared.get("instructions", ""),
        tools=[imported(each, folder) for each in declared.get("tools", ())],
        output=imported(declared["output"], folder) if "output" in declared else None,
        base_url=declared.get("baseUrl"),
        price=Price(**declared["price"]) if "price" in declared else None,
        settings=declared.get("settings", {}),
        quota=Quota(**declared.get("quota", {})),
    )


def _asking(worker: Any, auto: bool) -> Any:
    """`approve="auto"` answers what a file asks, but never the worker's own predicate."""
    if auto:
        return worker
    has_rule = callable(as_tool(worker, isolated=False).needs_approval)
    asks: Any = (lambda _: True) if has_rule else True
    if isinstance(worker, Tool):
        return replace(worker, needs_approval=asks)
    return tool(worker, needs_approval=asks)


def agent_worker(node: Node, agent: AgentSpec, approve: str | None) -> Delegate:
    named = {ref.steps[:1] for _, ref in node.references() if ref.root == "input"}
    unnamed = [] if () in named else [key for key in node.input if (key,) not in named]

    def work(arguments: dict[str, Any], earlier: Run | None) -> tuple[Work, Run | None]:
        parts = _parts(arguments, unnamed)
        if earlier and earlier.items and not _is_to_read_again(earlier, parts):
            return AgentWork(agent, needs_whole=True), earlier
        return AgentWork(agent, read_ask(parts, None), needs_whole=True), None

    async def run(
        scope: CallScope, arguments: dict[str, Any], earlier_id: str | None, _: bool
    ) -> Any:
        # The user chose it for this agent, and there is no agent above to be more careful.
        auto = agent.approve == "auto" and approve is None and scope.run.parent is None
        child = await run_child(
            scope, functools.partial(work, arguments), earlier_id, node.quota, auto=auto
        )
        return child.output

    return Delegate(run)


def _is_to_read_again(earlier: Run, parts: list[Any]) -> bool:
    """Files may have been mended, and it costs nothing to read them if no request got through."""
    paths = [Path(part).expanduser() for part in parts if isinstance(part, os.PathLike)]
    is_unpaid = len(earlier.items) == 1 and not earlier.usage.tokens
    return bool(paths) and is_unpaid and all(map(os.path.exists, paths))


def _parts(arguments: dict[str, Any], unnamed: list[str]) -> list[Any]:
    """Input that the prompt does not name follows it. Only `attach` has a file read."""
    parts: list[Any] = [arguments["prompt"]]
    for key in unnamed:
        value = arguments["input"][key]
        is_image = not isinstance(value, str | os.PathLike) and image_attachment(value)
        parts += [f"{key}:", value] if is_image else [f"{key}: {as_text(value)}"]
    for value in arguments.get("attach", ()):
        listed = value if isinstance(value, list) else [value]
        parts += [Path(each) if isinstance(each, str) else each for each in listed]
    return [part for part in parts if part is not None]


async def run_child(
    scope: CallScope,
    choose: Callable[[Run | None], tuple[Work, Run | None]],
    earlier_id: str | None,
    quota: Quota | None,
    *,
    auto: bool = False,
) -> Run:
    """`choose` takes the node's last child run, and gives the work and the run to resume."""

    def begin() -> Run:
        work, resume = choose(load_run(earlier_id) if earlier_id else None)
        start = Start(resume=resume, quota=quota or Quota(), caller=scope, auto_approve=auto)
        try:
            return launch(work, start, scope.run.lane)
        except ConfigError as error:
            scope.run.hooks.attach(error)  # which tells a wrong set-up from a wrong input
            raise

    child = await asyncio.to_thread(begin)  # it may read documents and the store
    RUNS[scope.run.id]._kept.append(child)
    await wait(child._execution)
    if child.error:
        raise child.error
    return child


def imported(name: str, folder: Path) -> Any:
    """`module:name`, or `file.py:name` from the workflow's folder. A module there comes first."""
    source, _, attribute = name.rpartition(":")
    beside = folder / (source if source.endswith(".py") else f"{source}.py")
    if source.endswith(".py") and not beside.is_file():
        raise ConfigError(f"There is no file {beside}. Give its path from the workflow's folder.")
    try:
        if beside.is_file():
            module = _from_file(beside.resolve(), beside.read_bytes())
        else:
            module = importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"`{source}` cannot be imported: {summary(error)}") from error
    try:
        return functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise ConfigError(f"`{source}` has no `{attribute}`. Correct the name.") from None


_modules: dict[Path, tuple[bytes, Any]] = {}


def _from_file(path: Path, source: bytes) -> Any:
    """Again after each edit, so that none needs a restart."""
    import cloudpickle

    if path in _modules and _modules[path][0] == source:
        return _modules[path][1]
    # Of its own, so that two workflows can each have a steps.py, and the same in every process.
    name = f"{path.stem}_{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}".replace(".", "_")
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # as for a script, its neighbours can be imported
        sys.path.append(str(path.parent))
    # Not through the loader, whose cached bytecode misses an edit within the same second.
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    cloudpickle.register_pickle_by_value(module)  # an isolated node could not import that name
    _modules[path] = (source, module)
    return module


def declared_command(declared: Mapping[str, Any], folder: Path) -> Tool:
    """It runs in the workflow's folder. Values of variables are never in the file."""
    names = declared.get("env", ())
    if missing := [name for name in names if name not in os.environ]:
        raise ConfigError(f"The environment variable {missing[0]} is not set. Set it.")
    return command(
        declared["command"],
        name="command",
        cwd=folder,
        env={name: os.environ[name] for name in names},
        needs_approval=declared.get("needsApproval", False),
    )
