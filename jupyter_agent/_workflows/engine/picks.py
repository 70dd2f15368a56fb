"""Leaves out the entries of a dict or an object that a node's code cannot read."""

import ast
import re
import types
from collections.abc import Iterator
from typing import Any

from ..._reach.mentions import held_by
from ..._reach.reach import Reach
from ..._reach.sources import tree_of

_PART = re.compile(r"(\w*)(?:\.(\w+)|\['(\w+)'\])?")
_WHOLE, _SELF = "*", ""


def readable(reach: Reach, agent: Any) -> dict[str, str]:
    """Its digests. A variable that is passed on, looped over or reached twice counts whole."""
    functions = [function for some in reach.functions.values() for _, function in some]
    own = {each.__name__ for each in functions}
    picks: dict[str, set[str]] = {}
    try:
        for function in functions:
            for name, pick in _picks(function, own):
                picks.setdefault(name, set()).add(pick)
    except (OSError, SyntaxError):  # without its source, it may read anything
        return reach.digests
    of_self = picks.pop(_SELF, set())
    picks |= {_SELF: set()} if isinstance(agent, types.MethodType) else {}

    def is_read(label: str) -> bool:
        part = _PART.match(label)
        if not part or (name := part[1]) not in picks or reach.code.reflects:
            return True
        found = picks[name] | of_self
        is_shared = any(each == name or each.startswith(part[0]) for each in reach.shared)
        if is_shared or _WHOLE in found:
            return True
        return (part[2] or part[3]) in found if part[0] != name else picks[name] != {""}

    return {label: each for label, each in reach.digests.items() if is_read(label)}


def _picks(function: types.FunctionType, own: set[str]) -> Iterator[tuple[str, str]]:
    """Each use of a variable, with the member or key that it takes."""
    code, space = function.__code__, function.__globals__ | held_by(function)
    if code.co_filename == "<string>" and code.co_name.startswith("__"):
        return  # a dataclass's, which only the use of a whole instance calls
    is_method = "." in code.co_qualname.rpartition("<locals>.")[2]
    first = code.co_varnames[: code.co_argcount][:1] if is_method else ()
    nodes = list(ast.walk(tree_of(code)))
    above = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    if {"eval", "query", "globals", "locals", "super"}.intersection(code.co_names):
        raise SyntaxError("it uses variables that it does not name")
    for node in nodes:
        if isinstance(node, ast.Name) and (node.id in first or node.id in space):
            value = None if node.id in first else space[node.id]
            pick = _pick(value, above[node], above.get(above[node]), own)
            yield _SELF if node.id in first else node.id, pick


def _pick(value: Any, use: ast.AST, outer: ast.AST | None, own: set[str]) -> str:
    """It is empty where a member is only set, or a list only added to."""
    if isinstance(value, type | types.ModuleType):
        return _WHOLE
    match use, outer:
        case ast.Attribute(ctx=ast.Store()), _:
            return ""
        case ast.Subscript(slice=ast.Constant(str(key))), _ if type(value) is dict:
            return key or _WHOLE
        case ast.Attribute(attr="get"), ast.Call(args=[ast.Constant(str(key)), *_]) if (
            type(value) is dict
        ):
            return key or _WHOLE
        case ast.Attribute(attr="append" | "extend"), _ if type(value) is list:
            return ""
        case ast.Attribute(attr=name), _ if value is None or name in getattr(value, "__dict__", ()):
            is_called = isinstance(outer, ast.Call) and outer.func is use
            return _WHOLE if is_called and name not in own else name
        case ast.Attribute(attr=name), _ if name in own:
            return name
    return _WHOLE
