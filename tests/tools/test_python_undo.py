"""What a call changed, and taking it back. These also pass on pandas 2, in both of its modes."""

import collections
import copy
import gc
import pickle
import random
import sqlite3
import threading
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest

from jupyter_agent import Agent, AgentError, Quota, QuotaExceeded, RunCancelled, runs
from jupyter_agent._api import starting
from jupyter_agent._api.undoing import can_undo, offer_undo
from jupyter_agent._core.commands import Deny, Submit
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from jupyter_agent.tools._python.undo import journal, walk, watch
from jupyter_agent.tools._python.undo.frames import copy_on_write
from tests.support.runs import of_type, scripted

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def table():
    return pd.DataFrame(
        {
            "a": [3, 1, 2],
            "b": [1.5, np.nan, 0.5],
            "text": ["x", "y", None],
            "kind": pd.Categorical(["u", "v", "u"]),
            "count": pd.array([1, None, 3], dtype="Int64"),
            "day": pd.date_range("2020-01-01", periods=3, tz="UTC"),
            "word": pd.array(["p", "q", None], dtype="string"),
        }
    )


def agent(namespace, *codes, timeout=None, **options):
    model = ScriptedModel([*(call("python", code=code) for code in codes), "done"])
    tools = [python(namespace=namespace, timeout=timeout)]
    return Agent(model, tools=tools, approve="auto", **options)


def do(namespace, *codes):
    run = agent(namespace, *codes).run("go")
    assert [result.error for result in of_type(run, "tool_result")] == [None] * len(codes)
    return run


def changes(run):
    found = (change for result in of_type(run, "tool_result") for change in result.changes)
    return {change.name: (change.kind, change.detail, change.restorable) for change in found}


@pytest.mark.parametrize(
    ("code", "detail"),
    [
        ("df['x'] = df.a * 2", "7 → 8 columns; added x"),
        ("df['a'] = df.a * 2", "edited a"),
        ("df['a'] += 1", "edited a"),
        ("df.loc[1, 'b'] = 9", "edited b"),
        ("df.iloc[0, 2] = 'z'", "edited text"),
        ("df.at[0, 'kind'] = 'v'", "edited kind"),
        ("df.loc[1, 'count'] = 2", "edited count"),
        ("df.loc[1, 'day'] = pd.NaT", "edited day"),
        ("df.loc[2, 'word'] = 'r'", "edited word"),
        ("df['a'] = df.a.astype(float)", "edited a"),
        ("df.fillna({'b': 0}, inplace=True)", "edited b"),
        ("df.update(pd.DataFrame({'b': [7.0]}))", "edited b"),
        ("df.dropna(inplace=True)", "3 → 1 rows"),
        ("df.loc[3] = df.loc[0]", "3 → 4 rows"),
        ("df.sort_values('a', inplace=True)", "index or order of rows changed"),
        ("df.rename(columns={'a': 'A b'}, inplace=True)", "renamed a to 'A b'"),
        ("df.columns = ['z', *df.columns[1:]]", "renamed a to z"),
        ("df.index.name = 'row'", "index renamed"),
        ("del df['b']", "7 → 6 columns; removed b"),
        ("df.insert(0, 'n', df.pop('a'))", "renamed a to n"),
        ("df.attrs['unit'] = 'kg'", "something inside it was edited"),
        ("df = df[df.a > 1]", "3 → 2 rows"),
        ("df = df[df.columns[::-1]]", "columns reordered"),
        ("globals()['d' + 'f'].loc[0, 'a'] = 0", "edited a"),
    ],
)
def test_an_edit_to_a_table_is_described_and_undone_in_place(code, detail):
    df = table()
    namespace = {"pd": pd, "df": df}
    run = do(namespace, code)
    assert changes(run) == {"df": ("changed", detail, True)}
    assert run.undo().restored == ("df",)
    assert namespace["df"] is df and df.attrs == {}
    pd.testing.assert_frame_equal(df, table())
    assert df["a"].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    "code",
    [
        "df.describe()",
        "df.groupby('kind', observed=True).b.mean()",
        "df.to_numpy(); df.values; df.T; pd.concat([df, df]); None",
        "print(len(items), array.sum(), grouped.b.sum())",
        "import json\nfrom math import sqrt",
        "total = 1000",
    ],
)
def test_reading_changes_nothing(code):
    df = table()
    namespace = {"pd": pd, "df": df, "items": [[1]], "array": np.array([np.nan]), "total": 1000}
    namespace["grouped"] = df.groupby("a")
    run = do(namespace, code)
    assert changes(run) == {} and not can_undo(run)
    assert repr(run.undo()) == "Nothing to undo."


def test_created_and_deleted_variables():
    df = table()
    namespace = {"df": df, "n": 1}
    run = do(namespace, "top = df.head(2)\nn = 'one'\ndel df", "def f(): pass")
    assert changes(run) == {
        "top": ("created", "DataFrame, 2 rows × 7 columns", True),
        "n": ("changed", "int → str", True),
        "df": ("deleted", "DataFrame, 3 rows × 7 columns", True),
        "f": ("created", "function", True),
    }
    assert repr(run.undo()) == "Restored `df`, `f`, `n`, `top`."
    assert namespace.keys() == {"df", "n", "__builtins__"} and namespace["df"] is df


def test_a_table_inside_a_container_is_described():
    run = do({"tables": {"raw": table()}}, "del tables['raw']['a']")
    assert changes(run)["tables"][1] == "a table inside it: 7 → 6 columns; removed a"


def test_aliases_and_containers_get_the_same_object_back():
    df = table()
    namespace = {"df": df, "alias": df, "tables": {"raw": [df]}}
    run = do(namespace, "tables['raw'][0].loc[0, 'a'] = 0\ntables['new'] = 1")
    assert changes(run).keys() == {"df", "alias", "tables"}
    assert run.undo().restored == ("alias", "df", "tables")
    assert list(namespace["tables"]) == ["raw"] and namespace["tables"]["raw"][0] is df
    pd.testing.assert_frame_equal(df, table())


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (np.arange(6.0), "x[2] = np.nan"),
        (np.arange(6), "np.negative(x, out=x)"),
        (np.arange(6), "x[::-1].sort()"),
        (np.arange(6), "x.resize((2, 3), refcheck=False)"),
        (np.array(1), "x += 1"),
        (np.ma.array([1, 2], mask=[0, 1]), "x[0] = np.ma.masked"),
        (pd.Series([1, 2], name="s"), "x[0] = 5; x.name = 't'"),
        (pd.Series([[1], [2]]), "x[0].append(3)"),
        ([3, [1], 2], "x[1].append(0); x.pop()"),
        ([1, 2], "x[0] = True"),
        ({"a": 1, "b": {"c": {1}}}, "x['b']['c'].add(2); x['a'] = x.pop('a')"),
        ([{"n": n, "tags": [([],)]} for n in range(2000)], "x[1500]['tags'][0][0].append(1)"),
        ([{"n": n} for n in range(2000)], "x[7]['m'] = x[7].pop('n'); del x[100:]"),
        ({n: [np.zeros(1)] for n in range(1001)}, "x[1000][0][0] = 1"),
        (pd.Series([[n] for n in range(2000)]), "x[0].append(3)"),
        (([],), "x[0].append(x)"),
        (collections.Counter("aab"), "x.update('c')"),
        (collections.defaultdict(list), "x['new']"),
        (collections.OrderedDict(a=1, b=2), "x.move_to_end('a')"),
        (collections.deque([1, 2], maxlen=2), "x.append(3)"),
        (bytearray(b"ab"), "x.clear()"),
        (random.Random(1), "x.random()"),
        (np.random.default_rng(1), "x.random()"),
        (np.random.RandomState(1), "x.normal()"),
    ],
)
def test_other_values_are_restored_in_place(value, code):
    def look():
        return repr(value) if isinstance(value, pd.Series | np.ndarray) else pickle.dumps(value)

    before = look()
    run = do({"np": np, "x": value}, code)
    assert look() != before and changes(run)["x"][::2] == ("changed", True)
    assert run.undo().restored == ("x",)
    assert look() == before


def test_what_the_user_s_functions_and_classes_change_is_seen():
    namespace = {"df": table(), "log": [], "calls": 0}
    exec(
        "def note(text):\n    global calls\n    calls += 1\n    log.append(text)\n"
        "class Cleaner:\n    __slots__ = ('done', '__dict__')\n"
        "    def clean(self):\n        df.loc[0, 'a'] = 0\n        self.done = self.n = 1\n"
        "        note('cleaned')\n"
        "cleaner = Cleaner()",
        namespace,
    )
    run = do(namespace, "cleaner.clean()")
    assert run.undo().restored == ("calls", "cleaner", "df", "log")
    assert (namespace["log"], namespace["calls"], vars(namespace["cleaner"])) == ([], 0, {})
    assert not hasattr(namespace["cleaner"], "done")
    pd.testing.assert_frame_equal(namespace["df"], table())


def test_class_attributes_and_closures_are_restored():
    namespace = {}
    exec(
        "class Settings:\n    limit = 1\n"
        "def counter(n=0):\n    def count():\n"
        "        nonlocal n\n        n += 1\n        return n\n"
        "    return count\n"
        "count = counter()",
        namespace,
    )
    run = do(namespace, "Settings.limit = Settings.extra = count() + 1")
    assert run.undo().restored == ("Settings", "count")
    assert (namespace["Settings"].limit, namespace["count"]()) == (1, 1)
    assert not hasattr(namespace["Settings"], "extra")


def test_an_alias_that_the_run_made_does_not_hold_up_its_undo():
    namespace = {"df": table()}
    run = do(namespace, "data = df")
    namespace["df"]["mine"] = 1
    assert run.undo().restored == ("data",) and "mine" in namespace["df"]


def test_what_cannot_be_restored_or_seen_is_named():
    database = sqlite3.connect(":memory:")
    namespace = {"rows": iter([1, 2]), "db": database, "thread": threading.Thread(), "n": 0}
    run = do(namespace, "n = next(rows); db.execute('create table t (a)'); thread.label = 1")
    database.close()
    assert [name for name, change in changes(run).items() if not change[2]] == ["rows", "thread"]
    assert repr(run.undo()).splitlines() == [
        "Restored `n`.",
        "Could not restore `rows`: may have been read from.",
        "Could not restore `thread`: a Thread cannot be saved.",
        "Could not look inside `db`: any change there stays.",
    ]


def test_an_array_past_the_limit_is_not_copied_and_its_edit_is_named(monkeypatch):
    monkeypatch.setattr(watch, "COPY_BYTES", 1000)
    namespace = {"big": np.zeros(1000), "other": np.zeros(1000), "small": np.zeros(10)}
    run = do(namespace, "big[500] = small[0] = other[0] + 1")
    report = run.undo()
    assert (report.restored, report.not_restored) == (("small",), {"big": "too large to copy"})
    assert namespace["big"][500] == 1 and namespace["small"][0] == 0


def test_what_the_run_made_is_removed_even_if_its_edits_could_not_be_saved(monkeypatch):
    monkeypatch.setattr(watch, "COPY_BYTES", 1000)
    namespace = {"np": np, "threading": threading}
    run = do(namespace, "big = np.zeros(1000); t = threading.Thread()", "big[0] = t.label = 1")
    assert repr(run.undo()) == "Restored `big`, `t`."


def test_a_table_past_the_limit_has_the_columns_that_the_code_names_saved(monkeypatch):
    monkeypatch.setattr(watch, "COPY_BYTES", 9000)
    df = pd.DataFrame({name: np.zeros(1000) for name in "abcd"})
    run = do({"df": df}, "df['x'] = 1", "df.loc[5, 'd'] = 1", "df.loc[5, 'c'] = 1")
    assert run.undo().restored == ("df",)
    assert list(df) == list("abcd") and not df.any().any()
    report = do({"df": df}, "df.iloc[5] = 1").undo()
    assert report.not_restored == ({} if copy_on_write() else {"df": "too large to copy"})


def test_a_container_past_the_limit_is_named(monkeypatch):
    monkeypatch.setattr(walk, "MAX_OBJECTS", 10)
    namespace = {"rows": [{"n": n} for n in range(20)]}
    assert do(namespace, "len(rows)").undo().unchecked == ("rows",)
    assert list(do(namespace, "rows[-1]['n'] = 0").undo().not_restored) == ["rows"]


def test_a_large_table_is_not_copied():
    namespace = {"df": pd.DataFrame({"a": np.zeros(3_000_000)}), "array": np.zeros(3_000_000)}
    function = python(namespace=namespace).function
    function(code="df.shape")
    tracemalloc.start()
    result = function(
        code="df.rename(columns=str.upper, inplace=True)" if copy_on_write() else "df.shape"
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000 and len(result.changes) == copy_on_write()


@pytest.mark.parametrize(
    "mine",
    ["df.loc[0, 'b'] = 7", "df = df.head(1)", "del df", "made['k'].append(1)", "made = None"],
)
def test_the_user_s_later_change_is_overwritten_only_by_force(mine):
    df = table()
    namespace = {"df": df, "n": 1}
    run = do(namespace, "df['x'] = 1\nmade = {'k': []}\nn = 2")
    exec(mine, namespace)
    with pytest.raises(AgentError, match=r"`(df|made)` changed.*force=True"):
        run.undo()
    assert namespace["n"] == 2 and "x" in df
    run.undo(force=True)
    assert namespace["n"] == 1 and namespace["df"] is df and "made" not in namespace
    pd.testing.assert_frame_equal(df, table())


def test_other_later_work_does_not_stand_in_the_way():
    namespace = {"df": table(), "array": np.zeros(3)}
    run = do(
        namespace, "view = array[:2]; column = df['a']; tmp = 1", "array[0] = df.loc[0, 'a'] = 9"
    )
    exec("mine = df.describe(); df.values; del tmp", namespace)
    run.undo()
    assert namespace.keys() == {"df", "array", "mine", "__builtins__"}
    assert not namespace["array"].any()


def test_runs_are_undone_newest_first_and_only_once():
    df = table()
    namespace = {"df": df}
    older, newer = do(namespace, "df['x'] = 1"), do(namespace, "df.loc[0, 'x'] = 2; df['y'] = 1")
    with pytest.raises(AgentError, match="later run"):
        older.undo()
    assert newer.undo().restored == older.undo().restored == ("df",)
    pd.testing.assert_frame_equal(df, table())
    df["mine"] = 1
    assert repr(older.undo(force=True)) == "Nothing to undo." and "mine" in df
    assert not can_undo(older) and older._record.undone == set(older._record.results)


@pytest.mark.parametrize("ending", ["1 / 0", "raise SystemExit(2)", "while True: pass"])
def test_a_call_that_ended_half_way_is_undone(ending):
    namespace = {"items": []}
    run = agent(namespace, f"items.append(1)\n{ending}", timeout=0.3).run("go")
    assert of_type(run, "tool_result")[0].error and list(changes(run)) == ["items"]
    run.undo()
    assert namespace["items"] == []


def test_a_cancelled_call_is_undone():
    namespace = {"items": [], "stop": lambda: runs()[-1].cancel()}
    with pytest.raises(RunCancelled) as caught:
        agent(namespace, "items.append(1)\nstop()\nwhile True: pass").run("go")
    assert caught.value.run.undo().restored == ("items",) and namespace["items"] == []


def test_the_calls_of_sub_agents_are_undone_with_their_parent_s():
    namespace = {"items": []}
    helper = agent(namespace, "items.append(2); made = 1", name="helper")
    namespace["inner"] = agent(namespace, "items.append(4)")
    script = [
        call("python", code="items.append(1)"),
        call("helper", prompt="go"),
        call("python", code="items.append(3); inner.run('go'); items.append(5)"),
        "done",
    ]
    tools = [python(namespace=namespace), helper]
    run = Agent(ScriptedModel(script), tools=tools, approve="auto").run("go")
    assert namespace["items"] == [1, 2, 3, 4, 5]
    assert run.undo().restored == ("items", "made") and namespace["items"] == []
    assert run.code == ""


@pytest.mark.parametrize("mine", [False, True])
def test_a_resumed_run_is_undone_whole_unless_the_user_stepped_in(mine):
    namespace = {"items": []}
    worker = agent(namespace, "items.append(1)", "items.append(2)")
    with pytest.raises(QuotaExceeded) as caught:
        worker.run("go", quota=Quota(steps=1))
    namespace["items"] += ["mine"] * mine
    run = worker.run(resume=caught.value.run, quota=Quota(steps=5))
    if mine:
        with pytest.raises(AgentError, match="items"):
            run.undo()
    run.undo(force=mine)
    assert namespace["items"] == [] and not can_undo(caught.value.run)


def test_a_background_run_lists_its_own_changes_and_is_not_undone():
    began, go = threading.Event(), threading.Event()
    namespace = {"began": began, "go": go}
    run = agent(namespace, "began.set(); go.wait(60); made = 1").start("go")
    began.wait(60)
    namespace["mine"] = 1
    with pytest.raises(AgentError, match="still running"):
        run.undo()
    go.set()
    assert changes(run.wait()) == {"made": ("created", "int", False)}
    assert run.undo().not_restored == {"made": "changed by a background run"}
    assert namespace["made"] == 1 and run.code


def test_only_the_first_and_last_versions_of_a_run_are_kept():
    seen = []
    namespace = {"x": np.zeros(9), "note": lambda value: seen.append(weakref.ref(value))}
    run = do(namespace, *[f"note(x); x = x + {n}" for n in range(4)])
    gc.collect()
    assert [each() is not None for each in seen] == [True, False, False, False]
    run.undo()
    assert not namespace["x"].any()


@pytest.mark.parametrize(("limit", "value"), [("KEPT_RUNS", 2), ("KEPT_BYTES", 200_000)])
def test_old_runs_let_go_of_their_values_and_say_so(monkeypatch, limit, value):
    monkeypatch.setattr(journal, limit, value)
    namespace = {"x": np.zeros(10_000)}
    first = weakref.ref(namespace["x"])
    oldest, *others = [do(namespace, "x = x + 1") for _ in range(3)]
    assert first() is None and "memory" in oldest.undo().not_restored["x"]
    for run in reversed(others):
        run.undo()
    assert namespace["x"][0] == 1


def test_items_can_be_copied_without_the_namespace():
    result = of_type(do({"lock": threading.Lock()}, "n = 1"), "tool_result")[0]
    assert copy.deepcopy(result).changes == pickle.loads(pickle.dumps(result)).changes != ()


@pytest.fixture
def again(monkeypatch):
    """Runs an agent as its cell would be run again, after the run `earlier`."""
    run_agent = starting.run_agent

    def again(earlier, worker):
        async def offering(execution, *args):
            await offer_undo(execution, [earlier])
            return await run_agent(execution, *args)

        monkeypatch.setattr(starting, "run_agent", offering)
        return worker.run("go")

    return again


@pytest.mark.parametrize(("choice", "left"), [(0, []), (1, [1]), (None, [1])])
def test_running_a_cell_again_offers_to_undo_first(person, again, choice, left):
    namespace = {"items": []}
    person.answer = lambda asked: (
        Deny(question_id=asked.id)
        if choice is None
        else Submit(question_id=asked.id, values={"choice": choice})
    )
    run = again(do(namespace, "items.append(1)"), scripted("done"))
    (question,) = person.questions
    assert "`items`" in question.message and namespace["items"] == left
    assert run._record.notes == ([] if left else ["Restored `items`."])


@pytest.mark.parametrize("reason", ["auto", "nobody", "read only", "changed since"])
def test_no_offer_is_made_that_could_not_be_taken(person, again, monkeypatch, reason):
    namespace = {"items": []}
    person.answer = lambda asked: Deny(question_id=asked.id)
    earlier = do(namespace, "len(items)" if reason == "read only" else "items.append(1)")
    namespace["items"] += [2] * (reason == "changed since")
    monkeypatch.setattr("jupyter_agent._api.host.Host.can_ask", lambda *_: reason != "nobody")
    again(earlier, scripted("done", **({"approve": "auto"} if reason == "auto" else {})))
    assert person.questions == []
