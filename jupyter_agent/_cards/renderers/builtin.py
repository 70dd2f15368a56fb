"""The renderers that come with the package. They register as anyone's would."""

import io
import json
import sys
import traceback
from typing import Any

from IPython.display import Code
from IPython.lib.pretty import pretty
from pydantic import BaseModel

from ..._core.items import Attachment
from ..._core.text import clip, one_line
from ..._core.tool import Diffs, Displayed, Outputs, Printed
from ..._runtime.shell import current_shell
from ..._values.attachments import as_seen
from ..._values.charts import as_chart
from ..._values.tables import as_table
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


@renderer("pandas.DataFrame", "pandas.Series", "duckdb.DuckDBPyRelation")
@renderer("polars.DataFrame", "polars.Series", "polars.LazyFrame")
@renderer("pyarrow.Table", "pyarrow.RecordBatch", "pyarrow.Array", "pyarrow.ChunkedArray")
def table(call: Call) -> Table | None:
    return Table(found) if (found := as_table(call.result)) else None


@renderer("matplotlib.figure.Figure", "matplotlib.axes.Axes")
def figure(call: Call) -> Displayed:
    whole = call.result.figure
    png = _png(whole)
    _not_under_the_cell(whole, png)
    pixels = int.from_bytes(png[16:20])  # the width, in the PNG's header
    title = whole.get_suptitle() or next((axes.get_title() for axes in whole.axes), "")
    metadata = {"width": round(pixels / 1.5), "alt": title or "Figure"}
    return Displayed({"image/png": png}, {"image/png": metadata})


def _png(whole: Any) -> bytes:
    png = io.BytesIO()
    whole.savefig(png, format="png", bbox_inches="tight", dpi=150)
    return png.getvalue()


def _not_under_the_cell(whole: Any, png: bytes) -> None:
    """The inline backend draws and closes all open figures as a cell ends. Close this one first."""
    inline, shell = sys.modules.get("matplotlib_inline.backend_inline"), current_shell()
    at_end = shell.events.callbacks["post_execute"] if shell else []
    if not (inline and inline.flush_figures in at_end):
        return
    pyplot = sys.modules["matplotlib.pyplot"]

    def close() -> None:
        at_end.remove(close)
        if pyplot.fignum_exists(getattr(whole, "number", 0)) and _png(whole) == png:
            pyplot.close(whole)

    at_end.insert(0, close)


@renderer("PIL.Image.Image")
def picture(call: Call) -> Displayed:
    webp = io.BytesIO()
    as_seen(call.result, 1200).save(webp, "WEBP", quality=90)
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


@renderer("plotly.basedatatypes.BaseFigure", "altair.TopLevelMixin")
def chart(call: Call) -> Displayed | None:
    return as_chart(call.result)
