"""What a tool reaches through classes, containers and libraries' objects."""

import subprocess
import sys
import types
from pathlib import Path

import pytest

from jupyter_agent import ConfigError
from jupyter_agent._reach.credentials import DOUBTFUL, is_credential, screened
from jupyter_agent._reach.reach import Reach
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.tools import python
from tests.batches.cells import ask, cell, with_older_bases

IMPORTS = """import collections, dataclasses, enum, functools, re, types, typing
import pandas as pd, pydantic
"""
CODE = {"code": "PRODUCT_KEY"}
TUPLE = "class T(typing.NamedTuple):\n  a: int\n  def f(self): return §\n"
# Each has a set-up, and what the tool returns, which is the number that stands for §.
REDONE = [
    ("N = §\nt = pd.DataFrame({'f': [lambda: N]})", "t.f[0]()"),
    ("class E(enum.Enum):\n  a = §", "E['a'].value"),
    ("E = enum.Enum('E', 'a b'[: 2 * § - 1])", "len(E)"),
    ("class E(enum.Enum):\n  a = §\nd = [E.a] * 101", "d[0].value"),
    ("class P(pydantic.BaseModel):\n  n: int = §", "P().n"),
    (
        "class Q(pydantic.BaseModel):\n  n: int = §\n"
        "class P(pydantic.BaseModel):\n  q: list[Q] | None",
        "P(q=[{}]).q[0].n",
    ),
    (
        "class P(pydantic.BaseModel):\n  n: int\n  @pydantic.field_validator('n')\n"
        "  @classmethod\n  def _check(cls, n): return §",
        "P(n=0).n",
    ),
    ("JOIN_KEY = '§'", "JOIN_KEY"),
    ("key = '§'", "key"),
    ("d = {'password': 'password §', 'card': 'cards'}", "d['password'][-1]"),
    ("TOKEN_PATTERN = '§'", "TOKEN_PATTERN"),
    ("class C:\n  ab = §", "getattr(C, 'ab')"),
    ("d = collections.defaultdict(lambda: §)", "d.copy()[0]"),
    ("d = [collections.defaultdict(lambda: §)] * 101", "d[0].copy()[0]"),
    (f"{TUPLE}d = [T(0)]", "d[0].f()"),
    (f"{TUPLE}d = {{n: [T(n)] for n in range(101)}}", "d[0][0].f()"),
    ("t = collections.namedtuple('T', ['a b', 'b a'][§ - 1])(1, 2)", "t.a"),
    ("@functools.singledispatch\ndef f(x): ...\nf.register(int, lambda x: §)", "f(0)"),
    ("def f(): return f.n\nf.n = §", "f()"),
    ("d = types.MappingProxyType({0: §})", "d[0]"),
    ("d = {0: §}.values()", "sum(d)"),
    ("f, g = (lambda: 1), (lambda: 2)\nd = [f, g, [f, g][§ - 1]]", "d[2]()"),
    ("d = {('a', lambda: §), ('b', lambda: 3 - §)}", "min(d)[1]()"),
    ("N = §\nd = collections.deque([lambda: N])", "d[0]()"),
]
DOUBTED = [
    ("N = §\nclass P:\n  def __str__(self): return str(N)\np = P()", "str(p)"),
    ("class P:\n  if § == 2: __len__ = lambda self: 0\np = P()", "1 if p else 2"),
    ("class D(dict):\n  def __missing__(self, key): return §\nd = D()", "d[0]"),
    ("d = {re.compile('§'): 0}", "next(iter(d)).pattern"),
    ("t = pd.DataFrame({'p': [re.compile('§')]})", "t.p[0].pattern"),
    ("class C:\n  ab = §", "getattr(C, ''.join('ab'))"),
]


def tool(setup, returned, number=1, module="cells"):
    RUNS.start_afresh()
    source = f"__name__ = {module!r}\n{IMPORTS}{setup}\ndef rate(): return {returned}"
    return cell(source.replace("§", str(number)))["rate"]


@pytest.mark.parametrize("case", REDONE)
def test_an_edit_is_paid_for_and_a_restart_is_not(case):
    answers = [ask(tool(*case, number)) for number in (1, 1, 2)]
    assert answers == [("1", ["call", "plain"]), ("1", []), ("2", ["call"])]


@pytest.mark.parametrize("case", DOUBTED)
def test_an_edit_that_may_not_matter_is_asked_about(case):
    assert [ask(tool(*case)), ask(tool(*case))] == [("1", ["call", "plain"]), ("1", [])]
    with pytest.raises(ConfigError, match="may have outdated"):
        ask(tool(*case, 2))


@pytest.mark.parametrize("case", [*REDONE, *DOUBTED])
def test_the_models_code_rests_on_the_same(case):
    def run(number):
        coder = python(namespace=tool(*case, number).__globals__)
        return len(ask(coder, "python", {"code": case[1]}, rows=["call"])[1])

    assert [run(1), run(1)] == [1, 0]
    with pytest.raises(ConfigError, match="may have outdated"):
        run(2)


def test_a_method_that_no_code_names_is_no_change():
    case = ("class P:\n  def one(self): return 1\n  def other(self): return §", "P().one()")
    assert [ask(tool(*case, number))[1] for number in (1, 2)] == [["call", "plain"], []]


@pytest.mark.parametrize(
    ("defined", "held", "returned"),
    [
        ("class P:\n  def f(self): return §", "p = P()", "p.f() * P().f()"),
        ("@dataclasses.dataclass\nclass P:\n  n: int = §", "p = P()", "p.n * P().n"),
        ("class E(enum.Enum):\n  a = §", "d = {'a': E.a}", "d['a'].value * E.a.value"),
        (
            "class B(typing.Protocol): ...\nclass P(B):\n  def f(self): return §",
            "p = P()",
            "p.f() * P.f(p)",
        ),
        ("def f(): return §", "d = {'a': f}", "d['a']() * f()"),
    ],
)
def test_running_only_the_cell_that_defines_it_is_free_until_it_is_edited(defined, held, returned):
    rate = tool(f"{defined}\n{held}", returned)
    assert ask(rate)[1]
    for number, paid in (("1", []), ("2", ["call"])):
        exec(defined.replace("§", number), rate.__globals__)
        assert ask(rate) == (number, paid)


def test_it_sees_a_notebook_whose_variables_were_reset(monkeypatch):
    monkeypatch.delattr(sys.modules["__main__"], "__spec__")
    monkeypatch.delattr(sys.modules["__main__"], "__file__", raising=False)
    answers = [ask(tool("N = §", "N", number, "__main__")) for number in (1, 1, 2)]
    assert answers == [("1", ["call", "plain"]), ("1", []), ("2", ["call"])]


def test_code_that_getattr_may_reach_counts_with_its_packages():
    case = (
        "import duckdb\nclass C:\n  def ab(): return len([duckdb])",
        "getattr(C, ''.join('ab'))()",
    )
    ask(tool(*case))
    with pytest.raises(ConfigError, match="got from `duckdb`"):
        ask(tool(*case))


def test_what_cannot_be_read_is_asked_about_on_every_rerun():
    case = ("class D(list):\n  def __iter__(self): raise OSError\nd = D([1])", "d[0]")
    ask(tool(*case))
    with pytest.raises(ConfigError, match="what `rate` got from `d`"):
        ask(tool(*case))


def test_the_order_of_sets_does_not_show_in_any_process(monkeypatch):
    Path("job.py").write_text(
        "import attrs, enum, pydantic, typing\n"
        "@attrs.frozen\nclass A: n: int\n"
        "class P(pydantic.BaseModel): n: typing.Literal[tuple(set('abcd'))]\n"
        "from sklearn.feature_extraction.text import TfidfVectorizer\n"
        "words = TfidfVectorizer(stop_words=['the']).fit(['one two'])\n"
        "from jupyter_agent._reach.reach import Reach\n"
        "E = enum.Enum('E', 'a b c d')\nrules = {(n, lambda n=n: n) for n in 'abcd'}\n"
        "bare = {lambda: 1, lambda: 2, *[lambda n=n: n for n in 'abcd'], *E}\n"
        "def rate(): return [w for w in (A, P, words, *rules, *bare)"
        " if w not in {'a', 'b', 'c', 'd'}]\n"
        "print(Reach('rate', rate).digests)"
    )
    printed = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed.add(subprocess.check_output([sys.executable, "job.py"], text=True))
    assert len(printed) == 1
    assert "bare[...]" in printed.pop()


def test_a_releases_answer_rests_from_then_on_upon_what_it_did_not_see(monkeypatch):
    case = ("class P:\n  def __str__(self): return '§'\np = P()", "str(p)")
    with monkeypatch.context() as patch:
        with_older_bases(patch)
        patch.setattr("jupyter_agent._reach.members.Members.note", lambda *given: None)
        ask(tool(*case))
    assert ask(tool(*case)) == ("1", [])
    with pytest.raises(ConfigError, match=r"`P\.__str__` may"):
        ask(tool(*case, 2))


@pytest.mark.parametrize(
    ("name", "value", "is_one"),
    [
        ("JOIN_KEY", "sku", False),
        ("MERGE_KEY", "customer_identifier", False),
        ("stop_token", "</s>", False),
        ("TOKEN", "sunshine91x", True),
        ("key", "k3J9x0Qm2Lp7Zr4Tv8", True),
        ("JOIN_KEY", "sk-" + "a1B2" * 6, True),
        ("API_KEY", "short", True),
        ("DB_PASSWORD", "plain words", True),
    ],
)
def test_a_credential_is_told_from_data(name, value, is_one):
    assert is_credential(name, value) == is_one


@pytest.mark.parametrize("others", [{}, {"user": "analyst"}, {"threshold": 0.5}])
def test_a_password_among_settings_is_left_out(others):
    assert screened({"password": "winter", **others}, is_table=True) == others


def test_words_that_may_be_either_are_asked_about_on_every_rerun():
    teams = {"password": "security", "pin": "cards", "card": "cards"}
    assert screened(teams, is_table=True) == teams | {"password": DOUBTFUL}
    for tools in (lambda f: [f], lambda f: [python(namespace=f.__globals__), "python", CODE]):
        ask(*tools(tool("PRODUCT_KEY = 'sku'", "PRODUCT_KEY")), rows=["call"])
        with pytest.raises(ConfigError, match="got from `PRODUCT_KEY`"):
            ask(*tools(tool("PRODUCT_KEY = 'sku'", "PRODUCT_KEY")), rows=["call"])


@pytest.mark.parametrize(
    "setup",
    [
        "C = {'account': 'acme', 'warehouse': 'main', 'password': '§'}",
        "TOKEN = '§'\ndef C(): return TOKEN",
        "class C(enum.Enum):\n  HOST = 'h'\n  PASSWORD = '§'",
        "class C(pydantic.BaseModel):\n  password: str = '§'",
        "class C(pydantic.BaseModel):\n  word: pydantic.SecretStr = pydantic.SecretStr('§')",
        "class C:\n  AUTH = ('analyst', '§')",
        "import argparse\nC = argparse.Namespace(host='h', password='§')",
    ],
)
def test_no_digest_tells_a_password(setup):
    spaces = [tool(setup, "C", each).__globals__ for each in ("winter", "summer")]
    first, second = (Reach("C", space["C"], None).digests for space in spaces)
    assert first == second


@pytest.mark.parametrize(
    ("setup", "returned"),
    [
        (
            "from sklearn.base import BaseEstimator, ClassifierMixin\n"
            "class M(ClassifierMixin, BaseEstimator):\n"
            "  def fit(self, X, y, sample_weight=None): ...\nm = M()",
            "int(bool(m))",
        ),
        (
            "import socket\nN = §\nclass P(pydantic.BaseModel):\n"
            "  def send(self): return socket.create_connection(N)",
            "int(bool(P()))",
        ),
        (
            "import subprocess\nclass P:\n  def send(self): subprocess.run\n  n, other = 1, §",
            "getattr(P, 'n')",
        ),
    ],
)
def test_code_that_it_never_calls_needs_no_question(setup, returned):
    assert [ask(tool(setup, returned, number))[1] for number in (1, 2)] == [["call", "plain"], []]


def test_a_model_that_is_named_before_it_is_defined_counts(monkeypatch):
    setup = (
        "class P(pydantic.BaseModel):\n  q: 'Q | None'\nclass Q(pydantic.BaseModel):\n  n: int = §"
    )
    for number in (1, 2):
        RUNS.start_afresh()
        monkeypatch.setitem(sys.modules, "cells", module := types.ModuleType("cells"))
        exec(
            f"{IMPORTS}{setup}\ndef rate(): return P(q={{}}).q.n".replace("§", str(number)),
            vars(module),
        )
        assert ask(module.rate)[0] == str(number)


def test_the_models_code_rests_on_the_members_of_a_module_that_it_names():
    def run(used, unused):
        exec(
            f"def f(): return N\nN, OTHER = {used}, {unused}", vars(own := types.ModuleType("own"))
        )
        return len(ask(python(namespace={"own": own}), "python", {"code": "own.f()"}, ["call"])[1])

    assert [run(1, 1), run(1, 2)] == [1, 0]
    with pytest.raises(ConfigError, match=r"`own\.f` may"):
        run(2, 2)
