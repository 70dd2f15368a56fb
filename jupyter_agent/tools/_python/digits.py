"""What the code prints of a table or an array keeps its digits and its columns.

No option of pandas, polars or DuckDB is set, so there is none to put back or for Undo to list.
Their ways of writing a table are diverted instead, for this call alone.
"""

import ast
import builtins
import contextlib
import functools
import sys
import threading
import types
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from ..._runtime.calls.tool_threads import carried
from ..._runtime.threads.invocations import unarmed
from ..._values.tables import as_table
from ..._values.tables.excerpts import excerpt, has_its_digits
from ..._values.tables.text import EXACT_ARRAYS, PLAIN_FLOATS
from .diversions import Replacement, diverted

_MOST_CHECKED_CELLS = 5000
_WRITERS = (
    ("pandas", "DataFrame Series", "__repr__ to_string"),
    ("polars", "DataFrame Series", "__str__ __repr__"),
    ("duckdb", "DuckDBPyRelation", "__str__ __repr__ show"),
)


class _Call:
    def __init__(self, namespace: dict[str, Any], stack: contextlib.ExitStack) -> None:
        self.namespace = namespace
        self.open = True
        self.thread = threading.get_ident()
        self._stack = stack
        self._covered: set[str] = set()
        self._rounding: tuple[Any, Any] | None = None

    def cover(self) -> None:
        """The libraries that are loaded by now."""
        loaded: set[str] = {
            name for name in ("numpy", "pandas", "polars", "duckdb") if name in sys.modules
        }
        new, self._covered = loaded - self._covered, loaded
        hooks: dict[str, Callable[..., Any]] = {"to_string": _to_string, "show": _show}
        for library, classes, methods in _WRITERS:
            for name in classes.split() if library in new else ():
                owner = getattr(sys.modules[library], name, None)
                for method in methods.split() if owner else ():
                    self.divert(owner, method, hooks.get(method, _table_text))
        if "pandas" in new:
            self._rounding = _pandas_rounding()
        if "numpy" in new:
            self._stack.enter_context(_exact_arrays(sys.modules["numpy"]))
            core = "core" if sys.modules["numpy"].__version__.startswith("1.") else "_core"
            if hasattr(printer := sys.modules.get(f"numpy.{core}.arrayprint"), "_array2string"):
                self.divert(printer, "_array2string", _array_text)

    def divert(self, owner: Any, name: str, hook: Callable[..., Any]) -> None:
        self._stack.enter_context(diverted(owner, name, functools.partial(_Hooked, hook=hook)))

    def float_text(self) -> Callable[[Any], str] | None:
        """Rounding that the code itself has asked of pandas."""
        if (now := _pandas_rounding()) == self._rounding:
            return None
        float_format, precision = now
        return float_format or (lambda number: f"{number:.{precision}f}")


_current: ContextVar[_Call | None] = carried(ContextVar("digits", default=None))


class _Hooked(Replacement):
    """A function or a method that goes through `hook` within a call, and nowhere else."""

    def __init__(self, original: Any, hook: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original, updated=())
        self._original, self._hook = original, hook

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = _current.get()
        if call is None or not call.open:
            return self._original(*args, **kwargs)
        token = _current.set(None)  # the library's writers call each other
        try:
            return self._hook(call, self._original, *args, **kwargs)
        finally:
            _current.reset(token)


@contextlib.contextmanager
def all_digits(namespace: dict[str, Any]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        call = _Call(namespace, stack)
        try:
            with unarmed():  # a Stop in the middle would leave something diverted
                stack.callback(_current.reset, _current.set(call))
                stack.callback(setattr, call, "open", False)  # a task that it started goes on
                call.divert(builtins, "__import__", _import)
                call.cover()
            yield
        finally:
            with unarmed():
                stack.close()


def _import(
    call: _Call, original: Any, name: str, globals: Any = None, *args: Any, **kwargs: Any
) -> Any:
    module = original(name, globals, *args, **kwargs)
    if globals is call.namespace:
        with unarmed():
            call.cover()
    return module


def _table_text(call: _Call, original: Any, value: Any) -> str:
    table = as_table(value)
    assert table is not None
    float_text = call.float_text() if table.library == "pandas" else None
    return excerpt(table, original, float_text=float_text)[0]


def _show(call: _Call, original: Any, value: Any, **options: Any) -> None:
    if options:  # the code has chosen how much to show
        original(value, **options)
    else:
        print(_table_text(call, original, value))


@contextlib.contextmanager
def arrow_printed_whole(tree: ast.Module) -> Iterator[None]:
    """Arrow's classes cannot be diverted. Compiled within this, code prints by `printable`."""
    prints = [(call, call.args) for call in _prints(tree)]
    try:
        for call, arguments in prints:
            call.args = list(map(_by_printable, arguments))
        yield
    finally:  # undo goes by the code as it was written
        for call, arguments in prints:
            call.args = arguments


def _prints(tree: ast.Module) -> Iterator[ast.Call]:
    nodes: list[ast.AST] = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                continue  # it outlives the call, and may be compiled or sent to another process
            case ast.Call(func=ast.Name("print")):
                yield node
        nodes += ast.iter_child_nodes(node)


def _by_printable(value: ast.expr) -> ast.expr:
    match value:
        case ast.JoinedStr(parts):
            return ast.copy_location(ast.JoinedStr(list(map(_by_printable, parts))), value)
        case ast.FormattedValue(field, -1, None):
            return ast.copy_location(ast.FormattedValue(_by_printable(field), -1, None), value)
        case ast.FormattedValue() | ast.Constant() | ast.Starred():
            return value
    function = ast.parse(f"__import__('sys').modules[{__name__!r}].printable", mode="eval").body
    call = ast.Call(function, [value], [])
    for node in (call, *ast.walk(function)):
        ast.copy_location(node, value)
    return call


def printable(value: Any) -> Any:
    table = as_table(value)
    return excerpt(table)[0] if table and table.library == "pyarrow" else value


def _to_string(call: _Call, original: Any, value: Any, *args: Any, **options: Any) -> Any:
    """Never cut, since it may be meant for a file."""
    if args or call.float_text() or options.keys() & {"buf", "float_format"}:
        return original(value, *args, **options)
    if value.size <= _MOST_CHECKED_CELLS and (table := as_table(value)):
        text = original(value, **options)
        if has_its_digits(text, table):
            return text
    return original(value, float_format=str, **options)


def _array_text(
    call: _Call, original: Any, array: Any, options: Any, *args: Any, **more: Any
) -> str:
    if threading.get_ident() != call.thread:  # which starts with NumPy's defaults
        options = options | EXACT_ARRAYS
    text: str = original(array, options, *args, **more)
    if "e+" in text and options["formatter"] == {}:  # the code has set no option
        text = original(array, options | PLAIN_FLOATS, *args, **more)
    is_cut = array.size > options["threshold"] and " ... " in text.replace("\n", " ")
    return f"{text} (only the ends of shape {array.shape})" if is_cut else text


def _pandas_rounding() -> tuple[Any, Any]:
    display = sys.modules["pandas"].options.display
    return display.float_format, display.precision


@contextlib.contextmanager
def _exact_arrays(numpy: Any) -> Iterator[None]:
    """Puts back each option, unless the code has set it since."""
    before = numpy.get_printoptions()
    try:
        numpy.set_printoptions(**EXACT_ARRAYS)
        yield
    finally:
        now = numpy.get_printoptions()
        ours = {key: before[key] for key, value in EXACT_ARRAYS.items() if now[key] == value}
        numpy.set_printoptions(**now | ours)
