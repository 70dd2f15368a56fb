"""Apply, Discard and Keep, for a run that has ended."""

import contextlib
import contextvars
import functools
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from .._core.errors import AgentError, ConfigError
from .._core.events import APPLYING, Offer, Progress
from .._runtime import forks
from .._runtime.run.execution import Execution
from .._runtime.threads import event_loops
from .._runtime.threads.invocations import SyncInvocation
from .._runtime.threads.lanes import Lane
from ..tools._python.namespaces import users_namespace
from ..tools._python.sandbox import settling
from ..tools._python.sandbox.applying import ApplyReport
from ..tools._python.sandbox.session import Sandbox

T = TypeVar("T")

_applying: dict[str, Callable[[], object]] = forks.own({})
"""By run, how to stop what a click on Apply began."""


def _sandboxes(run: Execution) -> list[Sandbox]:
    if not run.record.state.final:
        raise ConfigError(f"Run {run.id} is still {run.record.state}. Wait for it, or cancel it.")
    known: dict[str, Sandbox] = run.record.sandboxes
    for key in run.record.offers.keys() - known.keys():  # of an earlier kernel
        if key:
            raise ConfigError(
                f"Run {run.id} worked on a namespace= of its own, which went with its kernel.",
                fix="Its `code` has what worked.",
            )
        known[key] = Sandbox(key, users_namespace(None), run)
    for each in known.values():
        each.owner = run
    return list(known.values())


def _each(run: Execution, act: Callable[[Sandbox], T]) -> list[T]:
    try:
        return [act(each) for each in _sandboxes(run)]
    except AgentError as error:
        run.hooks.attach(error)
        raise


def apply(run: Execution, force: bool) -> ApplyReport:
    reports = _each(run, functools.partial(settling.apply, force=force))
    fields = zip(*((each.applied, each.differs, each.unchecked) for each in reports), strict=True)
    return ApplyReport(*(sum(each, ()) for each in fields))


def discard(run: Execution) -> None:
    _each(run, settling.discard)


def keep_files(run: Execution, folder: str | os.PathLike[str]) -> list[Path]:
    keep = functools.partial(settling.keep_files, folder=Path(folder).expanduser())
    return [path for paths in _each(run, keep) for path in paths]


def apply_after_click(run: Execution, lane: Lane, force: bool) -> None:
    """It queues for the kernel as a cell does. The offer tells the card how it went."""

    def work() -> None:
        with contextlib.suppress(AgentError):
            apply(run, force)
            settling.remember(run, applied=True)

    async def in_turn() -> None:
        if run.id in _applying:
            return
        invocation = SyncInvocation(work, contextvars.Context())
        _applying[run.id] = invocation.stop

        def show(is_held: bool) -> bool:
            words = "Waiting for the kernel, which is busy" if is_held else "Applying"
            if run.record.progress.get(APPLYING) != (now := Progress(None, None, words)):
                run.show_applying(now)
            return invocation.done.done()

        try:
            async with lane.turn(True, show):
                show(False)
                lane.start_sync(invocation)
                await invocation.done
        finally:
            del _applying[run.id]
            run.show_applying(None)

    _sandboxes(run)
    event_loops.submit(in_turn())


def stop_applying(run: Execution) -> None:
    event_loops.post(lambda: _applying.get(run.id, int)())


def as_it_stands(run: Execution, offer: Offer) -> Offer:
    """What an earlier kernel applied went with it, and so did the files."""
    sandbox: Sandbox | None = run.record.sandboxes.get(offer.key)
    if offer.state == "applied" and not (sandbox and sandbox.applications):
        offer = replace(offer, state="open", report="", is_off=False)
    return offer if sandbox and sandbox.scratch else replace(offer, files={})
