"""Ways of editing `x`. Each is a setup, the model's code, and perhaps how to see the result."""

import sys
from importlib.metadata import version

FLOATS = "x = pd.DataFrame({'a': [1., np.nan, 3.], 'b': [4., 5., 6.]})"
MASKED = "x = pd.DataFrame({'a': pd.array([1, None], dtype='Int64')})"
KINDS = "x = pd.DataFrame({'a': pd.Categorical(['u', 'v'], pd.Index(['u', 'v'], dtype=object))})"
DAYS = "x = pd.DataFrame({'a': pd.date_range('2020', periods=2, tz='UTC')})"
WORDS = "x = pd.DataFrame({'a': pd.array(['p', None], dtype='string[python]')})"
LABELLED = "x = pd.DataFrame([[1, 2], [3, 4]], [10, 20], pd.Index(['a', 'b'], dtype=object))"
LEVELS = "x = pd.Series([1, 2], pd.MultiIndex.from_tuples([(1, 5), (2, 6)]))"
SHARED = "base = np.ones((2, 2)); x = pd.DataFrame(base, columns=['a', 'b'], copy=False)"
POINT = "class Point:\n    def __init__(self): self.n = 0\n    def move(self): self.n += 1\n"
SPARSE = "import scipy.sparse as sp\nx = sp.{}(np.eye(2))"
MODULE = (
    "x = types.ModuleType('own_module'); sys.modules['own_module'] = x\n"
    "exec('LIMIT = 1\\nSEEN = []\\n'"
    "'def note():\\n global LIMIT; LIMIT += 1; SEEN.append(1)', vars(x))\n"
)
# What scikit-learn before 1.10 does with `copy=False`.
UNLOCK = "\nv.flags.writeable = True; v[0] = 9"
IMPUTE = "from sklearn.impute import SimpleImputer; SimpleImputer(copy=False).fit_transform({})"
SCALER = FLOATS + "\nfrom sklearn.preprocessing import StandardScaler as S; scaler = S(copy=False)"
COLUMN = "np.asarray(x.a.array)[:, None]"
# Later versions copy a table that they are handed, so there is no edit.
SKLEARN_UNLOCKS = [*map(int, version("scikit-learn").split(".")[:2])] < [1, 10]

AROUND_COPY_ON_WRITE = [
    (FLOATS, "x['a'].array[0] = 9"),
    (FLOATS, "x.a.array._ndarray[0] = 9"),
    (FLOATS, "v = x.values" + UNLOCK),
    (FLOATS, "v = x['a'].to_numpy()" + UNLOCK),
    (FLOATS, "v = np.asarray(x)" + UNLOCK),
    (FLOATS, "np.negative(x.a, out=np.asarray(x.a.array))"),
    (FLOATS, "np.nan_to_num(np.asarray(x.a.array), copy=False)"),
    (FLOATS, "np.random.default_rng(1).shuffle(x.b.array._ndarray); x.b.array[0] = 0"),
    (FLOATS, "x['a'].array[0] = 9; x.loc[1, 'a'] = 7; x['c'] = 1"),
    (FLOATS, "x['a'].array[0] = 9; x = x.dropna()"),
    (FLOATS, "x.copy(deep=False)['a'].array[0] = 9"),
    (FLOATS, "getattr(x.a, 'arr' + 'ay').__setitem__(0, 9)"),
    (FLOATS, "x.a.agg('array')[0] = 9"),
    (FLOATS, "x.agg(lambda column: column.array.__setitem__(0, 9) or 1)"),
    (FLOATS, IMPUTE.format(COLUMN)),
    (SCALER, f"scaler.fit_transform({COLUMN})"),
    *[(FLOATS, IMPUTE.format("x")), (SCALER, "scaler.fit_transform(x)")] * SKLEARN_UNLOCKS,
    (MASKED, "x['a'].values[0] = 9"),
    (MASKED, "x['a'].array[0] = pd.NA"),
    (MASKED, "x['a'].array[1] = 2"),
    (KINDS, "x['a'].values[0] = 'v'"),
    (KINDS, "v = x.a.cat.categories.values" + UNLOCK),
    (DAYS, "x['a'].array[0] = pd.NaT"),
    ("x = pd.Series(pd.to_timedelta([1, 2], 'D'))", "x.array[0] = pd.Timedelta(0)"),
    ("x = pd.Series(pd.period_range('2020', periods=2, freq='D'))", "x.array[0] = x[1]"),
    ("x = pd.Series(pd.interval_range(0, 2))", "x.array[0] = x[1]"),
    ("x = pd.Series(pd.arrays.SparseArray([1, np.nan]))", "x.array.sp_values[0] = 9"),
    ("x = pd.Series(pd.arrays.SparseArray([1, np.nan]))", "x.array.fill_value = 0.0"),
    (WORDS, "x['a'].array[1] = 'q'"),
    ("x = pd.Series(['p', 'q'])", "x.array[0] = 'r'"),
    ("x = pd.Series(['p', 1], dtype=object)", "x.array[0] = 'r'"),
    (SHARED, "base[0, 0] = 9"),
    (SHARED, "base *= 2"),
    (FLOATS + "; saved = x['a'].array", "saved[0] = 9"),
    (FLOATS + "; saved = np.asarray(x['a'].array)", "saved.fill(9)"),
    (MASKED + "; saved = x['a'].values", "saved[1] = 9"),
    (FLOATS + "; saved = x.loc", "saved[0, 'a'] = 9"),
    (FLOATS + "; saved = x.iat", "saved[0, 0] = 9"),
    (FLOATS + "; saved = x.groupby('b')", "saved.obj['c'] = 1"),
    (FLOATS + "; saved = x.rolling(2)", "saved.obj.loc[0, 'a'] = 9"),
    ("x = pd.array([1, None])", "x[1] = 2"),
    ("x = pd.Categorical(['u', 'v'])", "x[0] = 'v'"),
]

CELLS = [
    ("x = pd.DataFrame({'a': [types.SimpleNamespace(n=1)]})", "x.a[0].n = 2"),
    (POINT + "x = pd.Series([Point()])", "x.map(lambda each: each.move())", "x[0].n"),
    ("x = pd.Series(['t'] * 777 + [[1]] + ['t'] * 999)", "x[777].append(2)", "x[777]"),
    ("x = pd.Series([1] * 777 + [{}] + [None] * 999)", "x[777]['k'] = 2", "x[777]"),
    (
        "class Tag(str): pass\nx = pd.Series(['t'] * 2000 + [Tag()], dtype=object)",
        "x[2000].n = 1",
        "vars(x[2000])",
    ),
    ("x = pd.Series([([],), 't'])", "x[0][0].append(1)"),
    ("x = pd.Series([bytearray(b'a')])", "x[0].append(1)"),
    ("x = pd.Series([None]); x.array[0] = np.zeros(2)", "x[0][1] = 5"),
    ("x = np.array([(1, [])], dtype=[('n', int), ('o', object)])", "x['o'][0].append(1)"),
    (POINT + "x = pd.Series([1], [Point()])", "x.index[0].move()", "x.index[0].n"),
]

LABELS_AND_ATTRIBUTES = [
    (
        LABELLED,
        "v = x.index.array._ndarray" + UNLOCK,
        "x.index.tolist(), x.index.isin([10]), 10 in x.index",
    ),
    (LABELLED, "v = x.index.values" + UNLOCK),
    (LABELLED, "v = x.columns.values" + UNLOCK),
    (FLOATS, "v = x.index.array._ndarray" + UNLOCK, "x.index.values"),
    (LABELLED, "x.columns.name = 'n'"),
    (LABELLED, "x.index.rename('n', inplace=True)"),
    (LABELLED + "; saved = x.index", "saved.name = 'n'"),
    (LABELLED, "x.index.unit_of = 'm'", "hasattr(x.index, 'unit_of')"),
    ("x = pd.Index([1, 2])", "x.name = 'n'"),
    (LEVELS, "v = x.index.values" + UNLOCK, "x.index.values"),
    (LEVELS, "v = x.index.values" + UNLOCK, "x.index.copy().values"),  # which the call first makes
    ("x = pd.CategoricalDtype([1, 2])", "v = x.categories.values" + UNLOCK),
    (LEVELS, "x.index.names = ['p', 'q']"),
    (LEVELS, "v = x.index.levels[0].values" + UNLOCK, "x.index.levels"),
    ("x = pd.Series(1, pd.to_datetime(['2020-01-01', '2020-01-02']))", "x.index.freq = 'D'"),
    ("x = pd.Series(1, pd.date_range('2020', periods=2))", "x.index.freq = None"),
    (FLOATS, "x.total = 3", "hasattr(x, 'total')"),
    (FLOATS + "; x.total = 3", "del x.total", "hasattr(x, 'total')"),
    (FLOATS + "; x.notes = {}", "x.notes['k'] = 1", "x.notes"),
    (FLOATS, "x.attrs = {'unit': 'kg'}", "x.attrs"),
    (FLOATS + "; x.attrs['seen'] = []", "x.attrs['seen'].append(1)", "x.attrs"),
    (FLOATS, "x.flags.allows_duplicate_labels = False", "x.flags"),
    (FLOATS + "; saved = x.flags", "saved.allows_duplicate_labels = False", "x.flags"),
]

ARRAYS = [
    ("x = np.zeros(4); view = x[:2]", "view[0] = 1"),
    ("base = np.zeros(4); x = base[2:]", "base[3] = 1"),
    ("x = np.zeros(4); view = x[:2]", "view.base[3] = 1"),
    ("x = np.zeros(4); saved = x.flat", "saved[0] = 1"),
    ("x = np.zeros(4); saved = memoryview(x)", "saved[0] = 1"),
    ("x = np.zeros(2, dtype=[('n', int)]); saved = x[0]", "saved['n'] = 1"),
    ("x = np.zeros(4)", "x[0] = 1; x.flags.writeable = False", "x, x.flags.writeable"),
    ("x = np.zeros(4)", "x.setflags(write=False)", "x.flags.writeable"),
    ("x = np.arange(6).reshape(2, 3).T", "x.byteswap(True)"),
    ("x = np.zeros(2); address = x.ctypes.data", "import ctypes; ctypes.memset(address, 1, 8)"),
    ("x = np.ma.array([1, 2])", "x.mask = [1, 0]"),
    ("x = bytearray(b'ab'); saved = memoryview(x)", "saved[0] = 1"),
    ("x = array.array('i', [1, 2])", "x.append(3); x[0] = 0"),
    (SPARSE.format("csr_array"), "x.data *= 2", "x.toarray()"),
    (SPARSE.format("csr_matrix"), "x[0, 1] = 5", "x.toarray()"),
    (SPARSE.format("lil_array"), "x[0, 1] = 5", "x.toarray()"),
    (SPARSE.format("dok_array"), "x[0, 1] = 5", "x.toarray()"),
    (SPARSE.format("coo_array"), "x.resize(3, 3)", "x.toarray()"),
]

OBJECTS = [
    *[("x = frozendict(a=[1])", "x['a'].append(2)")] * (sys.version_info >= (3, 15)),
    ("class P:\n    __slots__ = ('n',)\nx = P(); x.n = 1", "del x.n", "hasattr(x, 'n')"),
    ("class L(list):\n    __slots__ = ('n',)\nx = L(); x.n = 1", "x.n = 2", "x.n"),
    ("class Tag(str): pass\nx = Tag('a'); x.n = 1", "x.n = 2", "x.n"),
    ("import enum\nclass x(enum.Enum):\n    A = 1\nx.A.n = 1", "x.A.n = 2", "x.A.n"),
    (POINT + "x = Point()", "x.__dict__ = {'n': 5}", "x.n"),
    (POINT + "x = Point()\nclass Other: pass", "x.__class__ = Other", "type(x)"),
    (POINT + "x = {Point(): 1}", "next(iter(x)).move()", "[each.n for each in x]"),
    (POINT + "x = frozenset([Point()])", "[*x][0].move()", "[each.n for each in x]"),
    (POINT + "x = Point(); saved = weakref.ref(x)", "saved().move()", "x.n"),
    ("class x:\n    seen = []\none = x()", "one.seen.append(1)", "x.seen"),
    ("class x:\n    n = 1\nclass Sub(x): pass", "Sub.__mro__[1].n = 2", "x.n"),
    ("class x: 'old'", "x.__doc__ = 'new'", "x.__doc__"),
    ("class x: pass", "x.__name__ = 'y'", "x.__name__"),
    ("class x: pass", "x.__hash__ = None", "x.__hash__"),
    ("def x(n=1): return n", "x.__defaults__ = (2,)", "x()"),
    ("def x(*, n=1): return n", "x.__kwdefaults__['n'] = 2", "x()"),
    ("def x(): return 1", "x.__code__ = (lambda: 2).__code__", "x()"),
    ("def x(): pass", "x.calls = 1", "vars(x)"),
    ("x = (lambda n: lambda: n)(1)", "x.__closure__[0].cell_contents = 2", "x()"),
    ("x = collections.defaultdict(list)", "x.default_factory = set"),
    ("x = collections.OrderedDict()", "x.label = 1", "vars(x)"),
    ("x = collections.UserDict(a=1)", "x['a'] = 2"),
    ("x = {}; saved = collections.ChainMap(x)", "saved['a'] = 2"),
    ("x = {'a': []}; saved = x.values()", "[*saved][0].append(1)"),
    ("x = {'a': []}; saved = types.MappingProxyType(x)", "saved['a'].append(1)"),
    ("import argparse; x = argparse.Namespace(n=1)", "x.n = 2"),
    (
        "import pydantic\nclass M(pydantic.BaseModel, validate_assignment=True):\n    n: int = 1\n"
        "x = M()",
        "x.n = 2",
    ),
]

INDIRECT = [
    (FLOATS + "\ndef clean(): x['a'].array[0] = 9", "clean()"),
    ("x = []\ndef add(): x.append(1)\nsteps = {'add': lambda: add()}", "steps['add']()"),
    ("x = []; add = x.append", "add(1)"),
    ("x = {}; put = x.__setitem__", "put(1, 2)"),
    ("x = []; add = functools.partial(list.append, x)", "add(1)"),
    (FLOATS + "; drop = functools.partial(x.dropna, inplace=True)", "drop()"),
    (POINT + "x = Point(); move = x.move", "move()", "x.n"),
    ("x = []\nclass C:\n    @property\n    def size(self): x.append(1)\nc = C()", "c.size"),
    ("x = []\nclass C:\n    def __len__(self): return x.append(1) or 0\nc = C()", "len(c)"),
    ("x = []\ncounts = collections.defaultdict(lambda: x.append(1))", "counts['new']"),
    ("x = []\n@contextlib.contextmanager\ndef f():\n    x.append(1); yield", "with f(): pass"),
    ("x = []\ndef f(): globals()['x'].append(1)", "f()"),
    ("x = []\ndef f(): pass", "f.__globals__['x'].append(1)"),
    ("x = []", "sys._getframe().f_globals['x'].append(1)"),
    ("x = []", "exec('x.append(1)')"),
    ("x = []; t = pd.DataFrame({'a': [1]})", "t.eval('@x.append(1)', engine='python')"),
    ("x = _ = []", "_.append(1)"),
    ("x = []; Out = {1: x}", "Out[1].append(1)"),
    ("x = [[1]]", "for x in x: x.append(2)"),
    (FLOATS, "x.eval('c = a + b', inplace=True)"),
    (FLOATS, "x.agg('pop', item='a')"),
    ("x = collections.defaultdict(int)", "x['new']"),
]

MODULE_STATE = [
    ("pandas.options", "pd.set_option('display.max_rows', 7)", "pd.options.display.max_rows"),
    ("pandas.options", "pd.options.display.precision = 1", "pd.options.display.precision"),
    ("numpy.random", "np.random.seed(5)", "np.random.get_state()[1][:3]"),
    ("random", "import random as r; r.seed(5)", "hash(random.getstate()[1])"),
    ("os.environ", "os.environ['UNDO_TEST'] = '1'", "os.environ.get('UNDO_TEST')"),
    ("os.getcwd()", "os.chdir('..')", "os.getcwd()"),
    ("sys.path", "import sys as s; s.path.append('nowhere')", "sys.path"),
    ("warnings.filters", "warnings.filterwarnings('error', 'never')", "warnings.filters"),
    ("decimal.getcontext()", "decimal.getcontext().prec = 3", "decimal.getcontext().prec"),
    ("matplotlib.rcParams", "mpl.rc('font', size=3)", "mpl.rcParams['font.size']"),
    ("logging", "logging.getLogger('undo').setLevel(5)", "logging.getLogger('undo').level"),
    ("logging", "logging.root.addHandler(logging.NullHandler())", "logging.root.handlers"),
    ("numpy.extra", "np.extra = 1", "hasattr(np, 'extra')"),
    ("DataFrame.extra", "pd.DataFrame.extra = 1", "hasattr(pd.DataFrame, 'extra')"),
    ("own_module.LIMIT", "x.LIMIT = 2", "x.LIMIT"),
    ("own_module.LIMIT", "other = x; setattr(other, 'LIMIT', 2)", "x.LIMIT"),
    ("own_module.SEEN", "from own_module import SEEN; SEEN.append(1)", "x.SEEN"),
    ("own_module.SEEN", "x.note()", "x.LIMIT, x.SEEN"),
]

ARROW = "x = pd.DataFrame({{'a': pd.array({}, dtype='{}[pyarrow]')}})"
WITH_ARROW = [
    (ARROW.format([1, 2], "int64"), "x['a'].array[0] = 9"),
    (ARROW.format(["p", "q"], "string"), "x['a'].values[0] = 'r'"),
    (ARROW.format(["p", "q"], "string"), "x.loc[0, 'a'] = 'r'"),
]

# `x` is restored, and the library's object through which it was edited is named.
THROUGH_A_LIBRARY = [
    "x = []\nvia = (x.append(n) for n in range(3))\ngo = lambda: next(via)",
    "x = []\nvia = map(x.append, range(3))\ngo = lambda: next(via)",
    "x = [[]]\nvia = iter(x)\ngo = lambda: next(via).append(1)",
    "x = []\n@functools.cache\ndef via(): x.append(1)\ngo = via",
    "x = []\nvia = np.vectorize(lambda n: x.append(n) or 0)\ngo = lambda: via([1])",
    "x = []\nclass T(threading.Thread):\n    def go(self): x.append(1)\nvia = T()\ngo = via.go",
    "x = np.zeros(2)\nvia = threading.Thread(); via.data = x\ngo = lambda: via.data.fill(1)",
]

NAMED = [
    ("x = iter([1, 2])", "next(x)", "x.__length_hint__()"),
    ("x = (n for n in range(3))", "list(x)", "x.gi_frame is None"),
    (
        "x = {'rows': iter([1, 2]), 'n': 0}",
        "x['n'] = next(x['rows'])",
        "copy.copy(x['rows']).__length_hint__()",
    ),
    ("import io; x = io.StringIO()", "x.write('a')", "x.getvalue()"),
    ("import queue; x = queue.Queue()", "x.put(1)", "x.qsize()"),
    ("import queue; x = queue.Queue()", "old = x; x = None; old.put(1)", "x and x.qsize()"),
    ("import queue; x = pd.Series([queue.Queue()])", "x[0].put(1)", "x[0].qsize()"),
    ("import queue; x = queue.Queue()", "globals()[chr(120)].put(1)", "x.qsize()"),
    ("x = mpl.figure.Figure().add_subplot()", "x.set_title('t')", "x.get_title()"),
    ("x = np.zeros(2)", "x.resize(5, refcheck=False)", "x"),
    (
        "import dataclasses\n@dataclasses.dataclass\nclass E(Exception): pass\nx = E()",
        "x.args = (1,)",
        "x.args",
    ),
    ("x = np.random.PCG64(1)", "x.advance(1)", "x.state"),
    ("x = decimal.Context()", "x.prec = 3", "x.prec"),
    (FLOATS + ".style", "x.set_caption('t'); None", "x.caption"),
]
