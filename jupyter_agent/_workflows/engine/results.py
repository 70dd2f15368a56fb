"""What the nodes of one run, and of the runs that it resumes, have come to."""

import asyncio
import functools
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ..._runtime.run.execution import Execution
from ..._runtime.run.saving import save
from ..._store import nodes
from ..._store.sqlite.database import Database
from . import values

_SHARING_SECONDS = 0.005
_QUICK_BYTES = 20_000
"""A value up to this size is encoded on the runtime's loop."""


@dataclass(frozen=True, slots=True)
class Result:
    """A node that needs no more work. `continued` is a failure that `onError` let pass."""

    status: Literal["success", "skipped", "continued"]
    output: Any = None
    error: str | None = None
    lost: str = ""
    """Why the output did not outlive its process, if it did not."""


def from_rows(rows: Iterable[nodes.NodeRow]) -> dict[str, Result]:
    found = {}
    for row in rows:
        output, lost = None, row.lost
        try:
            output = values.loads(row.value or "null")
        except Exception as error:  # another version of pandas, say, or a damaged row
            lost = f"no longer readable ({type(error).__name__})"
        found[row.node] = Result(row.status, output, row.error, lost)  # type: ignore[arg-type]
    return found


class Results:
    """A node's row is on disk no later than its call's result, so rows say what has finished."""

    def __init__(self, run: Execution, first_id: str, known: dict[str, Result]) -> None:
        self.known = known
        self._run, self._first_id = run, first_id

    async def keep(self, node: str, result: Result, *, wait: bool = True) -> None:
        """Without `wait`, the row shares a commit with the next node's start.

        That is safe only if no event of the run is waiting to be written, and could overtake it.
        """
        self.known[node] = result
        if not self._run.journal:
            return
        value, lost = None, ""
        try:
            try:
                value = values.dumps(result.output, _QUICK_BYTES)
            except values.TooLarge:
                value = await asyncio.to_thread(values.dumps, result.output)
        except Exception as error:
            lost = str(error) if isinstance(error, values.NotStorable) else "not plain data"
        row = nodes.NodeRow(node, result.status, result.error, lost, value)
        written = self._write(functools.partial(nodes.keep_node, first_id=self._first_id, row=row))
        if wait:
            await save(self._run)
        else:
            asyncio.get_running_loop().call_later(_SHARING_SECONDS, self._hurry, written)

    def _hurry(self, written: list[object]) -> None:
        if (journal := self._run.journal) and not (written or journal.problem):
            journal.flush()

    def forget(self, names: list[str]) -> None:
        if names := [name for name in names if self.known.pop(name, None)]:
            self._write(lambda db: nodes.forget_nodes(db, self._first_id, names))

    def count(self, attempt: nodes.AttemptRow) -> None:
        self._write(lambda db: nodes.keep_attempt(db, self._run.id, attempt))

    def _write(self, write: Callable[[sqlite3.Connection], None]) -> list[object]:
        """The list gets an entry once the store has come to it."""
        reached: list[object] = []
        if self._run.journal and isinstance(store := self._run.store, Database):
            store.write(lambda db: reached.append(write(db)))
        return reached
