"""The file of a notebook that a runner is executing, as nbclient, nbconvert and papermill do.

A runner names neither the file nor its cells, but it runs the code cells in order. So the file is
one that begins with what has run.
"""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from ..._values.notebooks import fingerprint
from .files import File, Saved, files_under
from .ran import Ran

_MOST_BYTES = 200_000_000
"""That a search reads."""


@dataclass(frozen=True)
class _Candidate:
    file: File
    code: Sequence[tuple[str, str]]
    """The id and fingerprint of each cell that a runner would run."""
    whole: str
    """The fingerprint of all its cells."""
    is_output: bool
    """papermill wrote it, from another file."""

    @classmethod
    def of(cls, file: File) -> "_Candidate | None":
        if (notebook := file.read()) is None:
            return None
        cells = [cell for cell in notebook.cells if cell.source.strip()]
        code = [(cell.id, fingerprint(cell.source)) for cell in cells if cell.kind == "code"]
        run = notebook.metadata.get("papermill")
        is_output = isinstance(run, dict) and run.get("input_path") != run.get("output_path")
        return cls(file, code, fingerprint("\0".join(c.source for c in cells)), is_output)

    def places(self, ran: Sequence[Ran]) -> list[int | None] | None:
        """Where each is in the file, with None for injected parameters. Tags can skip cells."""
        places: list[int | None] = []
        texts, start = [text for _, text in self.code], 0
        for cell in ran:
            try:
                start = texts.index(cell.text, start) + 1
                places.append(start - 1)
            except ValueError:
                if not cell.sets_parameters:
                    return None
                places.append(None)
        return places if start else None

    @cached_property
    def saved(self) -> Saved | None:
        notebook = self.file.read()
        return Saved(self.file, notebook) if notebook else None


@dataclass(frozen=True, slots=True)
class Execution:
    """What is known of the file so far."""

    twins: Sequence[Saved]
    """The files that it may be, which all have the same cells. Empty if that is not known."""
    cell_ids: Sequence[str]
    """For each cell that has run, where the files agree on one."""
    parameters: Sequence[str]
    """The fingerprints of the cells that the runner has injected."""


class ExecutedFile:
    def __init__(self, named: Path | None, folder: Path) -> None:
        """nbconvert sets `named`, but a runner that a notebook starts inherits that notebook's."""
        self._named, self._folder = named, folder
        self._last: tuple[Sequence[Ran], Execution] | None = None

    def find(self, ran: Sequence[Ran]) -> Execution:
        if self._last is None or self._last[0] is not ran:
            self._last = ran, self._find(ran)
        return self._last[1]

    def _find(self, ran: Sequence[Ran]) -> Execution:
        found = _closest(self._told, ran) or _closest(self._nearby, ran, outputs=False)
        found = [each for each in found if each[0].file.path == self._named] or found
        if len({candidate.whole for candidate, _ in found}) != 1:
            return Execution((), [""] * len(ran), [c.text for c in ran if c.sets_parameters])
        places = found[0][1]
        ids = [{each.code[at][0] for each, _ in found if at is not None} for at in places]
        return Execution(
            [saved for each, _ in found if (saved := each.saved)],
            [each.pop() if len(each) == 1 else "" for each in ids],
            [cell.text for cell, place in zip(ran, places, strict=True) if place is None],
        )

    @cached_property
    def _told(self) -> list[_Candidate]:
        paths = dict.fromkeys([*_runners_arguments(), *filter(None, [self._named])])
        return _candidates(filter(None, map(File.at, paths)))

    @cached_property
    def _nearby(self) -> list[_Candidate]:
        return _candidates(files_under([self._folder]))


def _candidates(files: Iterable[File]) -> list[_Candidate]:
    found, left = [], _MOST_BYTES
    for file in files:
        if file.size <= left and (candidate := _Candidate.of(file)):
            found.append(candidate)
            left -= file.size
    return found


def _closest(
    candidates: Iterable[_Candidate], ran: Sequence[Ran], *, outputs: bool = True
) -> list[tuple[_Candidate, list[int | None]]]:
    ranked = []
    for each in candidates:
        if (outputs or not each.is_output) and (places := each.places(ran)):
            taken = [place for place in places if place is not None]
            skipped = taken[-1] + 1 - len(taken)
            ranked.append(((each.is_output, skipped), each, places))
    best = min((rank for rank, _, _ in ranked), default=None)
    return [(each, places) for rank, each, places in ranked if rank == best]


def _runners_arguments() -> list[Path]:
    with contextlib.suppress(psutil.Error):
        if runner := psutil.Process().parent():
            folder = Path(runner.cwd())
            return [
                (folder / word).resolve()
                for before, word in itertools.pairwise(runner.cmdline())
                if word.endswith(".ipynb") and before != "--output"
            ]
    return []
