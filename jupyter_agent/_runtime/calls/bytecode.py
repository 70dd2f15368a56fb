"""Reads compiled code, in the same way on each version of Python."""

import bisect
import dis
import types
from collections.abc import Iterable, Iterator
from typing import Any

LOADS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")
"""The instructions that may read a global."""
_FILLERS = ("NOP", "EXTENDED_ARG", "PUSH_NULL")


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    """With those inside it. Whether a comprehension or an annotation has one depends on Python."""
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from codes_in(each)


def texts_in(constants: Iterable[Any]) -> Iterator[str]:
    for each in constants:
        if type(each) is str:
            yield each
        elif type(each) in (tuple, frozenset):  # what Python makes of a list or a set of them
            yield from texts_in(each)


def bytecode_of(function: Any) -> Any:
    return behaviour_of(getattr(function, "__code__", None))


def behaviour_of(code: Any) -> Any:
    """Without its comments or its place in a file."""
    if isinstance(code, frozenset):  # its order differs from process to process
        return sorted(map(repr, code))
    if not isinstance(code, types.CodeType):
        return repr(code)
    return [code.co_code.hex(), code.co_names, list(map(behaviour_of, code.co_consts))]


def steps_of(function: Any) -> Any:
    """What it does. Unlike its bytecode, this is the same in a file and in a cell.

    Python compiles `math.floor(x)` in another way when it sees the import. The bytecode also
    lacks the parameters' names and where each `try` ends.
    """
    return _steps(getattr(function, "__code__", None))


def _steps(code: Any) -> Any:
    if not isinstance(code, types.CodeType):
        return behaviour_of(code)
    listing = dis.Bytecode(code)
    steps = [each for each in listing if each.opname not in _FILLERS]
    offsets = [each.offset for each in steps]
    found: list[list[Any]] = []
    for step in steps:
        argument: Any = step.arg
        if step.opcode in dis.hasconst:
            argument = _steps(code.co_consts[argument])
        elif step.opcode in dis.hasjrel:
            argument = bisect.bisect_left(offsets, step.argval)
        elif step.opcode in dis.hasname:
            argument = step.argval
        if (step.opname, argument) == ("STORE_NAME", "__firstlineno__"):  # a class notes its line
            found[-1] = []
        found.append([step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument])
    for entry in listing.exception_entries:  # type: ignore[attr-defined]
        start, end, handler = (bisect.bisect_left(offsets, each) for each in entry[:3])
        for each in found[start:end]:
            each.append(handler)
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    docstring = [each for each in code.co_consts[:1] if type(each) is str]
    return [parameters, docstring, found]
