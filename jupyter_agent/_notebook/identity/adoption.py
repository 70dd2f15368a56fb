"""Chats and jobs that formats 1 and 2 stored under a path, and the notebook that they belong to.

A migration cannot tell that: it takes the notebook's cells. So each is adopted when its notebook
is first seen. What stood under the notebook's own path is moved. What stood under another may
have more heirs, and is copied.
"""

import json
import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..._core.text import storable
from ..._store.scopes import chats, copies, jobs
from ..._store.scopes.chats import Trace
from ..._values.notebooks import Notebook, is_unique_id
from .files import File
from .likeness import Present


@dataclass(frozen=True)
class Heir:
    present: Present
    saved: Notebook | None

    def adopt_own(self, db: sqlite3.Connection, target: str, upgraded: float) -> bool:
        """Returns whether anything under its path proved to be its own."""
        path, file = storable(str(self.present.path)), self.present.file
        # The release would have given it everything under this path.
        was_here = file is not None and file.born <= upgraded and not self.present.is_untitled
        own = [
            name
            for (scope, name), turns in chats.traces(db, [path]).items()
            if self._took(turns, name, was_here)
        ]
        for name in own:
            copies.move_chat(db, path, target, name)
        has_job = False
        for _, name, job in jobs.traces(db, [path]):
            if own or self._asks(job) or self._existed(job):
                copies.move_job(db, path, target, name)
                has_job = True
            elif was_here:
                copies.copy_job(db, path, target, name, math.inf)
        return bool(own) or has_job

    def adopt_others(self, db: sqlite3.Connection, target: str, folder: Path) -> None:
        """From before a rename or a copy, or from a runner, whose scope was its folder."""
        scopes = [storable(str(folder)), *chats.path_scopes(db)]
        taken = {name for _, name in chats.traces(db, [target])}
        for (scope, name), turns in chats.traces(db, scopes).items():
            is_by_text = self._existed(turns[-1]) and _most([self._asks(turn) for turn in turns])
            if name not in taken and (self._has_cells(turns) or is_by_text):
                copies.copy_chat(db, scope, target, name, self._parted(scope, turns))
                taken.add(name)
        for scope, name, job in jobs.traces(db, scopes):
            is_related = Path(scope) == folder or not Path(scope).exists() or taken
            if is_related and self._asks(job) and not jobs.find(db, target, name):
                copies.copy_job(db, scope, target, name, math.inf)

    def _took(self, turns: Sequence[Trace], name: str, was_here: bool) -> bool:
        by_code = [turn for turn in turns if turn.cell]
        shown = [self._asks(turn) or self._shows(turn) for turn in by_code or turns]
        if self._has_cells(turns) or (_most(shown) and not self.present.is_untitled):
            return True
        is_named = f"'{name}'" in self._source or f'"{name}"' in self._source
        if self._existed(turns[-1]):
            return is_named or any(shown) or any(t.cell in self.present.ids for t in turns)
        return was_here and is_named and not by_code

    def _parted(self, scope: str, turns: Sequence[Trace]) -> float:
        """If the original is still there, this is a copy, and no rename."""
        file, own = File.at(Path(scope)), self.present.file
        other = file.read() if file else None
        ids = {cell.id for cell in other.cells} if other else set()
        is_there = any(turn.cell in ids for turn in turns if turn.cell)
        return own.copied if own and is_there else math.inf

    def _has_cells(self, turns: Sequence[Trace]) -> bool:
        cells = {turn.cell for turn in turns if turn.cell and is_unique_id(turn.cell)}
        return _most([cell in self.present.ids for cell in cells])

    def _existed(self, work: Trace) -> bool:
        return self.present.file is not None and self.present.file.born <= work.started

    def _asks(self, work: Trace) -> bool:
        first_line = work.prompt.strip().partition("\n")[0]  # the source may escape line ends
        return bool(first_line) and first_line in self._source

    def _shows(self, work: Trace) -> bool:
        return work.run_id in self._outputs

    @cached_property
    def _source(self) -> str:
        if self.saved:
            return "\n".join(cell.source for cell in self.saved.cells)
        file = self.present.file
        return file.text() if file else ""

    @cached_property
    def _outputs(self) -> str:
        return json.dumps([cell.outputs for cell in self.saved.cells]) if self.saved else ""


def _most(facts: Sequence[bool]) -> bool:
    return 2 * sum(facts) > len(facts)
