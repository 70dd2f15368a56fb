"""What a call changed, and taking it back. These also pass on pandas 2, in both of its modes."""

import collections
import pickle
import random
import sqlite3
import threading
import tracemalloc
import types

import numpy as np
import pandas as pd
import pytest

from jupyter_agent._runs.undoing import can_undo
from jupyter_agent.tools import python
from jupyter_agent.tools._python.undo import walk, watch
from jupyter_agent.tools._python.undo.frames import copy_on_write
from tests.tools.undoing import changes, do, table

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


@pytest.mark.parametrize(
    ("code", "detail"),
    [
        ("df['x'] = df.a * 2", "7 → 8 columns; added x"),
        ("df['a'] = df.a * 2", "edited a"),
        ("df['a'] += 1", "edited a"),
        ("df.loc[1, 'b'] = 9", "edited b"),
        ("df.iloc[0, 2] = 'z'", "edited text"),
        ("df.at[0, 'kind'] = 'v'", "edited kind"),
        ("df['kind'] = df.kind.cat.rename_categories(['v', 'u'])", "edited kind"),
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
    assert changes(run) == {} and not can_undo(run._execution)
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
        (pd.Series([None, [1], *[None] * 400]), "x[1].append(3)"),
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


def test_a_sparse_column_whose_values_moved_is_restored():
    df = pd.DataFrame({"a": pd.arrays.SparseArray([1, np.nan])})
    assert do({"df": df}, "df['a'] = df.a.shift()").undo().restored == ("df",)
    assert df.a[0] == 1


def test_what_the_user_added_to_a_container_a_table_or_a_function_is_restored():
    namespace = {"pd": pd, "log": [], "more": []}
    exec(
        "class Config(dict):\n    def note(self): log.append(1)\n"
        "class Sales(pd.DataFrame):\n    def note(self): more.append(1)\n"
        "def f(*, seen=[]):\n    seen.append(1)\n    return len(seen)\n"
        "config, sales = Config(), Sales()\nconfig.name = f.name = 'old'",
        namespace,
    )
    run = do(namespace, "config.note(); sales.note(); f(); config.name = f.name = 'new'")
    assert repr(run.undo()) == "Restored `config`, `f`, `log`, `more`."
    assert eval("config.name, f.name, f(), log + more", namespace) == ("old", "old", 1, [])


def test_an_alias_that_the_run_made_does_not_hold_up_its_undo():
    namespace = {"df": table()}
    run = do(namespace, "data = df")
    namespace["df"]["mine"] = 1
    assert run.undo().restored == ("data",) and "mine" in namespace["df"]


def test_what_cannot_be_restored_or_seen_is_named():
    database = sqlite3.connect(":memory:")
    namespace = {"rows": iter([1, 2]), "db": database, "thread": threading.Thread(), "n": 0}
    namespace["lock"] = threading.Lock()
    run = do(namespace, "n = next(rows); db.execute('create table t (a)'); thread.label = 1; lock")
    database.close()
    assert [name for name, change in changes(run).items() if not change[2]] == [
        "rows",
        "db",
        "thread",
    ]
    assert repr(run.undo()).splitlines() == [
        "Restored `n`.",
        "Could not restore `rows`: may have been read from.",
        "Could not restore `db`: may have been written to.",
        "Could not restore `thread`: a Thread cannot be saved.",
        "Could not check `lock`, so changes may remain.",
    ]


def test_code_that_only_looks_at_a_table_does_not_read_all_of_it(monkeypatch):
    saves = []
    monkeypatch.setattr(watch.Survey, "save", lambda *limits: saves.append(1))
    namespace = {"df": (first := table()), "array": np.arange(3)}
    do(
        namespace,
        "print(df.shape, len(df), array.mean()); df.describe()",
        "df[(df.a > 1) & df.b.notna()].groupby('text')['a'].sum().sort_values(ascending=False)",
    )
    run = do(namespace, "top = df.iloc[:2, 0]; df = df.dropna()")
    assert not saves and changes(run)["df"] == ("changed", "3 → 1 rows", True)
    assert run.undo().restored == ("df", "top") and namespace["df"] is first


@pytest.mark.parametrize(
    "code",
    [
        "array.round(0, array)",
        "array.round(out=array)",
        "print = array.fill; print(0)",
        "len(0)",
        "holder.head(0)",
        "frame.attrs['holder'].head(0)",
        "frame[spoil]",
    ],
)
def test_a_write_that_reads_like_a_look_is_undone(code):
    array, frame = np.array([0.5, 1.5]), pd.DataFrame({"a": [1]})
    namespace = {"array": array, "frame": frame, "len": array.fill}
    namespace["holder"] = frame.attrs["holder"] = types.SimpleNamespace(head=array.fill)
    exec("def spoil(_): array.fill(0); return 'a'", namespace)
    run = do(namespace, code)
    assert array.tolist() != [0.5, 1.5] and "array" in run.undo().restored
    assert array.tolist() == [0.5, 1.5]


ADDED_TO_PANDAS = """
def whole(table):
    table["a"].array[:] = 1.0
    edits.append(1)

class Clean:
    def __init__(self, table):
        self.table = table

    def round(self):
        whole(self.table)
"""


@pytest.mark.parametrize("code", ["frame.clean.round()", "frame.cleaned", "frame.abs()"])
def test_a_write_by_what_the_user_added_to_pandas_is_undone(code, monkeypatch):
    namespace = {"frame": (frame := pd.DataFrame({"a": [0.75]})), "edits": []}
    exec(ADDED_TO_PANDAS, namespace)
    monkeypatch.setattr(pd.DataFrame, "_accessors", set(pd.DataFrame._accessors))
    monkeypatch.setattr(pd.DataFrame, "cleaned", property(namespace["whole"]), raising=False)
    monkeypatch.setattr(pd.DataFrame, "abs", namespace["whole"])
    pd.api.extensions.register_dataframe_accessor("clean")(namespace["Clean"])
    try:
        run = do(namespace, code)
    finally:
        del pd.DataFrame.clean
    assert frame.a.tolist() == [1.0] and run.undo().restored == ("edits", "frame")
    assert frame.a.tolist() == [0.75] and namespace["edits"] == []


def test_a_raw_write_by_a_librarys_accessor_is_undone(monkeypatch):
    source = "def init(self, frame): self.frame = frame\ndef edit(self): self.frame.a.array[0] = 1"
    library = {"__name__": "numpy", "__file__": np.__file__}  # as if it were installed
    exec(compile(source, np.__file__, "exec"), library)
    members = {"__module__": "numpy", "__init__": library["init"], "round": library["edit"]}
    monkeypatch.setattr(pd.DataFrame, "_accessors", set(pd.DataFrame._accessors))
    pd.api.extensions.register_dataframe_accessor("clean")(type("Clean", (), members))
    try:
        run = do({"frame": (frame := pd.DataFrame({"a": [0.75]}))}, "frame.clean.round()")
    finally:
        del pd.DataFrame.clean
    report = run.undo()
    assert "frame" in (*report.restored, *report.not_restored), (report, frame)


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
