"""What a function's source shows that it changes itself, as a counter or a cache, and reads."""

import ast
from collections.abc import Iterator

Mark = tuple[str, str]
"""A kind and a name. The kinds are "variable", "member", "holder" (of a member) and "file"."""

_CHANGING = frozenset(
    {"append", "appendleft", "extend", "insert", "add", "update", "put"}
    | {"pop", "popleft", "remove", "discard", "clear"}
)
_WRITING = frozenset({"write_text", "write_bytes", "touch"})
_SAVING = frozenset({"to_csv", "to_json", "to_parquet", "write_csv", "write_parquet", "savefig"})


def written_by(tree: ast.AST, outer: set[str]) -> Iterator[Mark]:
    """`outer` has the names in it that stand for something that outlives a call."""
    declared = (n.names for n in ast.walk(tree) if isinstance(n, ast.Global | ast.Nonlocal))
    rebindable = {name for names in declared for name in names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield from [("variable", node.id)] * (node.id in rebindable)
        elif isinstance(node, ast.Attribute | ast.Subscript) and type(node.ctx) is not ast.Load:
            yield from _marks(node, outer)
        elif isinstance(node, ast.Expr) and _called(node.value) in _CHANGING:
            yield from _marks(_receiver(node.value), outer)
        elif _called(node) == "setdefault":
            yield from _marks(_receiver(node), outer)
        elif isinstance(node, ast.Call) and (path := _written_file(node)):
            if isinstance(path, ast.Call) and path.args:  # as in Path("log.txt")
                path = path.args[0]
            is_literal = isinstance(path, ast.Constant)
            yield from (
                [("file", str(ast.literal_eval(path)))] if is_literal else _marks(path, outer)
            )


def read_by(node: ast.AST, outer: set[str]) -> Iterator[Mark]:
    """Not what it only adds to, as a log or a counter, which cannot bear on what it returns."""
    inner = list(ast.iter_child_nodes(node))
    call = node.value if isinstance(node, ast.Expr) else node
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
        adds = call is not node and _called(call) in _CHANGING
        yield from () if adds else _marks(call.func.value, outer)
        inner = [*call.args, *call.keywords, *_within(call.func)]
    elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        yield from _marks(node, outer) if type(node.ctx) is ast.Load else ()
        inner = list(_within(node))
    for each in inner:
        yield from read_by(each, outer)


def _within(node: ast.AST) -> Iterator[ast.AST]:
    """The other expressions in a chain such as `f(x).rates[key]`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        yield from [node.slice] if isinstance(node, ast.Subscript) else ()
        node = node.value
    if not isinstance(node, ast.Name):
        yield node


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", "") or getattr(function, "id", "")


def _receiver(call: ast.AST) -> ast.AST | None:
    return getattr(getattr(call, "func", None), "value", None)


def _written_file(call: ast.Call) -> ast.AST | None:
    name, receiver, first = _called(call), _receiver(call), next(iter(call.args), None)
    if name == "open":
        given = [*call.args[0 if receiver else 1 :][:1]]
        given += [each.value for each in call.keywords if each.arg == "mode"]
        if any(str(getattr(each, "value", "")).strip("bt+") in ("a", "w", "x") for each in given):
            return receiver or first
    return receiver if name in _WRITING else first if name in _SAVING else None


def _marks(node: ast.AST | None, outer: set[str]) -> list[Mark]:
    """The innermost part that has a name: `stats["calls"]` leaves the rest of `stats` in view."""
    path: list[Mark] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        key = node.attr if isinstance(node, ast.Attribute) else getattr(node.slice, "value", None)
        path = [*path, ("member", key)] if isinstance(key, str) else []
        node = node.value
    if not (isinstance(node, ast.Name) and node.id in outer):
        return []
    path.append(("variable", node.id))
    return [path[0], *(("holder", name) for _, name in path[1:])]
