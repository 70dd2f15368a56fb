"""What every kind of database gives, and its description."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from ..._core.text import counted
from ..literals import label
from ..tables.listing import MAX_DETAILED, MAX_NAMED, Listing, more, type_text

"""A larger file is compared by its size and time."""
_COLUMNS_ROOM = 600

Columns = Sequence[tuple[str, str]]
"""Names and types."""


class NotRead(Exception):
    """Says why, as the end of a sentence about the database."""

    def __init__(self, reason: str, *, can_ask: bool = False) -> None:
        super().__init__(reason)
        self.can_ask = can_ask
        """It was only held back, and is read when the model asks."""


@dataclass(frozen=True)
class Entry:
    """A table or a view."""

    path: tuple[str, ...]
    """Its name, after as many of its catalog and schema as a query needs."""
    is_view: bool
    columns: Callable[[], Columns]

    @property
    def label(self) -> str:
        return ".".join(map(label, self.path)) + " (view)" * self.is_view

    def describe(self) -> Listing:
        columns = self.columns()
        labels = [label(name) for name, _ in columns]
        head = f"{self.label}: {counted(len(columns), 'column')}"
        return Listing(head, "columns", len(columns), labels, lambda at: _type(columns[at][1]))


@dataclass(frozen=True)
class Catalog:
    """It can be read while its database's `open` lasts."""

    entries: Sequence[Entry]
    caveat: str = ""
    other_schemas: Sequence[str] = ()
    """Those whose tables are not among the entries."""
    of_schema: Callable[[str], Sequence[Entry]] = lambda schema: ()

    def describe(self, start: str) -> Listing:
        entries = sorted(self.entries, key=lambda each: (len(each.path), each.path))
        head = f"{start}, {counted(len(entries), 'table')}"
        labels = [each.label for each in entries[:MAX_NAMED]]
        facts = functools.cache(lambda at: _in_a_line(entries[at]))
        return Listing(head, "tables", len(entries), labels, facts, self.caveat)


class Database:
    kind: str
    has_thread = False
    """It must be read on the thread that made it."""

    def open(self, *, asked: bool) -> AbstractContextManager[Catalog]:
        """Raises `NotRead`. Unless `asked`, it touches nothing beyond this machine."""
        raise NotImplementedError

    def describe(self, name: str) -> Listing:
        with self.open(asked=False) as catalog:
            listing = catalog.describe(f"{name}: {self.kind}")
            facts = [listing.facts(at) for at in range(min(listing.count, MAX_DETAILED))]
        return replace(listing, facts=facts.__getitem__)

    def without_login(self, message: str) -> str:
        """For a driver's error."""
        return message


def _type(text: str) -> str:
    return type_text(text, 80)


def _in_a_line(entry: Entry) -> str:
    try:
        columns = entry.columns()
    except Exception:  # as of a view whose table was dropped
        return "its columns cannot be read"
    typed = [f"{label(name)} {_type(kind)}".rstrip() for name, kind in columns[:MAX_DETAILED]]
    while sum(map(len, typed)) > _COLUMNS_ROOM:
        typed.pop()
    rest = [label(name) for name, _ in columns[len(typed) :]]
    return ", ".join([*typed, more(len(rest), "columns", rest, _COLUMNS_ROOM)] if rest else typed)
