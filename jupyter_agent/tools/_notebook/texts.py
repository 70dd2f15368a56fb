"""A cell's new text, from what a model wrote for it."""

import difflib
import textwrap

from ..._core.text import counted, one_line
from ..._core.tool import ToolError
from ..._runtime.model.habits.json_text import unfenced
from .hiding import is_cut

NOTHING = "Nothing was changed."


def written(source: str, kind: str, original: str = "") -> str:
    if is_cut(source) and not is_cut(original):
        raise ToolError(
            f"{NOTHING} The text holds the mark of a cut, which would take the place of what you "
            "did not see. Read the whole cell, or edit a part of it with `replaces`."
        )
    text = _plain(source)
    return unfenced(text) if kind == "code" else text


def replaced(text: str, part: str, new: str, cell: str) -> str:
    """`part` may differ from the text's lines in their indent and in the space at their ends."""
    part = _plain(part)
    if (count := text.count(part)) == 1:
        return text.replace(part, new)
    lines, wanted = text.split("\n"), part.strip("\n").split("\n")
    starts = (n for n in range(len(lines)) if lines[n].strip() == wanted[0].strip())
    places = [n for n in starts if _bare(lines[n : n + len(wanted)]) == _bare(wanted)]
    if count or len(places) > 1:
        raise ToolError(
            f"{NOTHING} `replaces` is in cell {cell} {counted(count or len(places), 'time')}. "
            "Give more of the text around it, or leave it out and give the whole cell."
        )
    if not places:
        near = difflib.get_close_matches(wanted[0][:200], [line[:200] for line in lines], 1)
        hint = f" The nearest line is {one_line(near[0], 200)!r}." if near else ""
        raise ToolError(
            f"{NOTHING} `replaces` is not in cell {cell}.{hint} Copy it from `read_cell`, or "
            "leave it out and give the whole cell."
        )
    start, end = places[0], places[0] + len(wanted)
    given, real = _indent(wanted), _indent(lines[start:end])
    moved = (line and real + line.removeprefix(given) for line in new.strip("\n").split("\n"))
    return "\n".join([*lines[:start], *moved, *lines[end:]])


def _plain(text: str) -> str:
    # An editor counts a line's end as one character, and the page cannot take half of a pair.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _bare(lines: list[str]) -> str:
    return textwrap.dedent("\n".join(line.rstrip() for line in lines))


def _indent(lines: list[str]) -> str:
    indents = (line[: -len(line.lstrip())] for line in lines if line.strip())
    return min(indents, key=len, default="")
