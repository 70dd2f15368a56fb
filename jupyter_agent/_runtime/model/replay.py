"""Recorded replies in place of requests, until something that they rest on differs.

Replies are reused, and so are a person's edits and denials. Approvals never are.
"""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from ..._core.conversation import in_context
from ..._core.errors import ConfigError
from ..._core.events import RecordingUsed
from ..._core.items import AssistantMessage, Item, ToolCall, UserMessage
from ..._core.model import ModelCall, ModelReply, ModelRequest
from ..._core.states import CallStatus
from ..._core.text import one_line
from ..._core.tool import Diffs, Tool, Use
from .. import document
from ..run.execution import Execution
from ..run.inherited import ReplayState
from ..run.recording import Call, Decision, Found, Step
from ..run.results import Outcome
from ..run.scope import CallScope, in_turn
from ..run.waiting import call_on_lane
from . import digests, likeness
from .no_replay import NoReplay, NotNeeded
from .old_formats.replies import OldReplies
from .plan import Plan, Task
from .recorder import Recorder, is_worth_keeping, only_replays
from .replies import Reply, ReplyBuilder
from .requests import announce

MOST_UPCOMING = 50
"""One prompt shows no more calls than a person would read."""


class Replay(NoReplay):
    def __init__(
        self, run: Execution, plan: Plan, task: Task, tools: Mapping[str, Tool], state: ReplayState
    ) -> None:
        super().__init__(tools)
        self._run, self._plan, self._task, self._state = run, plan, task, state
        self._recorder = Recorder(run, plan, task, tools, state)
        self._old = OldReplies(state.recordings, plan.model, tools)
        self.is_live = (state.asks_anew or task.retry is not None) and not only_replays()
        self.miss = ""
        """Why the model is asked, if there was a recording."""
        self._found: list[Found] = []
        """The recordings that agree with the run so far. The first is being served."""
        self._tries_old = False
        self._is_expected = False
        self._approved: list[ToolCall] = []
        self._asking = asyncio.Lock()

    async def begin(self) -> None:
        recorder = self._recorder
        with self._run.stopping.interruptible():
            resumed = await recorder.begin()
            if self.is_live:
                return
            if resumed:
                self._found = [Found(resumed, "own")]
                return
            now = recorder.recording
            found = await self._state.recordings.find(now.key, now.number, now.cell)
        self._tries_old = not any(each.recording.key == now.key for each in found)
        found = [each for each in found if recorder.may_take(each.recording)]
        around, any_model = self._task.nearby, self._plan.model_is_default
        self._found = found
        self._narrow([likeness.in_question(f, now, around(), any_model=any_model) for f in found])

    def _narrow(self, differences: list[str]) -> None:
        pairs = list(zip(self._found, differences, strict=True))
        self._found = [each for each, difference in pairs if not difference]
        told = [difference for each, difference in pairs if each.place != "other"]
        if not self._found and told:
            self.miss = told[0]

    async def look_ahead(self) -> None:
        if self.is_live:
            return
        made = self._recorder.steps
        self._found = [each for each in self._found if len(each.recording.steps) > len(made)]
        memo: dict[str, str] = {}
        self._narrow([await self._difference(each, made, memo) for each in self._found])
        self._is_expected = bool(self._found)

    async def _difference(self, found: Found, made: list[Step], memo: dict[str, str]) -> str:
        steps, place = found.recording.steps, len(made)
        if found.place == "old":
            return ""  # it is checked by its whole request
        record = self._run.record
        if made and (result := likeness.in_results(steps[place - 1], made[-1], record, self.tools)):
            return result
        now = await self._data(steps[place], steps[:place], memo)
        is_all = _rests_on_all(steps[: place + 1])
        return likeness.in_data(steps[place], now, self._recorder.prompt, is_all=is_all)

    async def _data(
        self, step: Step, before: Sequence[Step], memo: dict[str, str]
    ) -> dict[str, str]:
        """Digests of the variables that a step is the first to use."""
        taken = [each for each in before if each.data is not None]
        words = "\n".join([self._recorder.prompt, step.text])
        found: dict[str, str] = {}
        for tool in self.tools.values():
            if tool.fingerprint:
                use = Use(
                    words=words,
                    calls=_arguments([step], tool),
                    earlier_calls=_arguments(taken, tool),
                    recorded=set(step.data or ()),
                    known={name for each in taken for name in each.data or ()},
                    everything=_rests_on_all([*before, step]),
                    memo=memo,
                )
                take = functools.partial(tool.fingerprint, use)
                found |= await call_on_lane(self._run, take)
        return found

    async def _note_own_edits(self) -> None:
        """A replay finds the cells around it as this turn left them."""
        surroundings = None if self._plan.withholds else self._task.surroundings
        if surroundings and any(self._is_edit(c) for s in self._recorder.steps for c in s.calls):
            now = await call_on_lane(self._run, functools.partial(surroundings.describe, {}, 0))
            self._recorder.after_edits = now.nearby

    async def reply_to(
        self, request: ModelRequest, sent: ModelRequest, ask: Callable[[], Awaitable[Reply]]
    ) -> Reply:
        recorder, place = self._recorder, len(self._recorder.steps)
        if self.is_live and place:
            await self._note_own_edits()
        before, changes = list(recorder.steps), self._by_middleware(request, sent)
        if not self.is_live:
            await self._check_old(request, sent)
            self._narrow([likeness.in_answer(each.recording.steps[place:]) for each in self._found])
            differs = "middleware changed the request in another way"
            forms = self._as_released(request, sent) if self._found and sent is not request else []
            alike = {self._by_middleware(*pair) for pair in forms}
            is_same = (
                each.place == "old"
                or (then := each.recording.steps[place]).middleware == changes
                or (then.finish == "stop" and then.middleware in alike)
                for each in self._found
            )
            self._narrow(["" if same else differs for same in is_same])
        self._is_expected = False
        source = self._found[0] if self._found else None
        if source:
            reply = self._serve(source, sent)
            if source.place != "old":
                return reply
        else:
            reply = await self._ask(ask)
        served = source.recording.steps[place] if source else None
        if step := recorder.add(reply, changes, served):
            recorder.set_data(await self._data(step, before, {}))
        return reply

    async def _ask(self, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        if self.miss and not self.is_live and not only_replays():
            self._run.note(f"The model was asked, since {self.miss}.")
        self.is_live, self._found, self._state.has_asked = True, [], True
        return await ask()

    def _by_middleware(self, request: ModelRequest, sent: ModelRequest) -> str:
        middleware = self._run.inherited.middleware
        if sent is request or all(getattr(each, "is_built_in", False) for each in middleware):
            return ""
        prompts = (each for each in self._items() if isinstance(each, UserMessage))
        brought = [tool.spec for tool in self.tools.values() if tool.is_brought]
        request, sent = (
            replace(each, tools=tuple(tool for tool in each.tools if tool not in brought))
            for each in (request, sent)
        )
        return digests.of_changes(request, sent, [t for p in prompts for t in p.context.values()])

    def _as_released(
        self, request: ModelRequest, sent: ModelRequest
    ) -> list[tuple[ModelRequest, ModelRequest]]:
        """What the two may have been while the default output cap was a small, fixed one."""
        plan, asked = self._plan, sent.max_tokens
        then = plan.kept_for_reply(
            plan.stated_window or getattr(plan.model, "context_window", None)
        )
        # Middleware may have set the cap, bounded it or scaled it.
        caps = {asked, min(asked, then), asked * then // request.max_tokens}
        return [(replace(request, max_tokens=then), replace(sent, max_tokens=c)) for c in caps]

    def _items(self) -> list[Item]:
        return in_context([*self._task.history, *self._run.record.items])

    async def _check_old(self, request: ModelRequest, sent: ModelRequest) -> None:
        if not self._tries_old:
            return
        recorder, place = self._recorder, len(self._recorder.steps)
        with self._run.stopping.interruptible():
            forms = self._as_released(request, sent)
            keys = [await self._old.key(each, self._items()) for _, each in forms]
        for key in () if place else keys:
            if steps := await self._old.steps(self._run, key, recorder.recording.number):
                self._found = [Found(replace(recorder.recording, steps=steps), "old")]
        differs = "the request is not the one that was stored"
        self._narrow(
            [differs * (f.recording.steps[place].request not in keys) for f in self._found]
        )
        self._tries_old = bool(self._found)

    def _serve(self, source: Found, request: ModelRequest) -> Reply:
        run, place = self._run, len(self._recorder.steps)
        step = source.recording.steps[place]
        said = _unchecked(step)
        self._found = [f for f in self._found if _unchecked(f.recording.steps[place]) == said]
        if not place:
            self._say_how_it_was_made(source)
        calls = [ModelCall(c.name, c.arguments, c.opaque, c.cut) for c in step.calls]
        ending = ModelReply(
            text=step.text,
            reasoning=step.reasoning,
            calls=calls,
            opaque=step.opaque,
            finish="stop" if step.finish == "stop" else "length",
        )
        reply = self._replayed(request, ending, quiet=False)
        if step.finish == "interrupted" and reply.said:
            reply.said = replace(reply.said, status="partial")
            run.update(reply.said)
        if source.place != "old":
            self._recorder.follow(source.recording, reply.calls)
        return reply

    def _replayed(self, request: ModelRequest, ending: ModelReply, *, quiet: bool) -> Reply:
        announce(self._run, request, replayed=True)
        self._run.account.count_replay()
        self._run.report_usage()
        return ReplyBuilder(self._run, quiet=quiet).finish(ending, "")

    def _say_how_it_was_made(self, source: Found) -> None:
        then = source.recording
        if then.model != self._plan.model.name:
            self._run.emit(RecordingUsed(model=then.model))
        if source.place == "folder":
            self._run.note(f"These replies were recorded earlier, from {one_line(then.model, 80)}.")
        if changed := likeness.around_it(then, self._task.nearby()):
            self._run.note(f"{changed} changed since this was asked. Ask again if that matters.")

    async def summary(self, request: ModelRequest, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        key = digests.digest([each.text for each in request.messages])
        source = next((each for each in self._found if key in each.recording.summaries), None)
        if source:
            text = source.recording.summaries[key]
            reply = self._replayed(request, ModelReply(text=text), quiet=True)
        elif self._is_expected:
            raise NotNeeded
        else:
            reply = await self._ask(ask)
        if reply.said and is_worth_keeping(reply):
            self._recorder.add_summary(key, reply.said.text, source.recording if source else None)
        return reply

    def not_begun(self) -> list[ToolCall]:
        steps = self._recorder.steps[-1:] if self._found else []
        calls = (self._run.record.call(each.id) for step in steps for each in step.calls)
        return [c for c in calls if c and c.status == "cancelled" and c.started is None]

    def make_again(self, calls: Sequence[ToolCall]) -> None:
        self._recorder.make_again(calls, is_replayed=bool(self._found))

    def was_interrupted(self, said: AssistantMessage) -> None:
        if not self._found:
            self._recorder.add_interrupted(said)

    def forget(self) -> None:
        self._recorder.forget()

    async def close(self) -> None:
        try:
            await self._recorder.close()
        except ConfigError as error:
            self._run.note(f"This was not recorded. {error}")

    def decision(self, call: ToolCall) -> Decision:
        recorded = self._recorder.call(call.call_id)
        if recorded is None:
            return Decision()
        tool = self.tools.get(call.name)
        is_due = tool and tool.travels and self._found and self._found[0].is_new
        if not is_due and (tool is None or tool.lasting or (tool.of_page and self._has_edited())):
            return recorded.decision
        return replace(recorded.decision, result=None)  # or a file could make up any result

    def _has_edited(self) -> bool:
        """Then the notebook no longer reads as it did."""
        return any(map(self._is_edit, self._calls()))

    def _is_edit(self, call: Call) -> bool:
        tool = self.tools.get(call.name)
        return bool(tool and tool.of_page and tool.lasting and call.decision.result is not None)

    async def in_place_of(self, call: ToolCall) -> Tool | None:
        find, place = document.in_replay.get(call.name), self._place(call)
        if find is None or place is None:
            return None
        made, *later = self._calls()[place:]
        if isinstance(arguments := _as_run(made), str):
            return None
        tools = (self.tools.get(each.name) for each in later)
        done = (c for c in later if c.decision.result is not None)
        # A refused edit changed nothing, but a cell that failed has run.
        done = (c for c in done if c.name in document.in_replay or not c.decision.failed)
        stand_in = document.StandIn(
            tool=self.tools.get(call.name),
            arguments=arguments,
            result=made.decision.result or "",
            later=[(c.name, given) for c in done if not isinstance(given := _as_run(c), str)],
            is_built_on=any(tool and not tool.of_page for tool in tools),
            is_awaited=self._run.lane.foreground,
            codes=dict(each.partition(":")[::2] for each in self._found[0].recording.cells.split()),
            drew_alike=functools.partial(likeness.drew_alike, made),
        )
        return await call_on_lane(self._run, functools.partial(find, stand_in))

    def decide(self, call: ToolCall, decision: Decision) -> None:
        self._recorder.decide(call.call_id, decision)

    def keep_result(self, call: ToolCall, outcome: Outcome) -> None:
        # What a replayed call gave this time is no decision, and would rewrite its file.
        if not self._found and (recorded := self._recorder.call(call.call_id)):
            diffs = outcome.display.parts if isinstance(outcome.display, Diffs) else ()
            failed = outcome.status is CallStatus.ERROR
            kept = replace(recorded.decision, result=outcome.text, failed=failed, diffs=diffs)
            self.decide(call, kept)
            if outcome.used and (data := self._recorder.steps[-1].data) is not None:
                self._recorder.set_data({**data, **outcome.used})

    def turn_to_ask(self, scope: CallScope) -> contextlib.AbstractAsyncContextManager[None]:
        """Replayed calls ask one at a time, since the first answer may cover them all."""
        return in_turn(scope, self._asking) if self._found else contextlib.nullcontext()

    def upcoming(
        self, call: ToolCall, would_ask: Callable[[Tool, Mapping[str, object]], bool]
    ) -> tuple[ToolCall, ...]:
        if (place := self._place(call)) is None:
            return ()
        found = []
        for number, each in list(enumerate(self._calls()))[place + 1 :]:
            tool, arguments, decision = self.tools.get(each.name), _as_run(each), each.decision
            is_done = decision.result is not None and tool and tool.lasting
            runs = not (decision.denied or decision.skipped or is_done)
            if tool and runs and isinstance(arguments, Mapping) and would_ask(tool, arguments):
                found.append(ToolCall(id=str(number), name=tool.name, arguments=arguments))
        return tuple(found[:MOST_UPCOMING])

    def _calls(self) -> list[Call]:
        """Of the recording that is being served."""
        return [c for each in self._found[:1] for step in each.recording.steps for c in step.calls]

    def _place(self, call: ToolCall) -> int | None:
        """Among `_calls`."""
        ids = [each.id for step in self._recorder.steps for each in step.calls]
        return ids.index(call.call_id) if self._found and call.call_id in ids else None

    def approve(self, calls: Sequence[ToolCall]) -> None:
        self._approved += calls

    def is_approved(self, call: ToolCall) -> bool:
        """Whether the person saw this very call."""
        recorded = self._recorder.call(call.call_id)
        shown = (str(self._place(call)), call.name, recorded and _as_run(recorded))
        return any((each.id, each.name, each.arguments) == shown for each in self._approved)


def _unchecked(step: Step) -> Step:
    """Without the results that the notebook has yet to give again, which may be any version's."""
    calls = (
        replace(c, decision=replace(c.decision, result=None, failed=False))
        if c.name in document.in_replay
        else c
        for c in step.calls
    )
    return replace(step, calls=tuple(calls))


def _as_run(call: Call) -> Mapping[str, object] | str:
    return call.arguments if call.decision.arguments is None else call.decision.arguments


def _arguments(steps: Sequence[Step], tool: Tool) -> list[Mapping[str, object]]:
    made = (call.arguments for step in steps for call in step.calls if call.name == tool.name)
    return [each for each in made if isinstance(each, Mapping)]


def _rests_on_all(steps: Sequence[Step]) -> bool:
    """An answer with no call before it came from the description of the variables."""
    return not any(step.calls for step in steps)
