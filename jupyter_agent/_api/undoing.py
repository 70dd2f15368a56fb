"""Takes back what a run's code did to the user's variables."""

from collections.abc import Sequence

from .._runtime.execution import Execution
from .run import Run


class UndoReport:
    """What was restored, and what could not be."""


def undo(run: Run, force: bool) -> UndoReport:
    raise NotImplementedError


def can_undo(run: Run) -> bool:
    raise NotImplementedError


async def offer_undo(execution: Execution, earlier: Sequence[Run]) -> None:
    """Ask whether to undo a cell's last attempt before the next begins."""
