"""Which answer a reply about several rows gives under each id."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..._runtime.model.habits.drafts import drafts_in, without_thought
from ..._runtime.model.habits.json_text import UNREADABLE

_LIST = re.compile(r'(?:\{\s*"\w+"\s*:\s*)?\[')
_BETWEEN = re.compile(r"[\s,]*")
_ANY_JSON = json.JSONDecoder(strict=False)
_VOID = "{}"
"""An entry with no answer. It still counts, so its id cannot be answered elsewhere."""


class _Item(NamedTuple):
    value: Any
    text: str


class Reply:
    def __init__(self, text: str, ids: Sequence[int], *, may_be_short: bool) -> None:
        self.entries: dict[str, list[str]] = {}
        """By id, the JSON of each object that has its `answer`."""
        self.is_out_of_step = False
        self._ids = set(map(str, ids))
        for draft in drafts_in(without_thought(text)):
            items = list(_items_in(draft.text))
            if may_be_short and items and not _is_object(items[0]):
                self._read_in_turns(items)
            else:
                for item in filter(_is_object, items):
                    self._add(item.value["id"], item.text)

    def _read_in_turns(self, items: Sequence[_Item]) -> None:
        """Once ids and answers fail to take turns, nothing tells which id an answer belongs to."""
        slips = (at for at, item in enumerate(items) if self._is_id(item) == bool(at % 2))
        slip = next(slips, None)
        self.is_out_of_step |= slip is not None
        # An id that is followed by two answers has neither.
        end = len(items) if slip is None else slip - 1
        for at, item in enumerate(items):
            if self._is_id(item):
                is_answered = at + 1 < end
                self._add(
                    item.value, f'{{"answer":{items[at + 1].text}}}' if is_answered else _VOID
                )

    def _is_id(self, item: _Item) -> bool:
        """No answer in this form is a number, and no row's text holds one of the ids."""
        return type(item.value) is int or (type(item.value) is str and item.value in self._ids)

    def _add(self, name: object, entry: str) -> None:
        self.entries.setdefault(str(name), []).append(entry)


def _is_object(item: _Item) -> bool:
    return isinstance(item.value, dict) and "id" in item.value


def _items_in(text: str) -> Iterator[_Item]:
    """The whole ones, up to where a list is cut or broken. Never one in another."""
    opening = _LIST.match(text)
    end = opening.end() if opening else 0
    with contextlib.suppress(*UNREADABLE):
        while between := _BETWEEN.match(text, end):
            value, end = _ANY_JSON.raw_decode(text, between.end())
            yield _Item(value, text[between.end() : end])
