"""The file of a notebook that a person has open.

The kernel is told the file's name once, as it starts. By now the file may have another name, and
the name another file.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..._values.notebooks import Notebook, fingerprint, is_unique_id
from ..._values.small_files import working_folder
from .files import File, Saved, files_under
from .ran import Ran

_SECONDS_BETWEEN_SEARCHES = 1.0
_CLOCK_ERROR = 1.0
"""A process's start is known from the time of boot, which Linux rounds down to seconds."""


@dataclass(frozen=True, slots=True)
class _Marks:
    ids: frozenset[str] = frozenset()
    texts: frozenset[str] = frozenset()

    @classmethod
    def of(cls, notebook: Notebook | None) -> "_Marks":
        cells = notebook.cells if notebook else ()
        ids = frozenset(cell.id for cell in cells if is_unique_id(cell.id))
        return cls(ids, frozenset(fingerprint(c.source) for c in cells if c.source.strip()))

    def has(self, cell: Ran) -> bool:
        return (
            cell.id in self.ids if self.ids and is_unique_id(cell.id) else cell.text in self.texts
        )


class EditedFile:
    def __init__(self, started: float) -> None:
        self._started, self._old_by = started, started + _CLOCK_ERROR
        self._last: Saved | None = None
        """The last that was known to be this notebook, also while it cannot be found."""
        self._marks: dict[Path, tuple[File, _Marks]] = {}
        self._searched: tuple[object, float] = (None, 0.0)

    def find(self, named: Path, ran: Sequence[Ran], shown: Path | None) -> Saved | None:
        """`shown` is the file that a page with the extension has open on this kernel."""
        last = self._last
        file = File.at(last.file.path if last else named)
        is_there = file and (file.id == last.file.id if last else file.born <= self._old_by)
        # Once it is known, a page with another file is a second notebook on this one's kernel.
        if not (last and is_there) and (page := shown and File.at(shown)):
            file = page
        elif not is_there:
            file = self._search(named, ran)
        if file is None:
            return None
        if last is None or file != last.file:
            if (notebook := file.read()) is None:  # half written, so the last save still stands
                return last if last and last.file.id == file.id else None
            self._last = Saved(file, notebook)
        return self._last

    def _search(self, named: Path, ran: Sequence[Ran]) -> File | None:
        last = self._last
        path = last.file.path if last else named
        if not self._is_time_to_search((ran, File.at(path))):
            return None
        files = list(files_under([path.parent, *working_folder(), *path.parents[1:3]]))
        if last and (same := [file for file in files if file.id == last.file.id]):
            return same[0]
        # A file that nothing has touched since the kernel started has not been renamed since.
        suspects = [f for f in files if f.changed > self._started or f.path.name == path.name]
        return self._best(
            suspects, path, list({cell.id or cell.text: cell for cell in ran}.values())
        )

    def _best(self, files: Iterable[File], path: Path, ran: Sequence[Ran]) -> File | None:
        known = _Marks.of(self._last.notebook if self._last else None)
        ranked = []
        for file in files:
            marks = self._marks_of(file)
            held = [cell for cell in ran if marks.has(cell)]
            # Many notebooks begin with the same lines, so where there are ids, one has to match.
            by_id = any(cell.id in marks.ids for cell in held)
            is_told_apart = by_id or not (marks.ids and any(is_unique_id(c.id) for c in ran))
            is_most = 2 * len(held) > len(ran)
            was_here = file.path == path and 2 * len(marks.texts & known.texts) > len(known.texts)
            if was_here or (is_told_apart and is_most):
                is_old = file.born <= self._old_by
                # A rename keeps a file's age, and a copy that was made since is younger.
                ranked.append(((len(held), is_old, file.path == path), file))
        best = max((rank for rank, _ in ranked), default=None)
        winners = [file for rank, file in ranked if rank == best]
        if len(winners) != 1:
            return None
        self._searched = None, 0.0
        return winners[0]

    def _marks_of(self, file: File) -> _Marks:
        if file.path not in self._marks or self._marks[file.path][0] != file:
            self._marks[file.path] = file, _Marks.of(file.read())
        return self._marks[file.path][1]

    def _is_time_to_search(self, evidence: object) -> bool:
        """A loop that starts many runs must not walk the folder for each."""
        now = time.monotonic()
        if evidence == self._searched[0] and now < self._searched[1]:
            return False
        self._searched = evidence, now + _SECONDS_BETWEEN_SEARCHES
        return True
