"""The widget, and the numbered patches that keep a browser's copy of the tree up to date."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import anywidget
import ipywidgets
import traitlets

from ..._core.ports import Frontend
from ..html.nodes import Bundle, Nested, Node, Path, changes, embeds
from ..wire import Patch, Put, Receipt, Saved, ScriptEmbed, WidgetEmbed
from .static import asset

# What a browser can take in without a pause that people notice.
_PATCH_CHARACTERS = 40_000
_PATCH_NODES = 250


class CardWidget(anywidget.AnyWidget):
    _esm = traitlets.Unicode().tag(sync=True)
    _css = traitlets.Unicode().tag(sync=True)
    _anywidget_id = traitlets.Unicode(f"{__name__}.CardWidget").tag(sync=True)
    layout = None  # which would be a second widget for each card
    assets = ("widget.js", "live.css")

    def add_traits(self, **traits: Any) -> None:
        """anywidget adds its id to each instance, which would cost a new class each time."""
        if new := {name: each for name, each in traits.items() if not self.has_trait(name)}:
            super().add_traits(**new)


class EditorWidget(CardWidget):
    """A class of its own, since a page keeps one style sheet for each."""

    _anywidget_id = traitlets.Unicode(f"{__name__}.EditorWidget").tag(sync=True)
    assets = ("editor.js", "editor.css")


class Channel:
    """Only the painter's thread sends."""

    def __init__(
        self, frontend: Frontend, receive: Callable[[object], None], kind: type[CardWidget]
    ) -> None:
        script, styles = kind.assets
        self._widget = kind(_esm=asset(script), _css=asset(styles))
        self._widget.on_msg(lambda _, content, buffers: receive(content))
        self._unroute = frontend.route(self._widget)
        self.model_id: str = self._widget.model_id
        self._seq = 0
        self._sent: Node | None = None
        self._backlog: deque[tuple[Path, Node, list[str]]] = deque()
        self._settled = False
        self._outputs: dict[int, tuple[Bundle, Any]] = {}

    def restart(self) -> None:
        self._sent = None
        self._backlog.clear()

    def send(self, root: Node, receipts: list[Receipt], *, ended: bool, always: bool) -> bool:
        """Send one patch, if there is news or `always`. Returns whether more has to follow."""
        restart = self._sent is None
        if not self._backlog:
            self._backlog.extend(changes(self._sent, root))
            self._sent = root
        puts: list[Put] = []
        size = 0
        while self._backlog and size < _PATCH_CHARACTERS and len(puts) < _PATCH_NODES:
            path, node, children = self._backlog.popleft()
            embed = self._embed(node) if node.embed else None
            puts.append(Put(path=list(path), html=str(node.html), children=children, embed=embed))
            size += len(node.html)
        more = bool(self._backlog) or self._sent is not root
        settled = ended and not more
        if puts or receipts or always or settled != self._settled:
            self._seq += 1
            self._settled = settled
            patch = Patch(
                seq=self._seq,
                now=time.time(),
                puts=puts,
                receipts=receipts,
                restart=restart,
                settled=settled,
            )
            # Not asdict(patch), which copies every string of every node.
            sent = [asdict(put) if put.embed else vars(put) for put in puts]
            self._widget.send(vars(patch) | {"puts": sent, "receipts": [*map(asdict, receipts)]})
        if settled and self._outputs:
            self._close_outputs(keep={id(embed) for embed in embeds(root)})
        return more

    def send_saved(self, bundle: Mapping[str, Any]) -> None:
        self._widget.send(vars(Saved(bundle=bundle)))

    def close(self) -> None:
        self._unroute()
        self._close_outputs(keep=set())
        self._widget.close()

    def _embed(self, node: Node) -> WidgetEmbed | ScriptEmbed | None:
        embed = node.embed
        if isinstance(embed, Nested):
            return WidgetEmbed(model_id=embed.model_id)
        if not isinstance(embed, Bundle):
            return embed
        # An Output widget is how any front end lends us its renderers.
        if id(embed) not in self._outputs:
            data = {**embed.otherwise, **embed.data}
            shown = {"output_type": "display_data", "data": data, "metadata": {}}
            self._outputs[id(embed)] = (embed, ipywidgets.Output(outputs=(shown,)))
        return WidgetEmbed(model_id=self._outputs[id(embed)][1].model_id)

    def _close_outputs(self, keep: set[int]) -> None:
        for key in self._outputs.keys() - keep:
            _, output = self._outputs.pop(key)
            output.layout.close()
            output.close()
