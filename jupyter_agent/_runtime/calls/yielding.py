"""A tool that yields, or returns an iterator, gives the list of its values."""

import functools
import io
import itertools
from collections.abc import AsyncIterator, Callable, Iterator
from types import CoroutineType
from typing import Any

from ..._core.text import one_line
from ..._core.tool import ToolError

MOST_VALUES = 100_000


def gathering(function: Callable[..., Any], *, is_async: bool) -> Callable[..., Any]:
    """The values are taken inside the call, where its thread, timeout and process apply."""

    def call(**arguments: Any) -> Any:
        result = function(**arguments)
        if type(result) is CoroutineType or isinstance(result, AsyncIterator):
            return _gathered(result)
        return _listed(result)

    async def acall(**arguments: Any) -> Any:
        return await _gathered(function(**arguments))

    named = ("__module__", "__name__", "__qualname__")
    return functools.wraps(function, named, ())(acall if is_async else call)


async def _gathered(result: Any) -> Any:
    if type(result) is CoroutineType:
        result = await result
    if not isinstance(result, AsyncIterator):
        return _listed(result)
    values = []
    async for value in result:
        values.append(value)
        if len(values) > MOST_VALUES:
            break
    return _listed(iter(values))


def _listed(result: Any) -> Any:
    if not isinstance(result, Iterator) or isinstance(result, io.IOBase):
        return result
    values = list(itertools.islice(result, MOST_VALUES + 1))
    if len(values) > MOST_VALUES:
        raise ToolError(
            f"The tool yielded more than the limit of {MOST_VALUES:,} values, and was left there. "
            f"The first were {one_line(repr(values[:20]))}. Ask it for fewer."
        )
    return values
