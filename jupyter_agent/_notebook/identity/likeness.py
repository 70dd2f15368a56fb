"""Whether a notebook is one that the store knows, a copy of one, or new.

No one sign is enough. Paths are used again, and cells are pasted with their ids. nbstripout and
jupytext replace the ids, and many notebooks begin with the same text. In doubt, it is new.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..._core.text import storable
from ..._store.scopes.notebooks import Known, KnownCell
from ..._values.notebooks import is_unique_id
from .files import File

Mark = tuple[str, str]
"""A cell's id, and the fingerprint of its text."""

_MOST_GONE = 1000
"""Of cells that were edited or deleted, which a copy that is not yet opened may still have."""
_TOO_MANY_TO_PASTE = 6


@dataclass(frozen=True)
class Present:
    """The notebook as this kernel sees it."""

    path: Path
    file: File | None
    cells: Sequence[Mark]
    renews_ids: bool = False
    """A tool that is known to make new ids has written it."""

    @cached_property
    def ids(self) -> set[str]:
        return {id for id, _ in self.cells if is_unique_id(id)}

    @cached_property
    def texts(self) -> set[str]:
        return {text for _, text in self.cells}

    @property
    def is_untitled(self) -> bool:
        return bool(re.fullmatch(r"untitled[-\d]*", self.path.stem, re.IGNORECASE))


def find_own(knowns: Sequence[Known], present: Present) -> Known | None:
    """The same notebook, under this name or another."""
    ranked = []
    for known in knowns:
        is_here = known.path == storable(str(present.path))
        is_same_file = known.file == present.file.id if present.file else False
        if not (is_same_file or is_here or known.file is None):
            continue
        overlap = _Overlap(known, math.inf, present)
        if is_same_file:
            is_own = overlap.is_of_one_file(is_sure=bool(present.file and present.file.is_dated))
        elif is_here and not (known.file or present.file):
            is_own = overlap.is_of_one_file(is_sure=False) or overlap.is_most()
        elif is_here:  # git and some editors write a new file
            is_own = overlap.is_most() or overlap.is_rewritten() or overlap.is_large()
        else:
            is_own = present.file is not None and overlap.by_id and overlap.is_most()
        if is_own:
            ranked.append(((is_same_file, is_here, overlap.score), known))
    return max(ranked, key=lambda each: each[0])[1] if ranked else None


def find_original(knowns: Sequence[Known], present: Present) -> tuple[Known, float] | None:
    """What this is a copy of, and when the two parted."""
    if present.file is None:
        return None
    ranked = []
    for known in knowns:
        parted = known.earlier_files.get(present.file.id, present.file.copied)
        if (overlap := _Overlap(known, parted, present)).is_most():
            stem = Path(known.path).stem  # as in sales-Copy1
            named_after = len(stem) if present.path.stem.startswith(stem) else 0
            ranked.append(((overlap.score, named_after), (known, parted)))
    return max(ranked, key=lambda each: each[0])[1] if ranked else None


class _Overlap:
    """What is left of the cells that a known notebook had at some time."""

    def __init__(self, known: Known, when: float, present: Present) -> None:
        self._present = present
        self._then = [c for c in known.cells if c.since <= when and (c.until or math.inf) >= when]
        self._worked = [c for c in self._then if c.worked is not None and c.worked <= when]
        self.by_id = any(cell.id in present.ids for cell in self._then)
        has_ids = present.ids and any(is_unique_id(cell.id) for cell in self._then)
        self._ids_differ = bool(has_ids) and not (self.by_id or present.renews_ids)
        self._kept = self._count(self._then)

    @property
    def score(self) -> int:
        same = sum(cell.text in self._present.texts for cell in self._then)
        return self._kept + same - len(self._then)

    def is_of_one_file(self, *, is_sure: bool) -> bool:
        """It is enough that the file has not been overwritten, or its number used again."""
        if self._ids_differ:
            is_alike = 2 * self._kept > len(self._then) and self._has_most_work()
            return (is_sure and is_alike and not self._present.is_untitled) or self.is_rewritten()
        return self._kept >= (1 if is_sure else 2) or self._count(self._worked) > 0

    def is_most(self) -> bool:
        """Of its cells, and of those that did the work. The others may come from a template."""
        if self._ids_differ or (self._present.is_untitled and not self.by_id):
            return False
        is_one_paste = self._kept == 1 and len(self._present.cells) > 2
        return 2 * self._kept > len(self._then) and self._has_most_work() and not is_one_paste

    def is_rewritten(self) -> bool:
        """Nearly all the same text, under other ids."""
        most = max(len(self._then), len(self._present.cells))
        is_alike = self._kept >= max(3, 0.8 * most) and self._has_most_work()
        return is_alike and not self._present.is_untitled

    def is_large(self) -> bool:
        return self.by_id and self._kept >= _TOO_MANY_TO_PASTE and not self._present.is_untitled

    def _has_most_work(self) -> bool:
        return not self._worked or 2 * self._count(self._worked) > len(self._worked)

    def _count(self, cells: Sequence[KnownCell]) -> int:
        if self.by_id:
            return sum(cell.id in self._present.ids for cell in cells)
        return sum(cell.text in self._present.texts for cell in cells)


def updated(known: Known, present: Present, working: Collection[Mark], now: float) -> Known:
    """`working` has the cells that have opened a chat or started a run in this kernel."""
    before = {(cell.id, cell.text): cell for cell in known.cells if cell.until is None}
    worked = {
        sign
        for id, text in [*working, *(mark for mark, c in before.items() if c.worked is not None)]
        for sign in ([id, text] if is_unique_id(id) else [text])
    }
    cells = []
    for id, text in dict.fromkeys(present.cells):
        cell = before.pop((id, text), None) or KnownCell(id, text, now)
        begins_work = cell.worked is None and (id in worked or text in worked)
        cells.append(cell._replace(worked=now) if begins_work else cell)
    gone = [cell for cell in known.cells if cell.until is not None]
    gone += [cell._replace(until=now) for cell in before.values()]
    known = replace(known, cells=[*gone[-_MOST_GONE:], *cells])
    if present.file is None:
        return known
    if known.file not in (None, present.file.id):
        earlier = [*known.earlier_files.items(), (str(known.file), now)]
        known = replace(known, earlier_files=dict(earlier[-20:]))
    return replace(known, path=str(present.path), file=present.file.id)
