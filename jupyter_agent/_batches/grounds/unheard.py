"""Readers that send no audit event: libraries that open files by themselves, and other processes.

What they may read is told from the code, as patterns in which `*` stands for what is not known.
"""

import ast
import contextlib
import inspect
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from types import CodeType
from typing import Any

from ..._values.literals import is_a
from ..._values.tables import as_table

ANY = "*"
"""Any file in the working folder."""

_NATIVE = re.compile(
    r"(read|scan)_(csv|csv_batched|parquet|ipc|ipc_stream|n?d?json|avro|delta|excel|ods|table"
    r"|feather|hdf|orc|file|pandas)|(from|open)_(csv|csv_auto|parquet|dataset|zarr)"
    r"|Parquet(File|Dataset)|dataset|imread|load_(model|file)"
)
_BY_PYTHON = re.compile(r"(pd|pandas)\.read_(csv|json|excel|table)")
_OPENS = re.compile(r"open|(read|scan)_(?!sql|database)\w+|loadtxt|genfromtxt|ExcelFile")
_STARTS = re.compile(r"subprocess\.\w+|os\.(system|popen)|Popen|check_output")
_JOINS = re.compile(r"str|(pathlib\.)?Path|os\.fspath|os\.path\.join")
_SQL = re.compile(
    r"""(?ix) \b(?:from|join) \s+ ['"] ([^'"\n]* (?:\.\w+|\*)) ['"]
    | \b read_(?:csv|parquet|n?d?json|xlsx|text|blob)\w* \s*\(\s* (?: '([^'\n]+)' (?!\s*\|) )?"""
)
_POOLS = {
    "multiprocessing.pool": "Pool",
    "concurrent.futures.process": "ProcessPoolExecutor",
    "joblib": "Parallel",
    "distributed": "Client",
}
_MOST_STEPS = 8


def in_sql(text: str) -> Iterator[str]:
    """As in DuckDB's `from 'rates.csv'`."""
    return (found[1] or found[2] or ANY for found in _SQL.finditer(text))


def reads_anywhere(value: Any) -> bool:
    """A query that has yet to run, or workers that run already."""
    if table := as_table(value):
        return bool(table.lazy)
    is_pool = any(is_a(value, *each) for each in _POOLS.items())
    return is_pool or is_a(value, "pyarrow.dataset", "Dataset")


def in_function(tree: ast.AST, outer: Mapping[str, Any]) -> Iterator[str]:
    """`outer` has the values of the variables around it."""
    names = _Names(tree, outer)
    called = {node.func: node for node in ast.walk(tree) if isinstance(node, ast.Call)}
    readers = {name for name, value in outer.items() if _is_native(value)}
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    readers |= {each.asname or each.name for each in imports if _NATIVE.fullmatch(each.name)}
    for node in ast.walk(tree):
        match node:
            case ast.JoinedStr() | ast.BinOp() | ast.Constant() if node not in names.parts:
                yield from in_sql(names.pattern(node))
            case ast.Name(id=name) if name in readers:
                yield names.opened_by(called[node]) if node in called else ANY
            case ast.Attribute(attr=name) if _NATIVE.fullmatch(name):
                if node in called and not _BY_PYTHON.fullmatch(ast.unparse(node)):
                    yield names.opened_by(called[node])
                elif node not in called and name.startswith(("read_", "scan_")):  # as in `map`
                    yield ANY


def _is_native(value: Any) -> bool:
    return (inspect.isroutine(value) or inspect.isclass(value)) and bool(
        _NATIVE.fullmatch(getattr(value, "__name__", ""))
        and str(value.__module__).partition(".")[0] not in ("__main__", "pandas")
    )


def in_bytecode(codes: Iterable[CodeType]) -> Iterator[str]:
    """For a function whose source is gone."""
    for code in codes:
        texts = (each for each in code.co_consts if isinstance(each, str))
        if any(map(_NATIVE.fullmatch, code.co_names)) or any(map(_SQL.search, texts)):
            yield ANY


def in_models_code(code: str) -> Iterator[str]:
    """It runs in a sandbox, where not even Python's own `open` is heard."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        yield from in_function(tree := ast.parse(code), {})
        names = _Names(tree, {})
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            if _OPENS.fullmatch(_last_name(call)):
                yield names.opened_by(call)
            elif _STARTS.fullmatch(ast.unparse(call.func)):
                yield ANY


def _last_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", "") or getattr(call.func, "id", "")


class _Names:
    """Works out as much of a text as the code shows."""

    def __init__(self, tree: ast.AST, outer: Mapping[str, Any]) -> None:
        nodes = list(ast.walk(tree))
        bound = [n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
        bound += [n.arg for n in nodes if isinstance(n, ast.arg)]
        self._known: dict[str, ast.AST] = {
            name: ast.Constant(str(value))
            for name, value in outer.items()
            if isinstance(value, str | PurePath) and name not in bound
        }
        for node in nodes:
            if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
                self._known |= {target.id: node.value} if bound.count(target.id) == 1 else {}
        texts = (n for n in nodes if isinstance(n, ast.JoinedStr | ast.BinOp))
        self.parts = {part for text in texts for part in ast.iter_child_nodes(text)}
        """Of longer texts."""

    def opened_by(self, call: ast.Call) -> str:
        receiver = getattr(call.func, "value", None)
        is_method = _last_name(call) in ("read_text", "read_bytes") or (
            _last_name(call) == "open" and isinstance(receiver, ast.Call)
        )
        return self.pattern(receiver if is_method else next(iter(call.args), None))

    def pattern(self, node: ast.AST | None, steps: int = 0) -> str:
        def of(*parts: ast.AST) -> list[str]:
            return [self.pattern(part, steps + 1) for part in parts]

        match node if steps < _MOST_STEPS else None:
            case ast.Constant(value=str(text)):
                return re.sub(r"\{\w*\}|%[sd]", ANY, text)  # it may be filled in later
            case ast.JoinedStr(values=parts):
                return re.sub(r"\*+", ANY, "".join(of(*parts)))
            case ast.FormattedValue(value=inner, conversion=how) if how == ord("r"):
                return f"'{of(inner)[0]}'"
            case ast.Call(func=ast.Attribute(value=inner, attr="format")):
                return of(inner)[0]
            case ast.FormattedValue(value=inner) | ast.BinOp(left=inner, op=ast.Mod()):
                return of(inner)[0]
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as op, right=right):
                return (os.sep if isinstance(op, ast.Div) else "").join(of(left, right))
            case ast.Name(id=name) if name in self._known:
                return of(self._known[name])[0]
            case ast.Call(func=function, args=parts) if _JOINS.fullmatch(ast.unparse(function)):
                return str(PurePath(*of(*parts)))
        return ANY
