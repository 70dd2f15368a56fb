"""However a variable is edited, undo restores it or names it."""

import decimal
import sys
import threading

import numpy as np
import pandas as pd
import pytest

from jupyter_agent import Agent
from jupyter_agent._runtime.run import execution
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from jupyter_agent.tools._python.undo import frames, states, survey, watch
from jupyter_agent.tools._python.variables import data_variables
from tests.tools import edits
from tests.tools.undoing import agent, changes, do, table

pytestmark = pytest.mark.filterwarnings("ignore")

IMPORTS = """
import array, collections, contextlib, copy, decimal, functools, os, random, sys, threading, types
import logging, warnings, weakref
import matplotlib as mpl, matplotlib.figure, numpy as np, pandas as pd
"""


@pytest.fixture(autouse=True, params=[False, True] if pd.__version__ < "3" else [None])
def mode(request):
    if request.param is None:
        yield
    else:
        with pd.option_context("mode.copy_on_write", request.param):
            yield


def prepared(setup):
    namespace = {"__name__": "__main__"}
    exec(IMPORTS + setup, namespace)
    return namespace


def edited(setup, code, look="x"):
    """The run, its report, and whether things look as before after the undo."""
    namespace = prepared(setup)
    before = repr(eval(look, namespace))
    run = do(namespace, code)
    assert repr(eval(look, namespace)) != before
    report = run.undo()
    return run, report, repr(eval(look, namespace)) == before


def assert_restored(name, *case):
    run, report, as_before = edited(*case)
    assert as_before and name in report.restored
    assert not report.not_restored and not report.unchecked
    assert changes(run)[name][::2] == ("changed", True)


@pytest.mark.parametrize(
    "case",
    [
        *edits.AROUND_COPY_ON_WRITE,
        *edits.CELLS,
        *edits.LABELS_AND_ATTRIBUTES,
        *edits.ARRAYS,
        *edits.OBJECTS,
        *edits.INDIRECT,
    ],
    ids=lambda case: case[1],
)
def test_an_edit_is_listed_and_restored(case):
    assert_restored("x", *case)


@pytest.mark.parametrize(("setup", "code"), edits.WITH_ARROW)
def test_an_edit_to_an_arrow_column_is_restored(setup, code):
    pytest.importorskip("pyarrow")
    assert_restored("x", setup, code)


def test_an_attribute_of_a_table_s_helper_is_restored():
    setup = edits.FLOATS + ".rolling(2)"
    assert_restored("x.window", setup, "x.window = 1", "x.window")


@pytest.mark.skipif(np.__version__ < "2", reason="its state leaves the seed sequence out")
def test_a_generator_spawns_the_same_children_again():
    assert_restored("x", "x = np.random.default_rng(0)", "x.spawn(1)", "x.bit_generator.seed_seq")


@pytest.mark.parametrize(("name", "code", "look"), edits.MODULE_STATE)
def test_the_state_of_a_module_is_restored(monkeypatch, name, code, look):
    monkeypatch.setitem(sys.modules, "own_module", None)
    with decimal.localcontext():
        assert_restored(name, edits.MODULE, code, look)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="it has no `lazy import`")
def test_a_lazy_import_counts_as_what_it_imports(monkeypatch, tmp_path):
    (tmp_path / "own_module.py").write_text("SEEN = []")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "own_module", None)  # so that it is forgotten afterwards
    del sys.modules["own_module"]
    exec("lazy import json, missing_module\nlazy from own_module import SEEN", namespace := {})
    assert data_variables(namespace, None) == {}
    run = do(namespace, "SEEN.append(json.dumps(1))\nif not SEEN: missing_module")
    assert changes(run) == {"SEEN": ("changed", "0 → 1 items", True)}
    assert run.undo().restored == ("SEEN",) and namespace["SEEN"] == []


@pytest.mark.parametrize("setup", edits.THROUGH_A_LIBRARY)
def test_an_edit_through_a_library_s_object_is_restored(setup):
    _, report, as_before = edited(setup, "go()")
    assert as_before and "x" in report.restored
    assert {"via", "go"} & {*report.unchecked, *report.not_restored}


@pytest.mark.parametrize("case", edits.NAMED, ids=lambda case: case[1])
def test_an_edit_that_stays_is_named(case):
    _, report, as_before = edited(*case)
    assert not as_before and "x" not in report.restored
    assert "x" in [*report.unchecked, *report.not_restored]
    assert "Nothing to undo" not in repr(report)


@pytest.mark.parametrize("limit", ["COPY_BYTES", "CHECK_BYTES"])
@pytest.mark.parametrize("case", edits.AROUND_COPY_ON_WRITE, ids=lambda case: case[1])
def test_past_the_limits_an_edit_is_restored_or_named(monkeypatch, limit, case):
    for name in {"COPY_BYTES", limit}:
        monkeypatch.setattr(watch, name, 0)
    run, report, as_before = edited(*case)
    assert as_before or (report.not_restored or (report.unchecked and "x" not in report.restored))
    if limit == "COPY_BYTES":
        assert changes(run)["x"][2] == as_before == ("x" not in report.not_restored)


@pytest.mark.parametrize(
    "code",
    [
        "df.describe(include='all'); df.info(); df.sample(2); df.index.values; df.columns.values",
        "df.text.str.upper(); df.day.dt.year; df.kind.cat.codes; df.set_index('day').resample('D')",
        "words.str.len(); words.index.is_unique; dated['2020']; dated.index.inferred_freq",
        "dated.shift(1, 'D'); stacked.unstack(); stacked.index.values; stacked.loc[1]",
        "list(gappy.index); logging.getLogger('fresh').debug('x')",
        "np.corrcoef(df.a.values, df['a'].to_numpy()); np.setdiff1d(df.a, [1]); df.values",
        "df.apply(lambda row: row.a, axis=1); df.query('a > @limit'); df.merge(df, on='a')",
        "grouped.b.agg(['mean']); pd.crosstab(df.kind, df.a); label(df); record.n",
        "with warnings.catch_warnings():\n    warnings.simplefilter('ignore')",
        "with pd.option_context('display.max_rows', 1): print(df)",
        "import matplotlib.pyplot as plt\ndf.plot(x='a', y='b'); plt.setp(plt.gca(), title='t')",
        "'df' in globals(); vars(record); os.path.join('a', 'b'); sys.version; os.environ.get('A')",
        "import scipy.stats, json; json.dumps({}); np.linalg.norm([1])",
    ],
)
def test_ordinary_analysis_gives_no_report(code):
    namespace = prepared(
        "import dataclasses\nlimit = 1; lock = threading.Lock(); words = pd.Series(['a'])\n"
        "dated = pd.Series(1, pd.date_range('2020', periods=3))\n"
        f"stacked = {edits.LEVELS[4:]}\nlog = logging.getLogger('analysis')\n"
        "gappy = pd.Series(1, pd.MultiIndex.from_arrays([[None, 1], [None, dated.index[0]]]))\n"
        "def label(t): return log.debug('x') or t.a.astype(str)\n"
        "@dataclasses.dataclass\nclass Record:\n    n: int = 1\nrecord = Record()"
    )
    namespace["df"] = table()
    namespace["grouped"] = namespace["df"].groupby("a")
    run = do(namespace, code)
    assert changes(run) == {} and repr(run.undo()) == "Nothing to undo."


def test_a_name_that_is_only_used_again_is_restored_without_doubt():
    namespace = prepared("ax = threading.Lock(); rows = iter([1])")
    run = do(namespace, "ax = threading.Lock(); ax.locked(); rows = iter([2])", "ax, next(rows)")
    assert repr(run.undo()) == "Restored `ax`, `rows`."


def test_only_the_views_that_changed_are_listed():
    run = do(prepared("x = np.zeros(4); head, tail = x[:2], x[2:]"), "x[0] = 1")
    assert changes(run).keys() == {"x", "head"}


def test_what_is_restored_only_in_part_is_not_called_restored():
    namespace = prepared("x = {'lock': threading.Lock(), 'n': 0}")
    report = do(namespace, "x['n'] = 1").undo()
    assert (report.restored, report.unchecked, namespace["x"]["n"]) == ((), ("x",), 0)
    assert repr(report).startswith("Restored part of `x`. The rest could not be checked")


def test_a_restore_that_did_not_take_is_named(monkeypatch):
    run = do({"x": [], "n": 0}, "x.append(1); n = 1")
    monkeypatch.setattr(states.Items, "restore", lambda self: None)
    report = run.undo()
    assert (report.restored, list(report.not_restored)) == (("n",), ["x"])


@pytest.mark.parametrize("code", ["x = None", "x['n'] = 1"])
def test_a_value_that_was_edited_since_is_not_called_restored(code):
    inner = np.zeros(2)
    run = do({"x": {"inner": inner}}, code)
    inner[0] = 1
    assert list(run.undo().not_restored) == ["x"] and inner[0] == 1


@pytest.mark.parametrize("first", ["v = x['big']", "v = x['big'][:5]; x = None"])
def test_an_edit_that_stays_is_named_when_the_name_that_it_went_by_is_gone(monkeypatch, first):
    monkeypatch.setattr(watch, "COPY_BYTES", 0)
    report = do({"x": {"big": np.zeros(9)}, "other": np.zeros(9)}, first, "v[0] = 1").undo()
    assert (report.restored, list(report.not_restored)) == (("v",), ["x"])


def test_an_alias_is_not_called_restored_once_the_old_value_is_dropped(monkeypatch):
    monkeypatch.setattr("jupyter_agent.tools._python.undo.journal.KEPT_RUNS", 1)
    namespace = prepared("x = alias = []")
    old = do(namespace, "x.append(1)")
    do(namespace, "n = 1")
    assert old.undo().not_restored.keys() == {"x", "alias"}


def test_text_that_takes_the_address_of_the_old_text_is_noticed(monkeypatch):
    monkeypatch.setattr(watch, "COPY_BYTES", 0)
    namespace = prepared("x = np.array(['a' * n for n in [200]], dtype=object); place = id(x[0])")
    texts = "['b' * n for n in [200] * 500_000]"  # enough to fill each gap in the heap
    code = f"x[0] = None; x[0] = next(text for text in {texts} if id(text) == place)"
    assert list(do(namespace, code).undo().not_restored) == ["x"]


def test_the_columns_that_the_code_names_are_saved_from_writes_around_pandas(monkeypatch):
    monkeypatch.setattr(watch, "COPY_BYTES", 9000)
    monkeypatch.setattr(survey, "_SPARE_BYTES", 0)
    df = pd.DataFrame({name: np.zeros(1000) for name in "abcd"})
    run = do({"df": df}, "df['x'] = 1", "df['d'].array[5] = 1", "df['c'].array[5] = 1")
    assert changes(run)["df"] == ("changed", "edited c", True)
    assert run.undo().restored == ("df",) and not df.any().any()


def test_a_table_with_too_many_cells_to_search_is_named(monkeypatch):
    monkeypatch.setattr(frames, "_SCANNED_CELLS", 1)
    assert do({"x": pd.Series([[], []])}, "x[0].append(1)").undo().unchecked == ("x",)


def test_a_setting_that_was_changed_again_is_left_and_holds_up_nothing():
    namespace = {"np": np}
    run = do(namespace, "np.random.seed(1); n = 1")
    np.random.seed(2)
    report = run.undo()
    assert (report.restored, list(report.not_restored)) == (("n",), ["numpy.random"])
    assert np.random.random() == np.random.RandomState(2).random()


def test_random_numbers_that_were_drawn_in_passing_come_again():
    np.random.seed(3)
    assert repr(do({"df": table()}, "df.sample(2)").undo()) == "Nothing to undo."
    assert np.random.random() == np.random.RandomState(3).random()


def test_a_setting_that_is_not_watched_is_named():
    run = do({}, "import sys; sys.setrecursionlimit(sys.getrecursionlimit())")
    assert run.undo().unchecked == ("sys.setrecursionlimit",)


def test_other_tools_are_named_also_when_a_sub_agent_calls_them():
    items = []

    def add():
        """Add one."""
        items.append(1)

    helper = Agent(ScriptedModel([call("add"), "done"]), tools=[add], name="helper")
    script = [call("python", code="n = 1"), call("helper", prompt="go"), "done"]
    tools = [python(namespace={"items": items}), helper]
    report = Agent(ScriptedModel(script), tools=tools, approve="auto").run("go").undo()
    assert (report.restored, report.unchecked, items) == (("n",), ("add()",), [1])


def test_what_a_thread_of_the_code_s_may_still_edit_is_named():
    namespace = prepared("x = []; go = threading.Event()")
    run = do(namespace, "t = threading.Thread(target=lambda: x.append(go.wait(60))); t.start()")
    namespace["go"].set()
    namespace["t"].join()
    assert "x" in run.undo().unchecked


def test_what_a_call_that_did_not_stop_may_have_edited_is_named(monkeypatch):
    monkeypatch.setattr(execution, "GRACE_SECONDS", 0.1)
    namespace = {"x": [], "go": threading.Event()}
    code = (
        "x.append(1); n = 1\nwhile not go.is_set():\n try: go.wait(60)\n except BaseException: pass"
    )
    try:
        run = agent(namespace, code, timeout=0.3).start("go").wait()
    finally:
        namespace["go"].set()
    assert {"x", "n"} <= run.undo().not_restored.keys()
