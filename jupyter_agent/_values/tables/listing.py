"""The form that describes a table by its columns, and a database by its tables."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..._core.text import one_line

MAX_DETAILED = 40
MAX_NAMED = 200

_BRIEF_NAMES = 160
_MORE = "- and "


@dataclass(frozen=True)
class Listing:
    """A first line, and a line for each entry. With no entries it describes any value."""

    head: str
    noun: str = ""
    count: int = 0
    labels: Sequence[str] = ()
    """Of the first entries."""
    facts: Callable[[int], str] = str
    """Of the entry at a position. It may read data, so it is asked only for what could be shown."""
    caveat: str = ""
    """Of the facts."""

    def brief(self) -> str:
        names = _fitting(self.labels, self.count, _BRIEF_NAMES)
        return f"{self.head}: {names}" if names else self.head

    def text(self, room: int, most: int = MAX_DETAILED) -> str:
        """In about `room` characters, with at most `most` entries in detail."""
        lines = [self.head + self.caveat]
        left = room - len(lines[0])
        # Names come first: a model can look the rest up, but not in a column it never heard of.
        names = sum(len(each) + 2 for each in self.labels)
        spare = left - names if names <= left else left // 4
        for at, label in enumerate(self.labels[:most]):
            if spare <= 0 or (spare := spare - len(facts := self.facts(at)) - 3) < 0:
                break
            lines.append(f"- {label}: {facts}")
            left -= len(lines[-1]) + 1
        if rest := self.count - len(lines) + 1:
            lines.append(f"- {more(rest, self.noun, self.labels[len(lines) - 1 :], left)}")
        return "\n".join(lines)

    def changes(self, earlier: str, now: str) -> str | None:
        """How one of its texts differs from an earlier one. None if an entry has gone or moved."""
        (_, *before), (head, *lines) = earlier.split("\n"), now.split("\n")
        detailed = [each for each in before if not each.startswith(_MORE)]
        pairs = zip(detailed, self.labels, strict=False)
        in_place = all(line.startswith(f"- {label}: ") for line, label in pairs)
        if not (before and in_place and len(before) <= len(lines)):
            return None
        changed = [line for at, line in enumerate(lines) if before[at : at + 1] != [line]]
        same = f"{head}. Its {self.noun} are as in its last full description"
        return "\n".join([f"{same}, but for:", *changed]) if changed else f"{same}."


def more(count: int, noun: str, names: Sequence[str], room: int) -> str:
    """Says how many things were not described, and names as many as fit."""
    listed = _fitting(names, count, room)
    return f"and {count:,} more {noun}" + (f": {listed}" if listed else "")


def _fitting(names: Sequence[str], count: int, room: int) -> str:
    fitting = []
    for name in names:
        room -= len(name) + 2
        if room < 0:
            break
        fitting.append(name)
    return ", ".join([*fitting, "…"] if 0 < len(fitting) < count else fitting)


def type_text(kind: str, most: int) -> str:
    """Without the data that some types spell out: an enum's members, and a sparse column's fill."""
    kind = re.sub(r"""(?is)\b(enum\d*|set)\((.*['"]\]?\)|.*)""", r"\1", kind)
    return one_line(re.sub(r"(?s)^(Sparse\[[^,]*), .*", r"\1]", kind), most)
