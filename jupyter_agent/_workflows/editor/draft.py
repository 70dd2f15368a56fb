"""A workflow's document in a form that can be edited a node at a time.

Here every node says what it waits for, so that no edit reconnects another node by accident. The
document gets `needs` only where it had it, or where the order alone would say something else.
"""

import copy
import graphlib
import re
from dataclasses import dataclass, field
from typing import Any, Self

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..format.definition import RESERVED, Definition
from ..format.renaming import renamed_handler, with_references_renamed

MOST_EDITED = 500


@dataclass
class Entry:
    key: str
    source: dict[str, Any]
    needs: list[str]
    """Also those that are no steps for now, so that choosing back restores each connection."""
    is_finally: bool = False
    unread: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By field, text that could not be taken, and why. It is kept until it is put right."""
    handlers: dict[str, Any] = field(default_factory=dict)
    """By kind, each `onError` that it has had, for when that kind is chosen again."""
    saved_id: str = ""
    """Its id in the file."""

    @property
    def id(self) -> str:
        return str(self.source["id"])

    @property
    def compensate(self) -> str | None:
        handler = self.source.get("onError")
        return handler.get("compensate") if isinstance(handler, dict) else None


@dataclass
class Draft:
    top: Entry
    """The document's own keys. Its lists of nodes only hold their place."""
    entries: list[Entry]
    made: int
    """How many keys have been given out."""

    @classmethod
    def of(cls, definition: Definition) -> Self:
        if len(definition.nodes) > MOST_EDITED:
            raise ConfigError(
                f"The editor takes up to {MOST_EDITED} nodes. Edit this file as text."
            )
        entries = [
            Entry(
                str(index),
                copy.deepcopy(dict(node.source)),
                list(node.needs) if node.role == "step" else [],
                node.role == "finally",
                handlers={kind_of(node.source["onError"]): node.source["onError"]}
                if "onError" in node.source
                else {},
                saved_id=node.id,
            )
            for index, node in enumerate(definition.nodes.values())
        ]
        document = definition.document
        top: dict[str, Any] = {
            key: [] if key in ("nodes", "finally") else document[key] for key in document
        }
        return cls(Entry("", copy.deepcopy(top), []), entries, len(entries))

    def document(self) -> dict[str, Any]:
        nodes, last, steps = list[Any](), list[Any](), self._waits()
        before: list[str] = []
        for entry in self.entries:
            source = dict(entry.source)
            if source.get("onError") == "fail" and "fail" not in entry.handlers:
                del source["onError"]
            if (needs := steps.get(entry.id)) is None:
                source.pop("needs", None)
            else:
                says_so = "needs" in source or needs != before
                if says_so and list(dict.fromkeys(source.get("needs", [None]))) != needs:
                    source["needs"] = needs
                before = [entry.id]
            (last if entry.is_finally else nodes).append(source)
        return self.top.source | {"nodes": nodes} | ({"finally": last} if last else {})

    def step_ids(self) -> list[str]:
        undoing = {entry.compensate for entry in self.entries}
        return [e.id for e in self.entries if not e.is_finally and e.id not in undoing]

    def _waits(self) -> dict[str, list[str]]:
        """By step, the steps that it waits for. A node that is no step passes its own on."""
        steps, found = set(self.step_ids()), dict[str, list[str]]()
        needs = {entry.id: entry.needs for entry in self.entries}
        for name in graphlib.TopologicalSorter(needs).static_order():
            each = (step for n in needs[name] for step in ([n] if n in steps else found[n]))
            found[name] = list(dict.fromkeys(each))
        return {name: found[name] for name in steps}

    def entry(self, key: str) -> Entry:
        for each in (self.top, *self.entries):
            if each.key == key:
                return each
        raise ConfigError("That node is no longer there.")

    def node(self, key: str) -> Entry:
        if not key:
            raise ConfigError("Choose a node first.")
        return self.entry(key)

    def add(self, agent: str, after: str) -> Entry:
        if len(self.entries) >= MOST_EDITED:
            raise ConfigError(f"The editor takes up to {MOST_EDITED} nodes.")
        stem = re.sub(r"\W+", "_", agent)[:58] or "node"
        taken = {*RESERVED, *(entry.id for entry in self.entries)}
        names = (f"{stem}_{number}" for number in range(2, len(taken) + 3))
        name = next(each for each in (stem, *names) if each not in taken)
        before = self.entry(after) if after else None
        needs = [before.id] if before and before.id in self.step_ids() else []
        source = {"id": name, "agent": agent}
        entry = Entry(str(self.made), source, needs, bool(before and before.is_finally))
        self.made += 1
        self.entries.append(entry)
        return entry

    def delete(self, entry: Entry) -> None:
        """What waited for it waits for what it waited for."""
        self.entries.remove(entry)
        for each in self.entries:
            _bypass(each, entry)

    def connect(self, first: Entry, second: Entry) -> None:
        steps = self.step_ids()
        for each in (first, second):
            if each.id not in steps:
                when = "always runs last" if each.is_finally else "runs only when its node fails"
                raise ConfigError(f"`{each.id}` {when}, so it cannot be connected.")
        if first is second:
            raise ConfigError("That would be a cycle: a node cannot wait for itself.")
        if second.id in self._ancestors(first):
            raise ConfigError(f"That would be a cycle: `{first.id}` waits for `{second.id}`.")
        if first.id not in second.needs:
            second.needs.append(first.id)

    def disconnect(self, first: Entry, second: Entry) -> None:
        steps = self.step_ids()
        # It may wait for `first` through a node that is no step for now.
        while through := [
            each
            for each in self.entries
            if each.id in second.needs
            and each.id not in steps
            and first.id in self._ancestors(each)
        ]:
            _bypass(second, through[0])
        second.needs = [need for need in second.needs if need != first.id]

    def rename(self, entry: Entry, new: str) -> None:
        """Whatever names the node follows."""
        old = entry.id
        if not re.fullmatch(r"[\w-]{1,64}", new):
            raise ConfigError("An id takes 1 to 64 letters, digits, _ and -.")
        if new != old and new in (*RESERVED, *(each.id for each in self.entries)):
            raise ConfigError(f"`{one_line(new)}` is taken. Choose another id.")
        entry.source["id"] = new
        for each in self.entries:
            each.needs = [new if need == old else need for need in each.needs]
            each.source = with_references_renamed(each.source, old, new)
            each.handlers = {k: renamed_handler(v, old, new) for k, v in each.handlers.items()}

    def _ancestors(self, entry: Entry) -> set[str]:
        needs = {each.id: each.needs for each in self.entries}
        found, unseen = set[str](), list(entry.needs)
        while unseen:
            if (name := unseen.pop()) not in found:
                found.add(name)
                unseen += needs[name]
        return found


def kind_of(handler: Any) -> str:
    return str(next(iter(handler)) if isinstance(handler, dict) else handler)


def _bypass(entry: Entry, other: Entry) -> None:
    needs = (name for old in entry.needs for name in (other.needs if old == other.id else [old]))
    entry.needs = list(dict.fromkeys(needs))
