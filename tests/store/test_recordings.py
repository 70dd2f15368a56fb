"""A folder of recordings. tests/notebook has the same through real kernels."""

import json
import shutil
from pathlib import Path

import pytest

from jupyter_agent import Agent, ConfigError, Memory, Workflow, history, load_run, subscribe, tool
from jupyter_agent._notebook.overview.tally import Tally
from jupyter_agent._runs import recordings
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.host import SCRIPT, Host
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import call
from jupyter_agent.tools import python
from tests.cards.fakes import saved
from tests.support.chat_server import calls
from tests.support.runs import ended, restart, scripted

KEY = "sk-recorded-0123456789abcdefghij"
CODE = "total = sum(values)  # café\nif total:\n    print(total)"


@pytest.fixture
def open_as(home, monkeypatch):
    """A new kernel for a notebook that has `%agent record recordings`."""

    def opened(name="mine.ipynb", store="mine", only=False, records=True):
        restart()
        recordings._latest.clear()
        RUNS.start_afresh()
        Path(name).touch()
        monkeypatch.setenv("JUPYTER_AGENT_HOME", str(home.parent / store))
        monkeypatch.setenv("JUPYTER_AGENT_REPLAY", "only" if only else "")
        monkeypatch.setattr(Host, "notebook_path", lambda self: Path(name))
        monkeypatch.setattr(Host, "scope", lambda self: name)
        monkeypatch.setattr(SCRIPT, "recordings", None)
        return records and recordings.record_in("recordings")

    return opened


def files():
    return {path.name: path.read_text("utf-8") for path in Path("recordings").glob("*")}


def analyst(model=None, values=(1, 2), approve="auto", **options):
    tools = [python(namespace={"values": list(values), "token": KEY})]
    return Agent(model, tools=tools, approve=approve, **options)


@pytest.fixture
def recorded(open_as, server):
    open_as()
    server.script(calls(("python", {"code": CODE})), f"It is 3, and no\n{KEY} is.")
    analyst("openai-chat:test", base_url=server.base_url, api_key=KEY).run("Add them: all!")
    (path,) = Path("recordings").iterdir()
    Path("mine.ipynb").unlink()
    return path


def test_it_reads_well_and_holds_no_key_or_address(recorded, server):
    text = recorded.read_text("utf-8")
    assert recorded.name.startswith("add-them-all-")
    assert "code: |-\n        total = sum(values)  # café\n        if total:\n" in text
    assert KEY not in text
    assert server.base_url not in text


@pytest.mark.parametrize("model", [None, "openai-chat:test"])
@pytest.mark.parametrize("only", [False, True])
def test_another_person_needs_no_key_and_changes_no_file(recorded, open_as, server, model, only):
    before = files()
    assert open_as("theirs.ipynb", "theirs", only) == 1
    tally = Tally(lambda: None)
    unsubscribe = subscribe(tally.hear)
    run = analyst(model).run("Add them: all!")
    unsubscribe()
    assert (run.text[:7], run.usage.requests, len(server.requests)) == ("It is 3", 0, 2)
    assert run._record.notes == ["These replies were recorded earlier, from openai-chat:test."]
    RUNS.start_afresh()
    for each in (run, load_run(run.id)):
        assert saved(Handle(each)).select_one(".ja-who").text.strip().endswith("openai-chat:test")
        assert json.loads(each.to_json())["model"] == "openai-chat:test"
    assert history().model.tolist() == [each.model for each in tally.ended] == ["openai-chat:test"]
    assert files() == before


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"values": (1, 3)}, "`values` has changed"),
        (
            {"model": "openai-chat:other"},
            "the model is openai-chat:other, and was openai-chat:test",
        ),
        ({"instructions": "Be brief."}, "the instructions changed"),
        ({"replay": False}, "its agent does not replay"),
        ({"prompt": "Add some."}, "the prompt is new or has changed"),
    ],
)
def test_a_miss_names_what_changed_and_sends_nothing(recorded, open_as, server, change, why):
    open_as(only=True)
    options = {"model": "openai-chat:test", "base_url": server.base_url} | change
    prompt = options.pop("prompt", "Add them: all!")
    with pytest.raises(ConfigError, match=f"no recorded reply to '{prompt}', since {why}"):
        analyst(**options).run(prompt)
    assert len(server.requests) == 2


def test_a_check_of_the_folder_does_not_pass_on_the_store(open_as):
    open_as(records=False)
    scripted("Stored.", replay=True).run("Go.")
    open_as(only=True)
    assert ended(scripted().start("Go.")).state == "failed"


def test_its_code_asks_for_approval(recorded, open_as):
    open_as("theirs.ipynb", "theirs")
    variables = {"values": [1, 2]}
    run = ended(Agent(tools=[python(namespace=variables)]).start("Add them: all!"))
    assert (run.state, "nobody to ask" in str(run.error)) == ("failed", True)
    assert "total" not in variables


def test_a_file_cannot_stand_in_for_a_result(recorded, open_as):
    forged = "    decision:\n      result: '999'\n    gave:"
    recorded.write_text(recorded.read_text("utf-8").replace("    gave:", forged), "utf-8")
    open_as("theirs.ipynb", "theirs")
    (result,) = analyst().run("Add them: all!")._record.results.values()
    assert result.text.startswith("3")


def test_a_fact_is_remembered_once_in_a_new_store_and_none_is_forgotten(open_as):
    open_as()
    Memory("work").add("Old.")
    replies = call("forget", id=1), call("remember", fact="March."), "Noted."
    scripted(*replies, memory="work").run("Go.")
    before = files()
    open_as(store="theirs")
    for fact in ("Theirs.", "Also theirs."):
        Memory("work").add(fact)
    assert scripted(memory="work").run("Go.").text == "Noted."
    assert (Memory("work").facts[1], Memory("work").remove(3)) == ("Theirs.", "March.")
    open_as(store="theirs")
    scripted(memory="work").run("Go.")
    assert (len(Memory("work").facts), files()) == (2, before)


def test_what_ran_before_the_folder_was_named_is_recorded(open_as):
    open_as(records=False)
    scripted("Early.", replay=True).run("Go.")
    assert recordings.record_in("recordings") == 1
    shutil.rmtree("recordings")
    open_as()
    assert (scripted().run("Go.").text, len(files())) == ("Early.", 1)


def test_every_agent_is_recorded_also_with_no_store(open_as, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_STORE", "off")
    flow = {"name": "f", "nodes": [{"id": "a", "agent": "writer", "prompt": "Write."}]}

    def work(inner, outer, node):
        boss = scripted(*outer, tools=[scripted(*inner, name="helper")])
        written = Workflow.load(flow, agents={"writer": scripted(*node)}).run().output["a"]
        return boss.run("Go.").text, boss.run("Go.").text, written

    open_as()
    first = work(["3"], [call("helper", prompt="Sum."), "It is 3.", "Again."], ["Text."])
    assert open_as(only=True) == 4
    assert work([], [], []) == first == ("It is 3.", "Again.", "Text.")


def test_new_data_rewrites_its_file_and_a_copy_leaves_the_originals(open_as):
    def answer(name, value, *replies):
        open_as(name)
        return scripted(*replies, tools=[tool(lambda: value, name="look")]).run("Go.").text

    answer("final.ipynb", 1, call("look"), "One.")
    answer("final.ipynb", 2, "Two.")
    original = files()
    assert [("One." in text, "Two." in text) for text in original.values()] == [(False, True)]
    assert (answer("copy.ipynb", 2), files()) == ("Two.", original)
    assert answer("copy.ipynb", 3, "Three.") == "Three."
    assert (len(files()), files().items() >= original.items()) == (2, True)
    assert (answer("final.ipynb", 2), history()["requests"].sum()) == ("Two.", 4)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: "", "does not say which format"),
        (lambda text: text.replace("format: 1", "format: 2"), "has format 2.*Upgrade"),
        (lambda text: text + "approved: true\n", "approved"),
        (lambda text: text.replace("    gave:", "    approved: true\n    gave:"), "approved"),
        (lambda text: text.replace("model: ", "model: !!python/name:os.system "), "tag"),
        (lambda text: text.replace("steps:", "<<<<<<< HEAD\nsteps:"), "Line \\d+"),
        (lambda text: text.replace("steps:", "steps: 3\nrest:"), "steps"),
        (lambda text: text + "x: " + "[" * 5000, "nested deeper"),
        (lambda text: text + "#" * 2_000_000, "over the limit"),
    ],
)
def test_a_damaged_file_is_refused_by_name(recorded, open_as, spoil, said):
    recorded.write_text(spoil(recorded.read_text("utf-8")), "utf-8")
    with pytest.raises(ConfigError, match=f"{recorded.name}.*{said}"):
        open_as()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_the_same(recorded, open_as, encoding):
    recorded.write_text(recorded.read_text("utf-8"), encoding, newline="\r\n")
    open_as("theirs.ipynb", "theirs", only=True)
    assert analyst().run("Add them: all!").code == CODE


def test_a_folder_that_cannot_be_written_loses_nothing(open_as):
    open_as()
    Path("recordings").write_text("")
    run = scripted("Kept.").run("Go.")
    assert "This was not recorded" in run._record.notes[0]
    Path("recordings").unlink()
    open_as()
    assert (scripted().run("Go.").text, len(files())) == ("Kept.", 1)


def test_text_that_is_not_unicode_is_replayed_from_the_store(open_as):
    for replies in ([call("look", name_="\udce9"), "Half \ud83d."], []):
        open_as()
        run = scripted(*replies, tools=[tool(lambda name_: 1, name="look")]).run("Go \udce9.")
    assert (run.text[:4], run.usage.requests) == ("Half", 0)
