"""The agent loop: ask the model, run its calls, and go round until it answers."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._core.conversation import in_context, to_messages
from .._core.errors import ContextOverflow
from .._core.items import AssistantMessage, Item, Notice, ToolCall, UserMessage
from .._core.ledger import cut_short
from .._core.model import LARGE_MAX_TOKENS, Message, ModelRequest
from .._core.record import RunRecord
from .._core.states import CallStatus
from .._core.tool import Tool
from .calls.consent import confined
from .calls.dispatch import Dispatcher
from .model.briefing import Briefing
from .model.compaction import Compactor, for_provider
from .model.examiner import EMPTY, Examiner, NotYet
from .model.large_prompts import whole_or_refused
from .model.no_replay import NoReplay, NotNeeded
from .model.plan import Plan, Task, add_tool
from .model.replay import Replay
from .model.steps import Steps, setting_up
from .run.execution import Execution
from .run.middleware import pass_through

_GO_ON = "Your reply was interrupted. Continue the task."
_FROM_THE_START = "Your reply was interrupted. Finish the task, and give the answer from its start."


async def run_agent(run: Execution, plan: Plan, task: Task) -> Any:
    """Returns the run's output."""
    run.withholds = bool(plan.withholds)
    await _begin(run, plan, task)
    tools: dict[str, Tool] = {}
    state = run.inherited.replay
    replay = Replay(run, plan, task, tools, state) if state else NoReplay(tools)
    try:
        return await _answer_task(run, plan, task, tools, replay)
    finally:
        await replay.close()


async def _answer_task(
    run: Execution, plan: Plan, task: Task, tools: dict[str, Tool], replay: NoReplay
) -> Any:
    steps = Steps(run, plan, task, replay)
    compactor = Compactor(run, plan, task, steps)
    if replay.is_live:
        await steps.connect()
    if task.compact == "only":
        await replay.begin()
        if not await compactor.compact(keep=0.25, answering=False):
            run.note("There was nothing to summarise.")
        return ""
    briefing = Briefing(run, plan, task)
    await briefing.look_around(compactor.window)
    with setting_up(run):
        for source in plan.tools:
            for tool in [source] if isinstance(source, Tool) else await source.list_tools():
                add_tool(tools, tool)
    if task.sandbox or any(tool.is_confined for tool in tools.values()):
        run.enter_sandbox()
    _confine(run, tools)
    await briefing.give(tools)
    await replay.begin()
    with whole_or_refused(run, plan, task, steps, lambda: compactor.window):
        if task.compact:
            await compactor.compact(keep=0)
        return await _Loop(run, plan, task, replay, steps, compactor, briefing).until_answered()


class _Loop:
    def __init__(
        self,
        run: Execution,
        plan: Plan,
        task: Task,
        replay: NoReplay,
        steps: Steps,
        compactor: Compactor,
        briefing: Briefing,
    ) -> None:
        self._run, self._plan, self._task, self._tools = run, plan, task, replay.tools
        self._replay, self._steps, self._compactor = replay, steps, compactor
        self._dispatcher = Dispatcher(run, replay.tools, replay)
        self._briefing = briefing
        self._base = _base_request(plan, replay.tools)
        self._messages = self._conversation()
        self._examiner = Examiner(run, plan, task, self._base, replay)

    async def until_answered(self) -> Any:
        answer = await self._pick_up()
        while True:
            while answer is None:
                answer = await self._step()
            try:
                return self._examiner.output_of(answer, self._messages)
            except NotYet as not_yet:
                self._tell(str(not_yet))
            answer = None

    async def _pick_up(self) -> AssistantMessage | None:
        """Take up where an earlier run left off. Returns its answer, if that was paid for."""
        items = self._run.record.items
        self._dispatcher.inherit(self._task.history, self._task.unknown)
        self._dispatcher.remember(items)
        retry, last = self._task.retry, items[-1] if items else None
        calls = [retry] if retry else _to_make_again(self._run.record, self._tools)
        if calls := calls + [each for each in self._replay.not_begun() if each not in calls]:
            again = [
                ToolCall(name=c.name, arguments=c.arguments, retry_of=c.call_id) for c in calls
            ]
            self._tell(" ".join(f"Try the call to `{call.name}` again." for call in again))
            for call in again:
                self._run.add(call)
            self._replay.make_again(again)
            self._messages += to_messages(await self._dispatcher.run(again, {}))
        elif self._messages[-1].role == "assistant":
            if isinstance(last, AssistantMessage) and last.status == "complete":
                return last
            if isinstance(last, AssistantMessage):
                self._replay.was_interrupted(last)
            needs_whole = self._task.needs_whole or self._plan.output
            self._tell(_FROM_THE_START if needs_whole else _GO_ON)
        elif isinstance(last, AssistantMessage) and last.status != "partial":
            self._tell(EMPTY)
        return None

    async def _step(self) -> AssistantMessage | None:
        """Returns what the model gave as its answer, or None after tool calls."""
        request = self._request()
        await self._replay.look_ahead()
        with contextlib.suppress(NotNeeded):
            if await self._compactor.make_room(request):
                self._messages = self._conversation()
                request = self._request()
        try:
            reply = await self._steps.ask(request := self._compactor.capped(request))
        except ContextOverflow as overflow:
            recovered = await self._compactor.recover(request, overflow)
            window = self._compactor.window
            if not (await self._briefing.shorten(window, in_any_case=not recovered) or recovered):
                raise
            self._messages = self._conversation()
            reply = await self._steps.ask(self._compactor.capped(self._request()))
        items: list[Item] = [reply.said] if reply.said else []
        if reply.calls:
            items += await self._dispatcher.run(reply.calls, reply.problems)
        self._messages += to_messages(items)
        if reply.said and reply.said.status == "partial":  # as it was when it was recorded
            self._tell(_GO_ON)
            return None
        if reply.calls:
            self._examiner.note_progress()
            return None
        if reply.ending.finish == "length" and reply.clipped_by:
            raise cut_short(reply.clipped_by, "its answer")
        return reply.said or AssistantMessage(
            status="complete" if reply.ending.finish == "stop" else "cut"
        )

    def _request(self) -> ModelRequest:
        if _confine(self._run, self._tools):  # a person has chosen the sandbox since the last one
            self._base = _base_request(self._plan, self._tools)
        return replace(
            self._base,
            messages=tuple(self._messages),
            may_call_tools=not self._examiner.repairs,
        )

    def _conversation(self) -> list[Message]:
        return to_messages(in_context([*self._task.history, *self._run.record.items]))

    def _tell(self, text: str) -> None:
        notice = Notice(text=text)
        self._run.add(notice)
        self._messages += to_messages([notice])


def _confine(run: Execution, tools: Any) -> bool:
    """Returns whether any of the tools was replaced."""
    due = {name: confined(run, each) for name, each in tools.items() if each.confine}
    tools.update(due)
    return bool(due) and run.in_sandbox


async def _begin(run: Execution, plan: Plan, task: Task) -> None:
    if prompt := task.prompt:
        text = await pass_through("before_run", run, value=prompt.text)
        # Early, so that a run which is stopped or fails during set-up can be resumed.
        run.add(UserMessage(text=text, attachments=prompt.attachments))
    if task.await_history:
        with run.stopping.interruptible():
            await task.await_history(task, run)
    if run.hooks and not prompt:  # a policy must also be able to refuse a run that goes on
        asked = [i.text for i in (*task.history, *run.record.items) if isinstance(i, UserMessage)]
        await pass_through("before_run", run, value="".join(asked[-1:]))
    run.begin()
    for _ in range(prompt.files if prompt else 0):
        run.account.take("files")
    if task.on_begin:
        on_begin, task.on_begin = task.on_begin, None
        await on_begin()


def _to_make_again(record: RunRecord, tools: Mapping[str, Tool]) -> list[ToolCall]:
    """Of the last reply: idempotent calls whose outcome is unknown, and unfinished sub-agents."""
    items = record.items
    calls: list[ToolCall] = []
    for item in reversed(items):
        if isinstance(item, ToolCall):
            calls.insert(0, item)
        elif calls or item.type != "tool_result":
            break
    return [
        call
        for call in calls
        if (tool := tools.get(call.name)) and call.status is not CallStatus.SUCCESS
        if (tool.idempotent and call.status is CallStatus.UNKNOWN)
        or (tool.inline and call.call_id in record.children)
    ]


def _base_request(plan: Plan, tools: Mapping[str, Tool]) -> ModelRequest:
    instructions = [plan.instructions, plan.output.instructions if plan.output else ""]
    return ModelRequest(
        messages=(),
        instructions="\n\n".join(filter(None, instructions)),
        tools=tuple(tool.spec for tool in tools.values()),
        max_tokens=LARGE_MAX_TOKENS,
        settings=for_provider(plan.settings),
        output_schema=plan.output.schema if plan.output else None,
    )
