"""This kernel's top-level runs, its chats and its spend, folded from events.

It keeps a few fields of each run, never its items, so it holds no user's data in memory.
"""

import threading
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from ..._core import events
from ..._core.items import UserMessage
from ..._core.states import State
from ..._core.text import one_line
from ..._core.usage import Usage
from ..._runs.host import Chatting

ENDED_KEPT = 50
CHATS_KEPT = 20
TITLE_CHARACTERS = 120

_HEARD = (
    events.RunCreated,
    events.StateChanged,
    events.ItemAdded,
    events.UsageChanged,
    events.RecordingUsed,
    events.QuestionAsked,
    events.QuestionClosed,
)


@dataclass(eq=False)
class ChatEntry:
    id: str
    chat: "weakref.ref[Chatting]"
    """Its turns are counted there, since they are also reopened, replaced and cleared."""
    cell_id: str | None = None
    """Where it was last opened or asked."""
    in_sidebar: bool = False


@dataclass(eq=False)
class RunEntry:
    created: events.RunCreated
    title: str = ""
    state: State = State.QUEUED
    reported: Usage = field(default_factory=Usage)
    spent: Usage = field(default_factory=Usage)
    """Without what it carried over from the run that it resumes."""
    questions: set[tuple[str, str]] = field(default_factory=set)
    """The open ones, its descendants' too, by run and question."""
    cell_id: str | None = None
    chat: ChatEntry | None = None
    stop: Callable[[], object] | None = None
    recorded_model: str = ""
    """Whose replies it has, until its own model is asked."""

    @property
    def model(self) -> str:
        return self.recorded_model or self.created.model


class Tally:
    def __init__(self, changed: Callable[[], object]) -> None:
        self.active: dict[str, RunEntry] = {}
        self.ended: deque[RunEntry] = deque(maxlen=ENDED_KEPT)
        self.chats: dict[str, ChatEntry] = {}
        self.total = 0
        self.spent = Usage()
        self.lock = threading.Lock()
        """Readers hold it."""
        self._changed = changed
        self._roots: dict[str, RunEntry] = {}
        """By the id of each unfinished run, at any depth."""

    def hear(self, event: events.Event) -> None:
        if isinstance(event, _HEARD):
            with self.lock:
                self._apply(event)
            self._changed()

    def place(
        self, run_id: str, stop: Callable[[], object], cell_id: str | None, chat: ChatEntry | None
    ) -> None:
        """Add what events do not say. A quick run may have ended by now."""
        with self.lock:
            run = self._find(run_id)
            if run is None:
                return
            earlier = self._find(run.created.resumed_from)
            run.cell_id = cell_id or (earlier.cell_id if earlier else None)
            run.stop = None if run.state.final else stop
            run.chat = chat
        self._changed()

    def list_chat(self, chat: ChatEntry) -> None:
        with self.lock:
            self.chats.pop(chat.id, None)
            self.chats[chat.id] = chat
            if len(self.chats) > CHATS_KEPT:
                del self.chats[next(iter(self.chats))]
        self._changed()

    def stop(self, row: str | None) -> None:
        with self.lock:
            stops = [
                run.stop
                for run_id, run in self.active.items()
                if run.stop and (row in (None, run_id) or (run.chat and run.chat.id == row))
            ]
        for stop in stops:
            stop()

    def _find(self, run_id: str | None) -> RunEntry | None:
        ended = (run for run in self.ended if run.created.run_id == run_id)
        return self.active.get(run_id or "") or next(ended, None)

    def _apply(self, event: events.Event) -> None:
        if isinstance(event, events.RunCreated):
            if event.parent_id is None:
                self._roots[event.run_id] = self.active[event.run_id] = RunEntry(event)
                self.total += 1
            elif event.parent_id in self._roots:
                self._roots[event.run_id] = self._roots[event.parent_id]
            return
        run = self._roots.get(event.run_id)
        if run is None:
            return
        is_own = event.run_id == run.created.run_id
        match event:
            case events.QuestionAsked():
                run.questions.add((event.run_id, event.question.id))
            case events.QuestionClosed():
                run.questions.discard((event.run_id, event.question_id))
            case events.UsageChanged() if is_own:  # which includes its descendants'
                self._charge(run, event.usage)
                if event.usage.requests or event.held.requests:
                    run.recorded_model = ""
            case events.RecordingUsed() if is_own and not run.reported.requests:
                run.recorded_model = event.model
            case events.ItemAdded(item=UserMessage(text=text)) if is_own and not run.title:
                run.title = one_line(text, TITLE_CHARACTERS)
            case events.StateChanged():
                if is_own:
                    run.state = event.state
                if event.state.final:
                    self._end(event.run_id, run)

    def _charge(self, run: RunEntry, usage: Usage) -> None:
        before, run.reported = run.reported, usage
        if run.state is State.QUEUED and run.created.resumed_from:
            return  # it has done nothing yet, so this is what it carries over
        more = Usage(
            input_tokens=usage.input_tokens - before.input_tokens,
            output_tokens=usage.output_tokens - before.output_tokens,
            usd=usage.usd - before.usd,
            usd_up_to=usage.usd_up_to - before.usd_up_to,
            estimated=usage.estimated,
            unpriced=usage.unpriced,
        )
        run.spent += more
        self.spent += more

    def _end(self, run_id: str, root: RunEntry) -> None:
        del self._roots[run_id]
        root.questions = {each for each in root.questions if each[0] != run_id}
        if self.active.pop(run_id, None):
            root.stop = None
            self.ended.append(root)
