"""A change to a text, whole: every line, coloured, with the words that differ marked."""

import difflib
import re
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from ..._core.text import one_line
from ..._core.tool import Diff
from .highlight import coloured_lines, visible
from .markup import spaced, tag

_MOST_PAIRS = 1_000_000  # difflib's time grows with their number
_MARKED_LINES = 100
_MARKED_CHARACTERS = 500
_ALIKE = 0.5
_WORD = re.compile(r"\w+|\W")

Span = tuple[int, int]


def draw_diff(diff: Diff, choice: Markup | None = None) -> Markup:
    """`choice` is a checkbox, which the title then labels."""
    rows = list(_rows(diff))
    added, removed = (sum(sign == each for sign, _ in rows) for each in "+-")
    title = spaced(
        choice,
        tag("strong", "", one_line(diff.title)),
        tag("span", "more", f"+{added}") if added else None,
        tag("span", "fewer", f"\N{MINUS SIGN}{removed}") if removed else None,
    )
    kinds = {"+": "line added", "-": "line removed", " ": "line"}
    lines = (tag("span", kinds[sign], tag("span", "sign", sign), text, "\n") for sign, text in rows)
    head = tag("label" if choice else "div", "diff-title", title)
    return tag("div", "diff", head, tag("pre", "", *lines) if rows else None)


def _rows(diff: Diff) -> Iterator[tuple[str, Markup]]:
    old, new = (visible(text).split("\n") if text else [] for text in (diff.old, diff.new))
    blocks: Sequence[tuple[str, int, int, int, int]] = [
        ("equal" if old == new else "replace", 0, len(old), 0, len(new))
    ]
    if len(old) * len(new) <= _MOST_PAIRS:
        blocks = difflib.SequenceMatcher(None, old, new).get_opcodes()
    pairs = [
        pair
        for kind, a, b, c, d in blocks
        if kind == "replace"
        for pair in zip(range(a, b), range(c, d), strict=False)
    ]
    old_marks, new_marks = {}, {}
    for was, now in pairs[:_MARKED_LINES]:
        old_marks[was], new_marks[now] = _differences(old[was], new[now])
    before = coloured_lines(old, diff.language, old_marks)
    after = coloured_lines(new, diff.language, new_marks)
    for kind, a, b, c, d in blocks:
        if kind != "equal":
            yield from (("-", line) for line in before[a:b])
        yield from ((" " if kind == "equal" else "+", line) for line in after[c:d])


def _differences(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """Nothing for lines that have little in common, where marks would only be noise."""
    if max(len(old), len(new)) > _MARKED_CHARACTERS:
        return [], []
    was, now = _WORD.findall(old), _WORD.findall(new)
    matcher = difflib.SequenceMatcher(None, was, now, autojunk=False)
    blocks = [each[1:] for each in matcher.get_opcodes() if each[0] != "equal"]
    gone = [(len("".join(was[:a])), len("".join(was[:b]))) for a, b, _, _ in blocks]
    come = [(len("".join(now[:c])), len("".join(now[:d]))) for _, _, c, d in blocks]
    differing = sum(end - start for start, end in (*gone, *come))
    return (gone, come) if differing < _ALIKE * (len(old) + len(new)) else ([], [])
