"""What the runtime needs from the store. No method blocks."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

from .errors import AgentError
from .events import Event
from .quota import Allowance


class Journal(Protocol):
    """Keeps one run's events. What the store cannot take stays in memory until it can."""

    is_noted: bool
    """The run has a note about `problem`."""

    @property
    def problem(self) -> AgentError | None:
        """Why the run is not being stored just now, if it is not."""

    @property
    def is_swamped(self) -> bool:
        """Whether too much is waiting in memory for any work to add to it."""

    def write(self, event: Event) -> None: ...

    def flush(self) -> Future[None]:
        """Done once all that was handed to the store so far is on disk, or with a `StoreError`."""


class Store(Protocol):
    def hold(
        self, hold_id: str, budgets: Sequence[Allowance], usd: tuple[float, float, float], /
    ) -> Future[float | None]:
        """Reserve dollars in all the budgets or none.

        `usd` is the least, enough and the most, as in a `Need`. Gives how many, or None if other
        holds must settle first. Raises `QuotaExceeded` if the least can never fit.
        """

    def settle(self, hold_id: str, usd: float) -> None:
        """Swap a hold, if it was granted, for what was spent."""
