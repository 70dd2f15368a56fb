"""Who draws what: renderers by tool name and by result type."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ..._core.errors import ConfigError
from ..._core.events import Progress
from ..._core.states import CallStatus


@dataclass(frozen=True, kw_only=True)
class Call:
    """What a renderer is given."""

    name: str
    arguments: Mapping[str, Any]
    status: CallStatus
    progress: Progress | None = None
    result: Any = None
    error: str | None = None


@dataclass(frozen=True)
class JavaScriptCard:
    """Return this from a renderer to draw the call in the browser.

    Args:
        module: An ES module, as a `Path` or as source text. Its default export is called with
            `{ el, call }` whenever the call changes, and may return a function that cleans up.
    """

    module: str | os.PathLike[str]


Renderer = Callable[[Call], Any]
R = TypeVar("R", bound=Callable[..., Any])

by_key: dict[str | type, Renderer] = {}


def renderer(*keys: str | type) -> Callable[[R], R]:
    """Register a function that draws tool calls, in place of any earlier one for the same key.

    The function gets the call, with its `name`, `arguments`, `status`, `progress`, `result` and
    `error`. It returns anything that IPython can display, or None for the default.

    Args:
        keys: A tool's name, to draw its calls in every status. Or a type, to draw results of that
            type; a dotted name such as "polars.DataFrame" names one without importing it.
    """
    if not keys or not all(isinstance(key, str | type) for key in keys):
        raise ConfigError(
            'renderer needs a tool name or a type, as in @renderer("weather") or @renderer(Path).'
        )

    def register(function: R) -> R:
        for key in keys:
            by_key.pop(key, None)  # the newest comes last, whichever way a type was named
            by_key[key] = function
        return function

    return register


def for_value(value: object) -> Iterator[Renderer]:
    """The renderers for a value's type and its bases, the most specific and newest first."""
    bases = type(value).__mro__
    ranked: list[list[Renderer]] = [[] for _ in bases]
    for key, function in list(by_key.items()):
        kind = key if isinstance(key, type) else _type_named(key)
        if kind in bases:
            ranked[bases.index(kind)].insert(0, function)
    return itertools.chain.from_iterable(ranked)


def ahead_of_built_in(value: object) -> list[Renderer]:
    """The user's and packages' renderers that would be asked before any of our own."""
    ours = f"{__package__}.builtin"
    return list(
        itertools.takewhile(lambda f: getattr(f, "__module__", "") != ours, for_value(value))
    )


def _type_named(key: str) -> type | None:
    package, _, names = key.partition(".")
    # No value can be of a type whose package was never imported.
    if not names or package not in sys.modules:
        return None
    found: object = sys.modules[package]
    for name in names.split("."):
        found = getattr(found, name, None)
    return found if isinstance(found, type) else None
