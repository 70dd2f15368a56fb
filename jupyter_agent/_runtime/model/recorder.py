"""Keeps the recording of one run, over all its attempts, as its steps are replayed or made."""

import json
import os
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._core.context import Nearby, Shown
from ..._core.errors import ConfigError
from ..._core.items import AssistantMessage, ToolCall, UserMessage
from ..._core.states import CallStatus
from ..._core.text import clip, new_id
from ..._core.tool import Tool
from ..._values.copies import holds_secret
from ..run.execution import Execution
from ..run.inherited import ReplayState
from ..run.recording import Call, Decision, Recording, Step
from . import digests, seen_outputs
from .likeness import TURNS_KEPT
from .plan import Plan, Task
from .replies import Reply

_KEYS_KEPT = 50_000
_PROMPT_CHARACTERS = 4000
_STOPPED = (CallStatus.CANCELLED, CallStatus.UNKNOWN)

taken: OrderedDict[str, dict[int, str]] = OrderedDict()
"""By prompt and number, the recording that each run of this process has.

So asking twice samples twice, and after a restart each asker gets its own reply back.
"""


def only_replays() -> bool:
    """Not a setting, which a notebook could change."""
    mode = os.getenv("JUPYTER_AGENT_REPLAY", "").strip().lower()
    if mode not in ("", "only"):
        raise ConfigError(f"JUPYTER_AGENT_REPLAY cannot be {mode!r}. Set it to only, or unset it.")
    return mode == "only"


def is_worth_keeping(reply: Reply) -> bool:
    """Not if it is filtered or empty, or our own quota cut it short, as a larger one would not."""
    finish = reply.ending.finish
    has_words = reply.said and reply.said.text and (finish == "stop" or not reply.clipped_by)
    return finish != "filtered" and bool(reply.calls or has_words)


class Recorder:
    def __init__(
        self, run: Execution, plan: Plan, task: Task, tools: Mapping[str, Tool], state: ReplayState
    ) -> None:
        self._run, self._plan, self._task, self._state = run, plan, task, state
        self._tools = tools
        self.prompt = ""
        self.recording = Recording(prompt="", model="", id="", key="")
        """The question as it is now."""
        self._at_start: Callable[[], Nearby] | None = None
        """For the recording, once it has a step of its own."""
        self._around: Nearby | None = None
        self.after_edits: Callable[[], Nearby] | None = None
        """For its next step, if the turn has changed or run cells."""
        self.steps: list[Step] = []
        self._source: Recording | None = None
        """What the steps came from, until one is new."""
        self._summaries: dict[str, str] = {}
        self._has_news = self._is_given_up = False

    async def begin(self) -> Recording | None:
        """Returns the recording of the attempt that this one resumes."""
        state, record = self._state, self._run.record
        while state.replaces:
            replaced = state.replaces.pop().used
            while replaced:
                key, number = replaced.pop()
                state.stale.append(taken.get(key, {}).pop(number, ""))
        asked = next((each for each in record.items if isinstance(each, UserMessage)), None)
        self.prompt, key = asked.text if asked else "", digests.of_prompt(asked)
        earlier = record.created.resumed_from
        resumed = await state.recordings.of_run(earlier) if earlier else None
        numbers = taken.setdefault(key, {})
        if len(taken) > _KEYS_KEPT:
            taken.popitem(last=False)
        free = next(number for number in range(len(numbers) + 1) if number not in numbers)
        self.recording = Recording(
            prompt=clip(self.prompt, _PROMPT_CHARACTERS),
            model=self._plan.model.name,
            id=new_id(),
            key=key,
            number=resumed.number if resumed else free,
            cell=state.cell,
            setup=digests.of_setup(self._plan, self._tools),
            turns=" ".join(digests.of_turns(self._task.history, TURNS_KEPT)),
        )
        self._at_start = None if resumed else self._task.nearby
        numbers[self.recording.number] = resumed.id if resumed else ""
        state.used.append((key, self.recording.number))
        made = {call.call_id for call in record.calls}
        if resumed:
            ends = [n for n, s in enumerate(resumed.steps, 1) if any(c.id in made for c in s.calls)]
            self.steps = list(resumed.steps[: max(ends, default=0)])
            self._source, self._summaries = resumed, dict(resumed.summaries)
            self.recording = replace(
                self.recording,
                notes=resumed.notes,
                code=resumed.code,
                outputs=resumed.outputs,
                cells=resumed.cells,
            )
            if state.asks_anew:
                self.recording = replace(self.recording, id=resumed.id)
        # A replay would leave out the calls that were never recorded.
        self._is_given_up = any(self.call(call_id) is None for call_id in made)
        return resumed

    def may_take(self, recording: Recording) -> bool:
        return recording.id not in taken.get(recording.key, {}).values()

    def call(self, call_id: str) -> Call | None:
        calls = (call for step in reversed(self.steps) for call in step.calls)
        return next((call for call in calls if call.id == call_id), None)

    def follow(self, source: Recording, made: Sequence[ToolCall]) -> None:
        """Its next step was served, and these are that step's calls."""
        ids = [[call.id for call in step.calls] for step in self.steps]
        ids.append([call.call_id for call in made])
        # Its earlier steps said the same as the last source's, but their results may differ.
        kept = self.steps if self._source and self._source.id == source.id else []
        self.steps = [*kept, *map(_with_ids, source.steps[len(kept) :], ids[len(kept) :])]
        self._source = source
        self._take(source.id)
        self._state.stale[:] = [each for each in self._state.stale if each != source.id]

    def add(self, reply: Reply, middleware: str, served: Step | None) -> Step | None:
        if not is_worth_keeping(reply):
            return None
        ending, said = reply.ending, reply.said
        calls = (
            Call(
                name=call.name,
                arguments=_as_json((made if call.call_id in reply.problems else call).arguments),
                cut=made.cut,
                decision=served.calls[place].decision if served else Decision(),
                id=call.call_id,
                opaque=dict(made.opaque),
            )
            for place, (made, call) in enumerate(zip(ending.calls, reply.calls, strict=True))
        )
        step = Step(
            text=said.text if said else "",
            reasoning=said.reasoning if said else "",
            opaque=dict(said.opaque if said else ending.opaque),
            finish="stop" if ending.finish == "stop" else "length",
            calls=tuple(calls),
            middleware=middleware,
        )
        self._append(step)
        return step

    def set_data(self, data: dict[str, str]) -> None:
        self.steps[-1] = replace(self.steps[-1], data=data)
        self._keep()

    def add_interrupted(self, said: AssistantMessage) -> None:
        self._append(Step(text=said.text, reasoning=said.reasoning, finish="interrupted"))

    def add_summary(self, key: str, text: str, source: Recording | None) -> None:
        self._summaries[key] = text
        if source:
            self._source = self._source or source
            self._take(self._source.id)
        else:
            self._branch()
            self._keep()

    def make_again(self, calls: Sequence[ToolCall], *, is_replayed: bool) -> None:
        if is_replayed:  # they stand in for the calls that were stopped
            for call in calls:
                self._change(call.retry_of or "", id=call.call_id)
            return
        for call in calls:
            self._change(call.retry_of or "", decision=Decision(skipped=True))
        again = (Call(name=c.name, arguments=_as_json(c.arguments), id=c.call_id) for c in calls)
        self._append(Step(calls=tuple(again)))

    def decide(self, call_id: str, decision: Decision) -> None:
        self._change(call_id, decision=decision)
        self._keep()

    def _change(self, call_id: str, **changes: Any) -> None:
        for place, step in enumerate(self.steps):
            if any(call.id == call_id for call in step.calls):
                calls = (replace(c, **changes) if c.id == call_id else c for c in step.calls)
                self.steps[place] = replace(step, calls=tuple(calls))

    def _append(self, step: Step) -> None:
        self._branch()
        record = self._run.record
        for call in self.steps[-1].calls if self.steps else ():
            result, tool = record.results.get(call.id), self._tools.get(call.name)
            gave, drew = digests.of_result(result, tool)
            self._change(call.id, gave=gave, drew=drew)
            # The notebook gave another result than the recorded one, and this step rests on that.
            is_of_page = tool is None or tool.of_page
            if result and is_of_page and call.decision.result not in (None, result.text):
                failed = result.error is not None
                renewed = replace(call.decision, result=result.text, failed=failed)
                self._change(call.id, decision=renewed)
            if (made := record.call(call.id)) and made.status in _STOPPED:
                self._change(call.id, decision=Decision(skipped=True))
        self.steps.append(step)
        if self.after_edits:
            around, self.after_edits = self.after_edits(), None
            was = self.recording.outputs
            self._note(around, seen_outputs.after_edits(was, around, self.prompt, self.steps))
        tools = (self._tools.get(call.name) for each in self.steps for call in each.calls)
        if self._around and any(tool is None or tool.of_page for tool in tools):
            cells = seen_outputs.cells_named(self._around, self.steps)
            self.recording = replace(self.recording, cells=cells)
        self._keep()

    def _note(self, around: Nearby, outputs: Sequence[Shown]) -> None:
        self._around = around
        self.recording = replace(
            self.recording,
            notes=" ".join([around.notes_above, *around.notes_below]),
            code=" ".join(around.code),
            outputs=seen_outputs.as_text(outputs),
        )

    def _branch(self) -> None:
        """The source stays as it is, for when what it rests on comes back."""
        source, self._source, self._has_news = self._source, None, True
        if source and len(source.steps) == len(self.steps):  # unless it had got no further
            self.recording = replace(self.recording, id=source.id)
        if self._at_start:
            around, self._at_start = self._at_start(), None
            self._note(around, around.seen)
        self._take(self.recording.id)
        stale, self._state.stale[:] = list(self._state.stale), []
        self._state.recordings.drop(stale)

    def _take(self, recording_id: str) -> None:
        taken.setdefault(self.recording.key, {})[self.recording.number] = recording_id

    def _whole(self) -> Recording | None:
        source, now = self._source, self.recording
        if source:
            steps = (*self.steps, *source.steps[len(self.steps) :])
            whole = replace(source, steps=steps, number=now.number, cell=now.cell or source.cell)
        else:
            whole = replace(now, steps=tuple(self.steps), summaries=dict(self._summaries))
        calls = [[c.arguments, c.decision.arguments] for step in whole.steps for c in step.calls]
        if not self._is_given_up and holds_secret(calls):
            self.forget()  # the store would hide the secret, and a replay then make another call
            self._run.note("A call holds a secret, so this run cannot be replayed.")
        return whole if (source or self._has_news) and not self._is_given_up else None

    def _keep(self) -> Recording | None:
        if whole := self._whole():
            self._state.recordings.keep(whole, self._run.id, self._run.root.id)
        return whole

    def forget(self) -> None:
        self._is_given_up = True
        self._state.recordings.drop([(self._source or self.recording).id])

    async def close(self) -> None:
        key, number = self.recording.key, self.recording.number
        whole = self._keep()
        if not whole and (key, number) in self._state.used:  # for the retry
            self._state.used.remove((key, number))
            taken.get(key, {}).pop(number, None)
        await self._state.recordings.write_out(whole)


def _with_ids(step: Step, ids: Sequence[str]) -> Step:
    calls = (replace(call, id=each) for call, each in zip(step.calls, ids, strict=True))
    return replace(step, calls=tuple(calls))


def _as_json(arguments: Mapping[str, Any] | str) -> dict[str, Any] | str:
    """A copy, since a tool may change the lists that it is given."""
    copy: dict[str, Any] | str = json.loads(
        json.dumps(arguments if isinstance(arguments, str) else dict(arguments), default=str)
    )
    return copy
