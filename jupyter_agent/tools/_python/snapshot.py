"""A value as it looks now, for a card that is drawn after later code may have changed it."""

import dataclasses
from typing import Any

from ..._core.text import clip
from ..._core.tool import Displayed
from ..._runtime.shell import current_shell
from ..._values.attachments import image_attachment
from ..._values.literals import is_a
from ..._values.tables import Table, as_table
from .capture import as_displayed
from .transcript import HEAD_CHARACTERS, MAX_DISPLAY_CHARACTERS

MAX_COPIED_CELLS = 200_000
MAX_COPIED_ITEMS = 2000


class _NotPlain(Exception):
    """The value is too large to copy, or holds objects that only their own code can copy."""


def snapshot(value: Any, text: str) -> Any:
    """A copy where that is cheap, and otherwise a rendering. `text` is the value as text."""
    if table := as_table(value):
        is_copied = table.library == "pandas" and value.size <= MAX_COPIED_CELLS
        return value.copy() if is_copied else of_table(table, text)
    if type(value) is str:
        return clip(text, HEAD_CHARACTERS)
    try:
        return _copy(value, [MAX_COPIED_ITEMS])
    except (_NotPlain, RecursionError):
        return dataclasses.replace(_rendering(value, text), source=as_it_is(value))


def of_table(table: Table, text: str) -> Displayed:
    """The card draws the source, unless there is HTML."""
    value = table.native
    if table.library != "pandas" or value.size <= MAX_COPIED_CELLS:
        return Displayed({"text/plain": text}, source=as_it_is(value))
    return Displayed({"text/html": as_html(table), "text/plain": text}, source=value)


def as_html(table: Table) -> str:
    """The first and last rows of a table of pandas."""
    return str(
        table.plain.to_html(max_rows=10, max_cols=20, show_dimensions=True, float_format=str)
    )


def as_it_is(value: Any) -> Any:
    """For a renderer. Its data is copied where that is cheap and runs none of its own code."""
    try:
        return _detached(value, [MAX_COPIED_ITEMS], is_outermost=True)
    except (_NotPlain, RecursionError):
        return value


def _detached(value: Any, room: list[int], *, is_outermost: bool = False) -> Any:
    kind = type(value)
    room[0] -= 1
    if room[0] < 0:
        raise _NotPlain
    if is_a(value, "pandas", "DataFrame", "Series") or is_a(value, "numpy", "ndarray"):
        return value.copy() if value.size <= MAX_COPIED_CELLS else value
    if is_a(value, "polars", "DataFrame", "Series"):
        return value.clone()
    if kind is dict:
        return {key: _detached(item, room) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(_detached(item, room) for item in value)
    if (is_outermost or dataclasses.is_dataclass(kind)) and _is_only_its_dict(kind):
        twin = object.__new__(kind)
        vars(twin).update(_detached(vars(value), room))
        return twin
    return value.copy() if kind is set and len(value) <= MAX_COPIED_ITEMS else value


def _is_only_its_dict(kind: Any) -> bool:
    has_more = hasattr(kind, "__del__") or any(vars(k).get("__slots__") for k in kind.__mro__)
    return kind.__new__ is object.__new__ and bool(kind.__dictoffset__) and not has_more


def _copy(value: Any, room: list[int]) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind not in (list, tuple, dict) or len(value) > room[0]:
        raise _NotPlain
    room[0] -= len(value)
    if kind is dict:
        return {_copy(key, room): _copy(item, room) for key, item in value.items()}
    return kind(_copy(item, room) for item in value)


def _rendering(value: Any, text: str) -> Displayed:
    shell = current_shell()
    rich = Displayed({})
    if image := image_attachment(value):
        rich = Displayed({image.media_type: image.data})
    elif shell is not None:
        # IPython's plain text is unbounded for nested containers, and we have our own.
        rich = as_displayed(*shell.display_formatter.format(value, exclude=["text/plain"]))
    if sum(len(str(each)) for each in rich.data.values()) > MAX_DISPLAY_CHARACTERS:
        return Displayed({"text/plain": f"{text}\n[… too large to show in full …]"})
    return Displayed({**rich.data, "text/plain": text}, rich.metadata)
