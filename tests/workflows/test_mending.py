"""A run that failed or was cut off goes on after a fix, and asks what only a person can know."""

import sys
import time

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from jupyter_agent import ConfigError, Workflow, load_run
from jupyter_agent._cards.views.watcher_view import WatcherScene
from jupyter_agent._cards.widget.static import run_bundle
from jupyter_agent._core.commands import Resume, Submit
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._runtime.calls.functions import options_of
from jupyter_agent._workflows import variables
from jupyter_agent._workflows.editor.editor import Editor
from jupyter_agent._workflows.watching.watcher import _WatcherHandle
from tests.cards.fakes import parsed
from tests.support.runs import ended, scripted, until
from tests.workflows.helpers import failure_of, flow_of, node
from tests.workflows.watching import ONCE, drop

pytestmark = pytest.mark.filterwarnings("ignore:Resuming")

FILE = """\
nodes:
- {id: first, agent: first}
- {id: share, agent: share, input: {by: 0}}
"""
SET_UP = """
from jupyter_agent import *
from jupyter_agent.testing import ScriptedModel
ran = []
def first():
    ran.append("first")
def share(by):
    return 6 / by
agents = {"first": first, "share": share}
"""
LOAD = "flow = Workflow.load('flow.yaml', agents=agents)"


@pytest.fixture(scope="module")
def shell():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell replaces it
        return InteractiveShell(config=Config(HistoryManager={"enabled": False}))


@pytest.fixture
def cell(shell, tmp_path, monkeypatch):
    """Runs a cell, and gives the notebook's variables."""
    monkeypatch.setattr(variables, "current_shell", lambda: shell)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flow.yaml").write_text(FILE)

    def run(code):
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "__main__", shell.user_module)
            shell.run_cell(code).raise_error()
        return shell.user_ns

    run(SET_UP)
    return run


def retry(run):
    return ended(INBOX.follow(run.id, Resume())._run)


def in_the_editor(cell):
    editor = Editor(cell("")["flow"]._latest)
    editor.set("1", "input", "by: 2")
    editor.set("0", "id", "renamed")
    editor.set("", "name", "Another name")
    editor.save("", keep=False)


MENDS = {
    "in the editor": in_the_editor,
    "in the file": f"open('flow.yaml', 'w').write({FILE.replace('0', '2')!r})",
    "the function": "def share(by):\n    return 3",
    "the dict": "agents['share'] = lambda by: 3",
    "another dict": "agents = {'first': first, 'share': lambda by: 3}",
    "loaded again": LOAD.replace("agents=agents", "agents=agents | {'share': lambda by: 3}"),
}


@pytest.mark.parametrize("mend", MENDS)
@pytest.mark.parametrize("way", ["Retry", "resume", "Retry failed"])
def test_a_retry_runs_what_was_mended(cell, tmp_path, home, mend, way):
    names = cell(LOAD)
    if way == "Retry failed":
        (tmp_path / "in").mkdir()
        (tmp_path / "in" / "a.txt").write_text("a")
        watcher = names["flow"].watch("in", settle=0, existing=True, duration=0).wait()
    else:
        failed = failure_of(names["flow"].run).run
    MENDS[mend](cell) if callable(MENDS[mend]) else cell(MENDS[mend])
    if way == "Retry failed":
        assert watcher.retry_failed() == 1
        (output,) = watcher.wait().results["output"]
    else:
        output = (retry(failed) if way == "Retry" else names["flow"].run(resume=failed)).output
    assert (output["share"], names["ran"]) == (3, ["first"])
    assert names["flow"].run().output["share"] == 3


@pytest.mark.parametrize(
    "agent",
    ["tool(share, timeout=9)", "partial(share)", "tool(partial(share), timeout=9)", "sums.share"],
)
def test_a_function_that_was_wrapped_for_the_workflow_is_mended_too(cell, agent):
    define = "def share(by): return {0}\nclass Sums:\n def share(_, by): return {0}\nsums = Sums()"
    cell("from functools import partial\n" + define.format("1 / 0"))
    flow = cell(f"flow = Workflow.load('flow.yaml', agents=agents | {{'share': {agent}}})")["flow"]
    run = failure_of(flow.run).run
    cell(define.format("[][0]"))
    assert "IndexError" in str((run := retry(run)).error)
    cell(define.format(3))
    assert retry(run).output["share"] == 3
    assert options_of(flow._flow.agents["share"]) == ({"timeout": 9} if "tool" in agent else {})


DECORATORS = """
import functools
def bare(function):
    return lambda by: function(by)
class Logged:
    def __init__(self, function): self.function, self.__name__ = function, "logged"
    def __call__(self, by): return self.function(by)
"""


@pytest.mark.parametrize(
    "agent", ["functools.cache(share)", "bare(share)", "tool(bare(share))", "Logged(share)"]
)
def test_a_retry_is_refused_while_a_decorator_holds_the_old_function(cell, agent):
    load = f"flow = Workflow.load('flow.yaml', agents=agents | {{'share': {agent}}})"
    flow = cell(DECORATORS + load)["flow"]
    run = failure_of(flow.run).run
    cell("def share(by): return 6 / by  # as it was")
    run = failure_of(flow.run, resume=run).run
    cell("def share(by): return 3")
    with pytest.raises(ConfigError, match=r"`share` has changed .* load the workflow again"):
        flow.run(resume=run)
    assert cell(load)["ran"] == ["first"]
    assert retry(run).output == {"first": None, "share": 3}


def test_a_retry_is_refused_while_an_agent_holds_an_old_tool(cell):
    cell("writer = Agent(ScriptedModel([ModelError('down')]), tools=[share])")
    source = {"nodes": [node("writer", prompt="Hi")]}
    flow = cell(f"flow = Workflow.load({source}, agents={{'writer': writer}})")["flow"]
    run = failure_of(flow.run).run
    cell("def share(by): return 3")
    with pytest.raises(ConfigError, match="the agent `writer` still holds the old"):
        flow.run(resume=run)
    cell("writer = Agent(ScriptedModel(['Hello']), tools=[share])")
    assert retry(run).output == {"writer": "Hello"}


def test_a_name_that_was_used_again_before_the_load_is_no_mend(cell):
    cell(DECORATORS + "agents['share'] = bare(share)\ndef share(by): return 'another'")
    run = failure_of(cell(LOAD)["flow"].run).run
    assert "ZeroDivisionError" in str(retry(run).error)


def test_a_run_follows_its_renamed_file(cell, tmp_path):
    run = failure_of(cell(LOAD)["flow"].run).run
    (tmp_path / "flow.yaml").rename(tmp_path / "new.yaml").write_text(FILE.replace("0", "2"))
    assert "`flow.yaml` has gone" in (run := retry(run))._record.notes[-1]
    assert cell(LOAD.replace("flow.yaml", "new.yaml"))["ran"] == ["first"]
    assert retry(run).output["share"] == 3


def test_the_later_of_two_mends_counts_but_drops_no_approval(cell):
    run = failure_of(cell(LOAD)["flow"].run).run
    cell("def share(by): return 1 / 0\nagents['share'] = share")
    cell("def share(by): return [][0]")
    assert "IndexError" in str(retry(run).error)
    cell("def share(by): return 3\nagents['share'] = tool(share, needs_approval=True)")
    assert options_of(cell("")["flow"]._latest.renew().agents["share"]) == {"needs_approval": True}


def test_a_watcher_that_is_going_keeps_the_mend_for_later_files(cell, tmp_path, home):
    watcher = cell(LOAD)["flow"].watch("in", settle=0.01)
    (tmp_path / "in" / "a.txt").write_text("a")
    until(lambda: watcher.counts["failed"])
    cell(MENDS["the function"])
    watcher.retry_failed()
    (tmp_path / "in" / "b.txt").write_text("b")
    until(lambda: watcher.counts["done"] + watcher.counts["failed"] == 2)
    assert watcher.counts["done"] == 2


def test_an_agent_and_a_function_in_a_file_are_mended_too(cell, tmp_path):
    (tmp_path / "steps.py").write_text("def check(): return 1 / 0")
    nodes = [node("writer", prompt="Hi"), node("check")]
    cell(f"source = {{'agents': {{'check': {{'function': 'steps.py:check'}}}}, 'nodes': {nodes}}}")
    cell("model = Agent(ScriptedModel([ModelError('down')]))")
    flow = cell("flow = Workflow.load(source, agents={'writer': model})")["flow"]
    run = failure_of(flow.run).run
    cell("model = Agent(ScriptedModel(['Hello']))")
    assert (run := retry(run)).output == {"writer": "Hello"}
    (tmp_path / "steps.py").write_text("def check(): return 1 / 1")
    cell("source['nodes'].append({'id': 'more', 'agent': 'check'})")
    assert (run := retry(run)).output == {"writer": "Hello", "check": 1, "more": 1}
    assert "agent `check` has changed" in run._record.notes[0]


def test_a_variable_that_stands_for_something_else_is_not_followed(cell):
    flows = cell("""
flows = []
for by in (0, 2):
    def share(by, fixed=by):
        return 6 / fixed
    flow = Workflow.load('flow.yaml', agents={"first": first, "share": share})
    flows.append(flow)
""")["flows"]
    run = failure_of(flows[0].run).run
    cell("first = 'No function'; agents = {'other': print}")
    assert "ZeroDivisionError" in str(retry(run).error)


def test_a_mend_with_a_problem_is_refused_and_can_be_tried_again(cell, tmp_path):
    run = failure_of(cell(LOAD)["flow"].run).run
    (tmp_path / "flow.yaml").write_text(FILE.replace("by: 0", "bye: 2"))
    with pytest.raises(ConfigError, match=r"line 3.*takes no `bye`"):
        retry(run)
    (tmp_path / "flow.yaml").write_text(FILE.replace("0", "2"))
    assert retry(run).output["share"] == 3


def test_the_error_and_the_card_say_how_to_resume():
    error = failure_of(flow_of(node("boom")).run)
    way = f'run(resume="{error.run.id}")'
    bundle = run_bundle(Handle(error.run))
    for text in (str(error), bundle["text/plain"], parsed(bundle["text/html"]).text):
        assert text.count(way) == 1
        assert "also after a restart" in text
    assert str(failure_of(error.run.wait)).count(way) == 1


def choosing(person, label, *outputs):
    typed = iter(outputs)
    person.answer = lambda asked: Submit(
        question_id=asked.id,
        values={"choice": asked.choices.index(label)} if asked.choices else {"output": next(typed)},
    )


@pytest.mark.parametrize(
    ("label", "shared"), [("Keep the old output", 0), ("Run again from there", 3)]
)
def test_a_finished_node_that_was_mended_runs_again_if_a_person_says_so(person, label, shared):
    ran = []

    def version(count):
        return flow_of(
            node("aside", "log", input={"name": "aside"}),
            node("count"),
            node("after", "log", input={"name": "after"}),
            node("share", input={"by": "{{count.output}}"}),
            count=count,
            log=lambda name: ran.append(name),
            share=lambda by: 6 / by,
        )

    run_id = failure_of(version(lambda: 0).run).run.id
    RUNS.forget(run_id)
    choosing(person, label)
    for _ in range(2):
        run = ended(version(lambda: 2).start(resume=run_id))
    assert run.output.get("share", 0) == shared
    assert ran == ["aside", "after", *["after"] * bool(shared)]
    (asked,) = person.questions
    assert "`count` has changed" in asked.message and "also repeats `after`." in asked.message


def test_each_stored_attempt_keeps_the_outputs_that_it_had(person):
    def version(name, count):
        return flow_of(node(name, "count"), node("boom"), count=count)

    choosing(person, "Run again from there")
    ids = []
    for name, count in [("a", lambda: 1), ("b", lambda: 1), ("b", lambda: 2), ("b", lambda: 1 / 0)]:
        ids.append(failure_of(version(name, count).run, resume=ids[-1] if ids else None).run.id)
        for each in ids:
            RUNS.forget(each)
    assert [load_run(each).output for each in ids] == [{"a": 1}, {"b": 1}, {"b": 2}, {}]


@pytest.mark.parametrize("way", ["Retry", "Retry failed"])
def test_a_retry_says_that_it_left_out_unsaved_edits(cell, tmp_path, home, way):
    flow = cell(LOAD)["flow"]
    drop(tmp_path / "in", "a")
    failed = failure_of(flow.run).run if way == "Retry" else flow.watch("in", **ONCE).wait()

    def card_after_retry():
        nonlocal failed
        if way == "Retry":
            return run_bundle(Handle(failed := retry(failed)))["text/html"]
        failed.retry_failed()
        return repr(WatcherScene(_WatcherHandle(failed.wait())).draw())

    editor = Editor(flow._latest)
    editor.set("1", "input", "by: 2")
    cell(LOAD)
    assert "left out your unsaved edits" in card_after_retry()
    editor.save("", keep=False)
    assert "unsaved" not in card_after_retry()


def test_a_finished_agent_whose_tool_was_mended_has_changed(person):
    def version(look):
        look.__name__ = "look"
        agents = {"ask": scripted("Yes.", tools=[look]), "fail": lambda: 1 / 0}
        return flow_of(node("ask", prompt="Is it?"), node("fail", needs=["ask"]), **agents)

    run_id = failure_of(version(lambda: 1).run).run.id
    RUNS.forget(run_id)
    choosing(person, "Keep the old output")
    ended(version(lambda: 2).start(resume=run_id))
    assert "`ask` has changed" in person.questions[0].message


def test_one_answer_serves_all_the_files_of_a_watcher(cell, tmp_path, home, person):
    (tmp_path / "flow.yaml").write_text(FILE.replace("0", '"{{first.output}}"'))
    watcher = cell(LOAD)["flow"].watch("in", settle=0.01)
    for name in "abc":
        (tmp_path / "in" / name).write_text(name)
    until(lambda: watcher.counts["failed"] == 3)
    cell("def first():\n    return 2")
    watcher.retry_failed()
    until(lambda: watcher.counts["waiting"] == 3)
    run = watcher._snapshot().going[0][0]
    INBOX.send(run.id, Submit(question_id=run._record.questions[""].id, values={"choice": 1}))
    until(lambda: watcher.counts["done"] == 3)


def cut_off(*later, **keys):
    """A run that was stopped in `pay`, the list of its payments, and a maker of its workflow."""
    paid = []

    def pay():
        paid.append(1)
        while len(paid) == 1:
            time.sleep(0.002)
        return {"receipt": 1}

    def version(name="pay", **changed):
        return flow_of(node(name, "pay", **keys | changed), *later, pay=pay)

    run = version().start()
    until(lambda: paid)
    run.cancel()
    return ended(run), paid, version


@pytest.mark.parametrize("own", [{}, {"quota": {"usd": 1}}])
def test_a_person_can_say_that_a_node_did_happen(person, own):
    schema = {"type": "object", "required": ["receipt"]}
    later = node("echo", input={"receipt": "{{pay.output.receipt}}"})
    run, paid, version = cut_off(later, outputSchema=schema, **own)
    choosing(person, "Fail the node")
    assert "You chose not to run it again" in str(failure_of(version().run, resume=run))
    choosing(person, "It did happen, go on", "{receipt: 7}", "7", '{"receipt": 7}')
    run = version().run(resume=run)
    assert (run.output["echo"], paid) == ({"receipt": 7}, [1])
    assert ["JSON" in each.problem for each in person.questions[-2:]] == [True, False]
    assert "outputSchema" in person.questions[-1].problem


@pytest.mark.parametrize("own", [{}, {"quota": {"usd": 1}}])
@pytest.mark.parametrize(("label", "times"), [("It did happen, go on", 1), ("Run it again", 2)])
def test_an_output_that_nothing_uses_is_not_asked_for(person, own, label, times):
    run, paid, version = cut_off(node("echo"), **own)
    choosing(person, label)
    assert version().run(resume=run).state == "succeeded"
    assert (len(paid), len(person.questions)) == (times, 1)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({}, {}),
        ({}, {"name": "renamed"}),
        ({}, {"quota": {"usd": 1}}),
        ({"quota": {"usd": 1}}, {"name": "renamed"}),
    ],
)
def test_no_mend_makes_a_node_that_was_cut_off_run_unasked(first, then):
    run, paid, version = cut_off(**first)
    for _ in range(2):  # refusing does not make it known
        assert "may have taken effect" in str(failure_of(version(**then).run, resume=run))
    assert paid == [1]


def test_a_workflow_that_is_not_loaded_from_its_file_does_not_read_it(cell, tmp_path):
    stored = Workflow(cell(LOAD)["flow"]._flow)
    run = failure_of(stored.run).run
    (tmp_path / "flow.yaml").write_text(FILE.replace("0", "2"))
    assert "ZeroDivisionError" in str(failure_of(stored.run, resume=run))
