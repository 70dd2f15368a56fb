"""The store as the runtime sees it, one for each home."""

import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from .._core.errors import QuotaExceeded
from .._core.quota import Allowance
from .._runtime import forks
from . import budgets
from .recovery import recover
from .sqlite.database import Database

T = TypeVar("T")


class SqliteStore(Database):
    def read(self, function: Callable[[sqlite3.Connection], T]) -> T:
        """As `call`, once the work of dead processes has been closed, and also in a full store."""
        # Apart, so that a store too full for that can still be read and pruned.
        self.submit(lambda db: recover(db, self.owners), "read")
        return self.submit(function, "read").result()

    def hold(
        self, hold_id: str, allowances: Sequence[Allowance], usd: tuple[float, float, float], /
    ) -> Future[float | None]:
        asked = self.submit(lambda db: budgets.hold(db, self.owners, hold_id, allowances, *usd))

        def granted() -> float | None:
            if isinstance(answer := asked.result(), QuotaExceeded):
                raise answer
            return answer

        return _then(asked, granted)

    def settle(self, hold_id: str, usd: float) -> None:
        self.write(lambda db: budgets.settle(db, hold_id, usd), urgent=True)


def _then(first: Future[Any], function: Callable[[], T]) -> Future[T]:
    second: Future[T] = Future()
    second.set_running_or_notify_cancel()

    def finish(_: object) -> None:
        try:
            second.set_result(function())
        except Exception as error:
            second.set_exception(error)

    first.add_done_callback(finish)
    return second


_stores: dict[Path, SqliteStore] = {}
_lock = forks.lock()


def store_at(home: Path, max_mb: int) -> SqliteStore:
    with _lock:
        if home not in _stores:
            _stores[home] = SqliteStore(home, max_mb)
    _stores[home].max_mb = max_mb
    return _stores[home]
