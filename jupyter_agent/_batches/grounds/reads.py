"""What a row's tools and hooks are heard to use: files, servers and other programs."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ..._reach.hearing import Use, listening
from ..._runtime.run.execution import Execution

Kind = Literal["file", "hidden", "listing", "database"]


class Reads:
    def __init__(self) -> None:
        self._by_row: dict[str, dict[str, Kind]] = {}
        self._written: dict[str, set[str]] = {}
        self._sources: dict[str, set[tuple[str, str]]] = {}

    @contextlib.contextmanager
    def during(self, job: Execution, store: Path | None) -> Iterator[None]:
        try:
            with listening(job, store, self._hear):
                yield
        finally:
            for each in (self._by_row, self._written, self._sources):
                each.clear()

    def of_row(self, row_id: str) -> dict[str, Kind]:
        """By path. What the row wrote before it read it is left out."""
        return self._by_row.get(row_id, {}).copy()

    def sources_of(self, row_id: str) -> set[tuple[str, str]]:
        """The tools and hooks that went outside this process, each with where to."""
        return self._sources.get(row_id, set()).copy()

    def _hear(self, row: Execution | None, tool: str, use: Use) -> None:
        if row is None:
            return
        if use.kind == "outside":
            self._sources.setdefault(row.id, set()).add((tool, use.target))
        elif use.replaces:
            self._written.setdefault(row.id, set()).add(use.target)
        elif use.target not in self._written.get(row.id, ()):
            is_private = use.kind != "listing" and use.is_private
            self._by_row.setdefault(row.id, {})[use.target] = "hidden" if is_private else use.kind
