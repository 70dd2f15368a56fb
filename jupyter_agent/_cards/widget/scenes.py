"""What one output shows: a run, or a chat."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from ..._core.commands import Stop
from ..._core.graph import how_to_resume
from ..._core.items import UserMessage
from ..._core.ports import ChatHandle, RunHandle
from ..._core.record import RunRecord
from ..._core.text import clip, counted, new_id, one_line
from ..._core.usage import Usage, spend_in_words
from ..html.controls import actions, button, encoded
from ..html.markup import icon, quiet, tag
from ..html.nodes import Node, box
from ..renderers.values import Canvas
from ..run.batch import job_lines
from ..run.bodies import Abilities
from ..run.footer import FOOTER_KEYS
from ..run.header import tokens_in_words
from ..run.run_view import RunView
from ..run.transcript import transcript, with_outcome
from ..run.workflow import flow_lines
from ..wire import CellError, ClearChat, Reveal, Say

_TURNS = 30
SAID_CHARACTERS = 100_000
_CUT_SHORT = "The run was continued, but any code after this call in the cell has not run."


class Scene(Protocol):
    canvas: Canvas
    noun: str

    @property
    def runs(self) -> list[RunHandle]: ...

    @property
    def ended(self) -> bool:
        """Nothing will change until somebody acts."""

    def draw(self) -> Node: ...

    def text(self) -> str: ...


def root_of(*children: Node | None) -> Node:
    # Without the last two classes, MathJax would typeset what lies between two prices.
    html = tag("div", **{"class": "ja-root mathjax_ignore tex2jax_ignore"})
    return Node("", html, tuple(filter(None, children)))


class RunScene:
    noun = "run"

    def __init__(self, run: RunHandle, clicks: Callable[[], str] = lambda: "always") -> None:
        self.run = run
        self.canvas = Canvas()
        self._clicks = clicks
        self._view = RunView(self.canvas, run.record, run)
        self._recalled = run.recalled
        self._first_id = run.record.id
        self.raised: CellError | None = None
        """The first run's error, if the cell ended with it."""
        self.in_python = False
        """Whether that cell may have had more to do."""

    @property
    def outdated(self) -> CellError | None:
        return None if self.run.record.id == self._first_id else self.raised

    @property
    def runs(self) -> list[RunHandle]:
        return [self.run]

    @property
    def ended(self) -> bool:
        return self.run.record.state.final

    def draw(self) -> Node:
        run = self.run
        record = run.record
        if self._view.record is not record:  # a follow-up has taken the card
            self._view = RunView(self.canvas, record, run)
        card = self._view.draw(_abilities(run, self._clicks()))
        if self._recalled and (prompt := _prompt(record)):
            header, *rest = card.children
            card = replace(card, children=(header, box("prompt", "body recalled", prompt), *rest))
        if self.outdated and self.in_python:
            note = Node("cell", tag("div", "notes", _CUT_SHORT, role="note"))
            card = replace(card, children=(*card.children, note))
        return root_of(card)

    def text(self) -> str:
        run, record = self.run, self.run.record
        if graph := run.graph:
            text = with_outcome(flow_lines(graph, record, run.finished_nodes), record)
            way = how_to_resume(record.id, is_stored=run.is_stored)
            return f"{text}\n{way}" if record.state.final and record.ending else text
        if record.standing:
            return with_outcome(job_lines(record, run.results), record)
        return transcript(record, with_prompt=self._recalled)


class ChatScene:
    noun = "run"

    def __init__(
        self,
        chat: ChatHandle,
        clicks: Callable[[], str] = lambda: "always",
        *,
        has_box: bool = True,
    ) -> None:
        """The sidebar has an input box of its own, which is there before any kernel is."""
        self._has_box = has_box
        self.to_clear: list[RunHandle] = []
        """The turns that New chat has asked about. Its question stands while they are all."""
        self.id = new_id()
        self.chat, self._clicks = chat, clicks
        self.canvas = Canvas()
        self.canvas.parts[self.id] = self
        self._shown = _TURNS
        self._views: dict[str, RunView] = {}

    @property
    def runs(self) -> list[RunHandle]:
        return list(self.chat.turns)

    @property
    def ended(self) -> bool:
        return all(run.record.state.final for run in self.runs)

    def reveal(self) -> None:
        self._shown += _TURNS

    def draw(self) -> Node:
        runs = self.runs
        shown = runs[-self._shown :]
        self._views = {
            run.record.id: self._views.get(run.record.id) or RunView(self.canvas, run.record, run)
            for run in shown
        }
        turns = [self._turn(run) for run in shown]
        if hidden := len(runs) - len(shown):
            words = Node("words", quiet(f"{hidden:,} earlier turns are not shown."))
            more = actions(button("Show more", Reveal(part=self.id)))
            turns.insert(0, box("earlier", "earlier", words, more))
        if not turns and self._has_box:
            turns = [Node("empty", tag("div", "empty", "No messages yet."))]
        going = next((run for run in runs if not run.record.state.final), None)
        return root_of(
            box(
                "chat",
                "chat",
                self._header(runs, busy=going is not None),
                _clear_question(len(runs)) if runs and runs == self.to_clear else None,
                box("turns", "turns", *turns, role="log", aria_live="off"),
                _composer(going) if self._has_box else None,
                role="group",
                aria_label=f"Chat: {one_line(self.chat.title, 100)}",
            )
        )

    def text(self) -> str:
        turns = (transcript(run.record, with_prompt=True) for run in self.runs[-self._shown :])
        return "\n\n".join([one_line(self.chat.title), *turns])

    def _turn(self, run: RunHandle) -> Node:
        # Even a kernel with no tap hears this view, between the tools of a turn typed into it.
        record, clicks = run.record, self._clicks().replace("never", "between_tools")
        answer = self._views[record.id].draw(_abilities(run, clicks))
        # The chat has one Stop, beside the input box.
        header, *rest = answer.children
        header = replace(header, children=tuple(c for c in header.children if c.key != "stop"))
        cut = next((n for n, node in enumerate(rest) if node.key in FOOTER_KEYS), len(rest))
        answer = replace(answer, children=(*rest[:cut], header, *rest[cut:]))
        return box(record.id, "turn", _prompt(record), answer)

    def _header(self, runs: list[RunHandle], *, busy: bool) -> Node:
        usage = sum((run.record.usage for run in runs), Usage())
        cost = spend_in_words(usage)
        turns = counted(len(runs), "turn")
        totals = f"{turns} · {tokens_in_words(usage)} · {cost}" if runs else ""
        clear = button("New chat", ClearChat(), aria_disabled=(busy or not runs) and "true")
        return box(
            "header",
            "header",
            Node(
                "title", tag("strong", "state", icon("chat"), f"{one_line(self.chat.title, 100)} ")
            ),
            Node("totals", tag("span", "who", totals)),
            Node("clear", clear, only="live"),
        )


def _abilities(run: RunHandle, clicks: str) -> Abilities:
    clicks = "always" if run.record.created.background else clicks
    return Abilities(can_follow=run.can_follow, clicks=clicks)


def _prompt(record: RunRecord) -> Node | None:
    said = next((i for i in reversed(record.items) if isinstance(i, UserMessage)), None)
    if said is None:
        return None
    names = (tag("span", "badge", each.name or each.media_type) for each in said.attachments)
    return Node("prompt", tag("blockquote", "said", clip(said.text, 10_000), *names, dir="auto"))


def _clear_question(turns: int) -> Node:
    words = f"Start a new chat? This one and its {counted(turns, 'turn')} cannot be reopened."
    choices = tag(
        "div",
        "actions",
        button("Discard it", ClearChat(step="confirm"), "primary"),
        button("Keep it", ClearChat(step="cancel")),
    )
    html = tag("div", "ending warn", tag("div", "", words, role="alert"), choices)
    return Node("clear", html, only="live")


def _composer(going: RunHandle | None) -> Node:
    text = tag(
        "textarea",
        "input",
        rows=1,
        data_field="text",
        data_enter=True,
        placeholder="Message the agent",
        aria_label="Message",
        maxlength=SAID_CHARACTERS,
    )
    if going:
        action = button("Stop", Stop(), "stop", data_run=going.record.id)
    else:
        action = tag("button", "button primary", "Send", type="submit")
    form = tag("form", "composer", data_command=encoded(Say(text="")))
    return Node("composer", form, (Node("text", text), Node("action", action)), only="live")
