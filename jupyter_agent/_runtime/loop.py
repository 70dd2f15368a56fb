"""The agent loop: ask the model, run its calls, and go round until it answers."""

import contextvars
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core import events
from .._core.conversation import latest_context, to_messages
from .._core.errors import ConfigError, ModelError, OutputError
from .._core.items import Item, Notice, ToolCall, UserMessage
from .._core.ledger import exceeded
from .._core.model import DEFAULT_MAX_TOKENS, Model, ModelRequest
from .._core.tool import Tool, Toolset
from .._core.usage import Price
from .dispatch import Dispatcher
from .execution import Execution
from .middleware import pass_through
from .output import REPAIRS, InvalidAnswer, OutputType
from .prompts import Prompt
from .replies import Reply
from .requests import Counted, Requester
from .scope import Reporter
from .stopping import Stopped

_GO_ON = "Your reply was interrupted. Continue the task."


@dataclass(frozen=True, kw_only=True)
class Plan:
    """An agent, ready to run."""

    model: Model
    price: Price | None = None
    instructions: str = ""
    tools: Sequence[Tool | Toolset] = ()
    output: OutputType | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    middleware: Sequence[object] = ()

    def outline(self) -> dict[str, str]:
        """The parts that shape a conversation, by the names that a message would give them."""
        tools = (tool for tool in self.tools if isinstance(tool, Tool))
        return {
            "the model": self.model.name,
            "the text of the instructions": self.instructions,
            "the output type": self.output.instructions if self.output else "",
            **{f"the tool `{tool.name}`": repr(tool.spec) for tool in tools},
        }


@dataclass(kw_only=True)
class Task:
    """What one run is to do, and what it builds on."""

    prompt: Prompt | None = None
    """None when it resumes."""
    context: Mapping[str, str] = field(default_factory=dict)
    history: Sequence[Item] = ()
    """The conversation before the run's own items."""
    await_history: Callable[["Task"], Awaitable[None]] | None = None
    """Keeps the run queued until it has filled in `history` and `counted`."""
    counted: Counted | None = None
    """The loop keeps it current, for a run that follows."""
    retry: ToolCall | None = None
    """A call to make again before the model is asked."""


async def run_agent(run: Execution, plan: Plan, task: Task) -> Any:
    """Returns the run's output."""
    tools = await _prepare(run, plan, task)
    pricing = plan.price or getattr(plan.model, "price", None)
    requester = Requester(run, plan.model, pricing, task.counted)
    dispatcher = Dispatcher(run, tools, plan.middleware)
    dispatcher.remember(run.record.items)
    base = _base_request(plan, tools)
    messages = to_messages([*task.history, *run.record.items])

    def tell(text: str) -> None:
        notice = Notice(text=text)
        run.add(notice)
        messages.extend(to_messages([notice]))

    if task.retry:
        again = ToolCall(
            name=task.retry.name, arguments=task.retry.arguments, retry_of=task.retry.call_id
        )
        tell(f"Try the call to `{again.name}` again.")
        run.add(again)
        messages += to_messages(await dispatcher.run([again], {}))
    elif messages[-1].role == "assistant":
        tell(_GO_ON)

    repairs = 0
    while True:
        request = replace(base, messages=tuple(messages), may_call_tools=not repairs)
        sent = await pass_through(plan.middleware, "before_request", run, value=request)
        reply = await requester.ask(sent, continues=sent is request)
        task.counted = requester.counted
        if plan.middleware:
            await pass_through(plan.middleware, "after_request", run, sent, value=reply.items)
        if run.stopping.is_set:
            raise Stopped
        said: list[Item] = [reply.said] if reply.said else []
        if reply.calls:
            messages += to_messages(said + await dispatcher.run(reply.calls, reply.problems))
            continue
        messages += to_messages(said)
        text = _answer(run, reply)
        if plan.output is None:
            return text
        try:
            return plan.output.parse(text)
        except InvalidAnswer as problem:
            if repairs == REPAIRS:
                raise OutputError(
                    f"The answer did not match output= after {REPAIRS} repairs ({problem}). "
                    "Simplify the type, or choose a stronger model."
                ) from None
            repairs += 1
            tell(f"That answer is not valid: {problem}. Reply with the corrected JSON only.")


async def _prepare(run: Execution, plan: Plan, task: Task) -> dict[str, Tool]:
    """Set up the model and the tools, and put the prompt in the conversation."""
    if prompt := task.prompt:
        text = await pass_through(plan.middleware, "before_run", run, value=prompt.text)
        # Early, so that a run which is stopped or fails during set-up can be resumed.
        run.add(UserMessage(text=text, attachments=prompt.attachments))
    if task.await_history:
        with run.stopping.interruptible():
            await task.await_history(task)
    run.begin()
    for _ in range(prompt.files if prompt else 0):
        run.account.take("files")
    if note := getattr(plan.model, "note", ""):
        run.note(note)
    tools: dict[str, Tool] = {}
    report = Reporter(run, None)
    try:
        with run.stopping.interruptible():
            if prepare := getattr(plan.model, "prepare", None):
                await prepare(report)
            for source in plan.tools:
                for tool in [source] if isinstance(source, Tool) else await source.list_tools():
                    add_tool(tools, tool)
    finally:
        report.close()
        if None in run.record.progress:
            run.emit(events.ProgressReported(call_id=None, progress=None))
    await _give_context(run, tools, task)
    return tools


def add_tool(tools: dict[str, Tool], tool: Tool) -> None:
    if tools.setdefault(tool.name, tool) is not tool:
        raise ConfigError(
            f'Two tools are named `{tool.name}`. Rename one: tool(function, name="...") for a '
            'function, or Agent(name="...") for a sub-agent.'
        )


async def _give_context(run: Execution, tools: Mapping[str, Tool], task: Task) -> None:
    """Tell the model about its surroundings, except for what it already knows."""
    items = run.record.items
    asked = items[-1] if items else None
    if not isinstance(asked, UserMessage) or asked.context:
        return  # the model has seen this prompt as it is
    context = dict(task.context)
    for tool in tools.values():
        if tool.describe:
            with run.stopping.interruptible():
                context[tool.name] = await run.lane.call(tool.describe, contextvars.copy_context())
    known = latest_context(task.history)
    news = {topic: text for topic, text in context.items() if text and known.get(topic) != text}
    if news:
        run.update(replace(asked, context=news))


def _base_request(plan: Plan, tools: Mapping[str, Tool]) -> ModelRequest:
    settings = dict(plan.settings)
    instructions = [plan.instructions, plan.output.instructions if plan.output else ""]
    return ModelRequest(
        messages=(),
        instructions="\n\n".join(filter(None, instructions)),
        tools=tuple(tool.spec for tool in tools.values()),
        max_tokens=settings.pop("max_tokens", DEFAULT_MAX_TOKENS),
        settings=settings,
        output_schema=plan.output.schema if plan.output else None,
    )


def _answer(run: Execution, reply: Reply) -> str:
    if reply.finish == "filtered":
        raise ModelError("The provider's content filter stopped the reply. Reword the request.")
    if reply.finish == "length" and reply.clipped_by:
        raise exceeded(reply.clipped_by, "The answer was cut short to stay within the quota.")
    text = reply.said.text if reply.said else ""
    if reply.finish == "length":
        run.note(
            'The answer was cut by the output limit. Raise it with settings={"max_tokens": N}.'
        )
    elif not text.strip():
        run.note("The model gave an empty answer.")
    return text
