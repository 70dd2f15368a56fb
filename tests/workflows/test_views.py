"""The graph, the watcher's card and the charts, as the kernel draws them."""

import itertools
import json
import random
from dataclasses import replace
from unittest.mock import Mock

import pytest

from jupyter_agent import Agent, ConfigError, ModelReply, Price, Quota, load_run, metrics, tool
from jupyter_agent._cards.run import layout
from jupyter_agent._cards.views.watcher_view import WatcherCard
from jupyter_agent._cards.widget.static import run_bundle
from jupyter_agent._cards.wire import WIDGET_MIME
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.host import Host
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._workflows.watching.watcher import _WatcherHandle
from jupyter_agent.testing import ScriptedModel, call
from tests.cards.fakes import Frontend, buttons, parsed
from tests.workflows.helpers import failure_of, flow_of, node

HOSTILE = '"><img src=x onerror=alert(1)><script>1</script>'


def page_of(bundle):
    return parsed(bundle["text/html"]).select_one(".ja-root")


def statuses(page):
    return {each.strong.text: each["class"][-1][3:] for each in page.select(".ja-node")}


@pytest.mark.parametrize("seed", range(30))
def test_every_edge_joins_its_nodes_and_no_two_nodes_overlap(seed):
    chance = random.Random(seed)
    names = [f"n{number}" for number in range(chance.randint(1, 40))]
    needs = [chance.sample(names[:i], min(i, chance.randint(0, 3))) for i in range(len(names))]
    nodes = [node(name, "echo", needs=own) for name, own in zip(names, needs, strict=True)]
    drawn = layout.lay_out(flow_of(*nodes)._flow.graph)

    width, height = drawn.node_size
    wanted = {(names.index(need), index) for index, own in enumerate(needs) for need in own}
    assert sorted((edge.source, edge.target) for edge in drawn.edges) == sorted(wanted)
    for (x, y), (other_x, other_y) in itertools.combinations(drawn.corners, 2):
        assert abs(x - other_x) >= width or abs(y - other_y) >= height
    for x, y in drawn.corners:
        assert 0 <= x <= drawn.width - width
        assert 0 <= y <= drawn.height - height
    for edge in drawn.edges:
        for index, (x, y) in ((edge.source, edge.points[0]), (edge.target, edge.points[-1])):
            left, top = drawn.corners[index]
            assert 0 <= x - left <= width
            assert 0 <= y - top <= height
        way = 0 if drawn.across else 1
        assert all(a[way] < b[way] for a, b in itertools.pairwise(edge.points))


def test_a_workflow_shows_its_structure_also_as_plain_text():
    flow = flow_of(
        node("a", "echo", onError={"compensate": "undo"}),
        node("undo", "echo"),
        node("b", "echo", if_="a.output", onError="retry"),
        last=[node("tidy", "echo")],
    )
    bundle = flow._repr_mimebundle_()
    assert bundle["text/plain"].splitlines() == [
        "Workflow 'test', 4 nodes",
        "  a: echo (on failure undo)",
        "  undo: echo [undo]",
        "  b: echo (after a) [if, retry]",
        "  tidy: echo [finally]",
    ]
    kinds = sorted(each["class"][1] for each in page_of(bundle).select(".ja-edge"))
    assert kinds == ["ja-by-compensate", "ja-by-finally", "ja-by-needs"]
    assert ".ja-sheet" in bundle["text/html"]


def test_only_a_card_with_a_graph_carries_its_styles():
    run = Agent(ScriptedModel(["Hello"])).run("Hi")
    assert ".ja-sheet" not in run_bundle(Handle(run))["text/html"]


def test_nodes_show_how_they_ended_also_from_the_store():
    flow = flow_of(
        node("good", "echo"),
        node("passed", "boom", onError="continue"),
        node("unwanted", "echo", if_=False),
        node("bad", "boom", retryConfig={"maxAttempts": 5, "delayMs": 0}),
        node("later", "echo"),
    )
    run = failure_of(flow.run).run
    for each in (run, load_run(run.id)):
        bundle = run_bundle(Handle(each))
        page = page_of(bundle)
        assert list(statuses(page).values()) == ["success", "continued", "skipped", "error", "idle"]
        (opened,) = page.select(".ja-node-fold[open]")
        assert opened.summary.text == "bad"
        assert len(opened.select(".ja-call.ja-error")) == 3
        assert "×5" in page.select_one(".ja-node.ja-error").text
        assert "[failed] bad: boom (after unwanted)\n    ValueError: boom" in bundle["text/plain"]
        assert "[not run] later" in bundle["text/plain"]


def test_a_stored_attempt_is_drawn_as_it_ended_and_not_as_its_retry_did():
    flow = flow_of(
        node("passed", "boom", onError="continue"),
        node("unwanted", "echo", if_=False),
        node("good", "echo"),
        node("bad", "flaky"),
        node("unwanted_too", "echo", if_=False),
        node("passed_too", "boom", onError="continue"),
        flaky=lambda: 1 / next(divisors),
    )
    divisors = iter([0, 1])
    first = failure_of(flow.run).run
    second = flow.run(resume=first)
    RUNS.start_afresh()
    ends = {first: ["error", "idle", "idle"], second: ["success", "skipped", "continued"]}
    for run, end in ends.items():
        stored = load_run(run.id)
        drawn = statuses(page_of(run_bundle(Handle(stored))))
        assert list(drawn.values()) == ["continued", "skipped", "success", *end]
        assert stored is not run and stored.output == run.output
        assert list(flow.inspect(stored).status) == list(flow.inspect(run).status)


def test_large_and_tangled_workflows_stay_small():
    chain = flow_of(*(node(f"n{number}", "echo") for number in range(2000)))
    names = [f"n{number}" for number in range(70)]
    tangle = flow_of(*(node(name, "echo", needs=names[:i]) for i, name in enumerate(names)))
    for flow, shown in ((chain, 150), (tangle, 70)):
        bundle = flow._repr_mimebundle_()
        assert len(page_of(bundle).select(".ja-tiles > .ja-node")) == shown
        assert len(bundle["text/html"]) < 400_000
    assert chain._repr_mimebundle_()["text/plain"].endswith("1,850 more nodes …]")

    bundle = run_bundle(Handle(flow_of(*(node(f"n{n}", "echo") for n in range(210))).run()))
    assert "210 done" in page_of(bundle).select_one(".ja-progress").text
    assert len(page_of(bundle).select(".ja-call")) == 110
    assert "210 done" in bundle["text/plain"]


def test_text_stays_text_in_every_view(home, tmp_path):
    def fail(**_):
        raise ValueError(HOSTILE)

    flow = flow_of(node("a", HOSTILE, input={HOSTILE: HOSTILE}), name=HOSTILE, **{HOSTILE: fail})
    run = failure_of(flow.run).run
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "<img src=x>").write_text("1")
    watcher = flow.watch(tmp_path / "in", settle=0, existing=True)
    watcher.stop(finish=True)
    frontend = Frontend()
    WatcherCard(_WatcherHandle(watcher), frontend, interactive=False)
    bundles = [flow._repr_mimebundle_(), run_bundle(Handle(run)), metrics()._repr_mimebundle_()]
    for bundle in [*bundles, frontend.bundles[0]]:
        assert HOSTILE in page_of(bundle).text
        assert not page_of(bundle).select("img, script, [onerror]")


# The watcher


@pytest.fixture
def watch(home, tmp_path, monkeypatch):
    monkeypatch.setattr(Host, "can_ask", lambda *_, **__: True)

    def start(flow, *names, **options):
        watcher = flow.watch(tmp_path / "in", settle=0.05, **options)
        frontend = Frontend()
        WatcherCard(_WatcherHandle(watcher), frontend, interactive=True)
        frontend.hello()
        for name in names:
            (tmp_path / "in" / name).write_text(name)
        return watcher, frontend

    return start


def shows(frontend, *counts):
    def tiles():
        return {each.text for each in frontend.page.select(".ja-count")}

    frontend.wait_for(lambda: tiles() >= set(counts))


def test_the_card_asks_for_each_file_and_its_answer_reaches_that_file(watch):
    sent = []
    send = tool(lambda name: sent.append(name), name="send", needs_approval=True)
    flow = flow_of(node("send", input={"name": "{{trigger.fileName}}"}), send=send)
    watcher, frontend = watch(flow, *"abcde")
    shows(frontend, "5 waiting")
    frontend.wait_for(lambda: "2 more will ask" in frontend.page.text)
    first = frontend.page.select_one(".ja-asking > strong").text
    assert frontend.click("Approve") == ""
    shows(frontend, "4 waiting", "1 done")
    assert sent == [first]

    assert frontend.click("Stop") == ""
    shows(frontend, "4 queued", "0 waiting")
    frontend.wait_for(lambda: "Stopped" in frontend.bundles[-1]["text/plain"])
    assert watcher.state == "stopped"
    assert "The queued files are kept" in page_of(frontend.bundles[-1]).text
    assert WIDGET_MIME not in frontend.bundles[-1]


def test_the_card_shows_the_form_of_an_agent_node_and_the_spend(watch):
    booked = []

    def book(seats: int):
        """Book seats."""
        booked.append(seats)

    agent = Agent(ScriptedModel([call("book"), "Done"]), tools=[book], price=Price(1, 1))
    flow = flow_of(node("ask", prompt="Book"), ask=agent)
    watcher, frontend = watch(flow, "a", quota=Quota(usd=0.5))
    form = frontend.wait_for(lambda: frontend.page.select_one("form[data-into=values]"))
    command = json.loads(form["data-command"]) | {"values": {"seats": 2}}
    assert frontend.request(command, form.find_parent(attrs={"data-run": True})["data-run"]) == ""
    shows(frontend, "1 done")
    assert booked == [2]
    assert watcher.usage.usd > 0
    assert f"${watcher.usage.usd:.6f} of $0.50" in frontend.page.select_one(".ja-meters").text


def test_failures_are_listed_and_retried_from_the_card_of_a_watcher_that_has_ended(watch):
    broken = [True]

    def check():
        if broken:
            raise ValueError("not yet")

    watcher, frontend = watch(flow_of(node("check"), check=check), *"abcdefg")
    shows(frontend, "7 failed")
    watcher.stop()
    assert len(frontend.page.select(".ja-file.ja-error")) == 5
    assert "not yet" in frontend.page.select_one(".ja-file").text
    broken.clear()
    assert frontend.click("Retry failed") == ""
    shows(frontend, "7 done", "0 failed")
    frontend.wait_for(lambda: not buttons(frontend.page))


def test_a_refused_retry_is_shown_with_its_fix(watch):
    watcher, frontend = watch(flow_of(node("boom")), "a")
    shows(frontend, "1 failed")
    watcher.stop()
    problem = ConfigError("Far too much is wrong. " * 20, fix="Do this.")
    watcher._flow = replace(watcher._flow, mend=Mock(side_effect=problem))
    assert frontend.click("Retry failed").endswith("Do this.")


def test_the_card_says_why_a_file_is_skipped_and_dismisses_failures(watch, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/old").write_text("old")
    watcher, frontend = watch(flow_of(node("boom")), *"abc")
    shows(frontend, "3 failed")
    assert "1 file was here before the first watch" in frontend.page.text
    row = frontend.page.select_one(".ja-file.ja-error")
    assert frontend.request(json.loads(row.button["data-command"]), "") == ""
    shows(frontend, "2 failed", "1 skipped")
    skipped = frontend.page.select_one(".ja-file.ja-calm")
    assert skipped.select_one(".ja-name").text == row.select_one(".ja-name").text
    assert "Its failure was dismissed." in skipped.text
    watcher.stop()
    assert frontend.click("Dismiss all") == ""
    shows(frontend, "0 failed", "3 skipped")
    assert watcher.state == "stopped"


# Metrics


def test_the_charts_hold_every_run(home):
    assert page_of(metrics()._repr_mimebundle_()).text == "No runs are stored."
    flow = flow_of(node("invert", input={"x": "{{trigger.x}}"}), invert=lambda x: 1 / x)
    for x in (1, 2, 3):
        flow.run({"x": x})
    failure_of(flow.run, {"x": 0})
    Agent(ScriptedModel(["Hello"]), name="greeter").run("Hi")

    bundle = metrics()._repr_mimebundle_()
    first, alone = page_of(bundle).select(".ja-metrics")
    assert [each.text for each in first.select(".ja-count")][:2] == ["4 runs", "75% succeeded"]
    over_time, by_duration = (
        [column["title"].rpartition(": ")[2] for column in chart.select(".ja-column")]
        for chart in first.select(".ja-chart")
    )
    assert sum(int(words.split()[0]) for words in over_time) == 3
    assert sum(int(words.split()[2]) for words in over_time) == 1
    assert sum(map(int, by_duration)) == 4
    assert [cell.text for cell in first.select("tbody tr > *")][:3] == ["invert", "4", "75%"]
    assert alone.tbody.th.text == "greeter"
    assert bundle["text/plain"] == repr(metrics())


def test_totals_that_are_only_bounds_are_marked(watch):
    class Unreported:
        name, price = "unreported", Price(1, 1)

        async def stream(self, request):
            yield ModelReply(text="ok")

    agent = Agent(Unreported())
    _, frontend = watch(flow_of(node("ask", prompt="Go"), ask=agent), "a")
    shows(frontend, "1 done")
    assert "~" in frontend.page.select_one(".ja-meters").text
    agent.run("Hi")
    flow, alone = page_of(metrics()._repr_mimebundle_()).select(".ja-metrics")
    assert "cost, at most" in flow.select_one(".ja-counts").text
    assert all("up to $" in card.select_one("tbody").text for card in (flow, alone))
    pilot = agent.batch([{"x": "a"}, {"x": "b"}], "{x}").pilot(1)
    assert "will cost up to about $" in pilot._record.notes[-1]
