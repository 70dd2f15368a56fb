"""Runs from the store."""

import math
import sqlite3
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from .._core.errors import ConfigError, StoreError
from .._core.text import advice
from .._runtime.run.execution import Execution
from .._runtime.run.hooks import Hooks
from .budget import quota_from_json
from .open_store import open_store, require_store
from .registry import RUNS
from .run import Run
from .work import KINDS, Start, Work, work_of

if TYPE_CHECKING:
    import pandas as pd

    from .._store.runs import Stored
    from .._store.store import SqliteStore

COLUMNS = (
    *("id", "started", "kind", "agent", "model", "state", "prompt", "text", "requests"),
    *("input_tokens", "output_tokens", "usd", "seconds", "notebook", "chat", "resumed_from"),
    "usd_up_to",
)
_POLL_SECONDS = 0.2


class StoredRun(Run):
    """If another kernel is still running it, this shows it as it was when it was loaded."""

    def __init__(self, stored: "Stored", store: "SqliteStore") -> None:
        self._store = store
        self._become(stored)

    def cancel(self) -> None:
        if not self.state.final:
            raise ConfigError(f"Run {self.id} is going in another kernel. Stop it there.")

    def wait(self, timeout: float | None = None) -> Self:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self._refresh().state.final:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The run is still {self.state} after {timeout:g} s.")
            time.sleep(_POLL_SECONDS)
        return super().wait()

    def _refresh(self) -> Self:
        if not self.state.final and (stored := read_stored(self._store, self.id)):
            self._become(stored)
        return self

    def _become(self, stored: "Stored") -> None:
        from .._store.journal import RunJournal

        record, before = stored.record, getattr(self, "_work", None)
        quota = quota_from_json(stored.setup["quota"])
        execution = Execution.restored(record, quota, stored.seq, stored.family)
        execution.output, execution.hooks = stored.output, Hooks(run=self)
        if record.ending:
            execution.error = record.ending.error()
            execution.hooks.attach(execution.error)
        execution.journal = RunJournal(
            self._store,
            record,
            family=stored.family,
            scope=stored.scope,
            setup=dict,
            output=dict,
            stored=True,
        )
        work: Work = before or KINDS[record.created.kind](stored, self._store)
        work.start = Start(quota=quota_from_json(stored.setup["asked"]))
        work.allowance = record.created.limits
        super().__init__(execution, work)
        RUNS.add(self)


def read_stored(store: "SqliteStore", run_id: str) -> "Stored | None":
    from .._store.runs import read_family

    return store.read(lambda db: read_family(db, run_id).get(run_id))


def adopt(stored: "Stored", store: "SqliteStore") -> Run:
    """One object for each run, so that it is resumed once and undone once."""
    known = RUNS.get(stored.record.id)
    return refreshed(known) if known else StoredRun(stored, store)


def refreshed(run: Run) -> Run:
    return run._refresh() if isinstance(run, StoredRun) else run


def find_run(run: Run | str) -> Run:
    if isinstance(run, Run):
        return run
    if not isinstance(run, str) or not (RUNS.get(run) or open_store()):
        raise ConfigError(f"There is no run {run!r} to resume. Give one of runs(), or its id.")
    return load_run(run)


def latest_attempt(run: Run) -> Run:
    """Here, or in another kernel."""
    run = run._latest
    if (store := open_store()) and run._execution.journal:
        from .._store import runs

        try:
            latest = store.read(lambda db: runs.latest_attempt(db, run.id))
        except StoreError:
            return run
        if latest != run.id:
            return load_run(latest)
    return refreshed(run)


def load_run(id: str) -> Run:
    """One stored run, by an id from `history()`. Give it as `resume=` to go on with it."""
    if known := isinstance(id, str) and RUNS.get(id):
        return refreshed(known)
    store = require_store("load_run()")
    if stored := _is_id(id) and read_stored(store, id):
        return adopt(stored, store)
    raise _no_such_run(id)


def history() -> "pd.DataFrame":
    """The stored top-level runs of all notebooks, oldest first.

    A run that resumes another lists only what it added, so the columns can be summed. `usd`
    leaves out models with no known price, and `usd_up_to` is the part that is only an upper bound.
    """
    import pandas as pd

    from .._store.runs import list_runs

    table = pd.DataFrame(require_store("history()").read(list_runs), columns=list(COLUMNS))
    started = pd.to_datetime(table["started"].astype(float), unit="s", utc=True)
    floats = dict.fromkeys(("usd", "usd_up_to", "seconds"), float)
    return table.assign(started=started.dt.floor("ms")).astype(floats)


def delete_run(run: Run | str) -> int:
    """Delete a stored run, with its sub-agents, its other attempts and its replies for replay.

    Returns how many top-level runs that was. What it spent of a `Budget` stays spent.
    """
    from .._store.runs import family_of

    run_id = run.id if isinstance(run, Run) else run

    def choose(db: sqlite3.Connection) -> list[str]:
        found = _is_id(run_id) and family_of(db, run_id)
        if not found:
            raise _no_such_run(run_id)
        if found[1]:
            raise ConfigError(f"Run {run_id} is still going. Stop it, and then delete it.")
        return [found[0]]

    return _delete("delete_run()", choose)


def prune(days: float) -> int:
    """Delete the stored runs that ended more than `days` ago, and return how many.

    The turns that a named chat still holds are kept, until its `clear()`.
    """
    from .._store.runs import stale_families

    if isinstance(days, bool) or not isinstance(days, int | float) or not 0 <= days < math.inf:
        raise ConfigError(f"prune(days={days!r}) is not valid. Give a number of at least 0.")
    return _delete("prune()", lambda db: stale_families(db, time.time() - days * 86_400))


def _delete(feature: str, choose: Callable[[sqlite3.Connection], list[str]]) -> int:
    from .._store.runs import delete_families

    store = require_store(feature)
    deleted = store.read(lambda db: delete_families(db, choose(db)))
    store.flush().exception()  # what was waiting for room
    for run_id in deleted:
        if run := RUNS.forget(run_id):
            work_of(run, Work).forget(run)
    return len(deleted)


def _is_id(value: Any) -> bool:
    return isinstance(value, str) and value.isascii()


def _no_such_run(run_id: object) -> ConfigError:
    source = advice("history() or runs()", "`jupyter agent history`")
    return ConfigError(f"There is no run {run_id!r}.", fix=f"Give an id from {source}.")
