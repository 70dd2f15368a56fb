"""Makes a run, new or resumed, from an agent and what a verb was given."""

import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from .._core.errors import ConfigError
from .._core.items import Item, ToolCall
from .._core.quota import Limits, Quota, overlay
from .._core.states import State
from .._runtime.clock import Clock
from .._runtime.execution import Execution
from .._runtime.gate import GATE
from .._runtime.lanes import Lane
from .._runtime.loop import Plan, Task, run_agent
from .._runtime.middleware import announce_end
from .._runtime.prompts import Prompt, read_prompt
from .._runtime.scope import current_call
from .host import Cell, current_host
from .run import Run, find_run

if TYPE_CHECKING:
    from .agent import Agent
    from .conversation import Conversation

CLOCK = Clock()

_resuming = threading.RLock()


@dataclass(frozen=True, kw_only=True)
class Order:
    """What a verb was asked to do."""

    agent: "Agent"
    prompt: Prompt | None = None
    resume: Run | None = None
    quota: Quota | None = None
    history: tuple[Item, ...] = ()
    conversation: "Conversation | None" = None
    cell: Cell | None = None
    afresh: bool = False
    """Clear the conversation first."""
    context: Mapping[str, str] = field(default_factory=dict)
    retry: ToolCall | None = None
    from_view: bool = False
    """A click asked for it, so somebody is there, and the view will show it."""


@dataclass(frozen=True)
class Origin:
    """What a run was made from, for those that follow it."""

    order: Order
    plan: Plan
    allowance: Limits
    """The limits before any Continue added to them."""


def read_order(agent: "Agent", prompt: Any, resume: Run | str | None, quota: Any) -> Order:
    if (prompt is None) == (resume is None):
        raise ConfigError("Give either a prompt, or resume= with a run that has ended.")
    if quota is not None and not isinstance(quota, Quota):
        raise ConfigError(f"quota= cannot be {quota!r}. Give a Quota, such as Quota(usd=0.5).")
    if resume is None:
        return Order(agent=agent, prompt=read_prompt(prompt), quota=quota)
    return Order(agent=agent, resume=find_run(resume), quota=quota)


def make_run(order: Order, lane: Lane) -> Run:
    """A run that is yet to be launched, or one that has succeeded and needs no resuming."""
    if order.resume is None:
        task = Task(
            prompt=order.prompt, context=order.context, history=order.history, retry=order.retry
        )
        run = _assemble(order, lane, task, overlay(order.agent.quota, order.quota), None)
        if order.conversation:
            if order.afresh:  # only now, so that a set-up that is wrong loses nothing
                order.conversation.clear()
            order.conversation.append(run, order.cell)
        return run
    with _resuming:
        return _resume(order, order.resume, lane)


def _resume(order: Order, earlier: Run, lane: Lane) -> Run:
    # From the latest attempt, or its steps would be paid for twice and the cap would start over.
    while earlier._successor:
        earlier = earlier._successor
    if not earlier.state.final:
        raise ConfigError(f"Run {earlier.id} is still {earlier.state}. Wait for it, or cancel it.")
    if earlier.state is State.SUCCEEDED and not order.retry:
        return earlier
    conversation = earlier._origin.order.conversation
    if order.conversation not in (None, conversation):
        raise ConfigError(f"Run {earlier.id} is not a turn of this chat. Resume it with its agent.")
    if conversation:
        conversation.check_latest(earlier)
    # One that was refused or stopped before it had begun starts over.
    prompt = None if earlier.items else earlier._task.prompt
    task = replace(earlier._task, prompt=prompt, retry=order.retry)

    asked = overlay(earlier._origin.order.quota or Quota(), order.quota)
    order = replace(
        order,
        prompt=earlier._origin.order.prompt,
        resume=None,
        conversation=conversation,
        quota=asked,
    )
    quota = overlay(overlay(earlier._execution.quota, order.agent.quota), asked)
    run = earlier._successor = _assemble(order, lane, task, quota, earlier)
    if conversation:
        conversation.supersede(earlier, run)
    return run


def _assemble(order: Order, lane: Lane, task: Task, quota: Quota, earlier: Run | None) -> Run:
    agent, host = order.agent, current_host()
    caller = None if order.from_view else current_call()
    settings = host.settings()
    GATE.requests.limit = settings.max_concurrent_requests
    plan = agent._plan(settings)
    if caller:
        parent = caller.run
        can_ask, auto = parent.can_ask, parent.auto_approve and agent.approve != "ask"
        inherited = parent.facade._origin.plan.middleware
        own = [each for each in plan.middleware if not any(each is other for other in inherited)]
        plan = replace(plan, middleware=(*inherited, *own))
    else:
        can_ask = order.from_view or host.can_ask(lane.foreground)
        auto = agent.approve == "auto"
    execution = Execution(
        agent=agent.name,
        model=plan.model.name,
        quota=quota,
        lane=lane,
        clock=CLOCK,
        can_ask=can_ask,
        auto_approve=auto,
        caller=caller,
        earlier=earlier._record if earlier else None,
    )
    execution.on_final = lambda: announce_end(plan.middleware, execution)
    changes = _changes(earlier._origin.plan, plan) if earlier else []

    async def work(run: Execution) -> Any:
        if changes:
            run.note(f"Since the run that this resumes, {'; '.join(changes)}.")
        return await run_agent(run, plan, task)

    if changes and not host.shows_cards:
        warnings.warn(f"Resuming, though {'; '.join(changes)}.", stacklevel=2)
    clicked = earlier._origin.allowance if earlier and order.from_view else None
    return Run(execution, work, task, Origin(order, plan, clicked or execution.account.limits))


def _changes(before: Plan, now: Plan) -> list[str]:
    old, new = before.outline(), now.outline()
    return [
        f"{part} {'is missing' if part not in new else 'is new' if part not in old else 'changed'}"
        for part in old | new
        if old.get(part) != new.get(part)
    ]
