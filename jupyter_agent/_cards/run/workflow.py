"""The body of a workflow's card: its graph, in which each node opens the cards of its attempts."""

from collections import Counter
from collections.abc import Mapping

from markupsafe import Markup

from ..._core.graph import Graph, how_to_resume
from ..._core.items import ToolCall
from ..._core.ports import RunHandle
from ..._core.record import RunRecord
from ..._core.states import CallStatus, State
from ..._core.text import one_line
from ..html.controls import bar, clock, duration
from ..html.markup import icon, quiet, tag, worded
from ..html.nodes import Memo, Node, box
from .bodies import Abilities, Body, Setting
from .call_view import STATUSES
from .graph import Picture, node_lines, source_of
from .layout import MOST_NODES
from .steps import CallCards, Steps

_ATTEMPTS = 3
_LOOKS = {status.value: look for status, look in STATUSES.items()} | {
    "continued": ("Failed, went on", "warning"),
    "skipped": ("Skipped", "denied"),
    "idle": ("Not run", "pending"),
}
_WITHOUT_CALLS = {"skipped": "was skipped, because its if is false", "idle": "has not run"}
_BAD = ("error", "unknown")

Attempts = dict[str, list[ToolCall]]


def flow_body(setting: Setting) -> Body:
    """A workflow that is nested in another's card is a list of its calls."""
    if setting.run is None:
        return Steps(setting)
    graph = setting.run.graph
    assert graph is not None
    return GraphBody(setting, graph) if len(graph.steps) <= MOST_NODES else LongBody(setting, graph)


def way_back(run: RunHandle | None, state: State) -> Node | None:
    """The notebook keeps it while the run is going too, in case the kernel dies."""
    if run is None or run.record.created.kind != "workflow" or state is State.SUCCEEDED:
        return None
    words = worded(how_to_resume(run.record.id, is_stored=run.is_stored))
    return Node("way back", tag("div", "notes", words), only=None if state.final else "saved")


def _statuses(graph: Graph, attempts: Attempts, finished: Mapping[str, str]) -> dict[str, str]:
    latest = {name: calls[-1].status.value for name, calls in attempts.items()}
    return {step.id: finished.get(step.id) or latest.get(step.id, "idle") for step in graph.steps}


def _tally(statuses: Mapping[str, str]) -> str:
    counts = Counter(statuses.values())
    return " · ".join(f"{counts[s]:,} {look[0].lower()}" for s, look in _LOOKS.items() if counts[s])


def flow_lines(graph: Graph, record: RunRecord, finished: Mapping[str, str]) -> list[str]:
    """As plain text."""
    attempts = record.calls_by_name()
    statuses = _statuses(graph, attempts, finished)
    words = {name: _LOOKS[status][0].lower() for name, status in statuses.items()}
    listed, lines = node_lines(graph, words), []
    for step, line in zip(graph.steps[:MOST_NODES], listed, strict=False):
        lines.append(line)
        calls = attempts.get(step.id)
        if calls and (result := record.results.get(calls[-1].call_id)):
            lines.append(f"    {one_line(result.error or result.text, 200)}")
    return [*lines, listed[-1], _tally(statuses)] if len(listed) > MOST_NODES else lines


class GraphBody:
    def __init__(self, setting: Setting, graph: Graph) -> None:
        self._setting, self._record, self._graph = setting, setting.record, graph
        self._picture = Picture(graph)
        self._calls = CallCards(setting)
        self._links: list[Memo[Node]] = [Memo() for _ in graph.steps]
        self._folds: list[Memo[Node]] = [Memo() for _ in graph.steps]
        last_steps = (index for index, step in enumerate(graph.steps) if step.role == "step")
        self._last = max(last_steps, default=0)

    def draw(self, state: State, abilities: Abilities) -> list[Node | None]:
        assert self._setting.run is not None
        attempts = self._record.calls_by_name()
        statuses = _statuses(self._graph, attempts, self._setting.run.finished_nodes)
        links, folds = [], []
        for index, step in enumerate(self._graph.steps):
            calls, status = attempts.get(step.id, []), statuses[step.id]
            links.append(self._link(index, calls, status))
            is_answer = state is State.SUCCEEDED and index == self._last and status == "success"
            is_open = is_answer or status in _BAD or (bool(calls) and self._has_news(calls[-1]))
            folds.append(self._fold(index, calls, status, is_open, abilities))
        tally = Node("tally", quiet(_tally(statuses))) if len(statuses) > 10 else None
        return [self._picture.frame(links), tally, box("folds", "node-folds", *folds)]

    def _has_news(self, call: ToolCall) -> bool:
        record = self._record
        shown = (record.questions, record.progress, record.countdowns, record.children)
        return not call.status.final and any(call.call_id in each for each in shown)

    def _link(self, index: int, calls: list[ToolCall], status: str) -> Node:
        record, call = self._record, calls[-1] if calls else None
        label, symbol = _LOOKS[status]
        note: str = "" if status == "idle" else label
        if call and not call.status.final:
            children = list(record.children.get(call.call_id, ()))
            if call.call_id in record.questions or any(child.asks for child in children):
                status, symbol, note = "waiting", "waiting", "Needs you"
            elif call.status is CallStatus.RUNNING and call.started is not None:
                note = clock(call.started)
        elif call and status == "success":
            result = record.results.get(call.call_id)
            note = duration(result.timestamp - call.started) if result and call.started else label
        if len(calls) > 1:
            note = Markup("{} ×{}").format(note, len(calls))

        def make() -> Node:
            said = tag("span", "after", f"{label} ") if status in ("success", "running") else None
            shown = tag("span", "marks", said, note) if note else None
            return self._picture.link(index, status, icon(symbol), *filter(None, [shown]))

        return self._links[index].get((status, note), make)

    def _fold(
        self, index: int, calls: list[ToolCall], status: str, is_open: bool, abilities: Abilities
    ) -> Node:
        cards = tuple(self._calls.draw(call, abilities) for call in calls[-_ATTEMPTS:])

        def make() -> Node:
            step, inside = self._graph.steps[index], list(cards)
            if hidden := len(calls) - len(cards):
                inside.insert(0, Node("earlier", quiet(f"Earlier attempts not shown: {hidden}")))
            if not cards:
                inside = [source_of(step, _WITHOUT_CALLS.get(status, "finished under its old id"))]
            return self._picture.fold(index, *inside, is_open=is_open)

        return self._folds[index].get((cards, status, is_open), make)


class LongBody:
    """Too many nodes for a picture: the latest calls, and how far it is."""

    def __init__(self, setting: Setting, graph: Graph) -> None:
        self._setting, self._graph, self._steps = setting, graph, Steps(setting)

    def draw(self, state: State, abilities: Abilities) -> list[Node | None]:
        assert self._setting.run is not None
        finished = self._setting.run.finished_nodes
        statuses = _statuses(self._graph, self._setting.record.calls_by_name(), finished)
        words = tag("div", "progress-words", _tally(statuses))
        track = bar(len(finished) / len(statuses), role="progressbar", aria_label="Nodes")
        calls = [n for n in self._steps.draw(state, abilities) if n and n.key != "thinking"]
        # Last, since a card that is going keeps its end in view.
        return [*calls, Node("nodes", tag("div", "progress", words, track))]
