"""Replaces process-wide things, such as `sys.stdout`, for as long as some call needs it.

Each replacement looks at a context variable and leaves every other thread and task as it was.
IPython and ipykernel save and restore some of the same attributes around each cell, so a
replacement can be dropped early or come back late. Neither may do harm.
"""

import contextlib
import functools
import pkgutil
import types
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..._runtime import forks

_ABSENT = object()


@dataclass
class _Diversion:
    holders: int = 0
    replacement: Any = None
    previous: Any = _ABSENT


_lock = forks.lock()
_diversions: dict[tuple[int, str], _Diversion] = {}
# Before Python 3.13, print() on another thread holds no reference to the stream that it writes to.
_retired: deque[Any] = deque(maxlen=64)


@contextlib.contextmanager
def diverted(owner: Any, name: str, wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Set `owner.name` to `wrap(owner.name)` until the last overlapping holder leaves."""
    key = (id(owner), name)
    with _lock:
        diversion = _diversions.setdefault(key, _Diversion())
        diversion.holders += 1
    try:
        with _lock:
            previous = vars(owner).get(name, _ABSENT)
            if not issubclass(type(previous), Replacement):
                diversion.previous = previous
                diversion.replacement = wrap(getattr(owner, name))
                setattr(owner, name, diversion.replacement)
        yield
    finally:
        with _lock:
            diversion.holders -= 1
            if not diversion.holders:
                del _diversions[key]
                _restore(owner, name, diversion)


def _restore(owner: Any, name: str, diversion: _Diversion) -> None:
    _retired.append(diversion.replacement)
    if vars(owner).get(name, _ABSENT) is not diversion.replacement:
        return  # whoever replaced it since will put it back, or meant to keep theirs
    if diversion.previous is _ABSENT:
        delattr(owner, name)
    else:
        setattr(owner, name, diversion.previous)


class Replacement:
    """Marks what `wrap` returns, so that one that came back late is not wrapped again."""


class Switch(Replacement):
    """Acts as `original`, except for the attributes that the current stand-in has."""

    def __init__(self, original: Any, stand_in: Callable[[], Any]) -> None:
        vars(self).update(_original=original, _stand_in=stand_in)

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")
        if not own:
            return object.__getattribute__(self, name)
        stand_in = None if name.startswith("__") else own["_stand_in"]()
        if stand_in is not None and hasattr(stand_in, name):
            return getattr(stand_in, name)
        return getattr(own["_original"], name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(behind(self), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(behind(self), name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.readline, "")


def behind(value: Any) -> Any:
    """The object that a `Switch` stands for, or else the value itself."""
    if type(value) is Switch:
        return object.__getattribute__(value, "__dict__")["_original"]
    return value


class Detour(Replacement):
    """Calls the function that `choose` returns, or the original if that is None."""

    def __init__(self, original: Any, choose: Callable[[], Callable[..., Any] | None]) -> None:
        functools.update_wrapper(self, original, updated=())
        self._original = original
        self._choose = choose

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self._choose() or self._original)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """By name, as the original goes to a worker in `pool.map(os.system, commands)`."""
        return pkgutil.resolve_name, (f"{self._original.__module__}:{self._original.__qualname__}",)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """In a class, it is a method."""
        return self if instance is None else types.MethodType(self, instance)
