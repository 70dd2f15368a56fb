"""A replayed turn that ran or read cells, on a real kernel with a stand-in for the page."""

import uuid

import pytest

from tests.support.kernel import running_kernel

SET_UP = """
%load_ext jupyter_agent
import itertools, random, sqlite3
from dataclasses import replace
from pathlib import Path
from jupyter_agent import Agent
from jupyter_agent._notebook.document import ahead
from jupyter_agent._runs.host import current_host
from jupyter_agent._runtime import document
from jupyter_agent._runtime.document import Changed
from jupyter_agent._runtime.model import recorder
from jupyter_agent._values.notebooks import Notebook, NotebookCell
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import notebook

ahead._QUEUED_SECONDS = 600

class Page:
    asking_cell, call_when_free, path, cells = "asks", None, None, {}
    def read(self): return Notebook(cells=tuple(self.cells.values()), is_live=True)
    glance, last_read = read, property(read)
    def read_cell(self, name): return self.cells[name]
    def begin_run(self, cell): return None
    def end_run(self, cell, wait): self.cells['work'] = cell; return True
    def change(self, changes, mode): return Changed({}, [])

page, host = Page(), current_host()
host.document = lambda: page
host.saved_notebook = Page().read
document.finders[:] = [lambda: page]
con = sqlite3.connect(":memory:")
con.executescript("create table t(a); insert into t values (1)")

def ask(prompt, *calls, outputs=True):
    recorder.taken.clear()  # as after a restart
    def reply(request):
        made = sum(each.role == "tool" for each in request.messages)
        return calls[made] if made < len(calls) else request.messages[-1].text
    model, tools = ScriptedModel(itertools.repeat(reply)), [notebook(outputs=outputs)]
    run = Agent(model, tools=tools, approve="auto", replay=True).run(prompt)
    return run.usage.requests, run.text, " ".join(run._record.notes)
"""
RUNS = "call('run_cells', cells=['work'])"
READS = "print(Path('data').read_text())"
APPENDS = "print('x', end='', file=open('log', 'a'), flush=True)"


class Desk:
    def __init__(self, kernel):
        self.kernel, self.data, self.log = kernel, kernel.cwd / "data", kernel.cwd / "log"

    def lay_out(self, prompt, source, *ids):
        self.prompt, self.source, self.ids = prompt, source, ids
        self.data.write_text("old")
        self.log.write_text("")
        self.aside(
            f"Page.cells = {{n: NotebookCell(id=n, kind='code', source={source!r}"
            f" if n == 'work' else 'pass') for n in {ids}}}"
        )

    def aside(self, code):
        return self.kernel.run(code, history=False).printed

    def ask(self, calls=RUNS):
        code = f"answer = ask({self.prompt!r}, {calls})"
        new = uuid.uuid4().hex  # the same cell, run again, would be asked anew
        self.aside(f"page.asking_cell = {new!r}")
        self.aside("page.cells['asks'] = replace(page.cells['asks'], id=page.asking_cell)")
        self.kernel.run(code, cell_id=new, person=False)
        return eval(self.aside("print(answer)"))

    def run_all(self, calls=RUNS):
        self.log.write_text("")
        for name in self.ids:
            if name == "asks":
                answer = self.ask(calls)
            elif name == "work":
                self.work = self.kernel.execute(self.source, cell_id=name)
                shown = [{"output_type": "stream", "name": "stdout", "text": self.work.printed}]
                self.aside(
                    f"done = page.end_run(replace(page.cells['work'], outputs={shown}), True)"
                )
            else:
                self.kernel.run("pass", cell_id=name)
        return answer


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    with running_kernel(cwd=folder, env={"JUPYTER_AGENT_HOME": str(folder / "home")}) as kernel:
        kernel.run(SET_UP)
        yield Desk(kernel)


@pytest.mark.parametrize("ids", ["work asks", "asks work", "asks between work"])
def test_a_cell_that_reads_a_file_is_checked_by_its_output_and_takes_effect_once(desk, ids):
    desk.lay_out(ids, f"{APPENDS}; {READS}", *ids.split())
    assert desk.ask()[0] == 2
    for text, requests in [("old", 0), ("old\n\nand new", 1), ("old\n\nand new", 0)]:
        desk.data.write_text(text)
        made, answer, notes = desk.run_all()
        assert (made, answer) == (requests, f"Cell work ran. Its output:\n{text}")
        assert ("since `run_cells` gave another result" in notes) == bool(requests)
        assert desk.log.read_text() == "x"
        assert ("could not be undone" in desk.work.printed) == ("between" in ids)


def test_a_query_is_free_while_its_rows_are_the_same_and_chance_never_is(desk):
    desk.lay_out("Query", "print(con.execute('select * from t').fetchall())", "work", "asks")
    desk.ask()
    assert desk.run_all()[0] == 0
    desk.aside("con.execute('update t set a = 2')")
    assert desk.run_all()[:2] == (1, "Cell work ran. Its output:\n[(2,)]")
    desk.lay_out("Chance", "print(random.random())", "work", "asks")
    assert [desk.run_all()[0] for _ in range(2)] == [2, 1]


def test_a_cell_that_was_read_before_an_edit_to_another_is_read_again(desk):
    calls = "call('read_cell', cell='work'), "
    calls += "call('edit_cells', action='insert_below', cell='work', source='1')"
    desk.lay_out("Read", READS, "work", "asks")
    assert [desk.run_all(calls)[0] for _ in range(2)] == [3, 0]
    desk.data.write_text("new")
    assert "since `read_cell` gave another result" in desk.run_all(calls)[2]


def test_an_early_cell_that_fails_shows_that_in_its_place_and_is_not_run_twice(desk):
    desk.lay_out("Fail", f"{APPENDS}; 1 / 0", "asks", "work")
    desk.ask()
    assert desk.run_all()[0] == 0
    assert (desk.log.read_text(), desk.work.reply["ename"]) == ("x", "ZeroDivisionError")


@pytest.mark.parametrize("by_agent", [True, False])
def test_an_early_run_is_not_shown_for_one_that_is_asked_for_later(desk, by_agent):
    desk.lay_out(f"Later, {by_agent}", READS, "asks", "work")
    assert [desk.ask()[0] for _ in range(2)] == [2, 0]
    desk.data.write_text("new")
    if by_agent:
        assert "new" in desk.aside(f"print(ask('Anew', {RUNS})[1])")
    else:
        desk.aside("ahead._QUEUED_SECONDS = 0")
        assert desk.kernel.run(READS).printed == "new\n"
        desk.aside("ahead._QUEUED_SECONDS = 600")


def test_a_new_output_is_kept_from_a_model_that_may_no_longer_see_outputs(desk):
    desk.lay_out("Withheld", READS, "work", "asks")
    desk.ask()
    desk.data.write_text("new")
    made, answer, _ = desk.run_all(f"{RUNS}, outputs=False")
    assert (made, answer) == (1, "Cell work ran. The user keeps outputs from you.")


def test_without_a_page_the_kernels_own_record_of_the_output_is_compared(desk):
    desk.lay_out("No page", READS, "first", "work", "asks")  # which takes what we print aside
    desk.ask()
    desk.aside("host.document = lambda: None; finder = document.finders.pop()")
    try:
        assert desk.run_all()[0] == 0
        desk.data.write_text("new")
        assert desk.run_all()[0] == 1
    finally:
        desk.aside("host.document = lambda: page; document.finders.append(finder)")
