"""The tree that a card is drawn as: written out for saving, and compared for the browser."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from markupsafe import Markup

from ..wire import ScriptEmbed
from .markup import tag

Path = tuple[str, ...]


@dataclass(frozen=True)
class Bundle:
    """MIME data that the page draws with its own renderers."""

    data: Mapping[str, Any]
    otherwise: Mapping[str, Any]
    """Forms for a live page that has no renderer for it. A saved card has the node's children."""


@dataclass(frozen=True)
class Nested:
    """An ipywidgets widget of the user's."""

    model_id: str


@dataclass(slots=True, eq=False)
class Node:
    """Views hand back the same node while nothing has changed, which makes comparing cheap.

    So none is ever changed. It is not frozen only because that would make it slow to build.
    """

    key: str
    """Unique among its siblings."""
    html: Markup
    """One element. It is empty if there are children."""
    children: tuple["Node", ...] = ()
    only: Literal["live", "saved"] | None = None
    embed: Bundle | Nested | ScriptEmbed | None = None
    """Takes the place of the children, where the browser can draw it."""


class Drawn(Protocol):
    """Something whose look a click can change."""

    def draw(self) -> Node: ...


Part = Node | Drawn
T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps one value until its inputs change."""

    _inputs: object = None
    _value: T

    def get(self, inputs: tuple[Any, ...], make: Callable[[], T]) -> T:
        if inputs != self._inputs:
            self._value, self._inputs = make(), inputs
        return self._value


def box(key: str, classes: str, *children: Node | None, **attributes: object) -> Node:
    return Node(key, tag("div", classes, **attributes), tuple(filter(None, children)))


def numbered(parts: Iterable[Part]) -> list[Node]:
    nodes = (part if isinstance(part, Node) else part.draw() for part in parts)
    return [
        Node(str(n), each.html, each.children, each.only, each.embed)
        for n, each in enumerate(nodes)
    ]


def saved_html(node: Node, bundles: list[Mapping[str, Any]]) -> str:
    """Also adds each bundle to `bundles`, in the order of their places in the HTML."""
    if node.only == "live":
        return ""
    if isinstance(node.embed, Bundle):
        bundles.append(node.embed.data)
    html = str(node.html)
    if not node.children:
        return html
    end = html.rindex("</")
    return html[:end] + "".join(saved_html(child, bundles) for child in node.children) + html[end:]


def _live_children(node: Node) -> dict[str, Node]:
    return {child.key: child for child in node.children if child.only != "saved"}


def changes(old: Node | None, new: Node) -> list[tuple[Path, Node, list[str]]]:
    """The nodes that a browser which shows `old` needs, parents first, and their children."""
    found = []

    def compare(old: Node | None, new: Node, path: Path) -> None:
        before = _live_children(old) if old else {}
        after = _live_children(new) if new.children else {}
        keys = list(after)
        if not old or (old.html, old.embed, list(before)) != (new.html, new.embed, keys):
            found.append((path, new, keys))
        for key, child in after.items():
            if (shown := before.get(key)) is not child:
                compare(shown, child, (*path, key))

    if old is not new:
        compare(old, new, ())
    return found


def embeds(node: Node) -> Iterator[Bundle | Nested | ScriptEmbed]:
    if node.embed:
        yield node.embed
    for child in node.children:
        yield from embeds(child)
