"""Folds the events of every run into lines. Writing can block, so it has a thread of its own."""

import functools
import json
import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from .._core import events
from .._core.events import Countdown, Event, Progress
from .._core.items import AssistantMessage, ToolCall, ToolCallResult
from .._core.states import CallStatus, State
from .._core.text import clip, one_line
from .._runs.registry import RUNS
from .._runs.run import Run
from .asking import Asker
from .screen import Screen
from .wording import spent

_TICK_SECONDS = 0.1
_SPINNER = "|/-\\"
_MOST_LINES = 8
_AS_MEANT = (CallStatus.SUCCESS, CallStatus.CANCELLED)
_PLAIN_SECONDS = 5.0
"""The least time between two plain lines on the progress of one thing."""


@dataclass
class _Work:
    """A call that is under way, or a run's own set-up and requests."""

    label: str = ""
    call: ToolCall | None = None
    progress: Progress | None = None
    countdown: Countdown | None = None
    told: float = -_PLAIN_SECONDS

    def doing(self) -> str:
        if self.countdown:
            left = max(0, self.countdown.until - time.time())
            return f"again in {left:.0f} s: {one_line(self.countdown.reason, 200)}"
        if not (now := self.progress):
            return ""
        share = f"{(now.done or 0) / now.total:.0%} " if now.total else ""
        return f"{share}{one_line(now.message, 200)}".strip()


@dataclass
class _Shown:
    run: Run
    prefix: str
    has_begun: bool = False
    """Before that come the items of the run that it resumes."""
    work: dict[str | None, _Work] = field(default_factory=dict)


class Follower:
    def __init__(self, screen: Screen, asker: Asker) -> None:
        self.streamed: Run | None = None
        """The run whose words go to stdout."""
        self.title: Callable[[Run], str] = lambda _: ""
        """What tells one top-level run from the others."""
        self.status: Callable[[], str] = lambda: ""
        self.on_end: Callable[[Run], object] = lambda _: None
        self.tells_calls = True
        """Whether calls that go well get a line that stays."""
        self._screen, self._asker = screen, asker
        self._inbox: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._runs: dict[str, _Shown] = {}
        self._notes: deque[str] = deque(maxlen=100)
        self._written: dict[str, list[str]] = {}
        threading.Thread(target=self._serve, daemon=True).start()

    def hear(self, event: Event) -> None:
        """On the runtime's loop."""
        if isinstance(event, events.RunCreated):
            self._inbox.put(functools.partial(self._add, RUNS[event.run_id]))
        elif not isinstance(event, events.RequestSent | events.UsageChanged):
            self._inbox.put(functools.partial(self._fold, event))

    def catch_up(self) -> None:
        done = threading.Event()
        self._inbox.put(self._paint)
        self._inbox.put(done.set)
        done.wait()

    def _serve(self) -> None:
        due = 0.0
        while True:
            try:
                if time.monotonic() >= due:
                    due = time.monotonic() + _TICK_SECONDS
                    self._paint()
                self._inbox.get(timeout=_TICK_SECONDS)()
            except queue.Empty:
                pass
            except Exception:
                logging.getLogger("jupyter_agent").exception("Progress could not be shown")

    def _add(self, run: Run) -> None:
        created = run._record.created
        above = self._runs.get(created.parent_id or "")
        caller = above and above.work.get(created.parent_call_id)
        label = caller.label if caller else self.title(run)
        self._runs[run.id] = _Shown(run, f"{label} > " if label else "", work={None: _Work(label)})

    def _fold(self, event: Event) -> None:
        if (shown := self._runs.get(event.run_id)) is None:
            return
        run = shown.run
        match event:
            case events.StateChanged():
                self._change_state(shown, event.state)
            case events.TextStreamed(field="text") if run is self.streamed:
                self._written.setdefault(event.item_id, []).append(event.text)
                self._screen.answer(event.text)
            case events.ItemDiscarded() if written := self._written.pop(event.item_id, None):
                self._end_line("".join(written))
                self._screen.say("That reply broke off, so ignore it.")
            case events.ItemDiscarded():
                calls = ((key, each.call) for key, each in list(shown.work.items()))
                for key in [key for key, call in calls if call and call.id == event.item_id]:
                    del shown.work[key]
            case events.ItemAdded(item=item) | events.ItemUpdated(item=item) if shown.has_begun:
                if isinstance(item, AssistantMessage) and run is self.streamed:
                    self._finish_message(item)
                elif isinstance(item, ToolCall):
                    self._change_call(shown, item)
                elif isinstance(item, ToolCallResult):
                    self._end_call(shown, item)
            case events.ProgressReported() if work := shown.work.get(event.call_id):
                work.progress = event.progress
                if self.tells_calls and time.monotonic() - work.told >= _PLAIN_SECONDS:
                    self._tell_plainly(work)
            case events.CountdownChanged() if work := shown.work.get(event.call_id):
                work.countdown = event.countdown
                if event.countdown:
                    self._tell_plainly(work)
            case events.NoteAdded():
                if event.text not in self._notes:  # every turn and file would repeat it
                    self._notes.append(event.text)
                    self._screen.say(f"{shown.prefix}{event.text}")
            case events.QuestionAsked():
                self._asker.put(run._execution.root, event.question, shown.work[None].label)

    def _change_state(self, shown: _Shown, state: State) -> None:
        shown.has_begun |= state is State.RUNNING
        if state.final:
            del self._runs[shown.run.id]
            if shown.run._execution.parent is None:
                self.on_end(shown.run)

    def _finish_message(self, message: AssistantMessage) -> None:
        if message.status == "streaming":
            return
        written = "".join(self._written.pop(message.id, ()))
        if message.text.startswith(written):
            self._screen.answer(message.text[len(written) :])
            written = message.text
        elif message.text.strip() not in written:  # it was put right afterwards
            self._end_line(written)
            self._screen.answer(written := message.text)
        self._end_line(written)
        if message.status == "cut":
            self._screen.say("The output limit cut this reply short.")

    def _end_line(self, written: str) -> None:
        if written and not written.endswith("\n"):
            self._screen.answer("\n")

    def _change_call(self, shown: _Shown, call: ToolCall) -> None:
        work = shown.work.setdefault(call.call_id, _Work())
        was_running = work.call and work.call.status is CallStatus.RUNNING
        work.label, work.call = f"{shown.prefix}{one_line(call.name, 64)}", call
        begins = call.status is CallStatus.RUNNING and not was_running
        if begins and self.tells_calls and not self._screen.is_live:
            self._screen.say(f"{'running':<9} {work.label}")

    def _end_call(self, shown: _Shown, result: ToolCallResult) -> None:
        work = shown.work.pop(result.call_id, None)
        if not (work and work.call and (self.tells_calls or work.call.status not in _AS_MEANT)):
            return
        call, is_node = work.call, shown.run._record.created.kind == "workflow"
        given = "" if is_node else f"({_arguments(call)})"
        took = "" if call.started is None else f"  {result.timestamp - call.started:.1f} s"
        why = f"  {result.error}" if result.error else ""
        self._screen.catch_up()  # what it printed belongs above its line
        self._screen.say(f"{call.status:<9} {work.label}{given}{took}{why}")
        if is_node and result.details and self.tells_calls:
            self._screen.say(clip(result.details.rstrip(), 4_000))

    def _tell_plainly(self, work: _Work) -> None:
        if (doing := work.doing()) and not self._screen.is_live:
            work.told = time.monotonic()
            self._screen.say(f"{'':<9} {work.label}  {doing}" if work.label else doing)

    def _paint(self) -> None:
        lines = []
        for shown in self._runs.values():
            for work in shown.work.values():
                call, doing = work.call, work.doing()
                if call and call.status is CallStatus.RUNNING and call.started:
                    doing = f"{time.time() - call.started:.0f} s {doing}"
                elif call and call.status is CallStatus.WAITING:
                    doing = doing or "waiting"
                if doing:
                    lines.append(f"{work.label} {doing}")
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = [f"and {len(lines) - _MOST_LINES + 1:,} more"]
        spinner = _SPINNER[int(time.monotonic() * 5) % len(_SPINNER)]
        status = self.status()
        self._screen.show([*(f"{spinner} {each}" for each in lines), status] if status else [])


def standing(run: Run) -> str:
    if run.state.final:
        return ""
    if run.state is State.CANCELLING:
        return "stopping (Ctrl-C again to abandon)"
    seconds = time.time() - run._record.created.timestamp
    return ", ".join([run.state, f"{seconds:.0f} s", *spent(run.usage)])


def _arguments(call: ToolCall) -> str:
    values = list(call.arguments.values())
    if len(values) == 1 and isinstance(values[0], str):
        return one_line(values[0], 100)
    return one_line(json.dumps(call.arguments, ensure_ascii=False, default=str)[1:-1], 100)
