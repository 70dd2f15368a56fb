"""What the nodes of one run, and of the runs that it resumes, have come to."""

import asyncio
import contextlib
import functools
import sqlite3
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal

from .._core.errors import StoreError
from .._runtime import loops
from .._runtime.execution import Execution
from .._store import nodes
from .._store.database import Database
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
        write = functools.partial(nodes.keep_node, first_id=self._first_id, row=row)
        if (written := self._submit(write, urgent=wait)) is None:
            return
        written.add_done_callback(self._note_problem)
        if wait:
            with contextlib.suppress(StoreError):
                await asyncio.wrap_future(written)
        else:
            asyncio.get_running_loop().call_later(_SHARING_SECONDS, self._hurry, written)

    def _hurry(self, written: Future[None]) -> None:
        if not written.done() and self._run.journal:
            self._run.journal.flush()

    def _note_problem(self, written: Future[None]) -> None:
        if error := written.exception():
            loops.post(self._run.note, f"The outputs of nodes are not being saved. {error}")

    def forget(self, names: list[str]) -> None:
        if names := [name for name in names if self.known.pop(name, None)]:
            self._submit(lambda db: nodes.forget_nodes(db, self._first_id, names))

    def count(self, attempt: nodes.AttemptRow) -> None:
        self._submit(lambda db: nodes.keep_attempt(db, self._run.id, attempt))

    def _submit(
        self, write: Callable[[sqlite3.Connection], None], *, urgent: bool = False
    ) -> Future[None] | None:
        journal, store = self._run.journal, self._run.store
        if journal and not journal.problem and isinstance(store, Database):
            return store.submit(write, urgent=urgent)
        return None
