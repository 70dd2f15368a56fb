"""A whole run as a tree of nodes, drawn from its record."""

from collections.abc import Callable
from dataclasses import replace

from ..._core.ports import RunHandle
from ..._core.record import RunRecord
from ..._core.states import CallStatus, State
from ..._core.text import one_line
from ..html.controls import countdown_line, progress_bar
from ..html.markup import icon, tag, worded
from ..html.nodes import Memo, Node, box
from ..renderers.values import Canvas
from .batch import JobBody
from .bodies import Abilities, Body, Setting
from .endings import draw_ending
from .footer import Footer
from .header import draw_header
from .questions import draw_question
from .steps import Steps
from .workflow import flow_body, way_back

BODIES: dict[str, Callable[[Setting], Body]] = {
    "agent": Steps,
    "batch": JobBody,
    "workflow": flow_body,
}
"""By `record.created.kind`. A kind that has none is drawn as an agent's run is."""


class RunView:
    def __init__(self, canvas: Canvas, record: RunRecord, run: RunHandle | None = None) -> None:
        """With no `run`, it is nested in another's card."""
        self.record, self._run = record, run
        self._canvas, self._nested = canvas, run is None
        self._children: dict[str, RunView] = {}
        self._ended: Memo[Node] = Memo()
        self._question: Memo[Node] = Memo()
        setting = Setting(canvas=canvas, record=record, run=run, nest=self._nest)
        self._body = BODIES.get(record.created.kind, Steps)(setting)
        self._footer = Footer(canvas, record, run)

    def draw(self, abilities: Abilities) -> Node:
        # Read first: a record whose state is final has everything else already.
        state = self.record.state
        if undone := self.record.undone:
            abilities = replace(abilities, undone=abilities.undone | undone)
        if state.final and self._nested:
            inputs = (self._canvas.revision, abilities.undone)
            return self._ended.get(inputs, lambda: self._draw(state, abilities))
        return self._draw(state, abilities)

    def _nest(self, child: RunRecord, abilities: Abilities) -> Node:
        if child.id not in self._children:
            self._children[child.id] = RunView(self._canvas, child)
        own = Abilities(clicks=abilities.clicks, undone=abilities.undone)
        return self._children[child.id].draw(own)

    def _draw(self, state: State, abilities: Abilities) -> Node:
        record, clickable = self.record, abilities.clicks != "never"
        header = draw_header(record, state, stoppable=clickable and not self._nested)
        body = self._body.draw(state, abilities)
        asked = ending = None
        if not state.final:
            setup, countdown = record.progress.get(None), record.countdowns.get(None)
            body = [*body, progress_bar(setup), countdown_line(countdown)]
            if question := record.questions.get(""):
                asked = self._question.get(
                    (question, clickable), lambda: draw_question(question, clickable=clickable)
                )
        elif record.ending:
            ending = draw_ending(state, record.ending, abilities.can_follow)
        notes = tag(
            "div",
            "notes",
            *(tag("div", "", worded(one_line(note, 600))) for note in record.notes[-20:]),
        )
        below = (
            box("body", "body", *body, role="log", aria_live="off") if any(body) else None,
            asked,
            ending,
            way_back(self._run, state),
            None if self._nested else _interrupt_hint(record, state, abilities.clicks),
            Node("notes", notes) if record.notes else None,
            *(self._footer.draw() if state.final else ()),
        )
        if self._nested:
            summary = Node("summary", tag("summary"), (header,))
            shell = tag("details", f"run nested {state}", open=not state.final)
            return Node(record.id, shell, (summary, *filter(None, below)))
        name = f"Agent run: {one_line(record.model, 100)}"
        if record.created.kind == "workflow":
            name = f"Workflow run: {one_line(record.created.agent, 100)}"
        attributes = {"data_run": record.id, "role": "group", "aria_label": name}
        return box("run", f"run {state}", header, *below, **attributes)


def _interrupt_hint(record: RunRecord, state: State, clicks: str) -> Node | None:
    if state.final or clicks == "always":
        return None
    in_tool = any(call.status is CallStatus.RUNNING for call in record.calls)
    if clicks == "between_tools" and not in_tool:
        return None
    when = "while a tool runs" if clicks == "between_tools" else "while the cell runs"
    words = f"Buttons have no effect {when}. To stop now, use the interrupt button"
    hint = tag("div", "notes hint", words, " ", icon("stop"), " in the toolbar.", role="note")
    return Node("hint", hint, only="live")
