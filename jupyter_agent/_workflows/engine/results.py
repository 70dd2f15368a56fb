"""What the nodes of one run, and of the runs that it resumes, have come to."""

import asyncio
import contextlib
import functools
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..._runtime.run.execution import Execution
from ..._runtime.run.saving import save
from ..._store import nodes
from ..._store.sqlite.database import Database
from . import values
from .readings import Reading
from .recipes import Recipe, Recipes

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
    """What the output was, if it did not outlive its process as that, as in "a Connection"."""
    recipe: Recipe = field(default_factory=Recipe)


def from_rows(rows: Iterable[nodes.NodeRow]) -> dict[str, Result]:
    found = {}
    for row in rows:
        output, lost = None, row.lost
        try:
            output, missing = values.restore(row.value or "null")
            lost = lost or missing
        except Exception as error:  # another version of pandas, say, or a damaged row
            lost = f"stored in a form that can no longer be read ({type(error).__name__})"
        recipe = Recipe.read(row.recipe)
        found[row.node] = Result(row.status, output, row.error, lost, recipe)  # type: ignore[arg-type]
    return found


class Results:
    """A node's row is on disk no later than its call's result, so rows say what has finished."""

    def __init__(
        self,
        run: Execution,
        known: dict[str, Result],
        recipes: Recipes,
        outdated: dict[str, list[str]],
    ) -> None:
        self._run, self.known, self.recipes = run, known, recipes
        self.outdated = outdated
        """By node, what has changed since it finished."""

    async def keep(self, node: str, result: Result, *, wait: bool = True) -> None:
        """Without `wait`, the row shares a commit with the next node's start.

        That is safe only if no event of the run is waiting to be written, and could overtake it.
        """
        recipe = self.recipes.of(node, has_run=result.status != "skipped")
        self.known[node] = result = replace(result, recipe=recipe)
        self.outdated.pop(node, None)
        if not self._run.journal:
            return
        value, lost = None, ""
        try:
            try:
                value, lost = values.store(result.output, _QUICK_BYTES)
            except values.TooLarge:
                value, lost = await asyncio.to_thread(values.store, result.output)
        except Exception as error:
            lost = str(error) if isinstance(error, values.NotStorable) else "not plain data"
        row = nodes.NodeRow(node, result.status, result.error, lost, value, str(result.recipe))
        written = self._write(functools.partial(nodes.keep_node, run_id=self._run.id, row=row))
        if wait:
            await save(self._run)
        else:
            asyncio.get_running_loop().call_later(_SHARING_SECONDS, self._hurry, written)

    def _hurry(self, written: list[object]) -> None:
        if (journal := self._run.journal) and not (written or journal.problem):
            journal.flush()

    def read(self) -> dict[str, Result]:
        """As the store has them."""
        if not (self._run.journal and isinstance(store := self._run.store, Database)):
            return {}
        return from_rows(store.call(lambda db: nodes.read_nodes(db, self._run.id)))

    def accept(self, node: str) -> None:
        """Its output stands for the node as that is set up now."""
        del self.outdated[node]
        self._change(node, self.recipes.renewed(node, self.known[node].recipe))

    async def accept_own_changes(self, read: Callable[[], Reading]) -> None:
        """What the attempt has done to files and variables does not outdate its nodes."""
        old = {n: each.recipe for n, each in self.known.items() if n not in self.outdated}

        def as_they_are() -> dict[str, Recipe]:
            end, alone = read(), self._run.lane.foreground
            return {n: self.recipes.with_own_changes(n, old[n], end, alone=alone) for n in old}

        for node, new in (await asyncio.to_thread(as_they_are) if old else {}).items():
            if new != old[node] and not self._run.record.state.final:
                self._change(node, new)

    def _change(self, node: str, recipe: Recipe) -> None:
        self.known[node] = replace(self.known[node], recipe=recipe)
        self._write(lambda db: nodes.change_node(db, self._run.id, node, recipe=str(recipe)))

    def rename(self, old: str, new: str) -> None:
        self._write(lambda db: nodes.change_node(db, self._run.id, old, node=new))

    def restate(self, node: str) -> None:
        """Stores its output and recipe again, which have changed though the node has not run."""
        result = self.known[node]
        self._change(node, result.recipe)
        if not result.lost:
            with contextlib.suppress(values.NotStorable):
                value, _ = values.store(result.output)
                self._write(lambda db: nodes.change_node(db, self._run.id, node, value=value))

    def forget(self, names: list[str]) -> None:
        if names := [name for name in names if self.known.pop(name, None)]:
            self._write(lambda db: nodes.forget_nodes(db, self._run.id, names))

    def count(self, attempt: nodes.AttemptRow) -> None:
        self._write(lambda db: nodes.keep_attempt(db, self._run.id, attempt))

    def _write(self, write: Callable[[sqlite3.Connection], None]) -> list[object]:
        """The list gets an entry once the store has come to it."""
        reached: list[object] = []
        if self._run.journal and isinstance(store := self._run.store, Database):
            store.write(lambda db: reached.append(write(db)))
        return reached
