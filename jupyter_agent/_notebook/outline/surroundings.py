"""The notebook as a turn's context: each cell is a part, which is sent when it is news."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._core.context import Context, Description, Nearby, news, topic_of
from ..._core.text import counted
from ..._runs.config import JupyterAgent
from ..._runs.host import Host
from .choosing import by_nearness, choose, latest_first
from .executed import Executed, ExecutedCells
from .merging import Entry, Layout, merge
from .nearby import nearby
from .wording import LEVELS, Form, Writer

_OF_DOCUMENT = (
    "The user's notebook. Code marked unrun has not been run in this kernel as it is written, so "
    "its output may be old."
)
_OF_KERNEL = "The cells that the user has run."
_UPDATES = "A cell that is sent again later replaces the one with its id."
_AFRESH = "Much of the notebook has changed. Disregard the cells that you were sent before."
_MENDED = "The user has mended their last error."
_TOPICS = ("cells", "notes")
_HERE, _CUTS = "cells/ here", "cells/ cuts"  # no id has a space
_MOST_GONE = 20
_OWN_WORDS_BYTES = 500
_GONE_BYTES = 300


@dataclass(frozen=True)
class NotebookSurroundings:
    """It reads the notebook when a turn begins, so Ask again and a queued turn see it as it is."""

    host: Host
    executed: ExecutedCells
    asking: Executed | None
    question: str

    @property
    def withheld(self) -> Sequence[str]:
        settings = self.host.settings()
        if settings.recent_cells == 0:
            return _TOPICS
        return () if settings.markdown_cells else ("notes",)

    def describe(self, known: Context, room: int) -> Description:
        settings = self.host.settings()
        sends_cells = settings.recent_cells != 0
        room = min(room, 1000 * settings.outline_kb) if sends_cells else 0
        notebook = self.host.notebook() if sends_cells else None
        layout = merge(notebook, self.executed.cells, self.asking)
        nearest = by_nearness(layout)
        code = (each.source for each in nearest if not each.is_note)
        writer = Writer(code, outputs=settings.cell_outputs, errors=settings.last_error)
        context: dict[str, str] = {}
        forms: dict[Entry, Form] = {}
        note = ""
        if room:
            allowed = _allowed(nearest, settings)
            room -= _OWN_WORDS_BYTES + (_GONE_BYTES if known else 0)
            levels = choose(layout, allowed, self.question, writer, room)
            heading = f"{_OF_DOCUMENT if notebook else _OF_KERNEL} {_UPDATES}"
            context, note, forms = _outline(layout, allowed, levels, writer, known, heading)
        if settings.last_error and (failed := self.executed.failed):
            context["error"] = writer.last_error(failed.error, failed.source)
        elif settings.last_error and "error" in known:
            context["error"] = _MENDED
        # Also for a model that has no room for them, since a recording may be another's.
        has_notes = bool(notebook and settings.markdown_cells)
        told = {entry for entry, form in forms.items() if form.tells_output}
        around = functools.cache(
            lambda: nearby(layout, told, has_notes=has_notes, has_outputs=settings.cell_outputs)
        )
        return Description(context, note, around if sends_cells else Nearby)


def _allowed(nearest: Sequence[Entry], settings: JupyterAgent) -> list[Entry]:
    code = set(latest_first(each for each in nearest if not each.is_note)[: settings.recent_cells])
    return [each for each in nearest if each in code or (each.is_note and settings.markdown_cells)]


def _name(entry: Entry) -> str:
    return f"{'notes' if entry.is_note else 'cells'}/{entry.id}"


def _outline(
    layout: Layout,
    allowed: Sequence[Entry],
    levels: Mapping[Entry, int],
    writer: Writer,
    known: Context,
    heading: str,
) -> tuple[dict[str, str], str, dict[Entry, Form]]:
    """The context, the user's note, and what the model then has of each cell."""
    told = {name: text for name, text in known.items() if topic_of(name) in _TOPICS}
    forms = _forms(allowed, levels, writer, told)
    if not forms and not told:
        return {}, "", {}
    parts = {_name(entry): form.text for entry, form in forms.items()}
    gone = [name for name in told if name not in parts and name not in ("cells", _HERE, _CUTS)]
    if len(gone) > _MOST_GONE:
        fresh, note, forms = _outline(layout, allowed, levels, writer, {}, heading)
        # A part that is no news goes as a remark, since the model is to disregard its first copy.
        in_order = {
            f"{name}/again/" if told.get(name) == text else name: text
            for name, text in fresh.items()
        }
        taken_back = {name: "" for name in told if name not in fresh}
        return {"cells/": _AFRESH, **taken_back, **in_order}, note, forms

    context = {"cells": heading} | dict.fromkeys(gone, "")
    if gone:
        ids = ", ".join(name.partition("/")[2] for name in gone)
        context["cells/"] = f"These cells were deleted or have changed, so disregard them: {ids}"
    gap = 0
    for entry in layout.entries:
        if entry not in forms:
            gap += 1
            continue
        if gap and not told:
            context[f"{_name(entry)} gap/"] = f"[… {counted(gap, 'cell')} cut …]"
        context[_name(entry)], gap = forms[entry].text, 0
    absent, short = len(layout.entries) - len(forms), sum(form.is_cut for form in forms.values())
    counts = [absent and f"{absent:,} left out", short and f"{short:,} shortened"]
    cuts = " and ".join(each for each in counts if each)
    context[_CUTS] = f"Of the notebook's cells, you have {cuts}." if absent or short else ""
    context[_HERE] = _here(layout) or ("This question is in no cell." if _HERE in told else "")
    # What the user's own settings leave out is no cut to warn them of.
    is_cut = short or len(forms) < len(allowed)
    is_news = any(name != _HERE for name in news(told, context))
    note = f"Of this notebook's {len(layout.entries):,} cells, the model's outline has {cuts}."
    return context, note if is_cut and is_news else "", forms


def _forms(
    allowed: Sequence[Entry], levels: Mapping[Entry, int], writer: Writer, told: Context
) -> dict[Entry, Form]:
    """What the model has of a cell serves while it is true, and as full as it is wanted."""
    forms = {}
    for entry in allowed:
        level, had = levels.get(entry), told.get(_name(entry))
        fuller = (writer.form(entry, each) for each in LEVELS[level:]) if had else None
        if fuller and (form := next((each for each in fuller if each.text == had), None)):
            forms[entry] = form
        elif level is not None:
            forms[entry] = writer.form(entry, level)
    return forms


def _here(layout: Layout) -> str:
    if not layout.asking_id:
        return ""
    above = f", below cell {layout.entries[layout.here - 1].id}" if layout.here else ", at the top"
    return f"This question is in cell {layout.asking_id}{above}."
