"""The limits that all of one watcher's runs share, whether it starts them or a person does.

They are counted in one process at a time, which holds the watcher's claim in the store.
"""

import sqlite3
from typing import Any

from .._core.errors import ConfigError, QuotaExceeded
from .._core.ledger import Account
from .._core.quota import Quota
from .._core.text import argument
from .._core.usage import Price, Usage
from .._runs.budget import quota_from_json
from .._runtime import forks
from .._runtime.run.execution import Execution
from .._store import arrivals
from .._store.store import SqliteStore

_held: dict[tuple[SqliteStore, str, str], "Cap"] = forks.own({})
_lock = forks.lock()


class Cap(Account):
    def __init__(
        self, key: tuple[SqliteStore, str, str], watcher_id: int, spent: Usage, quota: Quota
    ) -> None:
        super().__init__(quota)
        self.watcher_id, self.spent = watcher_id, spent
        self._key = key
        self._holders = 0

    @classmethod
    def hold(cls, store: SqliteStore, workflow: str, folder: str, quota: Quota) -> "Cap | None":
        """Call `release` afterwards. None if another process has it."""

        def claim(db: sqlite3.Connection) -> tuple[int, Usage] | None:
            watcher = arrivals.claim(db, store.owners, workflow, folder)
            return None if watcher is None else (watcher, arrivals.spent(db, watcher))

        key = (store, workflow, folder)
        with _lock:
            if key not in _held:
                if (claimed := store.call(claim)) is None:
                    return None
                _held[key] = cls(key, *claimed, quota)
            _held[key]._holders += 1
            return _held[key]

    def release(self) -> None:
        with _lock:
            self._holders -= 1
            if not self._holders:
                del _held[self._key]
                self._key[0].write(lambda db: arrivals.release(db, self.watcher_id), urgent=True)

    def _exceeded(self, limit: str, problem: str, needed: float = 0) -> QuotaExceeded:
        return ran_out(limit, problem)


def ran_out(limit: str, problem: str) -> QuotaExceeded:
    what = "Budget, or later" if limit == "budget" else argument("Quota", limit)
    fix = (
        "That includes what earlier watches of this folder spent. The files that are left stay in "
        f"the queue. To go on, watch again with a larger {what}."
    )
    return QuotaExceeded(problem, limit, fix=fix, code="other_limit")


class _HeldElsewhere(Account):
    """Stands for a cap that another process is counting. Work that asks no model may go on."""

    def __init__(self, folder: str) -> None:
        super().__init__(Quota(tool_calls=None, files=None, depth=None, tokens=None, usd=None))
        self._folder = folder

    def _check_room(self, input_tokens: int, output_tokens: int, price: Price | None) -> None:
        raise ConfigError(
            f"This run spends from the cap of the watcher of {self._folder}, which is in another "
            "kernel or program. Resume it there, or stop that watcher first."
        )


def draw_on_watchers_cap(
    run: Execution, store: SqliteStore, workflow: str, folder: str, quota: dict[str, Any]
) -> None:
    cap = Cap.hold(store, workflow, folder, quota_from_json(quota))
    run.account.draw_on(cap or _HeldElsewhere(folder))
    if cap:
        run.on_end(cap.release)
