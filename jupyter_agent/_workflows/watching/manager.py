"""Starts a run for each file or batch in the queue, and files away how it ended.

It has a thread of its own, since it waits for the disk. Others reach it through `post`.
"""

import asyncio
import contextlib
import functools
import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, cast

from ..._core import errors
from ..._core.errors import AgentError, QuotaExceeded, RunCancelled
from ..._core.events import Event, StateChanged
from ..._core.ledger import Account, limit_above, used_up
from ..._core.ports import ListedFile
from ..._core.states import State
from ..._core.text import advice
from ..._core.usage import Usage
from ..._runs.history import load_run
from ..._runs.launch import launch
from ..._runs.run import Run
from ..._runs.work import Start, work_of
from ..._runtime.run.execution import Execution
from ..._runtime.run.gate import Pool
from ..._runtime.threads import event_loops
from ..._runtime.threads.lanes import Lane
from ..._runtime.tracebacks import summary
from ..._store.arrivals import STATES, Arrival, has_run
from ..cap import Cap, ran_out
from ..engine.calls import NodeFailed
from ..flow import Flow
from ..work import Nodes, WorkflowWork
from .account import Group
from .folder import Scanner, Sighting
from .intake import Intake
from .options import Options
from .span import Span, span_of
from .triggers import trigger_for

MOST_QUEUED = 100_000
"""Further files wait in the folder."""
MOST_RUNS = 1_000
"""At once, with those that wait for a person."""

_LATEST = 5
"""How many files of each state a card lists."""
_TICK_SECONDS = 0.05
_REVIEW_SECONDS = 2.0
_STORE_RETRY_SECONDS = 1.0
_GOES_ON = "The watcher will go on by itself once the store can be written again."


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """Counts are of files, and include those of earlier watches of the folder."""

    state: Literal["watching", "finishing", "stopping", "stopped", "exhausted", "failed"]
    counts: dict[str, int]
    """Those that are `waiting` wait for a person or a countdown."""
    usage: Usage
    error: AgentError | None
    paused: str
    """Why it starts no run for now."""
    going: tuple[tuple[Run, tuple[str, ...]], ...]
    """The runs under way, each with its files."""
    latest: dict[str, tuple[ListedFile, ...]]
    done_and_gone: int
    passed_over: int

    @property
    def has_ended(self) -> bool:
        return self.state in ("stopped", "exhausted", "failed")


def _with_watcher() -> RunCancelled:
    return RunCancelled("Stopped with its watcher.", code="watcher")


class Manager(threading.Thread):
    def __init__(
        self,
        intake: Intake,
        cap: Cap,
        options: Options,
        flow: Flow,
        each: Start,
        changed: Callable[[], object],
        *,
        watching: bool,
    ) -> None:
        """It releases `cap` at its end. Without `watching`, it only works off the queue."""
        super().__init__(name="jupyter-agent-watcher", daemon=True)
        self._inbox: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._options, self._flow, self._each, self._changed = options, flow, each, changed
        self.intake, self._files, self._account = intake, intake.account, cap
        self.limits = self._account.limits
        self._pool = Pool(self._account.limits.concurrency)
        self._scanner = self._new_scanner(intake.seen() if watching else {}, watching=watching)
        self._asked_last: set[str] = set()
        self._watching, self._stopping = watching, False
        self._error: AgentError | None = None
        self._unsaved: AgentError | None = None
        """Why the store cannot be written, while that holds up the queue."""
        self._retry_at = 0.0
        self._missing: AgentError | None = None
        self._going: dict[Run, Span] = {}
        self._began = self._last_work = self._reviewed = time.monotonic()
        self._closing = threading.Lock()
        self._closed = False
        self.snapshot = self._look()

    def _new_scanner(self, seen: dict[str, str], *, watching: bool) -> Scanner:
        def has_room() -> bool:
            return self._files.count("queued") < MOST_QUEUED

        tell = functools.partial(self.post, self._hear)
        return Scanner(self._options, seen, tell, has_room, watching=watching)

    def stay_ended(self, error: AgentError | None) -> None:
        """Call before `start`, to have it start no run."""
        self._stopping, self._error = True, error

    # Any thread

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        self._inbox.put(functools.partial(function, *arguments))

    def use(self, flow: Flow) -> None:
        """For each run that starts from now on."""
        self._flow = flow

    def stop(self, *, finish: bool) -> None:
        self.post(self._finish if finish else self._stop)

    def interrupt(self) -> None:
        """As `stop`, when nobody asked the watcher itself to."""
        self.post(self._stop, errors.interrupted)

    def is_running(self, run: Execution) -> bool:
        """Unlike the snapshot, this knows of a run before its first node begins."""
        return self._account in run.account.chain and not run.ended.is_set()

    def ask(self, action: Callable[[Intake], int]) -> int | None:
        """Does it on the manager's thread. None if that is ending."""
        answer: Future[int | None] = Future()

        def act() -> None:
            try:
                count = None if self._stopping or self._closed else action(self.intake)
                self._publish()
                answer.set_result(count)
            except Exception as error:
                answer.set_exception(error)

        with self._closing:
            if self._closed:
                return None
            self.post(act)
        return answer.result()

    # Its own thread

    def run(self) -> None:
        if self._watching:
            self._scanner.start()
        while True:
            try:
                if self._step():
                    break
            except Exception as error:
                self._halt(error)
            self._publish()
        self.intake.failures.review()
        self._account.release()
        self._files.store.flush().exception()  # so that another process may watch at once
        with self._closing:
            self._closed = True
        self._read_inbox(0)
        self._publish()

    def _step(self) -> bool:
        """Returns whether all is over."""
        # Asked first, so that all that a scanner which has ended told is in the inbox.
        is_scanning = self._scanner.is_alive()
        self._read_inbox(_TICK_SECONDS)
        intake, options, now = self.intake, self._options, time.monotonic()
        if (
            self._watching
            and options.duration is not None
            and now - self._began >= options.duration
        ):
            self._finish()
        seconds = self._account.limits.seconds
        if seconds is not None and now - self._began >= seconds and not self._stopping:
            self._error = QuotaExceeded(used_up(seconds, "seconds"), "seconds")
            self._stop()
        if now - self._reviewed > _REVIEW_SECONDS:
            intake.failures.review()
            self._reviewed = now
        for run, span in self._going.items():
            self._last_work = now
            if span.changed and run._record.state is State.WAITING:  # its question is out of date
                event_loops.post(run._execution.stop, _file_changed())
        if intake.held and (not is_scanning or now - self._last_work > intake.lineage.pause()):
            intake.release_held()
        quiet = now - self._scanner.last_change > max(2.0, 10 * options.settle)
        if not (self._waits_for_store(now) or self._waits_for_folder()):
            self._start_runs(flush=quiet or not is_scanning)
        is_scanning = self._have_read(is_scanning=is_scanning)
        has_work = not self._stopping and (intake.fresh or intake.begun or intake.held)
        return not (is_scanning or self._going or has_work)

    def _have_read(self, *, is_scanning: bool) -> bool:
        """Hands the scanner the files that are to be read again. Returns whether it is at work.

        Once the watch is over, each gets one chance to settle, and else stays in the queue.
        """
        intake = self.intake
        asked, intake.to_read = intake.to_read, []
        if self._watching:
            self._scanner.look_again(asked)
            return is_scanning
        self._asked_last.difference_update(asked)
        if is_scanning or self._stopping:
            return is_scanning
        if not (paths := [path for path in intake.unread if path not in self._asked_last]):
            return False
        self._asked_last.update(paths)
        self._scanner = self._new_scanner({}, watching=False)
        self._scanner.look_again(paths)
        self._scanner.start()
        return True

    def _waits_for_store(self, now: float) -> bool:
        """A watch outlasts a full disk. One that somebody expects to end fails instead."""
        store = self._files.store
        if now >= self._retry_at if self._unsaved else store.problem:
            self._pause(cast(AgentError | None, store.flush().exception()))
        if self._unsaved and not (self._watching or self._stopping):
            self._halt(self._unsaved)
        return self._unsaved is not None

    def _waits_for_folder(self) -> bool:
        """As for the store: a drive may be mounted again."""
        self._missing = self._options.missing_folder()
        if self._missing and not (self._watching or self._stopping) and self._files.count("queued"):
            self._halt(self._missing)
        return self._missing is not None

    def _why_paused(self) -> str:
        if not self._watching:
            return ""
        return f"{self._unsaved} {_GOES_ON}" if self._unsaved else str(self._missing or "")

    def _pause(self, problem: AgentError | None) -> None:
        self._unsaved, self._retry_at = problem, time.monotonic() + _STORE_RETRY_SECONDS

    def _read_inbox(self, patience: float) -> None:
        with contextlib.suppress(queue.Empty):
            self._inbox.get(timeout=patience)()
        for _ in range(self._inbox.qsize()):
            self._inbox.get()()

    def _hear(self, news: Sighting | Exception) -> None:
        if isinstance(news, Sighting):
            self.intake.take(news)
        else:
            polling = advice("polling=True", "--polling")
            fix = f"For a network drive or a very large tree, use {polling}."
            self._halt(AgentError(f"The folder cannot be watched ({summary(news)}). {fix}"))

    def _finish(self) -> None:
        if self._watching:
            self._watching = False
            self._scanner.stop(last_look=True)

    def _halt(self, error: Exception) -> None:
        """Start nothing more. What is under way may finish."""
        if not isinstance(error, AgentError):
            logging.getLogger("jupyter_agent").error("A watcher failed", exc_info=error)
            error = AgentError(f"The watcher failed with {summary(error)}")
        self._error = self._error or error
        self._watching, self._stopping = False, True
        self._scanner.stop()

    def _stop(self, reason: Callable[[], RunCancelled] = _with_watcher) -> None:
        self._watching, self._stopping = False, True
        self._scanner.stop()
        for run in self._going:
            event_loops.post(run._execution.stop, reason())

    def _start_runs(self, *, flush: bool) -> None:
        slots = self._account.limits.concurrency or math.inf
        busy = sum(run._record.state is not State.WAITING for run in self._going)
        while not self._stopping and busy < slots and len(self._going) < MOST_RUNS:
            if self._unsaved or (group := self.intake.next_group(flush=flush)) is None:
                return
            self._start(group)
            busy += 1

    def _start(self, group: Group) -> None:
        intake, first, most = self.intake, group[0], self._account.limits.files
        if not first.run_id and most is not None and self._account.spent.files + len(group) > most:
            self._run_out(QuotaExceeded(used_up(most, "files"), "files"))
            return
        try:
            if first.run_id and not self._files.store.call(
                lambda db: has_run(db, first.run_id or "")
            ):
                intake.start_afresh(group)
                return
            resume = load_run(first.run_id) if first.run_id else None
            start = replace(self._each, resume=resume, bind=functools.partial(self._take, group))
            began_with = work_of(resume, Nodes).trigger if resume else None
            trigger = trigger_for(group, self._options, began_with)
            work = WorkflowWork(self._flow, trigger, is_watched=True)
            work.between_nodes = self._check_files
            run = launch(work, start, Lane())
        except errors.StoreError as problem:
            intake.put_back(group)
            self._pause(problem)
        except errors.ConfigError as error:  # somebody is resuming it by hand, say
            intake.fail(group, str(error), move=False)
        else:
            if run not in self._going:  # it had succeeded before
                first.usage = run.usage
                intake.succeed(group)

    def _take(self, group: Group, run: Run) -> None:
        """Each is a top-level run, so that it can be loaded, counted and deleted by itself."""
        first, execution = group[0], run._execution
        execution.account.draw_on(self._account)
        execution.pool.parent = self._pool
        if not first.run_id:
            event_loops.call(functools.partial(_count_files, execution.account, len(group)))
        first.usage = first.usage or Usage()
        # A node that saves its file unchanged must not have it run for ever.
        by_content = any(each.path in self.intake.interrupted for each in group)
        span = self._going[run] = Span(self._options, run, group, by_content=by_content)
        self.intake.begin(span, run.id)
        execution.bus.subscribe(self._wake)
        execution.on_end(functools.partial(self.post, self._ended, run))

    async def _check_files(self, run: Execution) -> None:
        """On the runtime's loop, so that no node goes on from another version's output."""
        if await asyncio.to_thread(span_of(run).check):
            run.stop(_file_changed())

    def _wake(self, event: Event) -> None:
        if isinstance(event, StateChanged) and event.state is State.WAITING:
            self.post(int)

    def _ended(self, run: Run) -> None:
        span, intake, error = self._going.pop(run), self.intake, run.error
        group = span.group
        group[0].usage = run._record.usage
        intake.end(span, run._record.state_since)
        if span.changed:
            intake.run_again(span, succeeded=error is None)
        elif error is None:
            intake.succeed(group)
        elif limit := limit_above(run._record, self._account):
            intake.put_back(group)
            self._run_out(limit)
        elif cause := _not_the_files_fault(error):
            intake.put_back(group)
            if isinstance(cause, QuotaExceeded):
                self._run_out(cause)
            elif isinstance(cause, errors.StoreError):
                self._pause(self._files.store.problem or cause)
            else:
                self._halt(cause)
        elif error.code in ("watcher", "interrupt"):
            intake.put_back(group)
            self._stop(_with_watcher if error.code == "watcher" else errors.interrupted)
        else:
            intake.fail(group, str(error), move=not isinstance(error, RunCancelled))

    def _run_out(self, error: QuotaExceeded) -> None:
        self._halt(ran_out(error.limit, error.problem))

    def _publish(self) -> None:
        if (snapshot := self._look()) != self.snapshot:
            self.snapshot = snapshot
            self._changed()

    def _look(self) -> Snapshot:
        files, going = self._files, {run: span.group for run, span in self._going.items()}
        waiting = sum(len(going[run]) for run in going if run._record.state is State.WAITING)
        state: Any = "watching" if self._watching else "stopping" if self._stopping else "finishing"
        if self._closed:
            is_limit = isinstance(self._error, QuotaExceeded)
            state = "exhausted" if is_limit else "failed" if self._error else "stopped"
        ended = STATES[2:]
        unread = (files.present.get(path) for path in self.intake.unread)
        latest = {name: files.latest(name, _LATEST) for name in ended}
        latest["queued"] = list(islice((each for each in unread if each and each.error), _LATEST))
        return Snapshot(
            state=state,
            counts={
                "queued": files.count("queued"),
                "running": files.count("running") - waiting,
                "waiting": waiting,
                **{name: files.count(name) for name in ended},
            },
            usage=self._account.spent,
            error=self._error,
            paused=self._why_paused(),
            going=tuple((run, tuple(each.path for each in group)) for run, group in going.items()),
            latest={name: tuple(map(_as_listed, found)) for name, found in latest.items()},
            done_and_gone=files.gone["done"],
            passed_over=len(self.intake.passed_over),
        )


def _as_listed(file: Arrival) -> ListedFile:
    return ListedFile(file.id, file.path, file.seconds, file.error)


def _file_changed() -> RunCancelled:
    return RunCancelled("Stopped, because its file changed during the run.", code="file_changed")


def _count_files(account: Account, count: int) -> None:
    for _ in range(count):
        account.take("files")


def _not_the_files_fault(error: AgentError) -> AgentError | None:
    """A bad key or model, no credit, budget or price, or nobody to ask would fail every file."""
    while isinstance(error, NodeFailed) and isinstance(error.__cause__, AgentError):
        error = error.__cause__
    match error:
        case errors.ModelError():  # an outage passes, and should not end a long watch
            is_for_all = error._for_all and not error.retryable
        case QuotaExceeded():
            is_for_all = error.limit == "budget"
        case _:
            is_for_all = isinstance(error, errors.ConfigError) and error.run is not None
    return error if is_for_all else None
