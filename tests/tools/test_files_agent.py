"""The tools under a real agent."""

import pytest

from jupyter_agent import Agent, Quota, QuotaExceeded
from jupyter_agent._core.commands import Approve, Deny
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import files


def results(run):
    return [item for item in run.items if item.type == "tool_result"]


def test_a_file_counts_once_when_its_text_goes_to_the_model(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.txt").write_text(f"text of {name}")
    reads = [call("read_file", path=f"{name}.txt") for name in "bxbac"]
    model = ScriptedModel([call("search_files", text="of a"), *reads, "done"])
    with pytest.raises(QuotaExceeded) as raised:
        Agent(model, tools=[files(tmp_path)], quota=Quota(files=2)).run("go")
    assert raised.value.limit == "files"
    *before, last = results(raised.value.run)
    assert [result.error is None for result in before] == [True, True, False, True, True]
    assert "text of c" not in last.text


def test_each_run_counts_afresh(tmp_path):
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "b.txt").write_text("b")
    a, b = (call("read_file", path=name) for name in ("a.txt", "b.txt"))
    model = ScriptedModel([a, "done", a, b, "done"])
    agent = Agent(model, tools=[files(tmp_path)], quota=Quota(files=1))
    agent.run("first")
    with pytest.raises(QuotaExceeded):
        agent.run("second")


def test_one_agent_reads_one_folder_and_writes_another(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "in/a.txt").write_text("source")
    calls = [
        call("read_file", path="a.txt"),
        call("out_write_file", path="a.txt", content="copy"),
        call("out_read_file", path="a.txt"),
    ]
    tools = [files(tmp_path / "in"), files(tmp_path / "out", write=True, name="out")]
    run = Agent(ScriptedModel([calls, "done"]), tools=tools, approve="auto").run("go")
    texts = {result.name: result.text for result in results(run)}
    assert (texts["read_file"], texts["out_read_file"]) == ("source", "copy")


def test_a_write_waits_for_approval_with_its_diff(tmp_path, person):
    (tmp_path / "a.txt").write_text("old\n")
    person.answer = lambda question: Deny(question_id=question.id)
    model = ScriptedModel([call("write_file", path="a.txt", content="new\n"), "done"])
    Agent(model, tools=[files(tmp_path, write=True)]).run("go")
    (diff,) = person.questions[0].preview.parts
    assert (diff.old, diff.new, (tmp_path / "a.txt").read_text()) == ("old", "new", "old\n")


class Drafts:
    def before_call(self, run, call, arguments):
        return {**arguments, "path": arguments["path"].replace("c.txt", "b.txt")}


@pytest.mark.parametrize(
    ("answers", "asked", "written"),
    [
        (["b.txt", "no"], ["a.txt", "b.txt"], []),
        (["b.txt", "yes"], ["a.txt", "b.txt"], ["b.txt"]),
        (["a.txt"], ["a.txt"], ["a.txt"]),
        (["../b.txt", "yes"], ["a.txt", "a.txt"], ["a.txt"]),
        (["c.txt", "yes", "no"], ["a.txt", "c.txt (new file)", "b.txt"], []),
    ],
)
def test_an_edited_write_does_only_what_a_diff_has_shown(tmp_path, person, answers, asked, written):
    left = iter(answers)

    def answer(question):
        if (said := next(left)) == "no":
            return Deny(question_id=question.id)
        edit = None if said == "yes" else {"path": said, "content": "new"}
        return Approve(question_id=question.id, arguments=edit)

    person.answer = answer
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("old")
    model = ScriptedModel([call("write_file", path="a.txt", content="new"), "done"])
    Agent(model, tools=[files(tmp_path, write=True)], middleware=[Drafts()]).run("go")
    assert [each.preview.parts[0].title for each in person.questions] == asked
    assert [each.name for each in tmp_path.glob("*.txt") if each.read_text() == "new"] == written


def test_always_allow_covers_the_writes_to_one_folder(tmp_path, person):
    person.answer = lambda question: Approve(question_id=question.id, always=True)
    asked = []
    for name in ("drafts", "drafts", "contracts"):
        (tmp_path / name).mkdir(exist_ok=True)
        model = ScriptedModel([call("write_file", path="a.txt", content="new"), "done"])
        Agent(model, tools=[files(tmp_path / name, write=True)]).run("go")
        asked.append(len(person.questions))
    assert asked == [1, 1, 2]
