"""Digests of the cells around a prompt, by which a replay knows what has changed."""

import functools
import itertools
import re
from collections.abc import Collection, Iterator, Sequence

from ..._core.context import BLANK, Nearby, Shown
from ..._core.text import one_line
from ..._runtime.model.digests import digest
from ..._values.notebooks import is_unique_id
from ..._values.secrets import Needles, needles
from ..._values.source import names_a_password
from . import shown
from .merging import Entry, Layout
from .wording import scrubbed_source

_NOTES_BELOW = 20
_CODE_ABOVE = 40

_TEXT = r"""('''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""
_IMPORT = r"^(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*\)|[^\n;]*)"
_NO_MEANING = re.compile(rf"{_TEXT}|#[^\n]*|{_IMPORT}|(?<=\S)[ \t]+", re.DOTALL | re.MULTILINE)
_CELL_CHARACTERS = 20_000
_INSTALLS = re.compile(r"(?m)^\s*[%!].*\b(?:pip3?|conda|mamba|uv|apt|apt-get) .*install\b")
_TITLE_CHARACTERS = 50


def nearby(
    layout: Layout, told: Collection[Entry], *, has_notes: bool, has_outputs: bool
) -> Nearby:
    """`told` are the cells whose outputs the model gets."""
    above, below = layout.entries[: layout.here], layout.entries[layout.here :]
    keys = needles()
    cells = [each for each in above if not each.is_note]
    gists = filter(None, (_gist(each.source, keys) for each in reversed(cells)))
    notes = [each.source.split() for each in below if each.is_note][:_NOTES_BELOW]
    if not has_outputs:
        cells = []
    return Nearby(
        notes_above=digest([e.source.split() for e in above if e.is_note], 6) if has_notes else "",
        notes_below=[digest(each, 6) for each in notes if has_notes],
        code=list(itertools.islice(gists, _CODE_ABOVE))[::-1],
        seen=list(_shown([each for each in cells if each in told], keys)),
        shown=lambda only: list(_shown(cells, keys, only)),
        codes=lambda: {e.id: gist(e.source) for e in layout.entries if not e.is_note},
    )


def gist(code: str) -> str:
    return _gist(code.rstrip("\n"), needles())


def _shown(cells: Sequence[Entry], keys: Needles, only: Collection[str] = ()) -> Iterator[Shown]:
    latest, is_changed = -1, False
    for entry in cells:
        if not (code := _gist(entry.source, keys)):
            continue
        is_changed |= entry.ran is None
        latest = max(latest, entry.ran or 0)
        if only and code not in only and entry.id not in only:
            continue
        texts = _texts(entry)
        text = "\n".join(filter(None, texts[:2]))
        source = entry.source[:_CELL_CHARACTERS]
        if texts == (None, None, None) or _INSTALLS.search(source):
            continue
        if any(texts) and names_a_password(f"{source} {texts}"):  # a digest of one can be guessed
            continue
        printed, displayed, error = (
            "" if t is None else digest(t, 6) if t else BLANK for t in texts
        )
        lines = scrubbed_source(source, False, keys)[0].strip().splitlines()
        yield Shown(
            code,
            entry.id if is_unique_id(entry.id) and re.fullmatch(r"[\w-]+", entry.id) else "",
            printed,
            displayed,
            error,
            text=text,
            title=one_line(lines[-1], _TITLE_CHARACTERS),
            is_outdated=is_changed or (entry.ran or 0) < latest,
        )


def _texts(entry: Entry) -> tuple[str | None, str | None, str | None]:
    """What it printed, displayed and raised, or None for what is not known."""
    run = entry.run
    outputs = run.outputs if run and run.is_whole else entry.outputs
    if not (run or outputs):
        return None, None, None
    span = (run.began, run.ended) if run and run.began else None
    has_prints = entry.has_all_outputs or bool(run and run.has_prints)
    return (
        shown.printed(outputs, span) if has_prints else None,
        shown.displayed(outputs, span) if entry.has_all_outputs else None,
        shown.raised(outputs, span) if entry.has_all_outputs else None,
    )


@functools.lru_cache(2048)
def _gist(code: str, keys: Needles) -> str:
    """Of its lines without comments, imports and spacing, or the keys that each person puts in."""
    clean = scrubbed_source(code[:_CELL_CHARACTERS], False, keys)[0]
    bare = "".join(filter(None, _NO_MEANING.split(clean)))  # which keeps the strings
    lines = [line for line in bare.splitlines() if line.strip()]
    return digest(lines, 6) if lines else ""
