"""A replayed turn that ran or read cells, on a real kernel with a stand-in for the page."""

import contextlib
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
    def change(self, changes, mode):
        for each in changes if mode == "all" else ():
            if each.before:
                self.cells[each.id] = replace(self.cells[each.id], source=each.after["source"])
        return Changed({}, [])

page, host = Page(), current_host()
host.document = lambda: page
host.saved_notebook = Page().read
document.finders[:] = [lambda: page]
PNG = b"\\x89PNG\\r\\n\\x1a\\n"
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

def turn(prompt, *replies):
    recorder.taken.clear()
    agent = Agent(ScriptedModel(replies), approve="auto")
    get_ipython().find_cell_magic("agent").__self__._notebook.agent = agent
    get_ipython().run_cell_magic("agent", "--new -o _run", prompt)
    return _run.usage.requests, _run.text, " ".join(_run._record.notes)
"""
RUNS = "call('run_cells', cells=['work'])"
READS = "print(Path('data').read_text())"
APPENDS = "print('x', end='', file=open('log', 'a'), flush=True)"


class Desk:
    def __init__(self, kernel):
        self.kernel, self.data, self.log = kernel, kernel.cwd / "data", kernel.cwd / "log"

    def lay_out(self, prompt, source, *ids):
        self.prompt, self.source, self.ids = prompt, source, ids
        self.kernel.run("pass")  # which takes back the last test's early run
        self.data.write_text("old")
        self.log.write_text("")
        self.aside(
            f"Page.cells = {{n: NotebookCell(id=n, kind='code', source={source!r}"
            f" if n == 'work' else 'pass') for n in {ids}}}"
        )

    def aside(self, code):
        return self.kernel.run(code, history=False).printed

    @contextlib.contextmanager
    def without_a_page(self):
        self.aside("host.document = lambda: None; finder = document.finders.pop()")
        try:
            yield
        finally:
            self.aside("host.document = lambda: page; document.finders.append(finder)")

    def ask(self, calls=RUNS, by="ask"):
        code = f"answer = {by}({self.prompt!r}, {calls})"
        new = uuid.uuid4().hex  # the same cell, run again, would be asked anew
        self.aside(f"page.asking_cell = {new!r}")
        self.aside("page.cells['asks'] = replace(page.cells['asks'], id=page.asking_cell)")
        self.kernel.run(code, cell_id=new, person=False)
        return eval(self.aside("print(answer)"))

    def run_all(self, calls=RUNS, by="ask"):
        self.log.write_text("")
        for name in self.ids:
            if name == "asks":
                answer = self.ask(calls, by)
            elif name == "work":
                self.work = self.kernel.execute(self.source, cell_id=name)
                shown = [{"output_type": "stream", "name": "stdout", "text": self.work.printed}]
                shown += [{"output_type": "display_data", "data": b} for b in self.work.bundles]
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
    for text, requests in [("old", 0), ("old\n\nand new", 1), ("old", 0), ("old\n\nand new", 0)]:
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


PLOTS = "display({'image/png': PNG + Path('data').read_bytes()}, raw=True)"


@pytest.mark.parametrize("source", [READS, "display(Path('data').read_text())", PLOTS])
def test_without_a_page_what_the_kernel_heard_of_the_output_is_compared(desk, source):
    desk.lay_out(f"No page: {source}", source, "work", "asks")
    desk.ask()
    with desk.without_a_page():
        assert desk.run_all()[0] == 0
        desk.data.write_text("new")
        assert desk.run_all()[0] == 1


@pytest.mark.parametrize("has_page", [True, False])
def test_a_plot_that_was_read_is_compared(desk, has_page):
    reads = "call('read_cell', cell='work')"
    desk.lay_out(f"Read a plot: {has_page}", PLOTS, "work", "asks")
    desk.run_all(reads)
    with contextlib.nullcontext() if has_page else desk.without_a_page():
        assert desk.run_all(reads)[0] == 0
        desk.data.write_text("new")
        assert desk.run_all(reads)[0] == 1


def test_with_no_file_either_a_cell_is_found_among_those_that_have_run(desk):
    desk.lay_out("No file", PLOTS, "work", "asks")
    desk.run_all(f"{RUNS}, 'Done.'", "turn")
    with desk.without_a_page():
        desk.aside("host.saved_notebook = lambda: None")
        try:
            assert desk.run_all("", "turn")[:2] == (0, "Done.")
            desk.data.write_text("new")
            assert desk.run_all("'Anew.'", "turn")[:2] == (1, "Anew.")
        finally:
            desk.aside("host.saved_notebook = Page().read")


def test_a_cell_that_was_run_is_found_by_its_code_once_the_ids_are_replaced(desk):
    desk.lay_out("Stripped", READS, "asks", "work")
    desk.ask(f"{RUNS}, 'Done.'", "turn")
    desk.aside("page.cells['work'] = replace(page.cells['work'], id='1')")
    with desk.without_a_page():
        assert desk.ask("", "turn")[:2] == (0, "Done.")
        desk.kernel.run("pass")
        desk.data.write_text("new")
        assert desk.ask("'Anew.'", "turn")[:2] == (1, "Anew.")


@pytest.mark.parametrize(
    ("said", "edit", "asked"),
    [("It says old.", "+ ''", [0, 1]), ("It says old.", "* 2", [1, 1]), ("Edited.", "* 2", [0, 0])],
)
def test_the_output_of_a_cell_that_the_turn_edited_counts_if_it_was_quoted(desk, said, edit, asked):
    edited = f"{READS[:-1]} {edit})"
    desk.lay_out(f"Edit it: {len(said)} {edit}", READS, "work", "asks")
    desk.run_all(
        f"call('edit_cells', action='edit', cell='work', source={edited!r}), {said!r}", "turn"
    )
    desk.source = edited
    first = desk.run_all("'Anew.'", "turn")[0]
    desk.data.write_text("new")
    assert [first, desk.run_all("'Anew.'", "turn")[0]] == asked
