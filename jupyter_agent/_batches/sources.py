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
from collections import defaultdict
from typing import Any

from .._runtime.calls.bytecode import bytecode_of, codes_in

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def source_of(function: Any) -> tuple[list[str], int] | None:
    """The functions that begin on its line, and which of them it is."""
    if not isinstance(code := getattr(function, "__code__", None), types.CodeType):
        return None
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename))
    found = _definitions(text, code.co_flags & __future__.annotations.compiler_flag).get(code)
    return (list(map(ast.unparse, found[0])), found[1]) if found else None


def as_recorded(function: Any) -> Any:
    """Its whole lines, as a recording has them, or its bytecode if they do not tell it apart."""
    source = source_of(function)
    if source and (function.__code__.co_name != "<lambda>" or len(source[0]) == 1):
        with contextlib.suppress(OSError, SyntaxError):  # a lambda in a longer statement
            return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function.__code__))))
    return bytecode_of(function)


@functools.lru_cache(maxsize=32)
def _definitions(text: str, flags: int) -> dict[types.CodeType, tuple[list[ast.AST], int]]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    on_line = defaultdict[int, list[ast.AST]](list)
    for node in ast.walk(tree):
        if isinstance(node, _Function):
            on_line[[*getattr(node, "decorator_list", ()), node][0].lineno].append(node)
    found: dict[types.CodeType, tuple[list[ast.AST], int]] = {}
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    for body in (tree.body, *([each] for each in tree.body)):  # IPython compiles each on its own
        lambdas = defaultdict[int, list[types.CodeType]](list)
        with contextlib.suppress(SyntaxError):
            module = compile(ast.Module(body, []), "", "exec", flags, dont_inherit=True)
            for code in codes_in(module):
                beside = lambdas[code.co_firstlineno]
                beside += [code] * (code.co_name == "<lambda>")
                found.setdefault(code, (on_line[code.co_firstlineno], len(beside)))
    return found
