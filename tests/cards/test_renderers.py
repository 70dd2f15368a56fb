import base64
import io
import json
import subprocess
import sys
import threading
from dataclasses import dataclass, field

import altair as alt
import ipywidgets
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from IPython.display import HTML, Code, Markdown
from matplotlib.figure import Figure
from PIL import Image

from jupyter_agent import ConfigError, JavaScriptCard, renderer
from jupyter_agent._cards.renderers import bundles
from jupyter_agent._cards.views import run_card
from jupyter_agent._cards.views.run_card import LiveCard
from jupyter_agent._cards.widget.static import run_bundle
from jupyter_agent._cards.wire import MIME
from jupyter_agent._core import events
from jupyter_agent._core.tool import Displayed, Outputs, Printed
from jupyter_agent.tools import python
from tests.cards.fakes import FedRun, live, parsed, result_of, saved


class Animal:
    pass


class Penguin(Animal):
    pass


def test_a_renderer_gets_the_call_in_every_status():
    seen = []

    @renderer("query")
    def card(call):
        seen.append((call.name, dict(call.arguments), call.status, call.result, call.error))
        return HTML(f"<b>{call.progress.message}</b>") if call.progress else None

    run = FedRun()
    call = run.call("query", status="running", sql="a")
    run.emit(events.ProgressReported(call_id=call.call_id, progress=events.Progress(1, 2, "half")))
    run.call("query", 7, sql="b")
    run.call("query", error="No.", sql="c")
    assert [each.text for each in live(run).select(".ja-result")] == ["half", "7"]
    assert seen == [
        ("query", {"sql": "a"}, "running", None, None),
        ("query", {"sql": "b"}, "success", 7, None),
        ("query", {"sql": "c"}, "error", None, "No."),
    ]


def test_name_beats_type_and_subclass_beats_base_and_new_beats_old():
    renderer(Animal)(lambda call: "animal")
    assert result_of(Penguin()).text == "animal"
    renderer(Penguin)(lambda call: "penguin")
    renderer(Animal)(lambda call: "newer animal")
    renderer("zoo")(lambda call: "zoo")
    assert result_of(Animal()).text == "newer animal"
    assert result_of(Penguin()).text == "penguin"
    assert result_of(Penguin(), name="zoo").text == "zoo"


def test_a_built_in_can_be_replaced_or_built_on():
    renderer(pd.DataFrame)(lambda call: call.result.head(2))
    assert len(result_of(pd.DataFrame({"a": range(9)})).select("tbody tr")) == 2


def test_renderer_without_a_key_says_how_to_use_it():
    with pytest.raises(ConfigError, match="tool name or a type"):
        renderer(lambda call: None)


class BadRepr:
    def _repr_html_(self):
        raise KeyError("colour")


@pytest.mark.parametrize("key", ["tool", int])
@pytest.mark.parametrize(
    ("card", "why"),
    [
        (lambda call: 1 / 0, "ZeroDivisionError"),
        (lambda call: sys.exit(), "SystemExit"),
        (lambda call: BadRepr(), "KeyError"),
    ],
)
def test_a_renderer_that_fails_spoils_only_its_own_card(key, card, why):
    renderer(key)(card)
    run = FedRun()
    run.call("tool", 42)
    run.call("other", "fine")
    spoiled, other = live(run).select(".ja-result")
    assert why in spoiled.select_one(".ja-problem").text
    assert spoiled.select_one("pre").text == "42"
    assert other.text == "fine"


def test_packages_add_renderers_and_the_users_outrank_them(tmp_path):
    (tmp_path / "zoo_cards.py").write_text(
        "from jupyter_agent import renderer\nrenderer('a', 'b', str)(lambda call: 1)"
    )
    (about := tmp_path / "zoo_cards-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: zoo-cards\nVersion: 1")
    (about / "entry_points.txt").write_text(
        "[jupyter_agent.renderers]\nbroken = no_such_module\nzoo = zoo_cards"
    )
    script = """
import sys
from jupyter_agent import renderer
assert not {"markdown_it", "anywidget", "nh3", "zoo_cards"} & set(sys.modules)
renderer("b", dict)(lambda call: 2)
from jupyter_agent._cards.renderers import plugins, registry
plugins.load()
print([registry.by_key[key](None) for key in ("a", str, "b", dict)])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == "[1, 1, 2, 2]", done.stderr
    assert "no_such_module" in done.stderr


@pytest.mark.parametrize("make", [ipywidgets.IntSlider, lambda: JavaScriptCard("export default 1")])
def test_a_live_renderer_leaves_the_default_in_the_saved_form(make):
    renderer("tool")(lambda call: make())
    assert result_of("plain", draw=saved).text == "plain"


def test_figures_and_pictures_become_images():
    axes = Figure(figsize=(3, 2)).subplots()
    axes.set_title("Mass")
    png = io.BytesIO()
    Image.new("RGB", (4, 4)).save(png, "PNG")
    assert result_of(axes).img["alt"] == result_of(axes.figure).img["alt"] == "Mass"
    assert result_of(png.getvalue()).img["src"].startswith("data:image/png")
    source = result_of(Image.new("I;16", (4800, 600))).img["src"]
    assert Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).size == (1200, 150)


@pytest.mark.parametrize(
    ("chart", "mime"),
    [
        (go.Figure(go.Bar(x=["</script>a"], y=[1])), "application/vnd.plotly.v1+json"),
        (
            alt.Chart(pd.DataFrame({"x": ["</script>a"]})).mark_bar().encode(x="x"),
            "application/vnd.vegalite.v5+json",
        ),
    ],
)
def test_charts_are_saved_for_the_pages_renderers_and_framed_for_others(chart, mime):
    run = FedRun()
    run.call("plot", chart)
    bundle = run_bundle(run.end())
    assert [list(each) for each in bundle[MIME]["bundles"]] == [[mime]]
    frame = parsed(bundle["text/html"]).select_one(".ja-bundle iframe")
    assert frame["sandbox"] == ["allow-scripts"]
    asking = parsed(frame["srcdoc"])
    assert [each.name for each in asking.find_all()] == ["button"]
    assert "</script>a" not in asking.button["data-page"]


BARS = alt.Chart(pd.DataFrame({"url": ["a"]})).mark_bar()


@pytest.mark.parametrize(
    ("chart", "is_remote"),
    [
        (alt.Chart("https://example.com/rows.csv").mark_bar(), True),
        (BARS + BARS.mark_image().encode(url="url"), True),
        (go.Figure(go.Scattergeo()), True),
        (go.Figure(layout={"images": [{"source": "https://example.com/a.png"}]}), True),
        (BARS.encode(x="url"), False),
        (go.Figure([go.Heatmap(), go.Sankey(link={"source": [0]})]), False),
    ],
)
def test_a_chart_that_would_fetch_something_waits_for_a_click(chart, is_remote):
    page = result_of(chart)
    assert [bool(page.select(each)) for each in (".ja-withheld", ".ja-bundle")] == [
        is_remote,
        not is_remote,
    ]


def test_a_type_s_renderer_draws_the_python_tool_s_value_as_it_was(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", key := "gsk_Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Jf5Gc0Ya")

    @dataclass
    class Flock:
        names: list

    renderer(Flock)(lambda call: " and ".join(call.result.names))
    flock = Flock(["Ada", key])
    shown = python(namespace={"flock": flock}).function(code="flock").display
    flock.names.append("a later one")
    assert result_of(shown).text == "Ada and <hidden>"


def test_a_slow_renderer_holds_up_only_its_own_call(frontend):
    go_on = threading.Event()
    renderer(Animal)(lambda call: go_on.wait(60) and "drawn at last")
    run = FedRun()
    LiveCard(run, frontend, interactive=True)
    run.call("slow", Animal())
    run.call("quick", "at once")
    run.say("The answer.").end()
    frontend.wait_for(lambda: "The answer." in frontend.page.text)
    assert [each.text for each in frontend.page.select(".ja-result")] == ["Drawing…", "at once"]
    go_on.set()
    frontend.wait_for(lambda: "drawn at last" in frontend.bundles[-1]["text/html"])
    assert "drawn at last" in frontend.page.text


def test_a_cell_gives_up_on_a_slow_renderer_though_its_page_says_hello_late(frontend, monkeypatch):
    monkeypatch.setattr(run_card, "_SLOW_RENDERER_SECONDS", 0.01)
    go_on = threading.Event()
    renderer(Animal)(lambda call: go_on.wait(60) and "drawn at last")
    run = FedRun()
    card = LiveCard(run, frontend, interactive=True)
    run.call("slow", Animal())
    run.end()
    threading.Timer(0.05, frontend.hello).start()
    card.finish()
    assert card.connected and "drawn at last" not in frontend.bundles[-1]["text/html"]
    go_on.set()


@pytest.mark.parametrize("encode", [bytes, lambda data: base64.b64encode(data).decode()])
def test_the_limit_on_an_image_is_the_same_in_base64(encode, monkeypatch):
    monkeypatch.setattr(bundles, "_RICH_CHARACTERS", 3000)
    assert result_of(Displayed({"image/png": encode(b"x" * 3000)})).img
    assert "Too large" in result_of(Displayed({"image/png": encode(b"x" * 3003)})).text


def test_outputs_keep_their_order():
    parts = (
        Printed("stdout", "\x1b[31mone"),
        Displayed({"text/plain": "two"}),
        Markdown("*three*"),
    )
    page = result_of(Outputs((*parts, Code("four = 4"))))
    assert [each.text.strip() for each in page.children] == ["one", "two", "three", "four = 4"]


def test_json_is_laid_out_and_a_hidden_field_stays_hidden():
    @dataclass
    class Login:
        user: str
        password: str = field(repr=False)

    value = {"logins": [Login("a" * 90, "secret")], "n": np.int64(3), "x": float("nan")}
    assert json.loads(result_of(value).text) == {"logins": [{"user": "a" * 90}], "n": 3, "x": "nan"}


def _circular():
    value = []
    value += [value, value]
    return value


@pytest.mark.parametrize(
    "make",
    [
        lambda: "x" * 10_000_000,
        lambda: b"x" * 10_000_000,
        lambda: list(range(1_000_000)),
        lambda: set(range(1_000_000)),
        lambda: {str(n): ["x" * 5000] for n in range(1000)},
        lambda: pd.DataFrame("x" * 5000, index=range(50), columns=range(500)),
        lambda: Outputs(tuple(range(10_000))),
        lambda: Outputs((Printed("stdout", "x" * 9000),) * 50),
        _circular,
    ],
)
def test_a_large_result_is_cut_and_says_so(make):
    page = result_of(make())
    assert len(str(page)) < 200_000
    assert "…" in page.text or "..." in page.text
