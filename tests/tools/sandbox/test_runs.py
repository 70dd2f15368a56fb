"""A sandboxed run from its first call to Apply, and the second time."""

import itertools
import random
import sqlite3
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from jupyter_agent import (
    Agent,
    AgentError,
    Quota,
    QuotaExceeded,
    load_run,
    progress,
    subscribe,
    tool,
)
from jupyter_agent._cards.views.run_card import LiveCard
from jupyter_agent._core.commands import Approve, Deny, Submit
from jupyter_agent._core.items import Change
from jupyter_agent._runs import recordings
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from jupyter_agent.tools._python.sandbox.offers import net
from tests.cards.fakes import Frontend, buttons, live
from tests.support.runs import (
    Person,
    ended,
    of_type,
    recorded_events,
    restart,
    results,
    statuses,
    until,
)
from tests.tools.sandbox.helpers import agent_on, code, needs_sandbox, offer_of, run_on, told

pytestmark = [needs_sandbox, pytest.mark.usefixtures("home")]


@pytest.fixture
def data():
    return {"df": pd.DataFrame({"a": [1.0, None, 3.0]}), "pd": pd}


@pytest.fixture
def main(monkeypatch, data):
    """The user's own variables, which a later kernel has too."""
    for module in ("tools._python.tool", "_runs.sandboxes"):
        monkeypatch.setattr(f"jupyter_agent.{module}.users_namespace", lambda script: data)
    return data


def new_kernel(*runs):
    restart()
    recordings._latest.clear()
    for run in runs:
        run._execution.journal.flush().result()
        RUNS.forget(run.id)


def answer(person, **choice):
    person.answer = lambda question: Approve(question_id=question.id, **choice)


def test_results_plots_and_progress_are_as_in_the_kernel(data):
    codes = [
        "print('hello'); df.assign(day=pd.Timestamp('2020-01-02'), n=[1, 2, 2**62], ok=True)",
        "df.groupby(['a', 'a']).size()",
        "{'a': (1, 2)}",
        "total = 2 + 2",
        "1 / 0",
        "pd.DataFrame({'n': range(30_000)})",
    ]
    plot = "progress(1, 2, 'half'); df.plot()"
    with recorded_events() as events:
        run = run_on(data | {"progress": progress}, *codes, plot)
    plain = run_on(data, *codes, sandbox=False, approve="auto")
    assert results(run)[:-1] == results(plain)
    *_, drawn = of_type(run, "tool_result")
    assert [each.media_type for each in drawn.attachments] == ["image/png"]
    assert "half" in [
        e.progress.message for e in events if e.type == "progress_reported" and e.progress
    ]

    def cells(run):
        return [each.text for each in live(Handle(run)).select("table")[0].select("td")]

    assert cells(run) == cells(plain) and "2020-01-02" in cells(run)


def test_seeded_numbers_and_models_with_threads_come_out_as_in_the_kernel():
    from sklearn.cluster import KMeans

    points = [[n, n % 3] for n in range(600)]
    KMeans(2, n_init=1).fit(points)  # which starts OpenMP's threads here
    random.seed(1)
    namespace = {"KMeans": KMeans, "points": points, "random": random}
    parallel = "import joblib; joblib.Parallel(2)(joblib.delayed(abs)(-n) for n in (1, 2))"
    fit = "len(KMeans(2, n_init=1).fit(points).labels_)"
    assert told(namespace, "random.random()", fit, parallel) == [
        str(random.random()),
        "600",
        "[1, 2]",
    ]


def test_apply_runs_the_code_that_worked_once_and_undo_takes_it_back(data):
    first = data["df"]
    run = run_on(
        data,
        "df.shape",
        "import math; clean = df.dropna(); clean.wrong()",
        "df['b'] = math.pi; passing = 1",
        "del passing; n = len(clean)",
    )
    assert [(each.kind, each.name) for each in offer_of(run).changes] == [
        ("created", "clean"),
        ("changed", "df"),
        ("created", "n"),
    ]
    assert offer_of(run).steps[0] == "import math; clean = df.dropna()"
    assert "n" not in data and repr(run.undo()) == "Nothing to undo."
    report = run.apply()
    assert (report.applied, report.differs, report.unchecked) == (("clean", "df", "n"), (), ())
    assert data["n"] == 2 and list(first) == ["a", "b"]
    clean = data["clean"]
    assert run.apply() == report and data["clean"] is clean
    assert run.undo().restored == ("clean", "df", "n", "passing")
    assert "n" not in data and list(first) == ["a"]
    assert run.apply() == report and data["n"] == 2


def test_apply_keeps_the_calls_that_changed_only_a_library(data, tmp_path, monkeypatch):
    (tmp_path / "shelf").mkdir()
    (tmp_path / "shelf/__init__.py").touch()
    (tmp_path / "shelf/part.py").write_text("N = 2")
    monkeypatch.syspath_prepend(tmp_path)
    steps = (
        "import duckdb, shelf",
        "import shelf.part",
        "duckdb.sql('create or replace temp view made as select 1')",
        "n = duckdb.sql('from made').fetchall()[0][0] + shelf.part.N",
    )
    run = run_on(data, *steps, "import shelf.part; df.shape")
    assert offer_of(run).steps == steps and run.apply().applied == ("n",) and data["n"] == 3


def test_a_write_to_a_mapped_or_open_file_is_offered(data):
    np.save("a.npy", np.arange(3))
    with Path("log.txt").open("w") as log:
        data |= {"mapped": np.load("a.npy", mmap_mode="r+"), "log": log, "np": np}
        assert not run_on(data, "np.mean(mapped)")._record.offers["agent"].changes
        run = run_on(data, "mapped[0] = 7", "log.write('a')")
        assert [each.detail for each in offer_of(run).changes] == ["may have been written to"] * 2
        assert np.load("a.npy")[0] == 0
        assert run.apply().applied == ("mapped", "log") and np.load("a.npy")[0] == 7
        assert set(run.undo().not_restored) >= {"mapped", "log"}


def test_apply_refuses_over_the_users_changes_and_says_if_the_result_differs(data):
    data["limit"] = 1
    run = run_on(data, "df['b'] = 1; n = limit")
    data["df"].loc[0, "a"], data["limit"] = 7, 2
    with pytest.raises(AgentError, match="Nothing was applied: `df` changed"):
        run.apply()
    assert "n" not in data
    report = run.apply(force=True)
    assert report.differs == ("df", "n") and "differs" in repr(report)


def test_what_was_applied_before_and_after_continue_is_undone_and_offered_as_one(data):
    agent = agent_on(data, "df['a'] *= 2", "k = df.a[0]")
    with pytest.raises(QuotaExceeded) as raised:
        agent.run("Go", quota=Quota(steps=1))
    raised.value.run.apply()
    run = agent.run(resume=raised.value.run, quota=Quota(steps=9))
    assert run.apply().applied == ("k",) and data["k"] == 2
    assert run.undo().restored == ("df", "k")
    report = run.apply()
    assert (report.applied, report.differs, data["k"]) == (("df", "k"), (), 2)


def test_a_run_that_ended_at_its_limit_is_compared_too(data):
    data["limit"] = 1
    with pytest.raises(QuotaExceeded) as raised:
        run_on(data, "n = limit", quota=Quota(steps=1))
    data["limit"] = 2
    assert raised.value.run.apply().differs == ("n",)


def test_an_apply_that_fails_says_so_and_can_be_undone(data):
    data["limit"] = 1
    run = run_on(data, "a = 1", "b = 1 / limit")
    data["limit"] = 0
    for _ in range(2):
        with pytest.raises(AgentError, match=r"(?s)ZeroDivisionError.*`a`, which Undo"):
            run.apply()
    run.undo()
    data["limit"] = 1
    assert "a" not in data and run.apply().applied == ("a", "b")


def test_discard_drops_the_code_and_keeping_files_overwrites_nothing(data):
    save = "import tempfile; df.to_csv(tempfile.gettempdir() + '/out.csv'); n = 1"
    kept, dropped = run_on(data, save), run_on(data, "df.shape", save)
    Path("out.csv").write_text("mine")
    assert kept.keep_files() == [Path("out-2.csv")] and kept.keep_files() == []
    assert Path("out.csv").read_text() == "mine" and len(pd.read_csv("out-2.csv")) == 3
    folder = Path(dropped._record.sandboxes["agent"].scratch.path)
    dropped.discard()
    assert not folder.exists() and dropped.code == "df.shape" and "n = 1" in kept.code
    with pytest.raises(AgentError, match="discarded"):
        dropped.apply()


def test_stop_ends_c_code_and_continue_has_the_earlier_calls_variables(data):
    children = set(psutil.Process().children())
    spin = "progress(message='in'); df = None; sum(range(10**15))"
    agent = agent_on(data | {"progress": progress}, "n = len(df)", spin, "[n, len(df)]")
    run = agent.start("Go")
    until(lambda: any(each.message == "in" for each in list(run._record.progress.values())))
    run.cancel()
    assert ended(run).state == "cancelled" and statuses(run) == ["success", "cancelled"]
    assert not of_type(run, "tool_call")[1].was_cut_off
    again = agent.run(resume=run)
    assert results(again)[-1] == "[3, 3]" and run.apply().applied == ("n",)
    until(lambda: set(psutil.Process().children()) <= children)


def test_a_refused_call_keeps_nothing_and_costs_the_copy_only_if_it_changed_a_variable(data):
    refused = "; df.to_csv('out.csv')"
    first, _, same, _, after = told(
        data,
        "import os; os.getpid()",
        "import math; new = df.dropna()" + refused,
        "assert 'new' not in globals(); os.getpid()",
        "df['b'] = 1" + refused,
        "list(df)",
    )
    assert (same, after) == (first, '["a"]')


def test_the_latest_printed_line_is_shown_while_the_code_runs():
    run = agent_on({"time": time}, "print('working'); time.sleep(600)").start("Go")
    until(lambda: any(each.message == "working" for each in list(run._record.progress.values())))
    run.cancel()
    assert ended(run).state == "cancelled"


def test_a_timeout_costs_one_call():
    run = run_on({"time": time}, "n = 1", "time.sleep(600)", "n", timeout=5)
    assert statuses(run) == ["success", "error", "success"] and "timed out" in results(run)[1]


def test_after_a_restart_it_resumes_in_the_sandbox_and_can_be_applied(main):
    main["limit"] = 1
    with pytest.raises(QuotaExceeded) as raised:
        agent_on(None, "n = len(df)", "m = n + limit").run("Go", quota=Quota(steps=2))
    new_kernel(first := raised.value.run)
    del main["limit"]
    with pytest.warns(UserWarning, match="the tool `python` changed"):
        run = agent_on(None, "k = n + 1", sandbox=False).run(resume=first.id, quota=Quota(steps=9))
    assert "an earlier call failed this time: NameError" in results(run)[-1] and "k" not in main
    assert run.apply().applied == ("n", "k")
    new_kernel(run)
    del main["n"], main["k"]
    assert "Apply" in buttons(live(Handle(load_run(run.id))))
    assert load_run(run.id).apply().differs == () and main["k"] == 4


def test_a_chats_next_turn_starts_from_the_kernel_and_the_model_is_told(data):
    model = ScriptedModel([code("n = 1; df['b'] = 2"), "Done.", code("list(df)"), "Done."])
    chat = Agent(model, tools=[python(namespace=data, sandbox=True)]).chat()
    first, second = chat.run("One"), chat.run("Two")
    assert results(second) == ['["a"]']
    assert "These variables no longer exist: n" in model.requests[2].messages[-1].text
    assert "made in the sandbox" in model.requests[2].messages[-1].text
    assert first.apply().applied == ("df", "n")


def test_a_call_outside_is_approved_and_later_calls_see_what_it_made(data, person, tmp_path):
    (tmp_path / ".far").mkdir()
    db = data["db"] = sqlite3.connect(tmp_path / ".far/a.db")
    db.execute("create table t as select 5 as n")
    query = "df['a'] *= 2; rows = db.execute('select n from t').fetchall()"
    answer(person)
    run = run_on(
        data, "k = 1", query, code(query, outside=True), "[k, rows, df.a[0]]", approve="auto"
    )
    assert results(run)[-1] == "[1, [[5]], 2.0]"
    assert [[part.new for part in each.preview.parts] for each in person.questions] == [[query]]
    assert "k" not in data and offer_of(run).steps == ("k = 1",)
    assert run.undo().restored == ("df", "rows")
    db.close()


def test_a_call_outside_that_builds_on_the_sandbox_shows_and_runs_that_code_first(data, person):
    answer(person)
    run = run_on(data, "k = 1", code("m = k + 1", outside=True), "k + m")
    assert [part.new for part in person.questions[0].preview.parts] == ["k = 1", "m = k + 1"]
    assert results(run)[-1] == "3" and not offer_of(run).is_open
    assert run.undo().restored == ("k", "m")
    person.answer = lambda question: Deny(question_id=question.id)
    run = run_on(data, "k = 1", code("m = k + 1", outside=True))
    assert "k" not in data and offer_of(run).is_open


def test_with_nobody_there_nothing_runs_outside_and_the_run_goes_on(data):
    run = run_on(data, code("n = 1", outside=True), "n = 2", approve="auto")
    assert "nobody is there" in results(run)[0] and run.state == "succeeded" and "n" not in data


def test_an_approval_can_send_the_run_to_the_sandbox_or_hold_for_the_run(data, person):
    answer(person, sandbox=True)
    agent = agent_on(data, "a = 1", "b = a + 1", sandbox=False)
    run = agent.run("Go")
    assert len(person.questions) == 1 and "a" not in data and len(offer_of(run).steps) == 2
    specs = [each.tools[0].parameters["properties"] for each in agent.model.requests]
    assert ["outside" in each for each in specs] == [False, True, True]
    answer(person, for_run=True)
    for count in (2, 3):
        run_on(data, "a = 1", "b = a + 1", sandbox=False)
        assert len(person.questions) == count and data["b"] == 2


def test_the_approval_card_offers_the_sandbox_only_for_a_tool_that_has_one(data, person):
    def choices(*replies, **options):
        run = agent_on(data, *replies, sandbox=False, **options).start("Go")
        until(lambda: run._record.questions)
        found = buttons(live(Handle(run)))
        run.cancel()
        ended(run)
        return {"Use the sandbox", "Allow for this run"}.intersection(found)

    assert choices("n = 1") == {"Use the sandbox", "Allow for this run"}
    send = tool(needs_approval=True, name="send")(lambda: None)
    assert choices(call("send"), tools=[send]) == {"Allow for this run"}


def test_sub_agents_share_the_sandbox_and_other_tools_results_reach_it(data):
    def fetch():
        return pd.DataFrame({"n": range(100)})

    clerk = agent_on(data, "b = a + len(fetch_result)", sandbox=False, name="clerk")
    run = run_on(
        data,
        "a = 1",
        call("fetch"),
        call("clerk", prompt="Add"),
        "b",
        tools=[fetch, clerk],
        approve="auto",
    )
    assert results(run)[-1] == "101" and "b" not in data
    assert run.apply().applied == ("a", "b")


def test_each_row_of_a_batch_has_a_sandbox_of_its_own():
    def reply(request):
        last = request.messages[-1]
        return last.text if last.role == "tool" else code("seen.append(1); len(seen)")

    seen = []
    agent = Agent(
        ScriptedModel(itertools.repeat(reply)),
        tools=[python(namespace={"seen": seen}, sandbox=True)],
    )
    table = agent.batch(pd.DataFrame({"n": range(3)}), "Count {n}").run().output
    assert table["output"].tolist() == ["1"] * 3 and not seen


def test_the_card_applies_undoes_and_discards(data, tmp_path, monkeypatch):
    monkeypatch.delenv("TMPDIR", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    save = "import os; df.to_csv(os.environ['TMPDIR'] + '/out.csv')"
    run, page = run_on(data, "n = len(df)", save), Frontend()
    card = LiveCard(Handle(run), page, interactive=True)
    page.click("Keep files")
    data["n"] = 0
    page.click("Apply")
    page.wait_for(lambda: "Nothing was applied: n changed" in page.page.text)
    del data["n"]
    page.click("Discard")
    page.wait_for(lambda: "discarded" in page.page.text)
    assert Path("out.csv").exists() and "n" not in data and "Apply" not in buttons(page.page)
    card.close()

    (run := run_on(data, "m = 1", save)).apply()
    assert {"Discard", "Discard files"}.intersection(buttons(live(Handle(run)))) == {
        "Discard files"
    }

    data |= {"time": time, "pause": 0}
    run, page = run_on(data, "n = len(df)\nwhile pause: time.sleep(0.01)"), Frontend()
    card = LiveCard(Handle(run), page, interactive=True)
    data["pause"] = True
    page.click("Apply")
    until(lambda: "n" in data)
    page.click("Stop")
    page.click("Undo")
    assert "n" not in data
    card.close()


def test_a_replay_applies_nothing_by_itself_and_asks_if_it_was_applied_before(main, monkeypatch):
    def again():
        new_kernel()
        main.pop("n", None)
        return Agent(ScriptedModel([]), tools=[python(sandbox=True)], replay=True).run("Go")

    run_on(None, "n = len(df)", replay=True)
    run, page = again(), Frontend()
    assert run.usage.replayed == 2 and "n" not in main and not run._record.notes
    card = LiveCard(Handle(run), page, interactive=True)
    page.click("Apply")
    page.wait_for(
        lambda: "Applied the changes" in page.page.text and "Stop" not in buttons(page.page)
    )
    card.close()
    assert "nobody to ask" in again()._record.notes[0] and "n" not in main

    person = Person(monkeypatch)
    person.answer = lambda question: Submit(question_id=question.id, values={"choice": 0})
    unsubscribe = subscribe(person.hear)
    try:
        run = again()
    finally:
        unsubscribe()
    assert main["n"] == 3 and person.questions[0].preview.parts[0].new == "n = len(df)"
    assert run.undo().restored == ("n",)
    assert not again()._record.notes


def test_a_change_that_cannot_be_undone_stays_so_when_it_is_joined_with_another():
    lost, plain = Change("a", "changed", restorable=False), Change("a", "changed")
    for changes in ([lost, plain], [plain, lost], [lost, Change("a", "deleted")]):
        assert not net(changes)[0].restorable
    assert net([plain, plain])[0].restorable
