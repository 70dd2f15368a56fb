"""The three ways to set a run going: blocking, awaiting, and in the background."""

import asyncio

from .._core.errors import ExpectedEnding, RunCancelled
from .._runtime import loops
from .._runtime.jobs import unarmed
from .._runtime.lanes import AwaitingLane, BlockingLane, Lane
from .._runtime.scope import current_call
from .._runtime.waiting import attending, block, check_may_block, wait, wait_for_companions
from .handle import Handle
from .host import View, current_host
from .run import Run, remember
from .typed_answers import TypedAnswers
from .work import Order


class AwaitInterrupted(ExpectedEnding, asyncio.CancelledError):
    """A `KeyboardInterrupt` that left a task would end the kernel's loop, so `arun` raises this."""


def run_blocking(order: Order) -> Run:
    check_may_block()
    with unarmed():
        run = order.make(BlockingLane())
        if run.state.final:
            return run
        with attending(run._execution) as watch:
            view = _launch(run)
            block(run._execution, current_host().pump)
            view.finish()
    return run._result(watch)


async def run_awaiting(order: Order) -> Run:
    caller = current_call()
    # On one of our own loops, a sync tool would block it for every other run.
    shared = caller is not None and loops.current_level() is not None
    lane = caller.run.lane if caller and shared else AwaitingLane()
    run = order.make(Lane() if loops.current_level() == 0 and not shared else lane)
    if run.state.final:
        return run
    with attending(run._execution, asyncio.get_running_loop()) as watch:
        view = _launch(run)
        cancellation = await wait(run._execution)
        view.finish()
        if watch.interrupted:
            await wait_for_companions(watch)
            interrupted = AwaitInterrupted(run._interruption())
            interrupted.run = run
            raise interrupted
    if cancellation:
        # The same object, since asyncio.timeout() and its kin know their own by type.
        cancellation.run = run  # type: ignore[attr-defined]
        raise cancellation
    return run._result(watch)


def run_background(order: Order) -> Run:
    with unarmed():
        run = order.make(Lane())
        if not run.state.final:
            _launch(run)
    return run


def _launch(run: Run) -> View:
    execution, host = run._execution, current_host()
    work, run._work = run._work, None
    assert work is not None
    if execution.parent:  # its parent's view shows it
        execution.launch(work)
        return View()
    typed = TypedAnswers()
    if execution.lane.foreground:
        execution.prompter = typed
    remember(run)
    execution.launch(work)
    try:
        host.adopt(execution)
        typed.view = View() if run._origin.order.from_view else host.show(Handle(run))
    except BaseException:
        loops.post(execution.stop, RunCancelled("Stopped, because it could not be shown."))
        raise
    return typed.view
