"""A function's type hints, also after `%autoreload`.

IPython 9 gives a reloaded function its new code and defaults, and leaves it its old hints.
"""

import ast
import inspect
import sys
import tokenize
from types import FunctionType, SimpleNamespace
from typing import Any, get_type_hints

_PATCHER = "IPython.extensions.deduperreload.deduperreload"


def current_hints(function: Any, *, extras: bool) -> dict[str, Any]:
    function = getattr(function, "__func__", function)
    if _PATCHER in sys.modules and inspect.isfunction(function):
        # IPython compiles it alone, or in a class of one line.
        is_patched = function.__code__.co_firstlineno <= 2
        if is_patched and (hints := _in_its_file(function)) is not None:
            holder = SimpleNamespace(__annotations__=hints)
            return get_type_hints(holder, function.__globals__, include_extras=extras)
    return get_type_hints(function, include_extras=extras)


def _in_its_file(function: FunctionType) -> dict[str, str] | None:
    """None unless the file defines it, with the parameters that it has."""
    try:
        with tokenize.open(function.__code__.co_filename) as file:
            node: ast.AST | None = ast.parse(file.read())
    except (OSError, SyntaxError, ValueError):  # from a cell, or being edited
        return None
    for name in function.__qualname__.split("."):
        body = reversed(getattr(node, "body", ()))
        node = next((each for each in body if getattr(each, "name", None) == name), None)
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return None
    arguments = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    if {each.arg for each in arguments} != set(inspect.signature(function).parameters):
        return None
    return {each.arg: ast.unparse(each.annotation) for each in arguments if each.annotation}
