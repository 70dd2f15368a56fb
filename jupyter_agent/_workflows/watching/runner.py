"""Starts a run for a file or a batch, and files away how it ended. The manager's thread uses it."""

import asyncio
import functools
import math
import time
from collections.abc import Callable
from dataclasses import replace

from ..._core import errors
from ..._core.errors import AgentError, QuotaExceeded, RunCancelled
from ..._core.events import Event, StateChanged
from ..._core.ledger import Account, limit_above, used_up
from ..._core.states import State
from ..._core.usage import Usage
from ..._runs.history import load_run
from ..._runs.launch import launch
from ..._runs.run import Run
from ..._runs.work import Start
from ..._runtime.run.execution import Execution
from ..._runtime.run.gate import Pool
from ..._runtime.threads import event_loops
from ..._runtime.threads.lanes import Lane
from ..._store.arrivals import has_run
from ..cap import Cap
from ..engine.calls import NodeFailed
from ..flow import Flow
from ..origin import file_changed
from ..work import WorkflowWork
from .account import Group
from .intake import Intake
from .options import Options
from .span import Span, span_of
from .triggers import trigger_for

MOST_RUNS = 1_000
"""At once, with those that wait for a person."""


class Runner:
    def __init__(
        self,
        intake: Intake,
        cap: Cap,
        options: Options,
        flow: Flow,
        each: Start,
        post: Callable[..., None],
        set_back: Callable[[AgentError], None],
    ) -> None:
        """`post` reaches the manager's thread. `set_back` hears of what is no file's fault."""
        self.flow = flow
        """For each run that starts from now on."""
        self.going: dict[Run, Span] = {}
        self._intake, self._cap, self._options, self._each = intake, cap, options, each
        self._post, self._set_back = post, set_back
        self._pool = Pool(cap.limits.concurrency)
        self._next_glance = 0.0

    def room(self) -> int:
        """How many more runs may start now."""
        busy = sum(run._record.state is not State.WAITING for run in self.going)
        slots = self._cap.limits.concurrency or math.inf
        return int(min(slots - busy, MOST_RUNS - len(self.going)))

    def stop(self, reason: Callable[[], RunCancelled]) -> None:
        for run in self.going:
            event_loops.post(run._execution.stop, reason())

    def mind_files(self) -> None:
        """Less often for a large batch or a slow drive, so that it takes a tenth of the time."""
        if (began := time.monotonic()) < self._next_glance:
            return
        for run, span in self.going.items():
            if run._record.state is not State.WAITING:
                span.versions.glance()
            elif span.versions.changed:  # its question is out of date
                event_loops.post(run._execution.stop, file_changed())
        self._next_glance = began + 10 * (time.monotonic() - began)

    def start(self, group: Group) -> None:
        intake, first, most = self._intake, group[0], self._cap.limits.files
        earlier = first.run_id
        if not earlier and most is not None and self._cap.spent.files + len(group) > most:
            self._set_back(QuotaExceeded(used_up(most, "files"), "files"))
            return
        try:
            if earlier and not intake.account.store.call(lambda db: has_run(db, earlier)):
                intake.start_afresh(group)
                return
            resume = load_run(earlier) if earlier else None
            start = replace(self._each, resume=resume, bind=functools.partial(self._take, group))
            work = WorkflowWork(self.flow, trigger_for(group, self._options), is_watched=True)
            work.after_node = _check_files
            run = launch(work, start, Lane())
        except errors.StoreError as problem:
            intake.put_back(group)
            self._set_back(problem)
        except errors.ConfigError as error:  # somebody is resuming it by hand, say
            intake.fail(group, str(error), move=False)
        else:
            if run not in self.going:  # it had succeeded before
                first.usage = run.usage
                intake.succeed(group)

    def _take(self, group: Group, run: Run) -> None:
        """Each is a top-level run, so that it can be loaded, counted and deleted by itself."""
        first, execution = group[0], run._execution
        execution.account.draw_on(self._cap)
        execution.pool.parent = self._pool
        if not first.run_id:
            event_loops.call(functools.partial(_count_files, execution.account, len(group)))
        first.usage = first.usage or Usage()
        # A node that saves its file unchanged must not have it run for ever.
        by_content = any(each.path in self._intake.interrupted for each in group)
        span = self.going[run] = Span(self._options, run, group, by_content=by_content)
        self._intake.begin(span, run.id)
        execution.bus.subscribe(self._wake)
        execution.on_end(functools.partial(self._post, self._ended, run))

    def _wake(self, event: Event) -> None:
        if isinstance(event, StateChanged) and event.state is State.WAITING:
            self._post(int)

    def _ended(self, run: Run) -> None:
        span, intake, error = self.going.pop(run), self._intake, run.error
        group = span.group
        group[0].usage = run._record.usage
        intake.end(span, run._record.state_since)
        if span.versions.changed:
            intake.run_again(span, succeeded=error is None)
        elif error is None:
            intake.succeed(group)
        elif cause := limit_above(run._record, self._cap) or _not_the_files_fault(error):
            intake.put_back(group)
            self._set_back(cause)
        else:
            intake.fail(group, str(error), move=not isinstance(error, RunCancelled))


async def _check_files(run: Execution, is_last: bool) -> None:
    """So that no node goes on from another version's output.

    A batch that has come to its end is left to succeed, or its other files would run twice.
    """
    versions = span_of(run).versions
    if not (is_last and len(versions.known) > 1) and await asyncio.to_thread(versions.check):
        run.stop(file_changed())


def _count_files(account: Account, count: int) -> None:
    for _ in range(count):
        account.take("files")


def _not_the_files_fault(error: AgentError) -> AgentError | None:
    """A bad key or model, no credit, budget or price, or nobody to ask would fail every file."""
    if error.code in ("watcher", "interrupt"):
        return error
    while isinstance(error, NodeFailed) and isinstance(error.__cause__, AgentError):
        error = error.__cause__
    match error:
        case errors.ModelError():  # an outage passes, and should not end a long watch
            is_for_all = error._for_all and not error.retryable
        case QuotaExceeded():
            is_for_all = error.limit == "budget"
        case AgentError(code="bad_attachment" | "node_changed"):
            is_for_all = False
        case _:
            is_for_all = isinstance(error, errors.ConfigError) and error.run is not None
    return error if is_for_all else None
