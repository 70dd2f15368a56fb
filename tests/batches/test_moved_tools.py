"""The same source compiles to other bytecode in a file than in a cell, and that is no change."""

from pathlib import Path

import pytest

from jupyter_agent import ConfigError
from jupyter_agent._batches.definition import outline, tools_with
from jupyter_agent._reach.sources import as_recorded
from jupyter_agent._runs import recordings
from jupyter_agent._runs.host import SCRIPT
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._runtime.calls.bytecode import bytecode_of
from jupyter_agent.testing import call
from tests.batches.cells import as_stored_by_a_release, ask, cell, with_older_bases
from tests.batches.helpers import answering, asked
from tests.batches.moved import IN_ELSE, IN_TRY, TOOLS, in_file, in_kernel


def test_the_two_ways_do_compile_differently():
    assert bytecode_of(in_file(TOOLS[0])) != bytecode_of(in_kernel(TOOLS[0]))


@pytest.mark.parametrize("options", [{"name": "rates"}, {}, {"reuse": False}])
@pytest.mark.parametrize("source", TOOLS)
def test_a_move_is_free_and_an_edit_pays_for_the_rows_that_called_it(source, options):
    edited = source.replace("floor", "ceil")
    assert ask(in_kernel(source), **options) == ("1", ["call", "plain"])
    assert ask(in_file(source), **options) == ("1", [])
    assert ask(in_file(edited), **options) == ("2", ["call"])
    assert ask(in_kernel(edited), **options) == ("2", [])
    assert ask(in_file(source), **options) == ("1", [])


@pytest.mark.parametrize("source", TOOLS)
def test_a_move_is_free_and_an_edit_pays_without_source_too(source):
    def executed(source):
        RUNS.start_afresh()
        exec(source, space := {"__name__": "cells"})
        return space["rate"]

    assert ask(in_kernel(source, has_source=False)) == ("1", ["call", "plain"])
    assert [ask(executed(source)), ask(in_file(source))] == [("1", []), ("1", [])]
    assert ask(executed(source.replace("floor", "ceil"))) == ("2", ["call"])


def test_a_release_that_kept_no_steps_asks_where_there_is_no_source(monkeypatch):
    with monkeypatch.context() as patch:
        with_older_bases(patch)
        ask(in_kernel(TOOLS[0], has_source=False))
    exec(TOOLS[0], space := {"__name__": "cells"})
    with pytest.raises(ConfigError, match=r"change in `rate` may have outdated .* 1 row"):
        ask(space["rate"])


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_statement_that_leaves_a_try_is_an_edit(has_source, is_recorded, record):
    if is_recorded:
        record()
    tools = [in_kernel(each, has_source=has_source) for each in (IN_TRY, IN_ELSE)]
    assert len({each.__globals__["read"].__code__.co_code for each in tools}) == 1
    assert ask(tools[0]) == ("1", ["call", "plain"])
    assert ask(tools[1]) == ("2", ["call"])


def test_a_new_name_for_a_variable_is_no_edit():
    source = "def rate():\n  one = 1\n  return one"
    assert ask(in_file(source))[1]
    assert ask(in_file(source.replace("one", "it"))) == ("1", [])


def test_an_edit_to_a_function_with_the_same_bytecode_leaves_the_others_rows():
    source = "def same(x): return x\ndef rate(): return same(1)\n"
    source += "def twin(y): return y\ndef other(): return twin(1)\n"
    paid = []
    for text in (source, source.replace("return y", "return -y")):
        tools = list(map(cell(text).get, ("rate", "other")))
        agent = answering(
            lambda text: call("rate") if text == "row" else text, tools=tools, approve="auto"
        )
        agent.batch(["row"], "{}").run()
        paid.append(bool(asked(agent)))
    assert paid == [True, False]


@pytest.mark.parametrize("members", ["lambda: 1", "Rate()", "(0, lambda: 1)", "[Rate()]"])
def test_a_large_container_moves_from_a_cell_to_a_module_for_free(members):
    source = "class Rate:\n  def __init__(self): self.n = 1\n"
    source += f"d = [{members} for _ in range(101)]\ndef rate(): return len(d)"
    assert ask(cell(f"__name__ = '__main__'\n{source}")["rate"])[1]
    assert ask(in_file(source)) == ("101", [])


def test_the_order_of_a_set_in_a_large_container_is_no_change():
    source = "from fractions import Fraction as F\nd = [{F(@), F(8 - @)}] * 101\n"
    spaces = [cell(source.replace("@", n) + "def rate(): return len(d)") for n in "08"]
    assert list(spaces[0]["d"][0]) != list(spaces[1]["d"][0])
    assert [ask(space["rate"])[1] for space in spaces] == [["call", "plain"], []]


def test_two_lambdas_on_one_line_are_told_apart():
    space = cell("both = lambda: 1, lambda: 2\ndef rate(): return pick()")
    for pick in space["both"]:
        space["pick"] = pick
        assert ask(space["rate"])[0] == str(pick())
    first, second = space["both"]
    assert as_recorded(first) != as_recorded(second)


@pytest.fixture
def record(monkeypatch):
    monkeypatch.setattr(SCRIPT, "recordings", None)
    monkeypatch.setattr(recordings, "_latest", {})
    RUNS.start_afresh()
    return lambda: recordings.record_in("recorded")


def test_a_moved_tools_recording_serves_another_store(record, home, monkeypatch):
    ask(in_kernel(TOOLS[1]))
    RUNS.start_afresh()
    record()
    assert ask(in_file(TOOLS[1])) == ("1", [])
    monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-other")
    assert ask(in_kernel(TOOLS[1])) == ("1", [])
    assert ask(in_file(TOOLS[1].replace("floor", "ceil"))) == ("2", ["call"])


@pytest.mark.parametrize("first", [True, False])
def test_a_recording_serves_with_and_without_source(first, record, home, monkeypatch):
    record()
    ask(in_kernel(TOOLS[0], has_source=first))
    monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-other")
    assert ask(in_kernel(TOOLS[0], has_source=not first)) == ("1", [])
    assert ask(in_file(TOOLS[0].replace("floor", "ceil"))) == ("2", ["call"])


def test_a_releases_recording_still_serves(record, home, monkeypatch):
    def with_source(agent, *rest):
        return outline(agent, *rest) | {"tools": tools_with(agent, as_recorded)}

    record()
    with monkeypatch.context() as patch:
        with_older_bases(patch)
        patch.setattr("jupyter_agent._batches.recorded.outline", with_source)
        patch.setattr("jupyter_agent._batches.grounds.basis.Grounds.has_code", lambda *_: False)
        ask(in_kernel(TOOLS[1]))
    (file,) = Path("recorded").glob("*.jsonl")
    monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-other")
    assert ask(in_file(TOOLS[1])) == ("1", [])
    assert list(Path("recorded").glob("*.jsonl")) == [file]


@pytest.mark.parametrize("is_recorded", [False, True])
def test_an_edit_counts_once_its_file_is_loaded_again(is_recorded, record):
    if is_recorded:
        record()
    loaded, edited = in_file(TOOLS[0]), TOOLS[0].replace("floor", "ceil")
    ask(loaded)
    Path(loaded.__code__.co_filename).write_text(edited)
    assert [ask(loaded), ask(in_file(edited))] == [("1", []), ("2", ["call"])]


@pytest.mark.parametrize("options", [{"name": "rates"}, {}, {"reuse": False}])
@pytest.mark.parametrize(
    ("store_format", "has_source", "doubt", "doubted"),
    [
        (3, True, "the tools or the version of Python may", ["call", "plain"]),
        (4, True, "`rate` may", ["call"]),
        (4, False, "the tools or the version of Python may", ["call", "plain"]),
    ],
)
@pytest.mark.parametrize("choice", ["keep", "redo"])
def test_a_releases_job_asks_once_about_other_bytecode(
    store_format, has_source, doubt, doubted, choice, options, monkeypatch
):
    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch, store_format)
        ask(in_kernel(TOOLS[0], has_source=has_source), **options)
    for _ in range(2):
        with pytest.raises(ConfigError, match=doubt):
            ask(in_file(TOOLS[0]), **options)
    paid = ask(in_file(TOOLS[0]), on_change=choice, **options)[1]
    assert paid == ([] if choice == "keep" else doubted)
    assert ask(in_file(TOOLS[0]), **options) == ("1", [])
    assert ask(in_file(TOOLS[0].replace("floor", "ceil")), **options)[0] == "2"


@pytest.mark.parametrize("store_format", [3, 4])
def test_a_job_that_has_gone_on_with_other_tools_asks_no_more(store_format, monkeypatch):
    def described(words):
        return in_file(f"def rate():\n  '{words}'\n  return 1")

    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch, store_format)
        ask(described("First."), name="rates")
    with pytest.raises(ConfigError, match="the tools or the version of Python may"):
        ask(described("Second."), name="rates")
    assert ask(described("Second."), name="rates", on_change="keep") == ("1", [])
    assert ask(described("Third."), name="rates") == ("1", ["call", "plain"])


def test_another_unnamed_job_does_not_settle_a_releases_answers(monkeypatch):
    other = "def other(): return 5"
    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch)
        ask(in_kernel(TOOLS[0]))
        patch.setattr("jupyter_agent._batches.work.find_kin", lambda *given: [])
        ask(cell(other)["other"], "other")
    assert ask(cell(other)["other"], "other") == ("5", [])
    with pytest.raises(ConfigError, match="the tools or the version of Python may"):
        ask(in_file(TOOLS[0]))


@pytest.mark.parametrize("store_format", [3, 4])
def test_a_releases_job_with_the_same_bytecode_needs_no_question(store_format, monkeypatch):
    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch, store_format)
        ask(in_kernel(TOOLS[0]), reuse=False)
    assert ask(in_kernel(TOOLS[0]), reuse=False) == ("1", [])


def test_an_edit_that_autoreload_patches_in_is_known_by_its_source():
    loaded, edited = in_file(TOOLS[0]), TOOLS[0].replace("floor", "ceil")
    ask(loaded)
    Path(path := loaded.__code__.co_filename).write_text(edited)
    exec(compile(edited.splitlines()[1], path, "exec"), patch := {})
    loaded.__code__ = patch["rate"].__code__
    assert [ask(loaded), ask(in_file(edited))] == [("2", ["call"]), ("2", [])]
    assert as_recorded(loaded) == as_recorded(in_file(edited))


def test_an_installed_tools_edit_is_seen_under_the_same_version(monkeypatch):
    monkeypatch.setattr("jupyter_agent._reach.objects.is_users", lambda space: False)
    answers = [ask(in_file(f"def rate(): return {n}")) for n in (1, 2, 2)]
    assert answers == [("1", ["call", "plain"]), ("2", ["call"]), ("2", [])]
