import dataclasses
import datetime as dt
import enum
import json
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from fractions import Fraction
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pydantic
import pytest
from PIL import Image

from jupyter_agent import (
    Agent,
    ModelError,
    Quota,
    delete_run,
    history,
    load_run,
    runs,
)
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._workflows.engine import values
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import scripted, until
from tests.workflows.helpers import calls, failure_of, flow_of, node

SCRIPT = """
import json, os, sys
import pandas as pd, pydantic
from jupyter_agent import Agent, AgentError, Workflow, history
from jupyter_agent.testing import ScriptedModel, call

class Summary(pydantic.BaseModel):
    rows: int

def log(name):
    with open("log", "a") as file:
        print(name, file=file)

def load(path):
    log("load")
    return pd.DataFrame({"when": pd.to_datetime(["2024-01-01"], utc=True), "kind": pd.Categorical("a".split())})

def look():
    log("look")

def die(request):
    os.kill(os.getpid(), 9)

def report(table, summary, words):
    return [table.dtypes.astype(str).tolist()[1], repr(summary), words]

first = len(sys.argv) == 1
model = ScriptedModel([call("look"), die] if first else ["Words."])
flow = Workflow.load(
    {"nodes": [
        {"id": "load", "agent": "load", "input": {"path": "{{trigger.path}}"}},
        {"id": "sum", "agent": "sum", "input": {"table": "{{load.output}}"}},
        {"id": "write", "agent": "writer", "prompt": "Describe {{sum.output.rows}} rows"},
        {"id": "report", "agent": "report", "input": {
            "table": "{{load.output}}", "summary": "{{sum.output}}", "words": "{{write.output}}"}},
    ]},
    agents={"load": load, "sum": lambda table: log("sum") or Summary(rows=len(table)),
            "writer": Agent(model, tools=[look]), "report": report},
)
run = flow.run({"path": "x"}) if first else flow.run(resume=history().id.iloc[0])
print(json.dumps(run.output["report"]))
"""  # noqa: E501


def test_after_kill_9_a_new_process_runs_only_what_had_not_finished(home, tmp_path):
    (tmp_path / "flow.py").write_text(SCRIPT)

    def run(*arguments):
        line = [sys.executable, "flow.py", *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    assert run().returncode == -signal.SIGKILL
    resumed = run("resume")
    assert json.loads(resumed.stdout or "null") == ["category", "Summary(rows=1)", "Words."], (
        resumed
    )
    assert (tmp_path / "log").read_text().split() == ["load", "sum", "look"]
    assert list(history().state) == ["abandoned", "succeeded"]
    stored = load_run(history().id.iloc[1])
    assert stored.output["sum"] == {"rows": 1}  # this process has no such class
    table = flow_of(node("echo")).inspect(stored)
    assert table["attempts"].to_dict() == {"load": 1, "sum": 1, "write": 2, "report": 1}
    assert table.loc["load", "input"] == {"path": "x"}
    assert table.attrs["definition"]["nodes"][2]["agent"] == "writer"


class Colour(enum.Enum):
    RED = 1


class Point(NamedTuple):
    x: int


@dataclasses.dataclass(frozen=True)
class Box:
    colour: Colour
    corner: Point


class Report(pydantic.BaseModel):
    cents: int
    box: Any = None

    @pydantic.field_validator("cents")
    @classmethod
    def from_dollars(cls, dollars):
        return dollars * 100


def test_values_are_stored_as_they_are():
    class Local(pydantic.BaseModel):
        path: Path

    class Numbers(pydantic.RootModel[list[int]]):
        pass

    value = {
        "numbers": Numbers([1]),
        "report": Report(cents=2, box=Box(Colour.RED, Point(1))),
        (1, 2): [Local(path="a"), {b"\xff"}, dt.date(2024, 1, 2), np.float32(1.5), "\udcff"],
    }
    assert repr(values.restore(values.store(value)[0])[0]) == repr(value)
    table = pd.DataFrame({"path": [Path("a"), None], "n": pd.array([1, None])}, index=["x", "y"])
    pd.testing.assert_frame_equal(values.restore(values.store(table)[0])[0], table)


class Rights(enum.Flag):
    READ, WRITE = 1, 2


class Cached(pydantic.BaseModel):
    _hits: int = 0


@dataclasses.dataclass
class Sized:
    side: int

    def __post_init__(self):
        self.area = self.side**2


def test_a_value_comes_back_as_the_same_type():
    def again(value):
        text, changed = values.store(value)
        restored, missing = values.restore(text)
        assert (changed, missing, type(restored)) == ("", "", type(value))
        return restored

    for value in (
        *(Counter("aab"), OrderedDict(a=1), defaultdict(list, a=[1]), deque([1], 5), range(3)),
        *(bytearray(b"a"), Fraction(1, 3), PureWindowsPath("C:/a"), Rights.READ | Rights.WRITE),
        *(np.str_("a"), np.ma.masked_equal([1, 2], 1), pd.NA, pd.Timestamp("2024-01-01")),
    ):
        assert repr(again(value)) == repr(value)
    cached = Cached()
    cached._hits = 3
    assert (again(cached)._hits, again(Sized(3)).area) == (3, 9)
    columns = {"n": pd.array([1, None], "int64[pyarrow]"), "text": ["a", None]}
    columns |= {"bin": pd.cut([1, 5], 2), "span": pd.interval_range(0, 2).array}
    table = pd.DataFrame(columns, index=pd.date_range("2024-01-01", periods=2, freq="MS"))
    table.attrs["unit"] = "kg"
    pd.testing.assert_frame_equal(again(table), table)
    assert again(table).attrs == {"unit": "kg"}


class Sales(pd.DataFrame):
    pass


@pytest.mark.parametrize(
    ("value", "what"),
    [
        ({"inside": [Sales({"a": [1]})]}, "a Sales"),
        (type("Code", (str,), {})("a"), "a Code"),
        (type("Rows", (list,), {})([1]), "a Rows"),
        (defaultdict(lambda: 0), "a defaultdict"),
        (np.zeros(1, [("a", "i4")]), "an array of type"),
        (np.zeros(1).view(np.recarray), "a recarray"),
        (pd.Series(pd.arrays.SparseArray([1])), "a column of type Sparse"),
    ],
)
def test_what_would_come_back_as_another_type_says_so(value, what):
    assert values.store(value)[1].startswith(what)


def test_an_output_whose_class_is_missing_reaches_no_node_until_it_is_defined(monkeypatch):
    outcomes, kind = iter([0, 1]), Sized
    flow = flow_of(
        node("make"),
        node("use", input={"made": "{{make.output}}"}),
        make=lambda: kind(2),
        use=lambda made: made.area / next(outcomes),
    )
    run_id = as_after_a_restart(failure_of(flow.run).run)
    with monkeypatch.context() as patch:
        patch.setattr(values, "_defined", lambda *_: None)
        with pytest.warns(UserWarning, match="`make` cannot be restored as it was"):
            error = failure_of(flow.run, resume=run_id)
    assert "it was a Sized, whose class is missing" in str(error)
    run = flow.run(resume=run_id)
    assert (run.output["use"], calls(run).count(("make", "success"))) == (4, 1)


def test_a_stored_value_imports_and_calls_nothing():
    for tag in ("model", "dataclass", "record"):
        for module, name in (("this", "s"), ("subprocess", "Popen")):
            forged = [tag, module, name, ["dict", ["list", "args"], ["list", "false"]]]
            forged += [["set"]] * (tag == "model")
            assert values.restore(json.dumps(forged))[0] == {"args": "false"}
    assert "this" not in sys.modules


def as_after_a_restart(run):
    for each in (run, *run._kept):
        RUNS.forget(each.id)
    return run.id


@pytest.mark.filterwarnings("ignore:Resuming")
@pytest.mark.parametrize("own", [{}, {"quota": {"usd": 1}}])
@pytest.mark.parametrize("idempotent", [True, False])
def test_an_output_that_cannot_be_stored_is_made_again_only_if_that_is_safe(idempotent, own):
    outcomes = iter([ValueError, type])
    agents = {"lock": threading.Lock, "use": lambda lock: next(outcomes)(lock).__name__}
    flow = flow_of(
        node("unused", "lock"),
        node("lock", idempotent=idempotent, **own),
        node("between", "echo"),
        node("use", input={"lock": "{{lock.output}}"}, **own),
        **agents,
    )
    run_id = as_after_a_restart(failure_of(flow.run).run)
    if idempotent:
        run = flow.run(resume=run_id)
        assert calls(run)[4:] == [("lock", "success"), ("use", "success")]
        assert run.output["use"] == "lock"
    else:
        assert "cannot be restored: it was a lock" in str(failure_of(flow.run, resume=run_id))


def test_a_trigger_that_cannot_be_stored_says_so():
    flow = flow_of(node("boom"))
    run_id = as_after_a_restart(failure_of(flow.run, {"lock": threading.Lock()}).run)
    assert "it holds a lock" in str(failure_of(flow.run, resume=run_id))


def test_what_on_error_let_pass_is_not_run_again_and_finally_is():
    outcomes = iter([0, 1])
    flow = flow_of(
        node("boom", onError={"fallback": 7}),
        node("skipped", "boom", if_=False),
        node("flaky", input={"n": "{{boom.output}}"}),
        last=[node("echo")],
        flaky=lambda n: n / next(outcomes),
    )
    run = flow.run(resume=as_after_a_restart(failure_of(flow.run).run))
    assert calls(run)[3:] == [("flaky", "success"), ("echo", "success")]
    assert run.output == {"boom": 7, "skipped": None, "flaky": 7.0, "echo": {}}


def test_a_node_whose_retries_another_failure_cut_short_gets_them_on_resume():
    outcomes, tries = iter([0, 1]), []

    def flaky():
        tries.append(1)
        if len(tries) == 1:
            until(lambda: ("first", "error") in calls(runs()[-1]))
            raise ValueError
        return "good"

    flow = flow_of(
        node("first"),
        node("flaky", needs=[], onError="continue", retryConfig={"delayMs": 0}),
        first=lambda: (until(lambda: tries), 1 / next(outcomes)),
        flaky=flaky,
    )
    assert flow.run(resume=failure_of(flow.run).run).output["flaky"] == "good"


@pytest.mark.filterwarnings("ignore:Resuming")
def test_a_resume_with_a_wrong_set_up_loses_no_step_of_an_agent():
    used = []

    def look():
        used.append(1)

    agent = scripted(call("look"), ModelError("down"), "Seen.", tools=[look])
    good, bad = (flow_of(node("a", prompt="Look"), a=each) for each in (agent, Agent("opnai:x")))
    run = good.run(resume=failure_of(bad.run, resume=failure_of(good.run).run).run)
    assert (run.output, used) == ({"a": "Seen."}, [1])
    assert len(agent.model.requests[-1].messages) > 1


def test_deleting_a_run_deletes_its_nodes(home):
    delete_run(flow_of(node("echo", input={"x": 1})).run())
    db = sqlite3.connect(home / "history.db")
    assert [db.execute(f"SELECT * FROM {t}").fetchall() for t in ("nodes", "attempts")] == [[], []]
    db.close()


@pytest.mark.parametrize("fault", ["damaged", "too long"])
def test_a_retry_reads_the_attachment_again_if_it_was_never_sent(tmp_path, server, fault):
    path = tmp_path / ("a.gif" if fault == "damaged" else "a.txt")
    path.write_bytes(b"GIF89a and no more" if fault == "damaged" else b"word " * 20_000)
    agent = Agent(
        "openai-chat:test", base_url=server.base_url, quota=Quota(tokens=20_000, usd=None)
    )
    flow = flow_of(node("a", prompt="Hi", attach=[str(path)]), a=agent)
    failed = failure_of(flow.run, quota=Quota(usd=None, tokens=10**6)).run
    assert not server.requests
    if fault == "damaged":
        Image.new("L", (1, 1)).save(path)
    else:
        path.write_text("short")
    assert flow.run(resume=failed).output == {"a": "done"}


def test_a_retry_sends_an_attachment_that_was_cleaned_up_since(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("the only copy")
    model = ScriptedModel([ModelError("down", refused=True), "ok"])
    flow = flow_of(node("a", prompt="Hi", attach=[str(path)]), a=Agent(model))
    failed = failure_of(flow.run).run
    path.unlink()
    assert flow.run(resume=failed).output == {"a": "ok"}
    assert "the only copy" in model.requests[-1].messages[-1].text


def test_a_node_that_only_follows_a_new_id_has_not_changed():
    def flow(first):
        last = node("boom", needs=[first], input={"x": f"{{{{{first}.output}}}}"})
        return flow_of(node(first, "echo"), last)

    failed = failure_of(flow("old").run).run
    with pytest.warns(UserWarning, match=r"node `old` is now called `new`\."):
        failure_of(flow("new").run, resume=failed)
