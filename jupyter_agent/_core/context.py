"""What a model is told of its surroundings, as named parts, so that only changes are sent.

A name is a topic, as in `error`, or one part of a topic, as in `cells/3f2a`. An empty text takes
back what was said under its name. A name that ends in a slash is a remark: it is said, and not
remembered. What the model knows is worked out from the items that it still sees, so it is right
after a branch, a summary, a stop or a restart.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .items import Change, Item, Summary, UserMessage
from .text import clip, counted

Context = Mapping[str, str]

CHANGES = "/changes"
"""Ends the name of a part that says how another has changed since that was told."""


BLANK = "0"
"""In place of the digest of no output."""


@dataclass(frozen=True)
class Shown:
    """What a code cell shows, as digests. One that is empty is not known."""

    code: str
    cell: str
    """Its id, if that lasts."""
    printed: str
    """With its value."""
    displayed: str
    error: str
    text: str = field(default="", kw_only=True)
    title: str = field(default="", kw_only=True)
    is_outdated: bool = field(default=False, kw_only=True)
    """It, or a cell above it, has been changed or run since."""

    @property
    def is_blank(self) -> bool:
        return {self.printed, self.displayed} <= {"", BLANK}


@dataclass(frozen=True, kw_only=True)
class Nearby:
    """Digests of the cells around a prompt, for a replay."""

    notes_above: str = ""
    """Empty if the notes are not known."""
    notes_below: Sequence[str] = ()
    code: Sequence[str] = ()
    """Of the nearest code above."""
    seen: Sequence[Shown] = ()
    """Of the cells above whose outputs the model is told."""
    shown: Callable[[Collection[str]], Sequence[Shown]] = lambda only: ()
    """Of the cells above that have one of these ids or codes, or of all if none is given."""
    codes: Callable[[], Mapping[str, str]] = dict
    """Of all the code cells, by id."""


@dataclass(frozen=True)
class Description:
    context: Context
    """What the model should know now. What it leaves unnamed stays as it is."""
    note: str = ""
    """For the user, of what was cut."""
    nearby: Callable[[], Nearby] = Nearby
    """Worked out on demand, since a new question's request need not wait for it."""


@dataclass(frozen=True, kw_only=True)
class Occasion:
    """What a tool may go by when it describes its own surroundings."""

    known: Context = field(default_factory=dict)
    """What the model has been told, and is being told by the host."""
    prompt: str = ""
    changes: Sequence[Change] = ()
    """What calls have done to the variables since the last prompt."""
    was_sandboxed: bool = False
    """Some of those changes were made to a copy, and the user may not have applied them."""
    room: int | None = None
    """The bytes that the model's window can spare, if that is known."""
    is_bounded: bool = True


class Surroundings(Protocol):
    """What a host adds to a turn."""

    @property
    def withheld(self) -> Iterable[str]:
        """The topics that must not be sent, even as earlier turns had them."""

    def describe(self, known: Context, room: int) -> Description:
        """In at most `room` bytes, besides a few short parts. Called where sync tools run."""


def topic_of(name: str) -> str:
    return name.partition("/")[0]


def amended_by(name: str) -> str:
    return name.removesuffix(CHANGES)


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def latest_context(items: Iterable[Item]) -> dict[str, str]:
    """What the model was told and still holds, in the order in which it was last told."""
    told: dict[str, str] = {}
    for item in items:
        for name, text in item.context.items() if isinstance(item, UserMessage | Summary) else ():
            told.pop(name, None)
            if text and not name.endswith("/"):
                told[name] = text
    return told


def news(known: Context, now: Context) -> dict[str, str]:
    return {name: text for name, text in now.items() if known.get(name, "") != text}


def fitted(context: Context, room: int) -> dict[str, str]:
    """In about `room` bytes, which the topics share. A part is kept whole or left out."""
    topics: dict[str, dict[str, str]] = {}
    for name, text in context.items():
        topics.setdefault(topic_of(name), {})[name] = text
    kept: dict[str, str] = {}
    cuts: dict[str, str] = {}
    smallest_first = sorted(topics.items(), key=lambda each: sum(map(size_of, each[1].values())))
    for place, (topic, parts) in enumerate(smallest_first):
        left = share = room // (len(topics) - place)
        if topic in parts:
            kept[topic] = clip(parts.pop(topic), share)
            left -= size_of(kept[topic])
        for name, text in reversed(parts.items()):
            if size_of(text) <= left:
                kept[name] = text
                left -= size_of(text)
        if lost := sum(name not in kept for name in parts):
            cuts[f"{topic}/"] = f"[… {counted(lost, 'part')} of the {topic} cut …]"
        room -= share - max(0, left)
    return {name: kept[name] for name in context if name in kept} | cuts
