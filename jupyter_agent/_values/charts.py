"""Plotly and Altair charts: as a page draws them, in words, and as an image."""

import contextlib
import importlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._core.text import counted, listed, one_line
from .._core.tool import Displayed
from .attachments import attach
from .copies import scrub_data
from .literals import is_a

PLOTLY = "application/vnd.plotly.v1+json"
VEGA_LITE = "application/vnd.vegalite.v5+json"
"""JupyterLab has its own Vega-Lite under this name, and so needs no network."""

_KINDS = ("application/vnd.plotly.", "application/vnd.vega", "application/geo+json")
_NAMED = 12
_ROWS = ("datasets", "values")


class _ScriptSafeEncoder(json.JSONEncoder):
    """Altair writes its data into a script element, which a cell's text could otherwise end."""

    def encode(self, o: Any) -> str:
        return super().encode(o).replace("<", "\\u003c")


def as_chart(value: Any) -> Displayed | None:
    """Whatever the library's own renderer is set to. Its HTML loads the library from the web."""
    if is_a(value, "plotly.basedatatypes", "BaseFigure"):
        kind, spec = PLOTLY, json.loads(value.to_json())
        html = value.to_html(include_plotlyjs="cdn", div_id="chart")
    elif is_a(value, "altair", "TopLevelMixin"):
        kind, spec = VEGA_LITE, value.to_dict()
        html = value.to_html(json_kwds={"cls": _ScriptSafeEncoder})
    else:
        return None
    data = {kind: spec, "text/html": html, "text/plain": in_words(kind, spec)}
    return scrub_data(Displayed(data))


def chart_kind(data: Mapping[str, Any]) -> str | None:
    return next((kind for kind in data if kind.startswith(_KINDS)), None)


def loads_remote(kind: str, spec: Any) -> bool:
    """Whether drawing it would fetch data, images or a map."""
    if kind.startswith("application/vnd.vega"):
        return any(map(_vega_fetches, _objects(spec, _ROWS)))
    if kind != PLOTLY:
        return True
    layout = spec.get("layout", {})
    # A template has defaults for every kind of trace, whether or not the chart has one.
    images = layout.get("template", {}).get("layout", {}).get("images")
    has_map = any(key.startswith(("geo", "map")) for key in layout)
    return has_map or any(map(_plotly_fetches, _objects([spec, images], ("template",))))


def _vega_fetches(part: Mapping[str, Any]) -> bool:
    options = part.get("embedOptions") or {}
    # A tooltip's field of this name is drawn as an image.
    has_picture = '"image"' in json.dumps(part.get("tooltip"))
    return "url" in part or has_picture or any(key in options for key in ("config", "patch"))


def _plotly_fetches(part: Mapping[str, Any]) -> bool:
    source, kind = part.get("source"), str(part.get("type"))
    is_map = kind.endswith(("geo", "map", "mapbox", "choropleth"))
    return (is_map and kind not in ("heatmap", "treemap")) or (
        isinstance(source, str) and not source.startswith("data:")
    )


def _objects(value: Any, skipped: tuple[str, ...]) -> Iterator[Mapping[str, Any]]:
    """All that JSON data holds, parents first."""
    if isinstance(value, Mapping):
        yield value
        value = [each for key, each in value.items() if key not in skipped]
    for each in value if isinstance(value, list | tuple) else ():
        if isinstance(each, Mapping | list | tuple):
            yield from _objects(each, skipped)


def with_image(chart: Displayed) -> Displayed:
    """If vl-convert or Kaleido is installed, and can draw it without the network."""
    kind = chart_kind(chart.data)
    if kind not in (PLOTLY, VEGA_LITE) or loads_remote(kind, spec := chart.data[kind]):
        return chart
    with contextlib.suppress(Exception):  # the words will do
        if kind == PLOTLY:
            draw = importlib.import_module("kaleido").calc_fig_sync
            png = draw(spec, {"format": "png"}, kopts={"mathjax": False, "timeout": 30})
        else:
            png = importlib.import_module("vl_convert").vegalite_to_png(spec, allowed_base_urls=[])
        return replace(chart, data={**chart.data, "image/png": attach("image/png", png).data})
    return chart


def in_words(kind: str, spec: Mapping[str, Any]) -> str:
    facts = _plotly_facts(spec) if kind == PLOTLY else _vega_facts(spec)
    said = (f"{name}: {_listed(values)}" for name, values in facts.items() if any(values))
    return ". ".join(["An interactive chart", *said]) + "."


def _listed(values: list[Any]) -> str:
    names = list(dict.fromkeys(one_line(str(each), 100) for each in values if each))
    return listed(names, _NAMED)


def _title(owner: Mapping[str, Any]) -> Any:
    title = owner.get("title")
    return title.get("text") if isinstance(title, Mapping) else title


def _plotly_facts(spec: Mapping[str, Any]) -> dict[str, list[Any]]:
    layout, traces = spec.get("layout", {}), spec.get("data", [])
    kinds = (
        f"{each.get('type', 'scatter')} ({each['mode']})" if "mode" in each else each.get("type")
        for each in traces
    )
    axes = {
        f"{axis.upper()} axis": [
            _title(v) for k, v in layout.items() if k.startswith(f"{axis}axis")
        ]
        for axis in "xy"
    }
    series = [each.get("name") for each in traces]
    return {"Kind": [*kinds] or ["empty"], "Title": [_title(layout)], **axes, "Series": series}


def _vega_facts(spec: Mapping[str, Any]) -> dict[str, list[Any]]:
    tables = [each for each in spec.get("datasets", {}).values() if isinstance(each, list)]
    facts: dict[str, list[Any]] = {"Kind": [], "Title": []}
    for view in _objects(spec, (*_ROWS, "config", "encoding")):
        mark = view.get("mark")
        facts["Kind"].append(mark.get("type") if isinstance(mark, Mapping) else mark)
        facts["Title"].append(_title(view))
        for channel, shown in view.get("encoding", {}).items():
            if channel == "tooltip" or not isinstance(shown, Mapping):
                continue
            field, how = shown.get("field", ""), shown.get("aggregate")
            name = f"{channel.upper()} axis" if channel in ("x", "y") else channel.capitalize()
            facts.setdefault(name, []).append(f"{how}({field})" if how else field)
            if channel == "color" and shown.get("type") in ("nominal", "ordinal"):
                rows = (row for table in tables for row in table if isinstance(row, Mapping))
                facts.setdefault("Series", []).extend(str(r[field]) for r in rows if field in r)
    return facts | {"Data": [counted(len(table), "row") for table in tables]}
