"""The same source compiles to other bytecode in a file than in a cell, and that is no change."""

import ast
import itertools
from pathlib import Path

import pytest

from jupyter_agent import ConfigError
from jupyter_agent._batches.sources import as_recorded
from jupyter_agent._runs import recordings
from jupyter_agent._runs.host import SCRIPT
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._runtime.calls.bytecode import bytecode_of
from tests.batches.cells import as_stored_by_a_release, ask, cell

_cells = itertools.count()
# Python compiles `math.floor(x)` in another way when it sees the import.
TOOLS = [
    "import math\ndef rate(): return math.floor(1.5)",
    "import math\ndef down(x): return math.floor(x)\ndef rate(): return down(1.5)",
    "import math\nways = {\n  'down': lambda x: math.floor(x),\n}\n"
    "def rate(): return ways['down'](1.5)",
    "from __future__ import annotations\nimport math\nclass Rates:\n"
    "  @staticmethod\n  def rate(): return math.floor(1.5)\nrate = Rates.rate",
]


def in_file(source):
    RUNS.start_afresh()
    return cell(source)["rate"]


def in_kernel(source, *, has_source=True):
    """IPython compiles each statement on its own."""
    RUNS.start_afresh()
    path, space, flags = Path(f"kernel{next(_cells)}.py").absolute(), {"__name__": "cells"}, 0
    if has_source:
        path.write_text(source)
    for statement in ast.parse(source).body:
        exec(code := compile(ast.Module([statement], []), str(path), "exec", flags), space)
        flags = code.co_flags
    return space["rate"]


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


def test_it_asks_where_only_one_of_the_two_has_source():
    ask(in_kernel(TOOLS[0], has_source=False))
    with pytest.raises(ConfigError, match=r"change in `rate` may have outdated .* 1 row"):
        ask(in_file(TOOLS[0]))
    assert ask(in_kernel(TOOLS[0].replace("floor", "ceil"), has_source=False)) == ("2", ["call"])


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
    ("store_format", "doubt", "doubted"),
    [(3, "the tools or the version of Python may", ["call", "plain"]), (4, "`rate` may", ["call"])],
)
@pytest.mark.parametrize("choice", ["keep", "redo"])
def test_a_releases_job_asks_once_about_other_bytecode(
    store_format, doubt, doubted, choice, options, monkeypatch
):
    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch, store_format)
        ask(in_kernel(TOOLS[0]), **options)
    for _ in range(2):
        with pytest.raises(ConfigError, match=doubt):
            ask(in_file(TOOLS[0]), **options)
    paid = ask(in_file(TOOLS[0]), on_change=choice, **options)[1]
    assert paid == ([] if choice == "keep" else doubted)
    assert ask(in_file(TOOLS[0]), **options) == ("1", [])
    assert ask(in_file(TOOLS[0].replace("floor", "ceil")), **options)[0] == "2"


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
    monkeypatch.setattr("jupyter_agent._batches.grounds.reach._is_users", lambda space: False)
    answers = [ask(in_file(f"def rate(): return {n}")) for n in (1, 2, 2)]
    assert answers == [("1", ["call", "plain"]), ("2", ["call"]), ("2", [])]
