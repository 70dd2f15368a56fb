"""The notebook's tools, on a stand-in for the page. tests/browser has them on a real one."""

import ast
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from jupyter_agent import ConfigError, Quota, tool
from jupyter_agent._core.commands import Approve, Deny
from jupyter_agent._notebook.agent import with_notebook_tools
from jupyter_agent._runs.config import JupyterAgent
from jupyter_agent._runs.host import Host
from jupyter_agent._runtime import document
from jupyter_agent._runtime.document import CellChange, Changed
from jupyter_agent._values.notebooks import Notebook, NotebookCell
from jupyter_agent.testing import call
from jupyter_agent.tools import notebook, python
from jupyter_agent.tools._notebook import running
from tests.support.runs import of_type, restart, results, scripted, statuses
from tests.tools.sandbox.helpers import needs_sandbox

ERROR = {"output_type": "error", "ename": "E", "evalue": "", "traceback": ["KeyError: 'Ana'"]}
PLOT = {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo="}}
LOGIN = 'db = connect(\n    password="hunter2-x",\n    timeout=5,\n)'


def printed(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


class Page:
    asking_cell = "asks"
    call_when_free = None

    def __init__(self, **sources):
        self.cells = [NotebookCell(id=i, kind="code", source=s) for i, s in sources.items()]

    @property
    def sources(self):
        return [cell.source for cell in self.cells]

    def set(self, cell_id, **fields):
        self.cells = [replace(c, **fields) if c.id == cell_id else c for c in self.cells]

    def read(self):
        return Notebook(cells=tuple(self.cells))

    last_read = property(read)

    def read_cell(self, cell_id):
        return next(cell for cell in self.cells if cell.id == cell_id)

    def begin_run(self, cell):
        return None

    def change(self, changes, mode):
        now = {c.id: {"cell_type": c.kind, "source": c.source} for c in self.cells}
        obstacles = {each.id: "edited" for each in changes if now.get(each.id) != each.before}
        undo = []
        for each in () if mode == "check" else changes:
            if each.id in obstacles:
                continue
            ids = [cell.id for cell in self.cells]
            at = ids.index(each.id) if each.before else each.index
            at = ids.index(each.anchor) + (not each.above) if at is None else at
            new = each.after and NotebookCell(
                id=each.id, kind=each.after["cell_type"], source=each.after["source"]
            )
            self.cells[at : at + bool(each.before)] = [new] if new else []
            undo.insert(0, CellChange(id=each.id, before=each.after, after=each.before, index=at))
        return Changed(obstacles, undo)


@pytest.fixture
def page(monkeypatch):
    page = Page(load="df = load()", mean="df.mas.mean()", login=LOGIN, asks="%%agent\nFix it")
    monkeypatch.setattr(document, "finders", [lambda: page])
    return page


def change(action, cell, source=None, **more):
    return {"action": action, "cell": cell, "source": source, **more}


def edit(*changes):
    return call("edit_cells", changes=changes)


def auto(*replies, tools=(), **options):
    return scripted(*replies, "done", tools=[*tools, notebook()], approve="auto", **options)


FIX = change("edit", "mean", "df.mass.mean()")


@needs_sandbox
def test_a_sandboxed_run_asks_before_it_changes_a_cell_even_with_auto(page, person):
    person.answer = lambda question: Deny(question_id=question.id)
    run = auto(edit(FIX), tools=[python(namespace={}, sandbox=True)]).run("go")
    assert "denied" in results(run)[0] and not person.questions[0].may_always


def test_without_a_page_nothing_is_offered_and_a_users_tool_keeps_its_name(page, monkeypatch):
    own = tool(lambda: "mine", name="read_cell")
    assert results(auto(call("read_cell"), tools=[own]).run("go")) == ["mine"]
    monkeypatch.setattr(document, "finders", [])
    agent = auto()
    agent.run("go")
    assert agent.model.requests[0].tools == ()
    with pytest.raises(ConfigError, match="True or False"):
        notebook(outputs="no")


@pytest.mark.parametrize(
    ("settings", "options", "offered"),
    [
        ({}, {}, 5),
        ({"recent_cells": 0}, {}, 1),
        ({"recent_cells": 3}, {}, 1),
        ({"markdown_cells": False}, {}, 1),
        ({}, {"values": False}, 1),
        ({}, {"variables": ["df"]}, 1),
    ],
)
def test_the_magic_gets_no_tool_that_could_read_what_the_user_left_out(
    page, monkeypatch, settings, options, offered
):
    monkeypatch.setattr(Host, "settings", lambda self: JupyterAgent(store=False, **settings))
    agent = scripted("done", tools=[python(namespace={}, **options)])
    with_notebook_tools(agent).run("go")
    assert len(agent.model.requests[0].tools) == offered


def test_cells_are_listed_searched_and_read_in_pages_and_without_secrets(page):
    page.set("mean", outputs=[printed("as hunter2-x\n"), PLOT, ERROR])
    page.set("load", source="x = 1\n" * 1000 + "the_end")
    page.cells += [NotebookCell(id=f"{n:08}-long", kind="raw", source="y " * 99) for n in range(99)]
    calls = [
        call("list_cells"),
        call("list_cells", after="00000097"),
        call("list_cells", search="TIMEOUT"),
        call("list_cells", search="hunter"),
        call("read_cell", cell="mean"),
        call("read_cell", cell="load"),
        call("read_cell", cell="load", offset=5000),
        call("read_cell", cell="0000"),
    ]
    run = auto(calls).run("go")
    first, last, found, secret, failed, start, end, unclear = results(run)
    assert "mean (code, failed): df.mas" in first
    assert "asks (the request that you are answering)" in first
    assert first.splitlines()[-1].endswith(f'after="{first.splitlines()[-2][:8]}".')
    assert last.startswith("00000098 (raw): y")
    assert (found, secret) == ("login (code): timeout=5,", "There is no such cell.")
    assert "as <hidden>" in failed
    assert failed.endswith("KeyError: 'Ana'")
    assert len(of_type(run, "tool_result")[4].attachments) == 1
    assert ("offset=5000" in start, end.endswith("the_end")) == (True, True)
    assert "No cell has the id" in unclear
    assert "hunter2" not in first + failed


@pytest.mark.parametrize("limit", ["outputs", "values", "a parent's values"])
def test_a_limit_on_values_keeps_outputs_errors_and_plots_from_the_model(page, limit):
    page.set("mean", outputs=[printed("Ana\n"), PLOT, ERROR])
    tools = [notebook(outputs=limit != "outputs"), python(values=limit != "values")]
    reader = agent = scripted(call("read_cell", cell="mean"), "done", tools=tools, name="reader")
    if limit == "a parent's values":
        agent = scripted(call("reader", prompt="go"), "done", tools=[reader, python(values=False)])
    agent.run("go")
    told = reader.model.requests[-1].messages[-1]
    assert "df.mas.mean()" in told.text
    assert "Ana" not in told.text
    assert not told.attachments


@pytest.mark.parametrize(
    "arguments",
    [
        {"changes": [FIX]},
        {"changes": FIX},
        {"changes": json.dumps([FIX])},
        FIX | {"kind": None},
        change("edit", "[mean]", "mass", replaces="mas"),
        change("edit", "id=mean", "```python\r\ndf.mass.mean()\r\n```\n", kind="", replaces=""),
        change("edit", "cell mean", "  df.mass.mean()\n", replaces="  df.mas.mean() \n"),
    ],
)
def test_an_edit_is_understood_as_small_models_write_it(page, arguments):
    assert statuses(auto(call("edit_cells", **arguments)).run("go")) == ["success"]
    assert page.sources[1] == "df.mass.mean()"


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (change("edit", "nope", "1"), "No cell has the id"),
        (change("edit", "load"), "Give the `source`"),
        (change("move", "load"), "is not one of"),
        (change("edit", "load", "1", old="load"), "'old' was unexpected"),
        (change("edit", "load", "1", replaces="d"), "is in cell load 2 times"),
        (change("edit", "load", "1", replaces="df=load()"), "The nearest line is 'df = load()'"),
        (change("edit", 2, "1"), "cell 2 has the id mean"),
        (change("delete", "mean"), "two changes"),
        (change("delete", "asks"), "the request that you are answering"),
        (change("edit", "load", "a\n[… 1,200 characters cut …]\nb"), "the mark of a cut"),
        (change("edit", "load", "x" * 200_001), "the limit for one call"),
        (change("edit", "login", 'db = connect(password="<hidden>")'), "stands for a secret"),
        (change("insert_below", "load", '    password="<hidden>",'), "stands for a secret"),
    ],
)
def test_one_wrong_change_refuses_them_all(page, wrong, told):
    before = page.sources
    agent = auto(edit(FIX, wrong), settings={"max_tokens": 60_000}, quota=Quota(tokens=10**6))
    assert told in results(agent.run("go"))[0]
    assert page.sources == before


@pytest.mark.parametrize(
    ("old", "new", "meant"),
    [
        ("timeout=5", "timeout=9", LOGIN.replace("=5", "=9")),
        ("x = 1", "x = 2", 'password = """first\nsecond"""\nx = 2'),
        ("x = 1", "x = 2", 'password = "first"\nx = 2\npassword = "second"'),
    ],
)
def test_an_edit_keeps_the_secrets_that_the_model_never_saw(page, old, new, meant):
    page.set("login", source=meant.replace(new, old))

    def rewrite(request):
        seen = request.messages[-1].text.partition("\n")[2]
        assert "<hidden>" in seen
        return edit(change("edit", "login", seen.replace(old, new)))

    run = auto(call("read_cell", cell="login"), rewrite).run("go")
    assert page.sources[2] == meant
    assert "<hidden>" in of_type(run, "tool_result")[1].display.parts[0].old


def test_several_parts_of_a_cell_are_edited_in_one_call_whatever_their_indent(page):
    page.set("mean", source="def f():  \n    if a:\n        b()\n    return 1")
    fenced = "```python\nf()\n```"
    changes = [
        change("edit", "mean", "if a:\n    c()\n\nd()", replaces="if a:\n    b()"),
        change("edit", "mean", "return 2", replaces="return 1"),
        change("insert_below", "mean", fenced, kind="markdown"),
    ]
    run = auto(edit(*changes)).run("go")
    assert page.sources[1:3] == [
        "def f():  \n    if a:\n        c()\n\n    d()\n    return 2",
        fenced,
    ]
    run.undo()
    assert page.sources[1].endswith("b()\n    return 1")


def test_a_person_takes_some_changes_and_undo_spares_what_they_edited_since(page, person):
    changes = [
        change("insert_below", "load", "# Mass", kind="markdown"),
        change("insert_below", "load", "unwanted"),
        change("insert_below", "load", "df.head()"),
        change("delete", "load"),
        FIX,
    ]
    chosen = iter([{}, {str(n): n != 1 for n in range(5)}])
    person.answer = lambda question: Approve(question_id=question.id, parts=next(chosen))
    run = scripted(edit(*changes), edit(*changes), "done", tools=[notebook()]).run("go")
    assert statuses(run) == ["denied", "success"]
    assert page.sources[:3] == ["# Mass", "df.head()", "df.mass.mean()"]
    assert results(run)[1].endswith("The user rejected: insert_below load 'unwanted'")
    page.set("mean", source="mine")
    report = run.undo(force=True)
    assert page.sources[:3] == ["df = load()", "mine", LOGIN]
    assert repr(report) == "Restored 3 cells.\nCould not restore `cell 2`: it was edited meanwhile."
    assert repr(run.undo()) == "Nothing to undo."


@pytest.mark.parametrize("when", ["thinking", "asking", "stopped", "stopped before any call"])
def test_a_cell_that_the_user_has_edited_meanwhile_is_not_overwritten(page, person, when):
    def at(moment, then):
        if moment == when:
            page.set("mean", source="mine")
        return then

    person.answer = lambda question: at("asking", Approve(question_id=question.id))
    first = call("python", code="1") if when.endswith("call") else call("list_cells")
    replies = first, lambda request: at("thinking", edit(FIX)), "done"
    agent = scripted(*replies, tools=[notebook()])
    stopped = agent.start("go", quota=Quota(steps=1))
    stopped._execution.ended.wait()
    if when.startswith("stopped"):
        page.set("mean", source="mine")
    run = agent.run(resume=stopped, quota=Quota(steps=9))
    assert "Read it with `read_cell` first" in results(run)[-1]
    assert page.sources[1] == "mine"


def test_an_insert_that_is_made_again_finds_its_cells_unless_they_were_edited(page):
    twins = [change("insert_below", "load", "plot()")] * 2
    assert statuses(auto(edit(*twins)).run("go")) == ["success"]
    assert "has that text already" in results(auto(edit(*twins)).run("go"))[0]
    assert page.sources.count("plot()") == 2
    page.set(page.cells[1].id, source="mine")
    auto(edit(*twins)).run("go")
    assert (page.sources.count("plot()"), page.sources.count("mine")) == (2, 1)


@pytest.mark.usefixtures("home")
def test_a_replay_makes_no_edit_neither_one_that_was_made_nor_one_that_was_refused(page):
    def meddle(request):
        page.set("mean", source="mine")
        return edit(FIX)

    restart()
    auto(edit(change("insert_above", "load", "import os")), meddle, replay=True).run("Tidy")
    del page.cells[0]
    restart()
    before, run = page.sources, auto(replay=True).run("Tidy")
    assert (run.usage.requests, statuses(run)) == (0, ["success", "error"])
    assert page.sources == before


def test_a_replayed_card_does_not_spell_out_the_cell_as_it_was_before_the_fix(page):
    for _ in range(2):
        restart()
        run = auto(call("read_cell", cell="mean"), edit(FIX), replay=True).run("Mend")
    read = of_type(run, "tool_result")[0]
    assert ("df.mas.mean()" in read.text, read.display) == (True, "Read when this was first asked.")


@pytest.mark.parametrize("is_below", [False, True])
def test_the_output_of_a_cell_that_was_run_is_replayed_only_on_the_same_data(
    page, monkeypatch, is_below
):
    source, shell = "rows = rows + [0]\ntotal = sum(rows)", SimpleNamespace(user_ns={})
    page.cells.insert(4 if is_below else 0, NotebookCell(id="adds", kind="code", source=source))
    monkeypatch.setattr(running, "current_shell", lambda: shell)

    def run(self, *how):
        exec(source, shell.user_ns)
        return str(shell.user_ns["total"])

    def run_all(rows, *, is_first=False):
        restart()
        shell.user_ns = {"rows": rows}
        if not (is_below or is_first):
            exec(source, shell.user_ns)
        return auto(call("run_cells", cells=["adds"]), replay=True).run(f"Add up, {is_below}")

    monkeypatch.setattr(running.Runner, "_run", run)
    monkeypatch.setattr(running, "tree_of", lambda *given: ast.parse(source))
    assert results(run_all([1, 2], is_first=True)) == ["3"]
    assert run_all([1, 2]).usage.requests == 0
    changed = run_all([1, 5])
    assert (results(changed), changed.usage.replayed) == (["6"], 0)


def test_a_replay_of_a_change_that_was_accepted_in_part_tells_the_model_the_same(page, person):
    person.answer = lambda question: Approve(question_id=question.id, parts={"0": True})
    replies = edit(FIX, change("delete", "load")), "done"
    runs = []
    for _ in range(2):
        restart()
        runs.append(scripted(*replies, tools=[notebook()], replay=True).run("Mend a part"))
    first, again = (of_type(run, "tool_result")[0] for run in runs)
    assert (runs[1].usage.requests, again.text) == (0, first.text)
    assert again.display.parts == first.display.parts


def test_a_traceback_is_read_without_this_machines_folders(page):
    frames = ["File /home/ana/env/site-packages/pandas/frame.py:43, in get()", "  42 ", "E"]
    page.set("mean", outputs=({**ERROR, "traceback": frames},))
    (told,) = results(auto(call("read_cell", cell="mean")).run("go"))
    assert told.endswith("File pandas/frame.py:43, in get()\n  42\nE")


def test_running_needs_approval_of_the_very_code_and_no_agent_cell_runs(page, person):
    def answer(question):
        if len(person.questions) == 1:
            return Deny(question_id=question.id)
        page.set("mean", source="other()")
        return Approve(question_id=question.id)

    person.answer = answer
    page.cells.append(NotebookCell(id="next", kind="code", source="%%agent\nMore"))
    calls = [call("run_cells", cells=cells) for cells in (["load"], "mean", ["asks"], ["next"])]
    denied, edited, *refused = results(scripted(calls, "done", tools=[notebook()]).run("go"))
    assert [question.preview.parts[0].new for question in person.questions] == [
        "df = load()",
        "df.mas.mean()",
    ]
    assert ("denied" in denied, "was edited since it was shown" in edited) == (True, True)
    assert all("is a request to you" in each for each in refused)
