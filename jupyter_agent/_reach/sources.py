"""The source that a function was compiled from.

Its bytecode differs between versions of Python, and between a file and a cell. Its file may have
been edited since it was imported. So the source counts only if it still compiles to the function.
"""

import __future__

import ast
import contextlib
import functools
import inspect
import linecache
import textwrap
import types
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from .._runtime.calls.bytecode import behaviour_of, bytecode_of, codes_in

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class _Definition(NamedTuple):
    line: int
    nodes: list[ast.AST]
    """The functions that begin on that line."""
    place: int
    """Which of them it is, if it is a lambda."""


def source_of(function: Any) -> tuple[list[str], int] | None:
    found = _find(getattr(function, "__code__", None))
    return (list(map(ast.unparse, found.nodes)), found.place) if found else None


def as_recorded(function: Any) -> Any:
    """Its whole lines, as a recording has them, or its bytecode if they do not tell it apart."""
    found = _find(getattr(function, "__code__", None))
    if found and (function.__code__.co_name != "<lambda>" or len(found.nodes) == 1):
        with contextlib.suppress(OSError, SyntaxError):  # a lambda in a longer statement
            return ast.unparse(tree_of(function.__code__))
    return bytecode_of(function)


def tree_of(code: types.CodeType) -> ast.Module:
    """Of its whole lines. Raises `OSError` if it has none, and `SyntaxError`."""
    if found := _find(code):
        code = code.replace(co_firstlineno=found.line)
    return ast.parse(textwrap.dedent(inspect.getsource(code)))


def _find(code: Any) -> _Definition | None:
    if not isinstance(code, types.CodeType):
        return None
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename))
    known = _definitions(text, code.co_flags & __future__.annotations.compiler_flag)
    return known.get(code) or known.get(_without_lines(code))


def _without_lines(code: types.CodeType) -> str:
    """`%autoreload` numbers a function's lines anew, and an edit above it moves them."""
    return repr([code.co_name, code.co_varnames, code.co_exceptiontable, behaviour_of(code)])


@functools.lru_cache(maxsize=32)
def _definitions(text: str, flags: int) -> dict[types.CodeType | str, _Definition]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    on_line = defaultdict[int, list[ast.AST]](list)
    for node in ast.walk(tree):
        if isinstance(node, _Function):
            on_line[[*getattr(node, "decorator_list", ()), node][0].lineno].append(node)
    found: dict[types.CodeType | str, _Definition] = {}
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    for body in (tree.body, *([each] for each in tree.body)):  # IPython compiles each on its own
        lambdas = Counter[int]()
        with contextlib.suppress(SyntaxError):
            module = compile(ast.Module(body, []), "", "exec", flags, dont_inherit=True)
            for code in list(codes_in(module))[1:]:
                lambdas[line := code.co_firstlineno] += code.co_name == "<lambda>"
                for key in (code, _without_lines(code)):
                    found.setdefault(key, _Definition(line, on_line[line], lambdas[line]))
    return found
