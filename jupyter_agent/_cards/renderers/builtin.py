"""The renderers that come with the package. They register as anyone's would."""

import io
import json
import traceback
from typing import Any

from IPython.display import Code
from IPython.lib.pretty import pretty
from pydantic import BaseModel

from ..._core.items import Attachment
from ..._core.text import clip, one_line
from ..._core.tool import Diffs, Displayed, Outputs, Printed
from ..html.arguments import fields
from ..html.diffs import draw_diff
from ..html.highlight import code_block
from ..html.markup import folded, tag
from ..html.nodes import Node
from ..html.plain import plain
from .bundles import TEXT_CHARACTERS, displays_of, json_block, text_block
from .registry import Call, renderer
from .table import Table

_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


@renderer(object)
def anything(call: Call) -> object:
    if type(call.result) in (int, float, bool):  # which have no rich form to look for
        return text_block(str(plain(call.result)))
    shown = displays_of(call.result)
    return Outputs(tuple(shown)) if shown else text_block(pretty(call.result, max_seq_length=200))


@renderer(str)
def text(call: Call) -> Node:
    if call.result.startswith(("--- ", "diff --git ")):
        return Node("", code_block(clip(call.result, TEXT_CHARACTERS), "diff"))
    return text_block(call.result)


@renderer("jupyter_agent.Run", "jupyter_agent.Chat")
def ours(call: Call) -> Node:
    """Displaying one of these would add an output to some cell."""
    return text_block(repr(call.result))


@renderer(Printed)
def printed(call: Call) -> Node:
    return text_block(call.result.text, "stderr" if call.result.stream == "stderr" else "")


@renderer(Diffs)
def diffs(call: Call) -> Node:
    return Node("", tag("div", "diffs", *map(draw_diff, call.result.parts)))


@renderer(dict, list, tuple, BaseModel)
def data(call: Call) -> object:
    if shown := displays_of(call.result):
        return Outputs(tuple(shown))
    value = plain(call.result)
    line = json.dumps(value, ensure_ascii=False)
    is_small = isinstance(value, dict) and 0 < len(value) <= 12 and len(line) < 1000
    if is_small and not any(isinstance(each, dict | list) for each in value.values()):
        return Node("", fields(value))
    return text_block(line) if len(line) <= 80 else json_block(call.result)


@renderer(Code)
def code(call: Call) -> Node:
    source = clip(call.result.data, TEXT_CHARACTERS)
    return Node("", code_block(source, call.result.language or "python"))


@renderer(BaseException)
def error(call: Call) -> Node:
    line = tag("div", "error-line", one_line(f"{type(call.result).__name__}: {call.result}"))
    trace = text_block("".join(traceback.format_exception(call.result)))
    return Node("", tag("div", "", line, folded("Details", trace.html)))


@renderer("pandas.DataFrame")
def frame(call: Call) -> Table:
    return Table(call.result)


@renderer("pandas.Series")
def series(call: Call) -> Table:
    return Table(call.result.to_frame("value" if call.result.name is None else call.result.name))


@renderer("matplotlib.figure.Figure", "matplotlib.axes.Axes")
def figure(call: Call) -> Displayed:
    whole = call.result.figure
    png = io.BytesIO()
    whole.savefig(png, format="png", bbox_inches="tight", dpi=150)
    pixels = int.from_bytes(png.getvalue()[16:20])  # the width, in the PNG's header
    title = whole.get_suptitle() or next((axes.get_title() for axes in whole.axes), "")
    metadata = {"width": round(pixels / 1.5), "alt": title or "Figure"}
    return Displayed({"image/png": png.getvalue()}, {"image/png": metadata})


@renderer("PIL.Image.Image")
def picture(call: Call) -> Displayed:
    small = call.result.convert("RGBA" if call.result.has_transparency_data else "RGB")
    small.thumbnail((1200, 1200))
    webp = io.BytesIO()
    small.save(webp, "WEBP", quality=90)
    return Displayed({"image/webp": webp.getvalue()})


@renderer(bytes)
def binary(call: Call) -> Displayed | Node:
    for signature, mime in _SIGNATURES.items():
        if call.result.startswith(signature):
            return Displayed({mime: call.result})
    more = f"… ({len(call.result):,} bytes)" if len(call.result) > 200 else ""
    return text_block(f"{call.result[:200]!r}{more}")


@renderer(Attachment)
def attachment(call: Call) -> Displayed | str:
    if call.result.media_type.startswith("image/"):
        return Displayed({call.result.media_type: call.result.data})
    return str(call.result.name or call.result.media_type)


@renderer("plotly.basedatatypes.BaseFigure")
def plotly_chart(call: Call) -> Displayed:
    return Displayed(
        {
            "application/vnd.plotly.v1+json": json.loads(call.result.to_json()),
            "text/html": call.result.to_html(include_plotlyjs="cdn"),
        }
    )


class _ScriptSafeEncoder(json.JSONEncoder):
    """Altair writes its data into a script element, which a cell's text could otherwise end."""

    def encode(self, o: Any) -> str:
        return super().encode(o).replace("<", "\\u003c")


@renderer("altair.TopLevelMixin")
def altair_chart(call: Call) -> Displayed:
    # JupyterLab has its own Vega-Lite, under this name, and so needs no network.
    return Displayed(
        {
            "application/vnd.vegalite.v5+json": call.result.to_dict(),
            "text/html": call.result.to_html(json_kwds={"cls": _ScriptSafeEncoder}),
        }
    )
