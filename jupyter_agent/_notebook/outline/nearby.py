"""Digests of the cells around a prompt, by which a replay knows what has changed."""

import functools
import re

from ..._cards.wire import MIME
from ..._core.context import Nearby
from ..._runtime.model.digests import digest, portable
from ..._runtime.model.reproducible import reproducible
from ..._values.secrets import Needles, needles, scrub
from ..._values.source import names_a_password
from .merging import Entry, Layout
from .wording import output_text, scrubbed_source

_NOTES_BELOW = 20
_CODE_ABOVE = 40

_TEXT = r"""('''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""
_IMPORT = r"^(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*\)|[^\n;]*)"
_NO_MEANING = re.compile(rf"{_TEXT}|#[^\n]*|{_IMPORT}|(?<=\S)[ \t]+", re.DOTALL | re.MULTILINE)
_CELL_CHARACTERS = 20_000
_TIMING = re.compile(r"(?m)^(?:CPU times: |Wall time: |.* per loop \(mean ).*")


def nearby(layout: Layout, *, has_notes: bool, has_outputs: bool) -> Nearby:
    above, below = layout.entries[: layout.here], layout.entries[layout.here :]
    code: list[str] = []
    outputs: list[str] = []
    keys = needles()
    for entry in reversed(above):
        if len(code) < _CODE_ABOVE and not entry.is_note and (gist := _gist(entry.source, keys)):
            code.insert(0, gist)
            if has_outputs and entry.ran is not None:
                outputs.insert(0, f"{gist}:{_shown(entry)}")
    if not has_notes:
        return Nearby(code=code, outputs=outputs)
    notes = [each.source.split() for each in below if each.is_note][:_NOTES_BELOW]
    return Nearby(
        notes_above=digest([each.source.split() for each in above if each.is_note], 6),
        notes_below=[digest(each, 6) for each in notes],
        code=code,
        outputs=outputs,
    )


def _shown(entry: Entry) -> str:
    """Without warnings, progress bars and timings, which differ in each run, or secrets."""
    outputs = (each for each in entry.outputs if MIME not in each.get("data", ()))
    text = output_text([each for each in outputs if each.get("name") != "stderr"])
    if names_a_password(f"{entry.source[:_CELL_CHARACTERS]} {text}"):
        return "secret"
    return digest(portable(reproducible(scrub(_TIMING.sub("", text)))), 6)


@functools.lru_cache(4 * _CODE_ABOVE)
def _gist(code: str, keys: Needles) -> str:
    """Of its lines without comments, imports and spacing, or the keys that each person puts in."""
    clean = scrubbed_source(code[:_CELL_CHARACTERS], False, keys)[0]
    bare = "".join(filter(None, _NO_MEANING.split(clean)))  # which keeps the strings
    lines = [line for line in bare.splitlines() if line.strip()]
    return digest(lines, 6) if lines else ""
