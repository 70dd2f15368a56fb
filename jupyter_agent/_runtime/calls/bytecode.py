"""Reads compiled code, in the same way on each version of Python."""

import types
from collections.abc import Iterable, Iterator
from typing import Any

LOADS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")
"""The instructions that may read a global."""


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
