"""A cell's text as the model has it, without its secrets, and the way back."""

import difflib
import functools
import re

from ..._core.tool import ToolError
from ..._values.notebooks import NotebookCell
from ..._values.secrets import HIDDEN
from ..._values.source import scrub_source

_CUT = re.compile(r"\[… [\d,]+ \w+ cut …\]")


def shown(cell: NotebookCell) -> str:
    return scrub_source(cell.source, is_prose=cell.kind != "code")[0]


def is_cut(text: str) -> bool:
    return bool(_CUT.search(text))


def with_secrets(edited: str, cell: NotebookCell | None) -> str:
    """Each line that hides one, and that the edit left alone, becomes what it was."""
    if HIDDEN not in edited:
        return edited
    restored, original = edited, cell.source if cell else ""
    for hidden, real in _hidden_lines(cell).items() if cell else ():
        place = re.compile(rf"^{re.escape(hidden)}$", re.MULTILINE)
        found = len(place.findall(restored))
        # Of lines that look alike, only the order tells which is which.
        if found == len(real) or len(set(real)) == 1:
            restored = place.sub(functools.partial(_next, real * found), restored)
    own = {line for line in original.split("\n") if HIDDEN in line}
    if any(HIDDEN in line and line not in own for line in restored.split("\n")):
        raise ToolError(
            f"{HIDDEN} stands for a secret that you cannot see, and would take its place. "
            f"Keep each line that holds {HIDDEN} in its own cell, exactly as you read it."
        )
    return restored


def _next(texts: list[str], match: object) -> str:
    return texts.pop(0)


def _hidden_lines(cell: NotebookCell) -> dict[str, list[str]]:
    real, told = cell.source.split("\n"), shown(cell).split("\n")
    if len(real) == len(told):
        pairs = list(zip(told, real, strict=True))
    else:  # a secret of several lines became one
        blocks = difflib.SequenceMatcher(None, told, real, autojunk=False).get_opcodes()
        pairs = [("\n".join(told[a:b]), "\n".join(real[c:d])) for _, a, b, c, d in blocks]
    lines: dict[str, list[str]] = {}
    for hidden, line in pairs:
        if hidden != line and HIDDEN in hidden:
            lines.setdefault(hidden, []).append(line)
    return lines
