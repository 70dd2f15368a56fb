"""Gives each node the worker that it is to call."""

import functools
from dataclasses import replace
from typing import Any

from .._agents.spec import AgentSpec
from .._core.errors import ConfigError
from .._core.text import advice
from .._core.tool import Tool
from .._runtime.run.scope import CallScope
from .agents import agent_worker, all_misfits, make_declared, run_child
from .engine.questions import Verdicts
from .engine.readings import Reader
from .engine.recipes import code_of
from .engine.workers import Delegate, as_tool, tool_for
from .flow import Flow
from .format.definition import Node, define
from .format.problems import Problem
from .work import WorkflowWork


def bound(flow: Flow) -> Flow:
    """This imports what the file declares, so only a verb may call it."""
    definition, made, problems = flow.definition, {}, []
    if not definition.nodes:
        fix = advice(", or call edit() on it in a notebook", "")
        flow.refuse([Problem((), f"It has no nodes yet. List some under `nodes`{fix}.")])
    for name in dict.fromkeys(node.agent for node in definition.nodes.values()):
        try:
            if name not in flow.agents:
                declared, auto = definition.agents[name], flow.approve == "auto"
                made[name] = make_declared(name, declared, flow.folder, auto=auto)
        except ConfigError as error:
            problems.append(Problem(("agents", name), str(error)))
    only_made = replace(definition, agents={})
    flow.refuse([*problems, *all_misfits(only_made, made)])
    agents = {**made, **flow.agents}
    tools = functools.cache(lambda name, isolated: as_tool(agents[name], isolated=isolated))

    def worker(node: Node) -> Tool | Delegate:
        if isinstance(agent := agents[node.agent], AgentSpec):
            return agent_worker(node, agent, flow.approve)
        tool = tool_for(node, tools(node.agent, node.source.get("isolated", False)))
        return _with_own_quota(flow, node, tool) if node.quota else tool

    workers = {name: worker(node) for name, node in definition.nodes.items()}
    code = {name: code_of(each, definition.agents.get(name, {})) for name, each in agents.items()}
    reader = Reader({node.agent: agents[node.agent] for node in definition.nodes.values()})
    return replace(
        flow, workers=workers, code=code, reader=reader, verdicts=Verdicts(flow.on_change)
    )


def _with_own_quota(flow: Flow, node: Node, tool: Tool) -> Delegate:
    """A quota belongs to a run, so the function gets a workflow of its own."""
    own = {key: node.source[key] for key in node.source.keys() & {"idempotent", "isolated"}}
    own |= {"timeout": timeout} if (timeout := node.timeout()) else {}
    if flow.definition.is_output_needed(
        node
    ):  # so that a person who vouches for it is asked for one
        own["outputSchema"] = node.source.get("outputSchema", {})
    passed = {key: f"{{{{trigger[{index}]}}}}" for index, key in enumerate(node.input)}
    only = {"id": node.id, "agent": node.agent, "input": passed, **own}
    definition = define({"name": node.id, "nodes": [only]}, [node.agent])

    async def run(
        scope: CallScope, arguments: dict[str, Any], earlier_id: str | None, alone: bool
    ) -> Any:
        workers = {node.id: replace(tool, parallel=tool.parallel or not alone)}
        part = Flow(definition, {}, None, flow.folder, flow.approve, workers)
        work = WorkflowWork(part, list(arguments.values()), is_part=True)
        child = await run_child(scope, lambda old: (work, old), earlier_id, node.quota)
        return child.output[node.id]

    return Delegate(run, is_part=True, idempotent=tool.idempotent)
