"""Draws what IPython would display: an object's MIME bundle."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.utils.dir2 import get_real_method
from markupsafe import Markup

from ..._core.text import clip, new_id, uncoloured
from ..._core.tool import Displayed
from ..._values.charts import PLOTLY, chart_kind, loads_remote
from ..html.controls import actions, button
from ..html.highlight import code_block
from ..html.markdown import formula
from ..html.markup import encodable, folded, quiet, tag
from ..html.nodes import Bundle, Nested, Node, Part, box, numbered
from ..html.plain import plain
from ..html.prose import Prose
from ..html.sanitize import clean_html, is_active
from ..wire import WIDGET_MIME, Reveal

TEXT_CHARACTERS = 10_000
_HTML_CHARACTERS = 150_000
_RICH_CHARACTERS = 5_000_000
"""For one image or chart."""
_NARROW_CHART = 600

_COLUMNS = re.compile(r"\S  +\S")
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
_ASKING_FRAME = (
    '<button onclick="document.write(this.dataset.page); document.close()" data-page="{}">'
    "Load the chart and its library from the web</button>"
)
_METHODS = {
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/svg+xml": "_repr_svg_",
    "application/json": "_repr_json_",
    "application/javascript": "_repr_javascript_",
}


def displays_of(value: object) -> list[Displayed]:
    """An object's rich forms. IPython's formatter would print its errors into some cell."""
    data: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    if method := get_real_method(value, "_repr_mimebundle_"):
        made = method(include=None, exclude=None) or {}
        data, metadata = map(dict, made if isinstance(made, tuple) else (made, {}))
    for mime, name in _METHODS.items():
        method = None if mime in data else get_real_method(value, name)
        if method and (made := method()) is not None:
            data[mime], metadata[mime] = made if isinstance(made, tuple) else (made, {})
    if data:
        return [Displayed(data, metadata)]
    method = get_real_method(value, "_ipython_display_")
    return _captured(method) if method else []


def _captured(display: Any) -> list[Displayed]:
    publisher = getattr(get_ipython(), "display_pub", None)
    if publisher is None or not hasattr(publisher, "register_hook"):
        return []
    shown: list[Displayed] = []

    def keep(message: Mapping[str, Any]) -> None:
        if "data" in message["content"]:
            shown.append(Displayed(message["content"]["data"], message["content"]["metadata"]))

    publisher.register_hook(keep)  # for this thread alone
    try:
        display()
    finally:
        publisher.unregister_hook(keep)
    return shown


def text_block(text: str, classes: str = "") -> Node:
    shown = uncoloured(clip(text, TEXT_CHARACTERS)).rstrip()
    if len(_COLUMNS.findall(shown)) > 2:  # a printed table, which wrapping would scramble
        classes += " aligned"
    return Node("", tag("pre", f"text {classes}", shown))


def json_block(value: object) -> Node:
    return Node("", code_block(json.dumps(plain(value), indent=2, ensure_ascii=False), "json"))


def draw_bundle(shown: Displayed, fallback: Node | None = None) -> Part:
    """`fallback` is what a saved notebook shows in place of a widget."""
    data = shown.data
    text = str(data.get("text/plain", ""))
    if WIDGET_MIME in data:
        nested = Nested(str(data[WIDGET_MIME]["model_id"]))
        return Node("", tag("div", "embed"), (fallback or text_block(text),), embed=nested)
    if kind := chart_kind(data):
        return _chart(kind, data)
    if image := next((mime for mime in _IMAGES if mime in data), None):
        return _image(image, data[image], shown.metadata.get(image) or {}, text)
    if "text/html" in data:
        html = str(data["text/html"])
        too_long = len(html) > _HTML_CHARACTERS
        cleaned = text_block(text) if too_long else Node("", clean_html(html))
        return Withheld(cleaned, data) if too_long or is_active(html) else cleaned
    if "text/markdown" in data:
        return Prose("").draw(clip(str(data["text/markdown"]), _HTML_CHARACTERS))
    if "text/latex" in data:
        return Node("", tag("div", "", formula(str(data["text/latex"]).strip("$ \n"), block=True)))
    if "application/json" in data:
        return json_block(data["application/json"])
    return Withheld(text_block(text), data) if set(data) - {"text/plain"} else text_block(text)


class Withheld:
    """Output with scripts or remote content. It runs only if the reader asks."""

    def __init__(self, cleaned: Node, data: Mapping[str, Any]) -> None:
        self.id = new_id()
        self._cleaned, self._data = cleaned, data
        label = "Show in full, with scripts and remote content"
        self._node = box("", "withheld", cleaned, actions(button(label, Reveal(part=self.id))))

    def draw(self) -> Node:
        return self._node

    def reveal(self) -> None:
        whole = _embedded(self._data, self._cleaned)
        # The choice is the reader's for now: it is not saved for the next reader.
        live = Node("live", whole.html, whole.children, "live", whole.embed)
        self._node = box("", "withheld", live, Node("saved", tag("div"), (self._cleaned,), "saved"))


def _chart(kind: str, data: Mapping[str, Any]) -> Part:
    words = str(data.get("text/plain") or "An interactive chart.")
    png = data.get("image/png")
    still = _image("image/png", png, {}, words) if png else Node("", quiet(words))
    drawn = {kind: _fitted(data[kind]) if kind == PLOTLY else data[kind]}
    if loads_remote(kind, data[kind]):
        return Withheld(still, drawn)
    fallback = box("still", "parts", *numbered([still]), _framed(data.get("text/html")))
    # Given a PNG as such, Plotly's renderer would show that until the pointer came.
    picture = {"text/markdown": f"![Chart](data:image/png;base64,{png})"} if png else {}
    return _embedded(drawn, fallback, {"text/plain": words, **picture})


def _fitted(figure: Mapping[str, Any]) -> Mapping[str, Any]:
    """With no width of its own, a Plotly chart follows the card's."""
    layout = dict(figure.get("layout", {}))
    if (layout.get("width") or 0) > _NARROW_CHART:
        layout |= {"width": None, "autosize": True}
    return {**figure, "layout": layout}


def _embedded(data: Mapping[str, Any], fallback: Node, otherwise: Any = None) -> Node:
    encoded = json.dumps(data, default=_base64)
    if len(encoded) > _RICH_CHARACTERS:
        return _too_large(len(encoded))
    return Node(
        "",
        tag("div", "embed bundle"),
        (fallback,),
        embed=Bundle(json.loads(encoded), otherwise or {}),
    )


def _framed(html: str | None) -> Node | None:
    """For readers with no renderer for a chart, such as nbconvert's. It cannot reach the page."""
    if not html or len(html) > _RICH_CHARACTERS:
        return None
    asking = str(Markup(_ASKING_FRAME).format(html))
    frame = tag("iframe", "frame", sandbox="allow-scripts", srcdoc=asking, title="Chart")
    return Node("frame", folded("Interactive version", frame), only="saved")


def _image(mime: str, data: str | bytes, metadata: Mapping[str, Any], text: str) -> Node:
    if mime == "image/svg+xml" and isinstance(data, str):
        data = encodable(data).encode()  # as an image, an SVG runs and fetches nothing
    size = len(data) * 3 // 4 if isinstance(data, str) else len(data)  # text is base64
    if size > _RICH_CHARACTERS:
        return _too_large(size)
    source = f"data:{mime};base64,{data if isinstance(data, str) else _base64(data)}"
    alt = str(metadata.get("alt") or text or "Image")[:200]
    image: Markup = tag("img", "", src=source, alt=alt, width=metadata.get("width"))
    return Node("", tag("div", "image", image))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _too_large(size: int) -> Node:
    return Node("", quiet(f"Too large for a card ({size / 1e6:.0f} MB). Get it from run.items."))
