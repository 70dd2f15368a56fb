"""A workflow's graph.

It is plain HTML, with borders for edges, since an untrusted notebook loses all SVG. Lengths across
the page are shares, so that it narrows with its cell.
"""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence

from markupsafe import Markup

from ..._core.graph import Graph, Step
from ..._core.text import clip, counted, new_id, one_line
from ..._values.secrets import scrub
from ..html.highlight import code_block
from ..html.markup import icon, quiet, spaced, tag
from ..html.nodes import Node, box
from .layout import MOST_NODES, Edge, Layout, Point, lay_out

_NARROWEST = 0.72
_SOURCE_CHARACTERS = 2_000


class Picture:
    """Without a layout, the nodes are tiles in the file's order."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.layout = graph, lay_out(graph)
        self._id = new_id(6)
        self._edges = _edges(self.layout) if self.layout else None

    def anchor(self, index: int) -> str:
        return f"ja-node-{self._id}-{index}"

    def place(self, index: int) -> str | None:
        """A node's style."""
        if not (layout := self.layout):
            return None
        return (
            f"{position(layout, layout.corners[index])};width:{_share(layout, layout.node_size[0])}"
        )

    def link(self, index: int, classes: str, *content: Markup) -> Node:
        """A node that opens its fold."""
        step, href = self.graph.steps[index], f"#{self.anchor(index)}"
        shell = tag("a", f"node {step.role} {classes}", href=href, style=self.place(index))
        return Node(str(index), shell, (Node("face", face(step, *content)),))

    def fold(self, index: int, *inside: Node, is_open: bool = False) -> Node:
        summary = Node("summary", tag("summary", "", self.graph.steps[index].id))
        content = box("content", "parts", *inside, id=self.anchor(index))
        return Node(str(index), tag("details", "node-fold", open=is_open), (summary, content))

    def frame(self, nodes: Sequence[Node]) -> Node:
        if not (layout := self.layout):
            sheet = box("sheet", "tiles", *nodes)
        else:
            size = f"max-width:{layout.width}px;min-width:{layout.width * _NARROWEST:.0f}px"
            # Held open by an inline element, which takes no room where our styles are lost.
            strut = Node("strut", tag("span", "strut", style=f"height:{layout.height}px"))
            way = "across" if layout.across else "down"
            sheet = box(
                "sheet",
                f"sheet {way} {'small' * layout.small}",
                strut,
                self._edges,
                *nodes,
                style=size,
            )
        name = f"Graph of {one_line(self.graph.name, 100)}"
        return box("graph", "graph", sheet, role="group", aria_label=name)


def face(step: Step, symbol: Markup | None = None, note: Markup | None = None) -> Markup:
    """With no `note`, it shows how the node is set up."""
    agent = one_line(step.agent, 64)
    marks = tag("span", "marks", " · ".join(step.marks)) if step.marks else None
    return tag(
        "span",
        "face",
        spaced(
            tag("span", "line", symbol, tag("strong", "name", step.id)),
            tag("span", "line", spaced(tag("span", "agent", agent), note or marks)),
            tag("span", "after", _after(step)),
        ),
        title=" · ".join([step.id, agent, *step.marks]),
    )


def position(layout: Layout, point: Point) -> str:
    return f"left:{_share(layout, point[0])};top:{point[1]:g}px"


def _share(layout: Layout, pixels: float) -> str:
    return f"{100 * pixels / layout.width:.2f}%"


def _edges(layout: Layout) -> Node:
    drawn = (tag("span", f"edge by-{each.kind}", *_strokes(layout, each)) for each in layout.edges)
    return Node("edges", tag("span", "edges", *drawn, aria_hidden="true"))


def _strokes(layout: Layout, edge: Edge) -> Iterator[Markup]:
    """A bend is two quarters of an ellipse, each the corner of a box."""

    def stroke(shape: str, one: Point, other: Point) -> Markup:
        corner = position(layout, (min(one[0], other[0]), min(one[1], other[1])))
        width, height = _share(layout, abs(one[0] - other[0])), abs(one[1] - other[1])
        return tag("span", shape, style=f"{corner};width:{width};height:{height:g}px")

    for start, end in itertools.pairwise(edge.points):
        if start[0] == end[0] or start[1] == end[1]:
            yield stroke("v" if start[0] == end[0] else "h", start, end)
            continue
        middle = ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2)
        if layout.across:
            first, second = ("ne", "sw") if end[1] > start[1] else ("se", "nw")
        else:
            first, second = ("sw", "ne") if end[0] > start[0] else ("se", "nw")
        yield stroke(first, start, middle)
        yield stroke(second, middle, end)
    yield tag("span", "tip", style=position(layout, edge.points[-1]))


def _after(step: Step) -> str:
    """What the edges say, for a screen reader and for a page without our styles."""
    words = [f"after {one_line(', '.join(step.needs), 200)}"] if step.needs else []
    if step.compensate:
        words.append(f"on failure {step.compensate}")
    return f"({'; '.join(words)})" if words else ""


def source_of(step: Step, remark: str = "") -> Node:
    text = scrub(json.dumps(step.source, indent=2, ensure_ascii=False))
    about = quiet(" ".join(filter(None, [step.id, _after(step), remark])))
    code = Node("code", code_block(clip(text, _SOURCE_CHARACTERS), "json"))
    return box("source", "parts", Node("about", about), code)


def node_count(graph: Graph) -> str:
    return counted(len(graph.steps), "node")


def draw_workflow(graph: Graph) -> Node:
    picture, shown = Picture(graph), graph.steps[:MOST_NODES]
    about = one_line(scrub(graph.description))
    header = box(
        "header",
        "header",
        Node("name", tag("strong", "state", icon("graph"), f"{one_line(graph.name, 100)} ")),
        Node("about", tag("span", "who", f"{about} ", title=about, dir="auto")),
        Node("count", tag("span", "meter", node_count(graph))),
    )
    folds = (picture.fold(index, source_of(step)) for index, step in enumerate(shown))
    why = "Too large to draw with its edges. Click a node to see what it waits for."
    if len(shown) < len(graph.steps):
        why += f" These are the first {len(shown)}."
    body = box(
        "body",
        "body",
        picture.frame([picture.link(index, "") for index in range(len(shown))]),
        None if picture.layout else Node("why", quiet(why)),
        box("folds", "node-folds", *folds),
    )
    name = f"Workflow {one_line(graph.name, 100)}"
    return box("workflow", "run flow", header, body, role="group", aria_label=name)


def node_lines(graph: Graph, statuses: Mapping[str, str] | None = None) -> list[str]:
    """As plain text."""
    lines = []
    for step in graph.steps[:MOST_NODES]:
        status = f"[{statuses[step.id]}] " if statuses else "  "
        marks = f"[{', '.join(step.marks)}]" if step.marks and not statuses else ""
        words = (f"{status}{step.id}: {one_line(step.agent, 64)}", _after(step), marks)
        lines.append(" ".join(filter(None, words)))
    if more := len(graph.steps) - len(lines):
        lines.append(f"[… {more:,} more nodes …]")
    return lines


def workflow_text(graph: Graph) -> str:
    title = f"Workflow {one_line(graph.name, 100)!r}, {node_count(graph)}"
    return "\n".join([title, *node_lines(graph)])
