"""Which cells fit in the outline, and how much of each."""

import re
from collections.abc import Iterable, Sequence

from ..._core.context import size_of
from .merging import Entry, Layout
from .wording import BRIEF, FULL, LEVELS, MEDIUM, Writer

PART_BYTES = 32
"""For the space after each cell, and the mark of a gap before it."""

_NEAREST = 3
_NEAR = 10
_BELOW = 3
"""A cell below the question counts as this many times as far as one above."""
_MISSES = 5
"""A pass ends when so many cells have not fitted, since wording each costs time."""
_RULE_WORDS = (
    *("exclu", "defin", "ignor", "assum", "means", "count as", "counts as", "leave out"),
    *("never", "always", "must", "do not", "don't", "caveat", "important", "warning"),
)
_QUESTION_WORDS = 40


def by_nearness(layout: Layout) -> list[Entry]:
    def distance(place: int) -> int:
        return layout.here - place if place < layout.here else _BELOW * (place - layout.here + 1)

    return [layout.entries[place] for place in sorted(range(len(layout.entries)), key=distance)]


def latest_first(entries: Iterable[Entry]) -> list[Entry]:
    """Those that were not run follow in their own order."""
    return sorted(entries, key=lambda each: 1 if each.ran is None else -each.ran)


def choose(
    layout: Layout, allowed: Sequence[Entry], question: str, writer: Writer, room: int
) -> dict[Entry, int]:
    """The level of each chosen cell. `allowed` is nearest first."""
    code = [each for each in allowed if not each.is_note]
    notes, telling = _rank_notes(layout, [each for each in allowed if each.is_note], question)
    latest = [each for each in latest_first(code)[:1] if each.ran is not None]
    nearest = list(dict.fromkeys([*code[:1], *latest, *code[:_NEAREST]]))
    levels: dict[Entry, int] = {}
    used = 0

    def size(entry: Entry, level: int | None) -> int:
        return 0 if level is None else size_of(writer.form(entry, level).text) + PART_BYTES

    def fill(entries: Iterable[Entry], level: int, share: float) -> None:
        nonlocal used
        misses = 0
        for entry in entries:
            if levels.get(entry, -1) >= level:
                continue
            more = size(entry, level) - size(entry, levels.get(entry))
            if used + more <= share * room:
                levels[entry], used = level, used + more
            elif (misses := misses + 1) == _MISSES:
                return

    # Each share is of all that is used so far, so a pass leaves what it does not need to the next.
    fill(nearest[:1], BRIEF, 1)
    fill(nearest[:1], MEDIUM, 0.5)
    for level in LEVELS:
        fill(nearest, level, 0.4)
    for level in LEVELS:
        fill(notes[: max(telling, _NEAREST)], level, 0.7)
    fill(code[:_NEAR], BRIEF, 0.75)
    for level in LEVELS:
        fill(notes, level, 0.85)
    fill(code[:_NEAR], MEDIUM, 0.95)
    fill(code, BRIEF, 1)
    for level in LEVELS:
        fill(notes, level, 1)
    fill(code, MEDIUM, 1)
    fill(code, FULL, 1)
    return levels


def _rank_notes(layout: Layout, nearest: Sequence[Entry], question: str) -> tuple[list[Entry], int]:
    """First those that read as rules or share rare words with the question, and how many they are.

    The others come from the notebook's top and from around the question in turn.
    """
    texts = {each: each.source[:20_000].lower() for each in nearest}
    asked = list(dict.fromkeys(word[:6] for word in re.findall(r"\w{4,}", question.lower())))
    scores = dict.fromkeys(nearest, 0.0)
    for word in [*asked[:_QUESTION_WORDS], *_RULE_WORDS]:
        having = [each for each, text in texts.items() if word in text]
        for each in having if len(having) <= max(3, len(texts) // 5) else ():
            scores[each] += 1 / len(having)
    from_top = (each for each in layout.entries if each in scores)
    in_turn = dict.fromkeys(each for pair in zip(nearest, from_top, strict=True) for each in pair)
    ranked = sorted(in_turn, key=lambda each: -scores[each])
    return ranked, sum(score > 0 for score in scores.values())
