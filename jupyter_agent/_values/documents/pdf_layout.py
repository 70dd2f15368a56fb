"""A PDF's pages as lines of text in which everything keeps its place.

A PDF has no tables, only letters at places, so it is by its place that a value has a heading.
"""

import bisect
import itertools
import math
import re
import statistics
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from . import notation

# As shares of the font's size.
_SPACE = 0.15
_GAP = 0.9
_SAME_LINE = 0.5
_SHIFTED = 0.2
_THROUGH = (0.12, 0.55)  # above the baseline, where a line strikes out

_POINTS_PER_COLUMN = (2.0, 6.0)
_MOST_COLUMNS = 1000
_MOST_TICKS = 100  # more are the points of a chart
_NOTE_SIZE = 10.0
_LEAST_PROSE_LINES = 6
_RIGHT_TO_LEFT = "\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_REVERSED = re.compile(f"[{_RIGHT_TO_LEFT}]+(?:[ ,.:]+[{_RIGHT_TO_LEFT}]+)*")


class Glyph(NamedTuple):
    text: str
    x: float
    y: float
    """Of the baseline, upwards."""
    width: float
    size: float
    angle: int = 0


class Rule(NamedTuple):
    """A horizontal line."""

    left: float
    right: float
    y: float


class Note(NamedTuple):
    x: float
    y: float
    text: str
    in_line: bool = False


@dataclass
class Page:
    glyphs: list[Glyph] = field(default_factory=list)
    """In the order of drawing."""
    rules: list[Rule] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    ticks: list[tuple[float, float]] = field(default_factory=list)
    drawings: list[tuple[float, float]] = field(default_factory=list)


Phrase = list[Glyph]
Line = list[tuple[float, str]]
"""Each text with its distance from the left."""


def laid_out(pages: Iterable[Page]) -> list[tuple[str, bool]]:
    """Each page, and whether it has text of its own.

    All are on one grid, since a table can go on from page to page without its headings.
    """
    read = [(list(_lines(page)), bool(page.glyphs)) for page in pages]
    every = [line for lines, _ in read for line in lines]
    margin = min((line[0][0] for line in every), default=0)
    # So fine that no text pushes the next one out of its place.
    needed = [
        (after - x) / (len(text) + 1)
        for line in every
        for (x, text), (after, _) in itertools.pairwise(line)
        if len(text) > 10 and "{" not in text  # the marks make a formula longer than it is
    ]
    finest, coarsest = _POINTS_PER_COLUMN
    step = min([coarsest, *(each for each in needed if each >= finest)])
    return [
        ("".join(f"{_placed(line, margin, step)}\n" for line in lines), has_text)
        for lines, has_text in read
    ]


def _placed(line: Line, margin: float, step: float) -> str:
    text = ""
    for x, phrase in line:
        column = min(round((x - margin) / step), _MOST_COLUMNS)
        text = (text and f"{text} ").ljust(column) + phrase
    return text


def _lines(page: Page) -> Iterator[Line]:
    upright = statistics.mode([glyph.angle for glyph in page.glyphs] or [0])
    # Bold is sometimes the same text drawn twice.
    glyphs = {(each.text, round(each.x), round(each.y)): each for each in page.glyphs}.values()
    phrases, apart = list[Phrase](), list[Note]()
    for angle, run in itertools.groupby(glyphs, lambda glyph: glyph.angle):
        for phrase in _phrases([_turned(glyph, angle) for glyph in run]):
            if angle == upright:
                phrases.append(phrase)
            else:
                start = _turned(phrase[0], upright - angle)
                apart.append(Note(start.x, start.y, _text(phrase, [])))
    fields: list[Phrase] = []
    for note in [*page.notes, *_drawn(page)]:
        glyph = _turned(Glyph(note.text, note.x, note.y, 0, _NOTE_SIZE), upright)
        if note.in_line:
            fields.append([glyph])
        else:
            apart.append(Note(glyph.x, glyph.y, note.text))
    rules = [] if upright else sorted(page.rules, key=lambda rule: rule.y)
    first, *others = [phrases] if fields else _columns(phrases)
    placed = [_line(row, rules) for row in _rows(first + fields)]
    for row in _rows([[Glyph(each.text, each.x, each.y, 0, _NOTE_SIZE)] for each in apart]):
        placed.append((row[0][0].y, sorted((each[0].x, each[0].text) for each in row)))
    yield from (line for _, line in sorted(placed, key=lambda each: -each[0]))
    for column in others:
        indent = min(each[0].x for each in column) - min(each[0].x for each in first)
        for row in _rows(column):
            yield [(x - indent, text) for x, text in _line(row, rules)[1]]


def _drawn(page: Page) -> list[Note]:
    if page.drawings or len(page.ticks) > _MOST_TICKS:
        x, y = max(page.drawings or page.ticks, key=lambda place: place[1])
        return [Note(x, y, notation.unread("drawing"))]
    places = {(round(x / 5), round(y / 5)): (x, y) for x, y in page.ticks}  # a cross has two lines
    return [Note(x, y, "[drawn mark]", in_line=True) for x, y in places.values()]


def _turned(glyph: Glyph, angle: int) -> Glyph:
    if not angle:
        return glyph
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return glyph._replace(x=glyph.x * cos + glyph.y * sin, y=glyph.y * cos - glyph.x * sin)


def _follows(one: Glyph, other: Glyph, gap: float) -> bool:
    size = max(one.size, other.size)
    reach = 0.7 if min(one.size, other.size) < 0.9 * size else _SAME_LINE
    is_near = -0.6 * size < other.x - one.x - one.width < gap * size
    return is_near and abs(other.y - one.y) < reach * size


def _phrases(glyphs: Sequence[Glyph]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for glyph in glyphs:
        if phrases and _follows(phrases[-1][-1], glyph, _GAP):
            phrases[-1].append(glyph)
        else:
            phrases.append([glyph])
    return phrases


def _body(phrase: Phrase) -> Glyph:
    """A glyph of the ordinary text, against which the others are raised or lowered."""
    large = 0.9 * max(glyph.size for glyph in phrase)
    plain = [glyph for glyph in phrase if glyph.size >= large]
    y = statistics.mode(glyph.y for glyph in plain)
    return next(glyph for glyph in plain if glyph.y == y)


def _columns(phrases: list[Phrase]) -> list[list[Phrase]]:
    """Columns of prose are read one after the other. Those of a table must stay side by side."""
    starts = [
        at
        for at, (one, other) in enumerate(itertools.pairwise(phrases), 1)
        if other[0].y - one[0].y > _LEAST_PROSE_LINES * one[0].size
    ]
    columns: list[list[Phrase]] = [[]]
    for start, end in itertools.pairwise([0, *starts, len(phrases)]):
        part = phrases[start:end]
        if _is_prose(part) and _is_prose(columns[-1]):
            columns.append(part)
        else:
            columns[-1] += part
    return columns


def _is_prose(phrases: Sequence[Phrase]) -> bool:
    """Full lines, of which many start in the middle of a sentence."""
    full = [phrase for phrase in phrases if len(phrase) >= 25]
    going_on = sum(phrase[0].text.islower() for phrase in full)
    return len(full) >= max(_LEAST_PROSE_LINES, len(phrases) / 3) and going_on > len(full) / 3


def _rows(phrases: Sequence[Phrase]) -> list[list[Phrase]]:
    rows: list[list[Phrase]] = []
    first = None
    for body, phrase in sorted(((_body(each), each) for each in phrases), key=lambda p: -p[0].y):
        if first and first.y - body.y < _SAME_LINE * min(max(first.size, body.size), 14):
            rows[-1].append(phrase)
            first = max(first, body, key=lambda glyph: glyph.size)
        else:
            rows.append([phrase])
            first = body
    return rows


def _line(row: list[Phrase], rules: Sequence[Rule]) -> tuple[float, Line]:
    joined: list[Phrase] = []
    for phrase in sorted(row, key=lambda each: each[0].x):
        last = joined[-1][-1] if joined else None
        if last and last.width and phrase[0].width and _follows(last, phrase[0], 2 * _SPACE):
            joined[-1] += phrase
        else:
            joined.append(list(phrase))
    body, last = _body(joined[0]), joined[-1][-1]
    low, high = (
        bisect.bisect(rules, body.y + share * body.size, key=lambda rule: rule.y)
        for share in (-1, 1)
    )
    # A line that runs on past the text is a chart's or a table's.
    left, right = joined[0][0].x - body.size, last.x + last.width + body.size
    strikes = [rule for rule in rules[low:high] if left < rule.left and rule.right < right]
    return body.y, [(phrase[0].x, _text(phrase, strikes)) for phrase in joined]


def _text(phrase: Phrase, strikes: Sequence[Rule]) -> str:
    body = _body(phrase)

    def style(at: int) -> tuple[int, bool]:
        glyph = phrase[at]
        shift, middle = (glyph.y - body.y) / body.size, glyph.x + glyph.width / 2
        is_shifted = abs(shift) > (0.05 if glyph.size < 0.8 * body.size else _SHIFTED)
        is_struck = any(
            rule.left <= middle <= rule.right and rule.y - glyph.y < _THROUGH[1] * glyph.size
            for rule in strikes
            if rule.y - glyph.y > _THROUGH[0] * glyph.size
        )
        return is_shifted * (1 if shift > 0 else -1), is_struck

    def spaced(at: int) -> str:
        before, glyph = phrase[at - 1], phrase[at]
        is_apart = at and glyph.x - before.x - before.width > _SPACE * max(before.size, glyph.size)
        return f" {glyph.text}" if is_apart else glyph.text

    text = "".join(
        notation.marked("".join(map(spaced, run)), shift=shift, struck=struck)
        for (shift, struck), run in itertools.groupby(range(len(phrase)), style)
    )
    text = _REVERSED.sub(lambda match: match[0][::-1], text)  # it is drawn from the left too
    return unicodedata.normalize("NFC", text)
