"""Knows code that only looks at tables and arrays, so that all their bytes need not be read twice.

This is no guess: whatever is not listed here counts as a possible write.
"""

import ast
from typing import Any

_FUNCTIONS = {"print", "len", "type", "int", "float", "str", "repr", "round", "list", "sorted"}
_METHODS = {
    *("head", "tail", "sample", "info", "describe", "memory_usage", "select_dtypes", "keys"),
    *("count", "size", "sum", "mean", "median", "min", "max", "std", "var", "quantile", "corr"),
    *("any", "all", "idxmin", "idxmax", "nlargest", "nsmallest", "unique", "nunique"),
    *("value_counts", "isna", "isnull", "notna", "notnull", "isin", "between", "duplicated"),
    *("groupby", "sort_values", "sort_index", "reset_index", "dropna", "drop_duplicates"),
    *("round", "abs", "contains", "startswith", "tolist", "to_list", "to_dict", "to_string"),
}
_PLAIN = (
    *(ast.Module, ast.Expr, ast.Assign, ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Slice),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.JoinedStr, ast.FormattedValue),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context),
)


def only_looks(tree: ast.Module, namespace: dict[str, Any]) -> bool:
    """It holds only if the variables that the code names have no code of the user's in them."""
    nodes = list(ast.walk(tree))
    assigned = {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is not ast.Load}
    functions = {name for name in _FUNCTIONS - assigned if name not in namespace}
    return all(_is_harmless(node, functions) for node in nodes)


def _is_harmless(node: ast.AST, functions: set[str]) -> bool:
    match node:
        case ast.Attribute(attr=name, ctx=ast.Load()):
            return not name.startswith("_")
        case ast.Subscript(ctx=ast.Load()):
            return all(map(_cannot_be_called, _keys(node.slice)))
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            return name in functions
        case ast.Call(func=ast.Attribute(attr=name), args=given, keywords=named):
            # Any other argument could be an array to write the result to, or a function.
            return name in _METHODS and all(map(_is_literal, [*given, *(k.value for k in named)]))
        case ast.keyword(arg=name):
            return name not in (None, "inplace")
    return isinstance(node, _PLAIN)


def _keys(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def _cannot_be_called(key: ast.expr) -> bool:
    """pandas calls a key that is a function, as in `df[array.fill]`."""
    made = ast.Slice | ast.Compare | ast.BinOp | ast.UnaryOp | ast.List | ast.Constant
    return isinstance(key, made) or (
        isinstance(key, ast.Call)
        and isinstance(key.func, ast.Attribute)
        and key.func.attr in ("isna", "isnull", "notna", "notnull", "isin", "between", "contains")
    )


def _is_literal(node: ast.expr) -> bool:
    parts = ast.Constant | ast.List | ast.Tuple | ast.UnaryOp | ast.unaryop | ast.Load
    return all(isinstance(each, parts) for each in ast.walk(node))
