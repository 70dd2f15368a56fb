"""Digests of the variables that a reply uses, by which a replay knows that they are the same.

They hold across kernels, machines and versions of Python and pandas. An object whose content
cannot be read so counts by what the model was told of it: a query or a database by its schema, and
anything else by its type. Their rows reach the model only in results, which are compared too.
"""

import ast
import builtins
import contextlib
import dis
import inspect
import json
import math
import re
import textwrap
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import xxhash

from ..._core.tool import Use
from ..._runtime.calls.bytecode import LOADS, codes_in, texts_in
from ..._runtime.model.digests import portable, refined
from ..._values.credentials import is_secret_name, without_secrets
from ..._values.literals import DICTS, is_a, is_lazy_import, scalar
from ..._values.secrets import scrub
from ..._values.tables import Table, as_table
from ..._values.tables.listing import MAX_DETAILED
from ..._values.tables.stored import column_pages
from .rewriting import parse
from .undo.databases import is_database
from .variables import data_variables, describe_value

ABSENT = "absent"

_MOST_LEVELS = 30
_MANY = 50
_AT_ONCE = 100_000


@dataclass(frozen=True)
class _Walk:
    path: frozenset[int] = frozenset()
    """The objects that hold the one in hand."""
    cells: list[str] = field(default_factory=list)
    """A digest of each table of polars or Arrow that was met."""
    left: list[Any] | None = None


def fingerprint(namespace: dict[str, Any], names: Sequence[str] | None, use: Use) -> dict[str, str]:
    """`names` limits the variables that the model is told of."""
    codes = compiled(use.calls)
    touched = {name for code in compiled(use.earlier_calls) for name in _stored(code)}
    text = "\n".join([use.words, *(str(call.get("code")) for call in use.calls)])
    words, said = set(re.findall(r"\w+", use.words)), set(re.findall(r"-?[\w.]*\w", text))
    wanted = {name for code in codes for name in _needed(code) | _queried(code, namespace)}
    for name, value in data_variables(namespace, names).items():
        if use.everything or name in words or name in use.recorded or _is_quoted(value, said, text):
            wanted.add(name)
    found: dict[str, str] = {}
    while wanted := wanted - touched - set(use.known) - found.keys():
        name = wanted.pop()
        value = namespace.get(name)
        if type(value) is types.FunctionType and value.__globals__ is namespace:
            wanted |= _loaded(value.__code__)
        if name not in use.memo:
            use.memo[name] = of_variable(name, value) if name in namespace else ABSENT
        found[name] = use.memo[name]
        if use.reads_schemas and _is_source(value):
            found |= _of_schema(name, found[name], namespace, whole=use.everything)
    return {n: found[n] for n in sorted(found) if n in namespace or not hasattr(builtins, n)}


def _is_source(value: Any) -> bool:
    table = as_table(value)
    return table.lazy if table else is_database(value)


def _of_schema(name: str, digest: str, namespace: dict[str, Any], *, whole: bool) -> dict[str, str]:
    listing = describe_value(name, namespace[name], namespace, values=False)
    labels = listing.labels
    if not labels and as_table(namespace[name]):  # the model was told only that it is a query
        return {name: digest}
    facts = [listing.facts(at) for at in range(min(len(labels), MAX_DETAILED))]
    if whole or as_table(namespace[name]):
        return {name: refined(digest, _digest([*labels, *facts]))}
    # Each table by itself, so that one which the notebook made in a file last time does not count.
    return {f"{name}.{label}": _digest([each]) for label, each in zip(labels, facts, strict=False)}


def _is_quoted(value: Any, words: set[str], text: str) -> bool:
    """The model may have copied a value from the description, and not named its variable."""
    if type(value) is str:
        return value in words or (len(value) > 3 and value in text)
    if type(value) in (list, tuple, set) and 0 < len(value) <= 8:
        return all(scalar(each) and _is_quoted(each, words, text) for each in value)
    return type(value) not in (bool, type(None)) and scalar(value) in words


def compiled(calls: Sequence[Mapping[str, Any]]) -> list[types.CodeType]:
    found = []
    for call in calls:
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # it will not run
            tree = parse(str(call.get("code")))[1]
            found.append(compile(tree, "<code>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))
    return found


def _stored(code: types.CodeType) -> set[str]:
    return {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_NAME"}


def _is_load(step: dis.Instruction) -> bool:
    """Of a variable, and not of what Python keeps for itself, as `__annotations__`."""
    return step.opname in LOADS and not step.argval.endswith("__")


def _loaded(*codes: types.CodeType) -> set[str]:
    steps = (
        step for code in codes for each in codes_in(code) for step in dis.get_instructions(each)
    )
    return {step.argval for step in steps if _is_load(step)}


def _needed(code: types.CodeType) -> set[str]:
    """What it reads before it has assigned it."""
    needed: set[str] = set()
    stored: dict[str, int] = {}
    for each in dis.get_instructions(code):
        # By line too, since Python 3.12 and later move `except` blocks to the end.
        line = (each.positions and each.positions.lineno) or 0
        if each.opname == "STORE_NAME":
            stored[each.argval] = min(line, stored.get(each.argval, line))
        elif _is_load(each) and stored.get(each.argval, math.inf) > line:
            needed.add(each.argval)
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return needed | (_loaded(*inner) - stored.keys())


def _queried(code: types.CodeType, namespace: dict[str, Any]) -> set[str]:
    """DuckDB and polars find a table by its variable's name, as in `sql("from sales")`."""
    codes = list(codes_in(code))
    if all({"sql", "execute", "query"}.isdisjoint(each.co_names) for each in codes):
        return set()
    text = " ".join(text for each in codes for text in texts_in(each.co_consts))
    names = set(re.findall(r"\w+", text)) - _stored(code)
    return {name for name in names if as_table(namespace.get(name))}


def of_variables(namespace: dict[str, Any], names: Iterable[str]) -> dict[str, str]:
    return {n: of_variable(n, namespace[n]) if n in namespace else ABSENT for n in names}


def of_variable(name: str, value: Any, left: list[Any] | None = None) -> str:
    """With `left`, functions and objects count only by their names, and are added to it.

    A set's order differs between kernels, so it adds one list: each member's digest and `left`.
    """
    if is_secret_name(name) and scalar(value):
        return "secret"  # a digest of a password can be guessed, and each person has their own
    walk = _Walk(left=left)
    digest = _of(value, walk)
    return refined(digest, _digest(walk.cells)) if walk.cells else digest


def _of(value: Any, walk: _Walk) -> str:
    try:
        return _digest(_parts(value, walk))
    except Exception:  # an exotic dtype, or a change on another thread
        return type(value).__name__


def _digest(parts: Iterable[Any]) -> str:
    digest = xxhash.xxh3_64()
    for part in parts:
        digest.update(part.encode(errors="replace") + b"\0" if isinstance(part, str) else part)
    return digest.hexdigest()


def _parts(value: Any, walk: _Walk) -> Iterator[Any]:
    kind = type(value)
    if kind is str or issubclass(kind, PurePath):
        text = portable(scrub(str(value)))
        yield repr(without_secrets(text) if len(text) < 1000 else text)
    elif kind is bytes:
        yield value
    elif kind is int or scalar(value):
        yield hex(value) if kind is int else scalar(value)
    elif is_lazy_import(value):
        yield from _parts(value.resolve(), walk)
    elif kind is types.ModuleType:
        yield vars(value).get("__name__", "")
    elif kind is types.FunctionType and walk.left is not None:
        walk.left.append(value)
        yield value.__name__
    elif kind is types.FunctionType:
        yield _source(value) if value.__module__ == "__main__" else value.__name__
    elif is_a(value, "pandas", "DataFrame", "Series", "Index"):
        yield from _table(value, walk)
    elif is_a(value, "numpy", "ndarray"):
        yield f"{value.shape} {value.dtype.kind}"
        yield from _array(value, walk)
    elif id(value) not in walk.path and len(walk.path) < _MOST_LEVELS:
        yield value.__name__ if issubclass(kind, type) else kind.__name__
        yield from _members(value, _Walk(walk.path | {id(value)}, walk.cells, walk.left))


def _members(value: Any, walk: _Walk) -> Iterator[Any]:
    kind = type(value)
    if issubclass(kind, (list, tuple, *DICTS)) and len(value) > _MANY:
        yield from _in_bulk(list(value.items() if issubclass(kind, DICTS) else value), walk)
    elif issubclass(kind, list | tuple):
        yield str(len(value))
        yield from (part for each in value for part in _parts(each, walk))
    elif issubclass(kind, set | frozenset):
        is_text = len(value) > _MANY and set(map(type, value)) in ({str}, {int})
        yield from _in_bulk(sorted(value if is_text else _of_each(value, walk)), walk)
    elif issubclass(kind, DICTS):
        yield str(len(value))
        for key, each in list(value.items()):
            yield from _parts(key, walk)
            yield from () if is_secret_name(key) and scalar(each) else _parts(each, walk)
    elif kind is types.SimpleNamespace or (kind.__module__ == "__main__" and walk.left is None):
        yield from _members(getattr(value, "__dict__", {}), walk)
    elif (table := as_table(value)) and not table.lazy:
        walk.cells.append(_digest(_cells(table, walk)))
        if is_a(value, "polars", "DataFrame"):
            yield f"{value.shape} {value.columns}"
    elif walk.left is not None:
        walk.left.append(value)


def _of_each(members: Iterable[Any], walk: _Walk) -> list[str]:
    if walk.left is None:
        return [_of(each, walk) for each in members]
    found = [(_of(each, own := replace(walk, left=[])), own.left) for each in members]
    walk.left.append([pair for pair in found if pair[1]])
    return [digest for digest, _ in found]


def _cells(table: Table, walk: _Walk) -> Iterator[Any]:
    yield repr([table.length, table.names, table.types])
    for at in range(len(table.names)):
        for cells, nulls in column_pages(table, at):
            yield from _in_bulk(cells, walk) if type(cells) is list else _array(cells, walk)
            yield from () if nulls is None else _array(nulls, walk)


def _in_bulk(values: list[Any], walk: _Walk) -> Iterator[str]:
    for start in range(0, len(values), _AT_ONCE):
        part = values[start : start + _AT_ONCE]
        try:
            yield portable(json.dumps(part, default=lambda each: _of(each, walk)))
        except (TypeError, ValueError):  # a key that JSON lacks, or a cycle
            yield from (_of(each, walk) for each in part)


def _source(function: types.FunctionType) -> str:
    """Without its comments and layout."""
    try:
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
    except (OSError, SyntaxError):
        return function.__name__


def _table(table: Any, walk: _Walk) -> Iterator[Any]:
    import pandas as pd

    if isinstance(table, pd.RangeIndex):
        yield f"{table.start} {table.stop} {table.step}"
    elif isinstance(table, pd.Index):
        yield repr(list(table.names))
        for level in range(table.nlevels):
            yield from _column(pd.Series(table.get_level_values(level)), walk)
    else:
        frame = table.to_frame() if isinstance(table, pd.Series) else table
        yield from _table(frame.index, walk)
        for name, column in frame.items():
            yield str(name)
            yield from _column(column, walk)


def _column(column: Any, walk: _Walk) -> Iterator[Any]:
    import numpy as np
    import pandas as pd

    yield column.dtype.kind
    if column.dtype.kind in "mM" and hasattr(column.dt, "as_unit"):
        column = column.dt.as_unit("us")  # the unit of a parsed date depends on the version
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        yield from _array(column.to_numpy(), walk)
    elif column.dtype.kind in "OU" and not isinstance(column.dtype, pd.CategoricalDtype):
        yield from _in_bulk(column.to_numpy(object, na_value=None).tolist(), walk)
    else:
        yield pd.util.hash_pandas_object(column, index=False).to_numpy()


def _array(array: Any, walk: _Walk) -> Iterator[Any]:
    import numpy as np

    if array.dtype.kind in "OT":
        yield from _members(array.ravel().tolist(), walk)
    else:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8)
