"""A change to a text: every changed line, coloured, with the words that differ marked."""

import difflib
import itertools
import re
from collections.abc import Iterator

from markupsafe import Markup

from ..._core.text import counted, line_changes, one_line
from ..._core.tool import Diff
from .highlight import coloured_lines, visible
from .markup import spaced, tag

_KINDS = {"+": "line added", "-": "line removed", " ": "line"}
_LONG_RUN = 1000
_MARKED_LINES = 100
_MARKED_CHARACTERS = 500
_ALIKE = 0.5
_WORD = re.compile(r"\w+|\W")

Span = tuple[int, int]


def draw_diff(diff: Diff, choice: Markup | None = None) -> Markup:
    """`choice` is a checkbox, which the title then labels."""
    old, new = (visible(text).split("\n") if text else [] for text in (diff.old, diff.new))
    runs = list(line_changes(old, new, diff.context))
    added, removed = (sum(len(lines) for sign, lines in runs if sign == each) for each in "+-")
    title = spaced(
        choice,
        tag("strong", "", one_line(diff.title)),
        tag("span", "more", f"+{added}") if added else None,
        tag("span", "fewer", f"\N{MINUS SIGN}{removed}") if removed else None,
    )
    head = tag("label" if choice else "div", "diff-title", title)
    rows = _rows(old, new, runs, diff.language)
    return tag("div", "diff", head, tag("pre", "", *rows) if runs else None)


def _rows(
    old: list[str], new: list[str], runs: list[tuple[str, range]], language: str
) -> Iterator[Markup]:
    pairs = (
        pair
        for (sign, gone), (next_sign, come) in itertools.pairwise(runs)
        if sign + next_sign == "-+"
        for pair in zip(gone, come, strict=False)
    )
    old_marks, new_marks = {}, {}
    for was, now in itertools.islice(pairs, _MARKED_LINES):
        old_marks[was], new_marks[now] = _differences(old[was], new[now])
    before, after = (
        coloured_lines(old, language, old_marks),
        coloured_lines(new, language, new_marks),
    )
    for sign, lines in runs:
        texts = (before if sign == "-" else after)[lines.start : lines.stop]
        if sign == "…":
            yield tag("span", "line skipped", f"… {counted(len(lines), 'unchanged line')}\n")
        elif len(lines) > _LONG_RUN:  # an element for each line would stall the page
            yield tag(
                "span", f"{_KINDS[sign]} long", Markup("".join(f"{sign}{t}\n" for t in texts))
            )
        else:
            for text in texts:
                yield tag("span", _KINDS[sign], tag("span", "sign", sign), text, "\n")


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
