"""Answers that cost nothing: those of other jobs, and those of a recording."""

import json
import os
from pathlib import Path
from typing import Literal

import pydantic
import pytest

from jupyter_agent import Agent, ConfigError, Price, delete_run, history, load_run
from jupyter_agent._runs import recordings
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.host import SCRIPT, Cell, Host
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import call
from tests.batches.helpers import answering, asked
from tests.cards.fakes import saved
from tests.support.chat_server import HttpError


def remote(server, **options):
    options = {"base_url": server.base_url, "price": Price(1, 1)} | options
    return Agent("openai-chat:test", **options)


def labels(agent, rows="ab", prompt="Label {}", **options):
    return agent.batch(list(rows), prompt, **options).run().output["output"].tolist()


def test_another_name_pays_for_nothing_twice_and_counts_nothing_twice(server, capsys):
    server.script("old")
    first = remote(server).batch(list("ab"), "Label {}").run()
    server.script("new")
    job = remote(server).batch(list("abc"), "Label {}", name="second")
    second = job.run()
    assert second.output["output"].tolist() == ["old", "old", "new"]
    assert "Other jobs gave 2 rows" in capsys.readouterr().err
    assert (len(server.requests), history().requests.sum()) == (3, 3)
    assert second.output["_usd"].tolist() == [0, 0, pytest.approx(second.usage.usd)]
    delete_run(first)
    RUNS.start_afresh()
    assert load_run(second.id).output["output"].tolist() == ["old", "old", "new"]
    assert labels(remote(server)) == ["new", "new"]  # deleting is a way to start afresh


def test_reuse_false_asks_anew_once_and_changes_no_other_job(server):
    server.script("old")
    assert labels(remote(server), name="1") == labels(remote(server), name="2") == ["old", "old"]
    server.script("new")
    for _ in range(2):
        assert labels(remote(server), name="2", reuse=False) == ["new", "new"]
    assert (labels(remote(server), name="1"), len(server.requests)) == (["old", "old"], 4)
    with pytest.raises(ConfigError, match="True or False"):
        labels(remote(server), reuse="no")


def look(word: str):
    return word


class Idle:
    def before_run(self, run, prompt):
        pass


@pytest.mark.parametrize("both", [{"tools": [look]}, {"middleware": [Idle()]}, {}])
def test_no_answer_is_taken_where_more_than_the_question_may_decide_it(server, both):
    labels(remote(server, **both), name="1")
    other = both or {"base_url": f"{server.origin}/other/v1"}
    labels(remote(server, **other), name="2")
    assert len(server.requests) == 4


@pytest.fixture
def folder(monkeypatch):
    monkeypatch.setattr(SCRIPT, "recordings", None)
    monkeypatch.setattr(recordings, "_latest", {})
    RUNS.start_afresh()
    return Path("recorded")


@pytest.fixture
def elsewhere(monkeypatch, home):
    def elsewhere(mode="only"):
        monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-{mode}")
        monkeypatch.setenv("JUPYTER_AGENT_REPLAY", mode)

    return elsewhere


def the_file(folder):
    (file,) = folder.iterdir()
    return file


@pytest.mark.filterwarnings("ignore:1 row of")
@pytest.mark.parametrize("mode", ["", "only"])
def test_a_recording_gives_the_same_table_with_an_empty_store(folder, elsewhere, mode):
    rows, options = ["é", "b", "", "b"], {"tools": [look]}
    answering(**options).batch(rows, "{}.").run()
    assert recordings.record_in("recorded") == 1  # named after the job has run
    failing = answering(lambda text: "" if text == "c." else text, **options)
    before = failing.batch([*rows, "c"], "{}.").run().output
    data = the_file(folder).read_bytes()
    lines = [json.loads(line) for line in data.splitlines()[1:]]
    assert [(line["row"], line.get("output")) for line in lines] == [
        *[("", "."), ("b", "B."), ("c", None), ("é", "É.")]
    ]
    the_file(folder).write_bytes(data := b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    elsewhere(mode)
    agent = answering(price=None, **options)
    run = agent.batch([*rows, "c"], "{}.").run()
    assert run.output.drop(columns="_usd").equals(before.drop(columns="_usd"))
    assert (asked(agent), run.output["_usd"].sum(), the_file(folder).read_bytes()) == ([], 0, data)


RATE = 1


def scaled(number):
    return number * RATE


def rate():
    return scaled(1)


@pytest.mark.parametrize("mode", ["", "only", "keep"])
def test_a_recording_is_not_served_after_what_a_tool_reads_has_changed(
    folder, home, monkeypatch, mode
):
    def run(store, **options):
        monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-{store}")
        agent = answering(lambda text: call("rate") if text == "a" else text, tools=[rate])
        return labels(agent, prompt="{}", **options), set(asked(agent))

    recordings.record_in("recorded")
    assert run(1) == (["1", "b"], {"a", "b"})
    data = the_file(folder).read_bytes()
    with monkeypatch.context() as other_python:
        other_python.setattr("jupyter_agent._batches.grounds.portable.PYTHON", "cpython-30")
        for module in ("_reach.reach", "_batches.grounds.basis"):
            name = f"jupyter_agent.{module}.steps_of"
            other_python.setattr(name, lambda function: function.__name__)
        assert (run(2), the_file(folder).read_bytes()) == ((["1", "b"], set()), data)
    monkeypatch.setitem(globals(), "RATE", 2)
    if mode == "only":
        monkeypatch.setenv("JUPYTER_AGENT_REPLAY", "only")
        with pytest.raises(
            ConfigError, match="1 row of 2, since there has been a change in `RATE`"
        ):
            run(3)
    if mode:
        assert run(3, on_change="keep") == (["1", "b"], set())
    else:
        assert run(3) == (["2", "b"], {"a"})
        assert run(4) == run(1) == (["2", "b"], set())  # the first store has the old answer


def test_a_recording_names_what_a_tool_reads_without_its_value(folder):
    customer = "Moriarty"

    def region():
        return os.environ.get("REGION", customer[0])

    recordings.record_in("recorded")
    labels(
        answering(lambda text: call("region") if text == "a" else text, tools=[region]), prompt="{}"
    )
    text = the_file(folder).read_text()
    assert ["$REGION" in text, "`customer`" in text, customer in text] == [True, True, False]


class Suffix:
    def __init__(self, text):
        self.text = text

    def before_run(self, run, prompt):
        return prompt + self.text


def test_a_recording_is_not_served_after_middleware_has_changed_or_gone(folder, home, monkeypatch):
    recordings.record_in("recorded")
    for store, (suffix, sent) in enumerate([("!", 2), ("?", 2), ("?", 0), ("", 2), ("", 0)]):
        monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-{store}")
        agent = answering(middleware=[Suffix(suffix)] if suffix else [])
        assert labels(agent, prompt="{}") == [f"A{suffix}", f"B{suffix}"]
        assert len(asked(agent)) == sent


def test_a_recording_asks_about_what_changed_while_it_was_made(folder, home, monkeypatch):
    def reply(text):
        monkeypatch.setitem(globals(), "RATE", 2)
        return call("rate") if text in "ab" else text

    def run(value, store):
        monkeypatch.setitem(globals(), "RATE", value)
        monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-{store}")
        return labels(agent := answering(reply, tools=[rate]), prompt="{}"), len(asked(agent))

    recordings.record_in("recorded")
    assert [run(1, 1), run(1, 2), run(2, 3)] == [(["2", "2"], sent) for sent in (4, 0, 0)]
    with pytest.raises(ConfigError, match="A change in `RATE` may have outdated"):
        run(3, 4)


def test_stored_answers_are_recorded_and_the_folder_outranks_the_store(folder):
    labels(answering())
    RUNS.start_afresh()
    assert recordings.record_in("recorded") == 0
    labels(agent := answering())
    the_file(folder).write_text(the_file(folder).read_text().replace("LABEL A", "pulled"))
    assert (labels(agent), asked(agent)) == (["pulled", "LABEL B"], [])


def test_naming_the_folder_late_leaves_out_a_cells_drafts(folder, monkeypatch):
    for prompt in ("Draft {}", "Final {}"):
        monkeypatch.setattr(Host, "cell", lambda self, prompt=prompt: Cell("cell", prompt))
        labels(answering(), prompt=prompt)
    recordings.record_in("recorded")
    assert the_file(folder).name.startswith("final-")


def test_a_recording_needs_no_key_and_no_choice_of_model(folder, elsewhere, server, monkeypatch):
    recordings.record_in("recorded")
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "a1B2" * 12)
    server.script(f"It is {key}")
    before = labels(remote(server), ["x" * 100 + key])
    assert "a1B2" not in the_file(folder).read_text()
    monkeypatch.delenv("OPENAI_API_KEY")
    server.script(HttpError(401))
    elsewhere()
    for agent in (Agent(), remote(server)):
        assert labels(agent, ["x" * 100 + key]) == before
    assert len(server.requests) == 1
    header = saved(Handle(Agent().batch(["x" * 100 + key], "Label {}").run())).select_one(".ja-who")
    assert header.text.strip() == "openai-chat:test"


@pytest.mark.parametrize("has_folder", [True, False])
def test_under_only_a_miss_names_what_changed_and_sends_nothing(folder, monkeypatch, has_folder):
    labels(answering(), "z")
    RUNS.start_afresh()
    if has_folder:
        recordings.record_in("recorded")
    labels(answering())
    monkeypatch.setenv("JUPYTER_AGENT_REPLAY", "only")
    agent, other = answering(), answering(instructions="Be brief.")
    new = "z" if has_folder else "c"  # which only this machine's store has
    with pytest.raises(ConfigError, match=f"1 row of 3, since .*changed, as has '{new}'"):
        labels(agent, "ab" + new)
    with pytest.raises(ConfigError, match=r"2 rows of 2, since .* in its prompt\."):
        labels(agent, prompt="Name {}")
    with pytest.raises(ConfigError, match=r"in its instructions\."):
        labels(other)
    assert (labels(agent), asked(agent), asked(other)) == (["LABEL A", "LABEL B"], [], [])


def test_a_copy_beside_the_original_writes_a_file_of_its_own(folder, monkeypatch):
    recordings.record_in("recorded")
    for name, rows in (("a.ipynb", "ab"), ("b.ipynb", "abc")):
        Path(name).touch()
        monkeypatch.setattr(Host, "notebook_path", lambda self, name=name: Path(name))
        labels(answering(), rows)
    lines = [file.read_text().splitlines() for file in folder.iterdir()]
    assert {json.loads(each[0])["notebook"]: len(each) - 1 for each in lines} == {
        "a.ipynb": 2,
        "b.ipynb": 1,
    }


class Mood(pydantic.BaseModel):
    mood: Literal["good", "bad"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"format": 1', '"format": 2', "has format 2.*Upgrade"),
        ('"notebook": ""', '"notebook": "../x"', "Line 1: `notebook`"),
        ('"row"', '"items": [], "row"', "Line 2: `items` does not belong"),
        ('"row"', '"usd": 1, "row"', "twice"),
        ('"row"', '"rests_on": {"x": 1}, "row"', "`x` is missing, or of the wrong type"),
        ('"row"', '"trials": {"5": {"output": 1, "usd": 0}}, "row"', "does not fit its type"),
        ('"key": "', '"key": "x', "not a digest"),
        ('{"row"', '<<<<<<< HEAD\n{"row"', "Line 2: This is not a line of JSON"),
        ('"good"', "[" * 40 + "]" * 40, "nested deeper"),
        ('"good"', "[" * 10**5, "nested deeper"),
        ('"good"', '"goood"', "for 'a' does not fit its type"),
        ('{"mood": "good"}', "null", "does not fit its type"),
    ],
    ids=range(12),
)
def test_a_damaged_recording_is_refused_whole(folder, elsewhere, old, new, problem):
    recordings.record_in("recorded")
    agent = answering(lambda _: '{"mood": "good"}', output=Mood)
    agent.batch(["a"], "{}").run()
    the_file(folder).write_text(the_file(folder).read_text().replace(old, new))
    elsewhere("")
    with pytest.raises(ConfigError, match=problem):
        agent.batch(["a"], "{}").run()
    assert len(asked(agent)) == 1
