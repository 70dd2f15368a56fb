"""Digests of the cells around a prompt, by which a replay knows what has changed."""

import re

from ..._core.context import Nearby
from ..._runtime.model.digests import digest
from ..._values.source import scrub_source
from .merging import Layout

_NOTES_BELOW = 20
_CODE_ABOVE = 40

_TEXT = r"""('''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""
_IMPORT = r"^(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*\)|[^\n;]*)"
_NO_MEANING = re.compile(rf"{_TEXT}|#[^\n]*|{_IMPORT}|(?<=\S)[ \t]+", re.DOTALL | re.MULTILINE)
_CELL_CHARACTERS = 20_000


def nearby(layout: Layout, *, has_notes: bool) -> Nearby:
    above, below = layout.entries[: layout.here], layout.entries[layout.here :]
    code: list[str] = []
    for entry in reversed(above):
        if len(code) < _CODE_ABOVE and not entry.is_note and (gist := _gist(entry.source)):
            code.insert(0, digest(gist, 6))
    if not has_notes:
        return Nearby(code=code)
    notes = [each.source.split() for each in below if each.is_note][:_NOTES_BELOW]
    return Nearby(
        notes_above=digest([each.source.split() for each in above if each.is_note], 6),
        notes_below=[digest(each, 6) for each in notes],
        code=code,
    )


def _gist(code: str) -> list[str]:
    """Its lines without comments, imports and spacing, or the keys that each person puts in."""
    bare = _NO_MEANING.sub(r"\1", scrub_source(code[:_CELL_CHARACTERS])[0])
    return [line for line in bare.splitlines() if line.strip()]
