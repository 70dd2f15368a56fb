"""What the model learns of a Plotly or an Altair chart."""

import base64
import sys
from types import SimpleNamespace

import altair as alt
import pandas as pd
import plotly.graph_objects as go
import pytest

from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python

SALES = pd.DataFrame({"day": [1, 2], "sold": [3, 4], "shop": ["north", "south"]})
ALTAIR = alt.Chart(SALES, title="Sales").mark_bar().encode(x="day", y="sum(sold)", color="shop")
PLOTLY = go.Figure(
    [go.Bar(y=[3], name="north"), go.Scatter(y=[4], name="south", mode="lines")],
    {"title": "Sales", "xaxis_title": "day"},
)


@pytest.fixture(autouse=True)
def no_converters(monkeypatch):
    for name in ("kaleido", "vl_convert"):
        monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.parametrize(
    ("chart", "code", "facts"),
    [
        (ALTAIR, "chart", ["Kind: bar.", "Y axis: sum(sold).", "Data: 2 rows."]),
        (PLOTLY, "chart.show()\nchart", ["Kind: bar, scatter (lines)."]),
    ],
    ids=["altair", "plotly"],
)
def test_a_chart_is_shown_once_and_told_in_words(chart, code, facts):
    result = python(namespace={"chart": chart}).function(code=code)
    assert len(result.display.parts) == 1 and not result.images
    for fact in ("Title: Sales.", "X axis: day.", "Series: north, south.", *facts):
        assert result.model.count(fact) == 1


def test_the_model_gets_an_image_where_one_can_be_made_without_the_network(monkeypatch):
    def to_png(spec, allowed_base_urls):
        assert allowed_base_urls == []
        return spec["title"].encode()

    def draw():
        return ALTAIR

    monkeypatch.setitem(sys.modules, "vl_convert", SimpleNamespace(vegalite_to_png=to_png))
    remote = alt.Chart("https://example.com/rows.csv", title="Far").mark_bar()
    calls = [call("draw"), call("python", code="near"), call("python", code="far")]
    tools = [draw, python(namespace={"near": ALTAIR, "far": remote})]
    run = Agent(ScriptedModel([*calls, "done"]), tools=tools, approve="auto").run("go")
    results = [item for item in run.items if item.type == "tool_result"]
    images = [[base64.b64decode(each.data) for each in result.attachments] for result in results]
    assert images == [[b"Sales"], [b"Sales"], []]
    assert all("Kind: bar." in result.text for result in results)
