"""The agent reads, edits and runs the cells of the open notebook, and Freeze."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, live
from tests.support.kernel import VERSIONS

pytestmark = pytest.mark.xdist_group("browser")

SET_UP = """
from jupyter_agent._runs.host import current_host
get_ipython().run_line_magic("load_ext", "jupyter_agent")

def use(*replies):
    global agent
    agent = scripted(*replies)
    get_ipython().run_line_magic("agent", "use agent")

def edit(*changes):
    names = ("action", "cell", "source", "kind")
    return call("edit_cells", changes=[dict(zip(names, each)) for each in changes])

def runs_of(*cells):
    return call("run_cells", cells=cells)
"""


def begin(lab, script, **sources):
    """Gives the notebook these cells, by id, and the agent these replies."""
    lab.execute(f"{SET_UP}\nuse({script})")
    lab.page.evaluate(
        """sources => {
            const cells = nb.content.model.sharedModel;
            cells.insertCells(1, sources.map(([id, source]) => ({id, source, cell_type: 'code'})));
            cells.deleteCell(0);
        }""",
        list(sources.items()),
    )


def cells(lab):
    return lab.page.evaluate("nb.content.model.sharedModel.cells.map(cell => cell.toJSON())")


def sources(lab):
    return [cell["source"] for cell in cells(lab)]


def shown(cell):
    return [each.get("text") or each.get("ename") or max(each["data"]) for each in cell["outputs"]]


def type_into(lab, index, text):
    lab.page.evaluate(
        "([at, text]) => nb.content.model.sharedModel.getCell(at).updateSource(0, 0, text)",
        [index, text],
    )


def on_cell(lab, index, command):
    lab.page.evaluate(
        """([at, command]) => {
            nb.content.activeCellIndex = at;
            const cell = nb.content.activeCell.model.sharedModel;
            command === 'undo text' ? cell.undo() : jupyterapp.commands.execute(command);
        }""",
        [index, command],
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_fix_the_cell_above_then_run_cells_after_a_click_and_in_the_background(notebook, version):
    broken = "print('rows')\ndisplay({'image/png': 'AAAA'}, raw=True)\ntotal = sum(mas)\ntotal"
    fixed = broken.replace("mas", "[2, 3]")
    script = f"""
        call("read_cell", cell="broken"), edit(("edit", "broken", {fixed!r})),
        runs_of("broken", "waits", "typo", "last"), "Fixed.",
        call("list_cells"), runs_of("slow"), runs_of("last"), "Ran.",
        call("steps", job="wait"), runs_of("waits"), "Ran."
    """
    waits = "import threading\n%time pass\nawait asyncio.sleep(0)\nthreading.current_thread().name"
    slow = "print('began', flush=True); progress(message='at work'); time.sleep(600)"
    begin(notebook, script, broken=broken, waits=waits, typo="1 +", last="total;", slow=slow)
    on_cell(notebook, 0, "notebook:run-cell")
    expect(notebook.output(0)).to_contain_text("NameError")
    card = notebook.run(f"%%agent --new\nFix the cell above, on {version}")  # or it is replayed
    expect(card.locator(".ja-differs").first).to_have_text("mas")
    expect(card.locator("summary", has_text="edit_cells")).not_to_contain_text("action")
    button(card, "Accept").click()
    expect(card).to_contain_text("Run these 4 cells?")
    button(card, "Approve all").click()
    expect_state(card, "succeeded")
    read, _, ran = notebook.value("told()")
    assert "NameError: name 'mas'" in read
    assert ran.endswith("Cell last was not run.")
    assert notebook.value("len(agent.model.requests[1].messages[-1].attachments)") == 1
    first, awaited, typo, _, _, asked = after = cells(notebook)
    count = first["execution_count"]
    assert [each["execution_count"] for each in (awaited, typo, asked)] == [
        count + n for n in (1, 2, 3)
    ]
    assert shown(first) == ["rows\n", "image/png", "text/plain"]
    assert (shown(typo), len(asked["outputs"])) == (["SyntaxError"], 1)
    assert notebook.value(f"[In[{count}], Out[{count}]]") == [fixed, 5]

    card = notebook.run("%%agent --auto --steps 1\nRun the rest")
    button(card, "Continue").click()
    expect(card).to_contain_text("at work")
    expect(notebook.page.locator(".jp-InputPrompt").nth(4)).to_have_text("[*]:")
    notebook.page.evaluate("nb.sessionContext.session.kernel.interrupt()")
    expect(notebook.output(4)).to_contain_text("KeyboardInterrupt")
    assert shown(cells(notebook)[4]) == ["began\n", "KeyboardInterrupt"]
    for _ in range(2):
        button(card, "Continue").click()
        expect(calls_with(card, "success")).to_have_count(2)
    expect_state(card, "succeeded")
    assert (shown(cells(notebook)[3]), cells(notebook)[3]["execution_count"]) == ([], count + 6)

    card = notebook.run("%%agent --auto --background\nOnce more")
    notebook.execute("gate.put(1); time.sleep(0.3)")
    expect_state(card, "succeeded")
    assert cells(notebook)[1]["execution_count"] > after[1]["execution_count"]
    assert cells(notebook)[1]["outputs"][-1]["data"]["text/plain"] == "'MainThread'"
    nbformat.validate(notebook.save())


def test_a_section_is_accepted_in_part_undone_both_ways_and_frozen(notebook):
    section = """edit(
        ("insert_above", "load", "# Masses", "markdown"), ("edit", "load", "masses = [1, 2]"),
        ("delete", "junk"), ("edit", "note", "## Total 😀", "markdown"),
        ("insert_below", "junk", "unwanted"), ("insert_below", "note", "sum(masses)"))"""
    script = f"{section}, call('python', code='6 * 7'), 'Tidied.', {section}, 'It changed.'"
    begin(notebook, script, load="m=[1,2]", junk="print(m)", note="# total")
    before = sources(notebook)
    prompt = "%%agent --new\nTurn this into a clean section\n\nwith headings"
    card = notebook.run(prompt)
    card.get_by_label("Insert code below cell 2").uncheck()
    expect(button(card, "Accept all")).to_have_count(0)
    button(card, "Accept selected").click()
    button(notebook.page, "Approve").click()
    card = live(notebook.output(4))
    expect_state(card, "succeeded")
    notebook.wait_until_idle()
    tidy = ["# Masses", "masses = [1, 2]", "## Total 😀", "sum(masses)"]
    assert sources(notebook) == [*tidy, prompt]
    expect(notebook.page.get_by_role("heading", name="Total")).to_be_visible()

    on_cell(notebook, 1, "undo text")
    on_cell(notebook, 1, "notebook:undo-cell-action")
    assert sources(notebook) == [*before, prompt]
    on_cell(notebook, 0, "notebook:redo-cell-action")
    type_into(notebook, 3, "mine = ")
    # JupyterLab draws the cells that came back a moment later, which moves the card.
    for text in ("Masses", "Total", "mine"):
        expect(notebook.page.locator(".jp-InputArea", has_text=text).first).to_be_visible()

    frozen = "# Turn this into a clean section\n#\n# with headings\n6 * 7"
    button(card, "Freeze").click()
    assert (sources(notebook)[4:], cells(notebook)[4]["outputs"]) == ([frozen], [])
    on_cell(notebook, 4, "notebook:undo-cell-action")
    button(card, "Undo").click()
    expect(card).to_contain_text("Restored 3 cells.")
    assert sources(notebook) == [*before, "mine = sum(masses)", prompt]

    card = notebook.run("%%agent\nAgain")
    expect(button(card, "Accept all")).to_be_visible()
    type_into(notebook, 1, "# mine\n")
    button(card, "Accept all").click()
    expect(calls_with(card, "error")).to_contain_text("Nothing was changed")
    assert sources(notebook)[:3] == [before[0], "# mine\nprint(m)", before[2]]


def test_run_all_replays_a_turn_that_built_on_a_cell_below_and_runs_that_cell_once(notebook):
    scales = "print('scaled'); masses[0] *= 10; runs_made.append(1)\nmasses"
    script = f"""
        edit(("edit", "load", "masses = [2]; runs_made = []"), ("edit", "below", {scales!r})),
        runs_of("load", "below"), call("python", code="total = sum(masses)\\ntotal"), "It is 20."
    """
    prompt = "%%agent --auto --new -o turn\nScale the masses"
    begin(notebook, script, load="masses = [1]", ask=prompt, between="", below="pass")
    on_cell(notebook, 1, "notebook:run-cell")
    expect_state(notebook.output(1), "succeeded")
    edited = sources(notebook)

    def run_all(between):
        """As after a restart. The same cell, run again, would be asked anew."""
        notebook.execute(
            "from jupyter_agent._runtime.model import recorder; recorder.taken.clear()\n"
            "del masses, total, turn"
        )
        notebook.page.evaluate(
            """([source, between]) => {
                const cells = nb.content.model.sharedModel;
                cells.deleteCell(1);
                cells.insertCell(1, {cell_type: 'code', source, metadata: {trusted: true}});
                cells.getCell(2).setSource(between);
            }""",
            [prompt, between],
        )
        notebook.page.evaluate(
            "jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)"
        )
        assert shown(cells(notebook)[3]) == ["scaled\n", "text/plain"]
        assert sources(notebook) == [*edited[:2], between, edited[3]]
        return notebook.value("[turn.usage.requests, total, masses, len(runs_made)]")

    assert run_all("") == [0, 20, [20], 1]
    card = live(notebook.output(1))
    expect(card.locator(".ja-removed").first).to_contain_text("masses = [1]")
    expect(card).not_to_contain_text("changed since")
    assert run_all("masses[0] += 1") == [0, 20, [30], 1]


def test_a_kernels_first_cell_a_rename_a_second_tab_a_reload_and_a_closed_tab(lab):
    first = """
from jupyter_agent import Agent, runs
from jupyter_agent._runs.host import current_host
from jupyter_agent.testing import ScriptedModel, call
found = current_host().notebook()
print(found.is_live, found.cells[1].source)
here = found.cells[0].id
add = lambda text: call("edit_cells", action="insert_above", cell=here, source=text)
replies = [add("one"), add("two"), call("python", code="6 * 7"), "Done.", add("three"), "No."]
%load_ext jupyter_agent
%agent use Agent(ScriptedModel(replies), tools=[__import__("jupyter_agent.tools").tools.python()])
"""
    lab.open([first, ""])
    type_into(lab, 1, "%%agent\nAdd two")
    on_cell(lab, 0, "notebook:run-cell")
    expect(lab.output(0)).to_have_text("True %%agent\nAdd two")
    lab.name = "renamed.ipynb"
    lab.page.evaluate("name => nb.context.rename(name)", lab.name)
    assert lab.value("str(current_host().notebook().path)") == str(lab.root / lab.name)
    lab.save()
    with lab.another_page() as other:
        other.load("lab/workspaces/other")
        other.open_file(lab.name)
        on_cell(lab, 1, "notebook:run-cell")
        button(lab.page, "Accept").click()
        expect(lab.page.locator(".ja-question")).to_contain_text("two")
        assert (len(cells(lab)), len(cells(other))) == (3, 2)
    lab.save()
    lab.reload()
    button(lab.page, "Accept").click()
    button(lab.page, "Approve").click()
    expect_state(lab.page, "succeeded")
    assert sources(lab) == ["one", "two", first, "%%agent\nAdd two"]

    lab.page.wait_for_function(
        "nb.content.model.cells.get(3).outputs.get(0).data['text/html'].includes('ja-worked')"
    )
    lab.save()
    with lab.another_page() as other:
        other.load("lab/workspaces/other")
        other.open_file(lab.name)
        other.page.wait_for_function("nb.sessionContext.session?.kernel")
        lab.page.evaluate("nb.dispose()")
        other.execute("get_ipython().run_cell_magic('agent', '--auto', 'And a third')")
        assert sources(other)[:3] == ["one", "two", "three"]
        other.save()
        other.close()
        other.open_file(lab.name, start_kernel=False)
        saved = other.output(4).locator(".ja-saved")
        other.page.evaluate("nb.content.scrollToItem(4).then(() => 0)")
        saved.get_by_text("Code that worked").press("Enter")
        type_into(other, 4, "# no longer a request\n")
        expect(button(saved, "Insert as cell")).to_be_visible()
        expect(button(saved, "Freeze")).to_have_count(0)
        on_cell(other, 4, "undo text")
        button(saved, "Freeze").click()
        assert sources(other)[4] == "# Add two\n6 * 7"
