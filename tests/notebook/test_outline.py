"""What the model reads of the notebook, in a shell with no kernel."""

import itertools
import json
import os
import sys
import time
import uuid
from dataclasses import replace

import pytest
from IPython.core.interactiveshell import InteractiveShell
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from traitlets.config import Config

from jupyter_agent import Agent, ContextOverflow, runs
from jupyter_agent._agents.conversation import Conversation
from jupyter_agent._cards.run.sent import draw_sent
from jupyter_agent._cards.wire import MIME
from jupyter_agent._core.context import fitted
from jupyter_agent._notebook.agent import NotebookChat
from jupyter_agent._notebook.magics import AgentMagics
from jupyter_agent._notebook.outline import shown
from jupyter_agent._runs.host import Cell, Host
from jupyter_agent._runs.open_store import open_store
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._runs.verbs import read_start, run_blocking
from jupyter_agent._values.notebooks import read_notebook
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from tests.support.runs import restart

RULE = "Rows from the Zanzibar depot are excluded from revenue."


def note(id, text):
    return new_markdown_cell(text, id=id)


def code(id, text, *outputs, **fields):
    return new_code_cell(text, id=id, outputs=list(outputs), **fields)


def printed(text):
    return new_output("stream", text=text)


def big(count=500):
    return [
        code(f"c{n}", f"step_{n} = df[df.n > {n}]\n" * 12, printed(f"{n} rows\n" * 50))
        if n % 3
        else note(f"n{n}", f"## Part {n}\n" + "Here we look at the next slice. " * 10)
        for n in range(count)
    ]


class Desk:
    """A user, their notebook and a model that only says that it is done."""

    def __init__(self, path, monkeypatch):
        self.path, self.is_live = path, False
        self.settings = Host().settings()  # with the test's own store
        self.shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
        self.shell.history_manager.outputs.clear()  # which all shells share
        self.magics = AgentMagics(self.shell)
        self.shell.register_magic_function(self.magics.ask, "cell", "agent")
        self.reply, self.cell = lambda request: "Done.", None
        self.model = ScriptedModel(itertools.repeat(lambda request: self.reply(request)))
        self.use()
        monkeypatch.setattr(Host, "settings", lambda host: self.settings)
        monkeypatch.setattr(Host, "cell", lambda host: self.cell)
        monkeypatch.setattr(Host, "notebook", lambda host: self._notebook())

    def _notebook(self):
        if self.path.exists():
            return replace(read_notebook(self.path), is_live=self.is_live)
        return None

    def use(self, **options):
        self.magics._notebook.agent = Agent(self.model, **{"replay": False, **options})

    def save(self, *cells, age=0):
        self.path.write_text(json.dumps(new_notebook() | {"cells": list(cells)}))
        os.utime(self.path, (time.time() - age,) * 2)

    def run(self, id, text):
        self.cell = Cell(id, str(self.shell.execution_count)) if id else None
        return self.shell.run_cell(text, store_history=True, cell_id=id)

    def ask(self, id, options="", question="Why?"):
        """What the turn added."""
        self.run(id, f"%%agent -o run {options}\n{question}").raise_error()
        return self.model.requests[-1].messages[-1].text.removesuffix(question)

    @property
    def request(self):
        return "\n".join(message.text for message in self.model.requests[-1].messages)

    @property
    def last(self):
        return self.shell.user_ns["run"]


@pytest.fixture
def desk(home, tmp_path, monkeypatch):
    monkeypatch.delattr("sys.last_value", raising=False)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell replaces it
    return Desk(tmp_path / "n.ipynb", monkeypatch)


def test_an_output_that_no_replay_could_check_is_not_sent(desk):
    desk.save(
        code("above", "len(old)", printed("1200")),
        code("ask", "%%agent\nWhy?"),
        code("below", "len(new)", printed("3400")),
    )
    told = desk.ask("ask")
    assert "1200" in told and "len(new)\n<output cut/>" in told and "3400" not in told


def test_a_small_notebook_goes_whole_and_without_our_own_cells(desk):
    card = new_output("display_data", {MIME: {"run_ids": []}, "text/plain": "an old card"})
    plot = new_output("display_data", {"image/png": "AAAA", "text/plain": "<Figure>"})
    desk.save(
        note(
            "0a1b2c3d-0000-4000-8000-000000000000", f"{RULE} ![](data:image/png;base64,{'A' * 99})"
        ),
        code("load", "%load_ext jupyter_agent"),
        code("work", "agent.run('x'); plot()", card, plot, printed("\x1b[1m3 rows\n")),
        code("old", "%%agent\nAn old question", printed("an old answer")),
        code("ask", "%%agent\nWhy?"),
        code("empty", ""),
        code("bad", "1 / 0", new_output("error", ename="ZeroDivisionError", evalue="by zero")),
    )
    assert desk.ask("ask").split("\n\n")[1:] == [
        f"<note id=0a1b2c3d>\n{RULE} ![](data:image/png;base64,…)\n</note>",
        "<code id=work after=0a1b2c3d unrun>\nagent.run('x'); plot()\n"
        "<output>\n[An image]\n3 rows\n</output>\n</code>",
        "<code id=bad after=work unrun>\n1 / 0\n<error>ZeroDivisionError: by zero</error>\n</code>",
        "This question is in cell ask, below cell work.",
        "",
    ]
    assert desk.last._record.notes == []


@pytest.mark.parametrize(
    ("kb", "window", "most"), [(16, None, 16_000), (100, None, 100_000), (16, 4096, 2460)]
)
def test_a_big_notebook_keeps_its_bound_its_far_notes_and_shows_each_cut(desk, kb, window, most):
    cells = big()
    cells[150] = note("rule", f"{'Some background. ' * 15}{RULE}" if window is None else RULE)
    cells[240] = note("term", "Churn: no order in 90 days.")
    cells[450] = code("ask", "%%agent\nWhy?")
    desk.save(*cells)
    desk.settings.outline_kb, desk.model.context_window = kb, window
    told = desk.ask("ask", question="What is our churn?")
    assert most / 2 < len(told.encode()) <= most
    assert RULE in told and "no order in 90 days" in told and cells[449].source.strip() in told
    assert cells[200].source.strip() not in told and " cells cut …]" in told
    absent = 499 - told.count("<note id=") - told.count("<code id=")
    assert f"you have {absent} left out" in told
    assert [f"has {absent} left out" in each for each in desk.last._record.notes] == [True]
    sent = "".join(each.html for each in draw_sent(desk.last._record, 0, "").children[1].children)
    assert sent.count("&lt;code id=") == told.count("<code id=")
    assert desk.ask("ask", question="What is our churn?") == told  # the chat branched
    assert desk.ask(None, question="What is our churn?").count("This question is in no cell") == 1
    assert desk.ask(None, question="What is our churn?") == ""


def test_later_turns_send_what_changed(desk):
    a, b, c = note("a", RULE), code("b", "x = 1"), code("c", "y = 2")
    desk.save(a, b, c)
    whole = desk.ask("q1")
    assert desk.ask("q2") == ""
    desk.save(note("a", "Nothing is excluded."), b, c)
    assert desk.ask("q3") == "<note id=a>\nNothing is excluded.\n</note>\n\n"
    desk.save(note("a", "Nothing is excluded."), c)
    told = desk.ask("q4")
    assert "disregard them: b\n" in told and "<code id=c after=a" in told and "<note" not in told
    desk.save(a, b, c)
    assert all(text in desk.ask("q5") + desk.request.split("Why?")[-2] for text in (RULE, "x = 1"))
    assert desk.ask("q3") == ""  # run again, it follows q2, when all was as it is now
    assert desk.ask("q6", "--new") == whole


def test_when_most_cells_go_the_model_is_told_the_notebook_again(desk):
    desk.save(note("a", RULE), *big(60))
    desk.ask("q1")
    desk.save(note("a", RULE), code("z", "z = 1"))
    told = desk.ask("q2")
    assert told.startswith("Much of the notebook") and RULE in told and len(told) < 600
    assert desk.ask("q3") == ""


def test_a_failed_turn_counts_as_told_and_ask_again_reads_the_notebook_anew(desk):
    desk.save(note("a", RULE))
    desk.reply = lambda request: RuntimeError("down")
    assert desk.run("q1", "%%agent\nFirst").error_in_exec
    desk.reply = lambda request: "Done."
    assert desk.ask("q2") == "" and desk.request.count(RULE) == 1
    desk.save(note("a", "Nothing is excluded."))
    first = desk.magics._notebook.conversation.runs[0]
    again = replace(first._work, replaces=first)
    run_blocking(again, read_start())
    assert "Nothing is excluded." in desk.request and RULE not in desk.request


def test_a_turn_that_was_stopped_before_it_read_the_notebook_has_told_nothing(desk, monkeypatch):
    desk.save(note("a", RULE))
    with monkeypatch.context() as patch:
        patch.setattr(Host, "notebook", lambda host: runs()[-1].cancel() or time.sleep(30))
        desk.run("q1", "%%agent -o run\nFirst")
    assert desk.last.state == "cancelled" and not desk.model.requests
    assert RULE in desk.ask("q2") and "First" in desk.request


def test_a_stored_chat_knows_what_its_turns_were_told(desk):
    def turn():
        notebook = desk.magics._notebook
        conversation = Conversation("kept", ("here",), open_store())
        conversation.load(notebook.agent)
        run = run_blocking(notebook.turn("Why?", conversation), read_start())
        conversation.wait_until_saved()
        RUNS.forget(run.id)
        return desk.model.requests[-1].messages[-1].text

    desk.save(note("a", RULE), code("b", "x = 1"), code("c", "y = 2"))
    assert RULE in turn()
    desk.save(note("a", RULE), code("b", "x = 1"))
    assert turn() == "These cells were deleted or have changed, so disregard them: c\n\nWhy?"
    assert turn() == "Why?" and desk.request.count(RULE) == 1


def test_notes_outlast_summaries_in_a_small_window(desk):
    desk.save(note("a", RULE), *big(30))
    desk.model.context_window = 4096
    desk.reply = lambda request: (
        "word " * (30 if "running summary" in request.instructions else 400)
    )
    for turn in range(12):
        desk.ask(f"q{turn}")
        assert desk.request.count(RULE) == 1
    chat = NotebookChat(desk.magics._notebook)
    assert any(item.type == "summary" for item in chat.items)
    chat.compact()
    desk.ask("after")
    assert desk.request.count(RULE) == 1


def test_a_summary_keeps_whole_parts_and_many_of_them_starve_no_other_topic():
    context = {"python": "v" * 300} | {f"cells/{n}": str(n % 10) * 100 for n in range(50)}
    kept = fitted(context, 1000)
    assert list(kept) == ["python", *(f"cells/{n}" for n in range(43, 50)), "cells/"]
    assert kept.pop("cells/") == "[… 43 parts of the cells cut …]"
    assert kept.items() <= context.items()


@pytest.mark.parametrize("stated", [None, 2500])
def test_an_outline_that_overflows_an_unknown_window_is_shortened(desk, stated):
    def reply(request):
        overflow = ContextOverflow("Too long.", refused=True)
        overflow.window = stated
        return overflow if len(request.messages[0].text) > 6000 else "Done."

    desk.save(note("a", RULE), *big())
    desk.reply = reply
    assert RULE in desk.ask("q") and len(desk.model.requests) == 2


def test_the_kernel_goes_before_a_saved_file_and_a_page_before_both(desk):
    cells = [
        code("a", "x = 1; x", printed("stale")),
        code("ask", "%%agent\nWhy?"),
        note("z", "End"),
    ]
    desk.run("scratch", "'deleted since'")
    desk.save(*cells)
    time.sleep(0.01)
    desk.run("a", "x = 2; x * 21")
    desk.run("new", "unsaved = x")
    told = desk.ask("ask")
    assert "<code id=a>\nx = 2; x * 21\n" in told and "<code id=new after=a>" in told
    assert "below cell new" in told and "stale" not in told and "deleted" not in told
    desk.is_live = True
    told = desk.ask("ask")
    assert "<code id=a unrun>\nx = 1; x\n<output>\nstale" in told and "unsaved" not in told


def test_a_front_end_without_ids_is_matched_by_text(desk):
    desk.run(None, "x = 1")
    desk.save(code("a", "x = 1"), code("ask", "%%agent -o run \nWhy?"), code("b", "later = 1"))
    told = desk.ask(None)
    assert told.count("x = 1") == 1 and "<code id=a>" in told and "ask, below cell a." in told


def test_with_no_document_the_cells_that_ran_serve_and_a_mended_error_is_taken_back(desk):
    for number in range(5):
        desk.run(f"c{number}", f"x{number} = {number}")
    desk.run("bad", "[][7]")
    told = desk.ask("q1")
    assert "x0 = 0" in told and "last error" in told and "ipython-input" not in told
    desk.run("bad", "[7][0]")
    told = desk.ask("q2")
    assert "mended" in told and "[7][0]" in told and "x0" not in told
    desk.run("bad", "[][7]")
    assert "The user's last error" in desk.ask("q3")


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, "NOTE FAR NEAR OUT OOPS"),
        ({"recent_cells": 0}, ""),
        ({"recent_cells": 1}, "NOTE NEAR OUT OOPS"),
        ({"markdown_cells": False}, "FAR NEAR OUT OOPS"),
        ({"cell_outputs": False}, "NOTE FAR NEAR OOPS"),
        ({"last_error": False}, "NOTE FAR NEAR OUT"),
    ],
)
def test_each_setting_leaves_out_its_part(desk, settings, sent):
    error = new_output("error", ename="OOPS", evalue="")
    desk.save(note("n", "NOTE"), code("a", "FAR"), code("b", "NEAR", printed("OUT"), error))
    for name, value in settings.items():
        setattr(desk.settings, name, value)
    told = desk.ask("q")
    assert [word for word in ("NOTE", "FAR", "NEAR", "OUT", "OOPS") if word in told] == sent.split()
    assert desk.last._record.notes == []


@pytest.mark.parametrize("how", ["values", "setting"])
def test_a_limit_also_takes_out_what_earlier_turns_were_told(desk, how):
    desk.save(note("n", "Quigley left"), code("a", "who = 'Quigley'", printed("Quigley")))
    desk.ask("q1")
    assert desk.request.count("Quigley") == 3
    if how == "values":
        desk.use(tools=[python(namespace={}, values=False)])
    else:
        desk.settings.recent_cells = 0
    desk.ask("q2")
    assert "Quigley" not in desk.request


def test_secrets_leave_notes_code_outputs_and_errors(desk):
    desk.save(
        code("top", "connect(password='swordfish')"),
        note("n", "Log in with password: tiger77 at postgresql://me:hunter2@db/x"),
        code("long", f"api_key = '{'abc123' * 2000}'"),
        *big(40),
        code("a", "print(os.environ['DB_PASSWORD'])", printed("plainword")),
        code("b", "frame", printed("user  password\nana   letmein")),
        code(
            "c",
            "show()",
            printed("as swordfish"),
            new_output("error", ename="E", evalue="swordfish?"),
        ),
    )
    told = desk.ask("q")
    assert "Log in with" in told and "as <hidden>" in told and "E: <hidden>?" in told
    for secret in ("swordfish", "tiger77", "hunter2", "abc123", "plainword", "letmein"):
        assert secret not in told


def test_the_small_model_gets_the_last_error_and_no_cells(desk, monkeypatch):
    assert Agent("local", tools=[python()])._plan(desk.settings).takes_outline is False
    plan = replace(desk.magics._notebook.agent._plan(desk.settings), takes_outline=False)
    monkeypatch.setattr(Agent, "_plan", lambda agent, settings: plan)
    desk.save(*big(30))
    desk.run("bad", "[][7]")
    told = desk.ask("q")
    assert told.startswith("The user's last error") and "<code" not in told


def test_an_answer_from_the_outputs_above_is_replayed_only_while_they_are_the_same(desk):
    desk.use(replay=True)
    desk.is_live = True
    desk.run("read", "1 + 1")
    requests = []
    for number, mean in enumerate([4, 4, 5]):
        restart()
        warning = new_output("stream", name="stderr", text=f"process {number}")
        desk.save(code("read", "1 + 1", printed(f"Wall time: {number} ms\nmean {mean}"), warning))
        desk.ask(f"ask{number}", "--new", "What is the mean?")
        requests.append(desk.last.usage.requests)
    assert requests == [1, 0, 1]
    assert desk.last._record.notes == [
        "The model was asked, since the output of `1 + 1` has changed."
    ]


@pytest.mark.parametrize("uses_tools", [False, True])
def test_with_no_page_an_answer_is_checked_by_the_outputs_that_the_model_saw(desk, uses_tools):
    desk.use(replay=True, tools=[python(namespace={})], approve="auto")
    if uses_tools:
        desk.reply = lambda r: (
            "Done." if r.messages[-1].role == "tool" else call("python", code="1")
        )
    reads = "print(open('data').read())"

    def is_asked(data, **cells):
        restart()
        (desk.path.parent / "data").write_text(data)
        desk.save(*(code(id, text) for id, text in cells.items()), age=9)
        for id, text in cells.items():
            desk.run(id, text)
        desk.save(*(code(id, text) for id, text in cells.items()), age=-9)  # stripped
        desk.ask(uuid.uuid4().hex, "--new")  # the same cell, run again, would be asked anew
        return bool(desk.last.usage.requests)

    log = "import time; print(time.strftime('%Y-%m-%d %H:%M:%S.') + str(time.time_ns()))"
    assert is_asked("mean 4", read=reads, log=log, scratch="print(7)")
    assert "<output>\nmean 4\n" in desk.request
    assert not is_asked("mean 4", read=f"import json\n{reads}  # raw", log=log)
    assert is_asked("mean 5", read=reads)
    assert f"since the output of `{reads}` has changed" in desk.last._record.notes[0]
    assert not is_asked("mean 4", read=reads)
    assert is_asked("mean 4", read="print(open('data').read() * 2)")
    desk.settings.cell_outputs = False
    assert [is_asked(data, other="print(1, open('data').read())") for data in "ab"][1] is False


def test_only_the_time_at_which_a_cell_ran_is_left_out_of_its_output():
    def text(second, ran):
        stamp = time.strftime("%a, %d %b %Y  Time: %H:%M:%S", time.gmtime(second))
        return shown.printed([printed(stamp)], (ran, ran + 1))

    assert text(1e9, 1e9) == text(2e9, 2e9) == "<date>  Time: <time>"
    assert text(1e9, 1e9 + 60) == "Sun, 09 Sep 2001  Time: 01:46:40"
