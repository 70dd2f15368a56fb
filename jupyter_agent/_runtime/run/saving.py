"""Waiting for a run's events to reach the disk, and what happens if they cannot."""

from typing import cast

from ..._core.errors import AgentError, StoreError
from ..threads import event_loops
from .execution import Execution


async def save(run: Execution, *, required: bool = False) -> None:
    """Wait until all that has happened is on disk.

    If it cannot be, the card says so. Before work that must never be repeated or forgotten,
    it is `required`, and then this raises.
    """
    journal = run.journal or run.root.journal
    if journal is None:
        return
    required = required or journal.is_swamped
    problem = journal.problem
    if required or not problem:  # a store that is stuck must not slow every step
        await event_loops.soon_after(flushed := journal.flush())
        problem = journal.problem or cast(AgentError | None, flushed.exception())
    if problem and required:
        raise not_recorded(run, problem)
    if problem:
        (run.root.journal or journal).is_noted = True
        run.root.note(f"This run could not be saved, so a restart may lose it. {problem}")


def not_recorded(run: Execution, problem: AgentError) -> AgentError:
    """End this run and those above, once the work that has begun in them has finished."""
    message = f"Stopped before work that could not be recorded. {problem}"
    if isinstance(problem, StoreError):
        message += " Then resume: the work so far is kept in memory."
    each: Execution | None = run
    while each:
        each.limit_reached = each.limit_reached or type(problem)(message)
        each = each.parent
    return type(problem)(message)
