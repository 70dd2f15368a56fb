"""Chats and jobs follow their notebook, and reach no other."""

import shutil
from pathlib import Path

import pytest

from jupyter_agent import Agent, Price, Quota, QuotaExceeded, Workflow, delete_run, history
from jupyter_agent._runs.open_store import open_store
from jupyter_agent._store.metrics import read_metrics
from jupyter_agent.testing import ScriptedModel, call
from tests.notebook.identity.helpers import ask, chat, label, save, tick

HEAD = {"head": "import os", "more": "import re"}
WORK = {"first": "ask('Heron')", "batch": "paid = label('a', 'b')"}
OWN = HEAD | WORK
NEW = {"new": "ask('2 + 2?')"}


def ids(cells, pattern):
    return {pattern.format(place): text for place, text in enumerate(cells.values())}


@pytest.fixture
def worked(start):
    def worked(name="a.ipynb", cells=OWN):
        save(name, cells)
        return start(name).execute(cells)

    return worked


def reopened(start, name):
    return start(name).run({"unsaved": "1"})


def copy(source, target):
    tick()
    shutil.copy2(source, target)
    tick()


@pytest.mark.parametrize("move", [Path.rename, lambda a, b: (copy(a, b), a.unlink())])
def test_a_rename_or_a_move_to_another_disk_keeps_chats_and_jobs(worked, start, move):
    worked("Untitled.ipynb")
    Path("done").mkdir()
    move(Path("Untitled.ipynb"), "done/b.ipynb")
    assert (reopened(start, "done/b.ipynb").said, label("a", "b", "c")) == (["Heron"], 1)
    assert Path(history().notebook.iloc[-1]).name == "b.ipynb"


def test_a_rename_while_the_kernel_lives_even_before_the_first_save(start):
    save("Untitled.ipynb", {})
    kernel = start("Untitled.ipynb")
    Path("Untitled.ipynb").rename("b.ipynb")
    save("Untitled.ipynb", ids(HEAD | NEW, "other-{}"))
    kernel.execute(OWN)
    save("b.ipynb", OWN)
    assert reopened(start, "Untitled.ipynb").said == []
    assert (reopened(start, "b.ipynb").said, label("a", "b")) == (["Heron"], 0)


@pytest.mark.parametrize("old_goes", [Path.unlink, lambda path: path.rename("b.ipynb")])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.ipynb", OWN, ids(HEAD | NEW, "other-{}")),
        ("a.ipynb", OWN, HEAD | NEW),  # pasted, with their ids
        ("a.ipynb", OWN, {"first": WORK["first"]} | NEW),
        ("a.ipynb", ids(OWN, "{}"), ids(HEAD | NEW, "{}")),  # nbstripout's
        ("Untitled.ipynb", OWN, ids(OWN, "other-{}")),
        ("Untitled.ipynb", OWN, {}),
    ],
)
def test_a_new_notebook_at_an_old_path_gets_nothing(worked, start, name, old, new, old_goes):
    worked(name, old)
    old_goes(Path(name))
    save(name, new)
    assert (reopened(start, name).said, label("a")) == ([], 1)
    if Path("b.ipynb").exists():
        assert reopened(start, "b.ipynb").said == ["Heron"]


def test_notebooks_from_one_template_share_nothing(worked, start):
    save("early.ipynb", OWN)
    worked()
    save("late.ipynb", HEAD | NEW)
    assert reopened(start, "early.ipynb").said == reopened(start, "late.ipynb").said == []


@pytest.mark.parametrize("anew", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "metadata"),
    [
        (OWN, ids(OWN, "{}"), {}),
        (ids(OWN, "{}"), ids({"top": "0"} | OWN, "{}"), {}),
        (OWN, ids({"top": "0", "next": "1"} | OWN, "fresh-{}"), {"jupytext": {}}),
        (OWN, ids(OWN, "fresh-{}"), {}),
    ],
)
def test_new_ids_lose_nothing_and_pile_up_no_turns(worked, start, before, after, metadata, anew):
    worked(cells=before)
    if anew:
        Path("a.ipynb").unlink()
    save("a.ipynb", after, **metadata)
    assert reopened(start, "a.ipynb").said == ["Heron"]
    kernel = start("a.ipynb").execute(after)
    assert (kernel.said, kernel.variables["paid"]) == (["Heron"], 0)


def test_a_notebook_stays_itself_when_nearly_all_its_cells_change(worked, start):
    worked()
    save("a.ipynb", {"head": "import sys"} | NEW)
    assert reopened(start, "a.ipynb").said == ["Heron"]


@pytest.mark.parametrize("first", ["a.ipynb", "b.ipynb"])
def test_a_copy_starts_with_what_the_original_had_and_goes_its_own_way(worked, start, first):
    worked()
    copy("a.ipynb", "b.ipynb")
    for name in (first, *{"a.ipynb", "b.ipynb"} - {first}):
        kernel = reopened(start, name)
        assert (kernel.said, label("a", "b")) == (["Heron"], 0)
        later = {f"{name[0]}-{n}": f"ask('{name[0]}{n}')" for n in range(5)}
        save(name, {"head": "import os"} | later)
        chat().clear()
        kernel.execute(later)
    for name in "ab":
        assert reopened(start, f"{name}.ipynb").said == [f"{name}{n}" for n in range(5)]
    # One turn and two rows before the copy, and five turns in each since.
    assert history().requests.sum() == 13
    counted = open_store().read(lambda db: read_metrics(db, 0)).runs
    assert [kind for _, kind, *_ in counted].count("agent") == 11


def test_resuming_or_deleting_in_a_copy_leaves_the_original(worked, start):
    worked()
    dear = Agent(ScriptedModel(["ok"], price=Price(1e6, 1e6)))
    with pytest.raises(QuotaExceeded):
        dear.chat("main").run("Stopped", quota=Quota(usd=0.01))
    copy("a.ipynb", "b.ipynb")
    reopened(start, "b.ipynb")
    first, stopped = chat()._conversation.runs
    assert chat().run(resume=stopped, quota=Quota(usd=1)).text == "ok"
    delete_run(first)
    label("a", "b")
    delete_run(history().id.iloc[-1])
    assert label("a", "b") == 2
    reopened(start, "a.ipynb")
    assert [run.state for run in chat()._conversation.runs] == ["succeeded", "exhausted"]
    assert label("a", "b") == 0


def test_a_copy_keeps_the_outputs_of_a_workflow_that_a_turn_ran(worked, start):
    flow = Workflow.load({"nodes": [{"id": "a", "agent": "a"}]}, agents={"a": lambda: (1, 2)})

    def report():
        return flow.run().state

    def its_run():
        ((child,),) = chat()._conversation.runs[-1]._record.children.values()
        return child.id

    worked()
    Agent(ScriptedModel([call("report"), "ok"]), tools=[report]).chat("main").run("Report")
    original = its_run()
    copy("a.ipynb", "b.ipynb")
    reopened(start, "b.ipynb")
    assert its_run() != original
    assert flow.inspect(its_run())["output"].tolist() == [(1, 2)]


def test_a_copy_at_the_old_name_does_not_rob_the_renamed_original(worked, start):
    worked()
    Path("a.ipynb").rename("b.ipynb")
    copy("b.ipynb", "a.ipynb")
    reopened(start, "a.ipynb")
    chat().clear()
    assert reopened(start, "b.ipynb").said == ["Heron"]


def test_a_runner_finds_the_work_and_leaves_the_chat_as_it_was(worked, start):
    worked(cells=HEAD | {"open": "n = len(Agent().chat('main').items)"} | WORK)
    ask("Typed")
    cells = HEAD | {"open": "n = len(Agent().chat('main').items)"} | WORK
    for _ in range(2):
        kernel = start().execute(cells)
        assert (kernel.variables["n"], kernel.variables["paid"], kernel.said) == (4, 0, ["Heron"])
    assert reopened(start, "a.ipynb").said == ["Heron", "Typed"]


@pytest.mark.parametrize("saved", [True, False])
def test_runners_keep_a_chat_for_each_notebook_though_all_begin_alike(start, saved):
    head = {"open": "from tests.notebook.identity.helpers import chat\nheld = chat()"}
    notebooks = {name: head | {name: f"held.run('{name}'); paid = label('a')"} for name in "ab"}
    for name, cells in notebooks.items() if saved else ():
        save(f"{name}.ipynb", cells)
    for paid in (1, 0):
        for name, cells in notebooks.items():
            kernel = start().execute(cells)
            assert (kernel.said, kernel.variables["paid"]) == ([name], paid)


def test_a_runner_finds_the_work_beside_an_executed_twin(start):
    save("a.ipynb", OWN)
    start().execute(OWN)
    copy("a.ipynb", "executed.ipynb")
    kernel = start().execute(OWN)
    assert (kernel.said, kernel.variables["paid"]) == (["Heron"], 0)


def test_each_set_of_parameters_has_its_own_jobs_and_turns(start):
    cells = {"work": "ask(f'About {n}'); paid = label(n)"}
    save("a.ipynb", cells)
    for paid in (1, 0):
        for n in (1, 2):
            kernel = start().execute({"injected": f"# Parameters\nn = {n}\n"} | cells)
            assert (kernel.said, kernel.variables["paid"]) == ([f"About {n}"], paid)
    assert history().query("kind == 'batch'").resumed_from.isna().sum() == 2
    assert {Path(each).name for each in history().notebook} == {"a.ipynb"}


def test_a_copy_and_a_runners_branch_start_with_the_notebooks_replies(start):
    def answer(reply):
        return Agent(ScriptedModel([reply]), replay=True).run("Which?").text

    cells = HEAD | {"asks": "answer()"}
    save("a.ipynb", cells)
    start("a.ipynb").run(cells)
    assert answer("old") == "old"
    copy("a.ipynb", "b.ipynb")
    start("b.ipynb").run(HEAD).scope()
    kernel = start("a.ipynb").run(cells)
    assert answer("unused") == "old"
    kernel.run({"asks": "answer()"})
    assert answer("new") == "new"
    start("b.ipynb").run(cells)
    assert answer("paid") == "old"
    start(arguments=["a.ipynb"]).run({"injected": "# Parameters\nn = 1\n"} | cells)
    assert answer("paid") == "new"
