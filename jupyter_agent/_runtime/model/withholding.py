"""Keeps what a chat's earlier turns told of the notebook within the limits that hold now."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from ..._core.context import topic_of
from ..._core.items import Item, Summary, UserMessage

_TOPICS_WITH_VALUES = ("cells", "notes", "error", "python", "mentions")


class Limited(str):
    """A description that knows its limits. One read from the store does not, and is left out."""

    limits: Hashable

    @classmethod
    def by(cls, limits: Hashable, text: str) -> Self:
        limited = cls(text)
        limited.limits = limits
        return limited


def within(
    limits: frozenset[Hashable], withheld: Iterable[str], history: Sequence[Item]
) -> Sequence[Item]:
    """`history` itself if it kept to them, so that caches and stored replies still apply.

    Args:
        limits: Those of the agent's tools, on values.
        withheld: The topics that the user has switched off.
    """
    topics = {*withheld, *(_TOPICS_WITH_VALUES if limits else ())}

    def trim(item: Item) -> Item:
        if not isinstance(item, UserMessage | Summary):
            return item
        kept = {
            name: text
            for name, text in item.context.items()
            if topic_of(name) not in topics or (isinstance(text, Limited) and text.limits in limits)
        }
        return item if len(kept) == len(item.context) else replace(item, context=kept)

    if topics and any(trim(item) is not item for item in history):
        return _Trimmed(history, trim)
    return history


class _Trimmed(Sequence[Item]):
    """A view, so that a long chat keeps no copy for each turn."""

    def __init__(self, items: Sequence[Item], trim: Callable[[Item], Item]) -> None:
        self._items, self._trim = items, trim

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Item]:
        return map(self._trim, self._items)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return _Trimmed(self._items[place], self._trim)
        return self._trim(self._items[place])
