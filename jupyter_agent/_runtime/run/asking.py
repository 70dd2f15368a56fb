"""Questions that belong to a whole run, and to none of its calls."""

import asyncio
import contextlib
import contextvars
import weakref
from collections.abc import Sequence

from ..._core.commands import Answer, Question
from ..._core.states import CallStatus
from ..threads import event_loops
from ..threads.stopping import Stopped
from .execution import Execution
from .scope import CallScope

SETTING_UP: contextvars.ContextVar[Execution | None] = contextvars.ContextVar("run", default=None)
"""The run that a toolset is listing its tools for."""

_turns: weakref.WeakKeyDictionary[Execution, asyncio.Lock] = weakref.WeakKeyDictionary()


async def ask_run(run: Execution, question: Question, waiting: Sequence[CallScope] = ()) -> Answer:
    """From any loop. The calls in `waiting` cannot go on without it, so their timeouts are held."""

    async def ask() -> Answer | None:
        held = [scope for scope in waiting if scope.call.status is CallStatus.RUNNING]
        _mark(held, CallStatus.WAITING)
        try:
            with contextlib.suppress(Stopped):
                async with _turns.setdefault(run, asyncio.Lock()):  # its card has room for one
                    return await run.ask(question)
            return None
        finally:
            _mark(held, CallStatus.RUNNING)

    answer = await asyncio.wrap_future(event_loops.submit(ask()))
    if answer is None:
        raise asyncio.CancelledError
    return answer


def _mark(calls: Sequence[CallScope], status: CallStatus) -> None:
    for scope in calls:
        scope.change(status=status)
        scope.run.refresh()
