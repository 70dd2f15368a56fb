"""Starts a run for each file or batch in the queue, and files away how it ended.

It has a thread of its own, since it waits for the disk. Others reach it through `post`.
"""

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
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, cast

from ..._core import errors
from ..._core.errors import AgentError, QuotaExceeded, RunCancelled
from ..._core.events import Event, StateChanged
from ..._core.ledger import Account, limit_above
from ..._core.ports import EndedFile
from ..._core.states import State
from ..._core.text import advice
from ..._core.usage import Usage
from ..._runs.history import load_run
from ..._runs.launch import launch
from ..._runs.run import Run
from ..._runs.work import Start
from ..._runtime.run.execution import Execution
from ..._runtime.run.gate import Pool
from ..._runtime.threads import event_loops
from ..._runtime.threads.lanes import Lane
from ..._runtime.tracebacks import summary
from ..._store.arrivals import Arrival, has_run
from ..cap import Cap, ran_out
from ..engine.calls import NodeFailed
from ..flow import Flow
from ..work import WorkflowWork
from .folder import Scanner, Sighting
from .intake import Group, Intake
from .lineage import Span
from .options import Options

MOST_QUEUED = 100_000
"""Further files wait in the folder."""
MOST_RUNS = 1_000
"""At once, with those that wait for a person."""

_TICK_SECONDS = 0.05
_STORE_RETRY_SECONDS = 1.0
_GOES_ON = "The watcher goes on once this store works. To use another store, start a new watcher."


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
    latest_done: tuple[EndedFile, ...]
    latest_failed: tuple[EndedFile, ...]

    @property
    def has_ended(self) -> bool:
        return self.state in ("stopped", "exhausted", "failed")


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
        self.intake, self._account = intake, cap
        intake.load()
        seen = intake.seen() if watching else {}
        self.limits = self._account.limits
        self._pool = Pool(self._account.limits.concurrency)
        tell = functools.partial(self.post, self._hear)
        self._scanner = Scanner(options, seen, tell, lambda: intake.counts["queued"] < MOST_QUEUED)
        self._watching, self._stopping = watching, False
        self._error: AgentError | None = None
        self._unsaved: AgentError | None = None
        """Why the store cannot be written, while that holds up the queue."""
        self._retry_at = 0.0
        self._going: dict[Run, tuple[Group, Span]] = {}
        self._began = self._last_work = time.monotonic()
        self._closing = threading.Lock()
        self._closed = False
        self.snapshot = self._look()

    # Any thread

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        self._inbox.put(functools.partial(function, *arguments))

    def use(self, flow: Flow) -> None:
        """For each run that starts from now on."""
        self._flow = flow

    def stop(self, *, finish: bool) -> None:
        self.post(self._finish if finish else self._stop)

    def is_running(self, run: Execution) -> bool:
        """Unlike the snapshot, this knows of a run before its first node begins."""
        return self._account in run.account.chain and not run.ended.is_set()

    def retry_failed(self) -> int | None:
        """None if it has ended."""
        answer: Future[int | None] = Future()

        def retry() -> None:
            try:
                is_over = self._stopping or self._closed
                answer.set_result(None if is_over else self.intake.retry_failed())
                self._publish()
            except Exception as error:
                answer.set_exception(error)

        with self._closing:
            if self._closed:
                return None
            self.post(retry)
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
        self._account.release()
        self.intake.store.flush().exception()  # so that another process may watch at once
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
            self._error = QuotaExceeded(f"The limit of {seconds:g} s is used.", "seconds")
            self._stop()
        if self._going:
            self._last_work = now
        if intake.held and (not is_scanning or now - self._last_work > intake.lineage.pause()):
            intake.release_held()
        quiet = now - self._scanner.last_change > max(2.0, 10 * options.settle)
        if not self._waits_for_store(now):
            self._start_runs(flush=quiet or not is_scanning)
        has_work = not self._stopping and (intake.fresh or intake.begun or intake.held)
        return not (is_scanning or self._going or has_work)

    def _waits_for_store(self, now: float) -> bool:
        """A watch outlasts a full disk. One that somebody expects to end fails instead."""
        store = self.intake.store
        if now >= self._retry_at if self._unsaved else store.problem:
            self._pause(cast(AgentError | None, store.flush().exception()))
        if self._unsaved and not (self._watching or self._stopping):
            self._halt(self._unsaved)
        return self._unsaved is not None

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

    def _stop(self) -> None:
        self._watching, self._stopping = False, True
        self._scanner.stop()
        for run in self._going:
            event_loops.post(
                run._execution.stop, RunCancelled("Stopped with its watcher.", code="watcher")
            )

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
            self._run_out(QuotaExceeded(f"The limit of {most:,} files is used.", "files"))
            return
        try:
            if first.run_id and not intake.store.call(lambda db: has_run(db, first.run_id or "")):
                intake.start_afresh(group)
                return
            resume = load_run(first.run_id) if first.run_id else None
            start = replace(self._each, resume=resume, bind=functools.partial(self._take, group))
            run = launch(WorkflowWork(self._flow, self._trigger(group)), start, Lane())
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
        self.intake.change(group, "running", run_id=run.id, started=first.started or time.time())
        generation, paths = max(each.generation for each in group), [each.path for each in group]
        span = self.intake.lineage.begin(generation, paths, functools.partial(_values, run))
        self._going[run] = (group, span)
        execution.bus.subscribe(self._wake)
        execution.on_end(functools.partial(self.post, self._ended, run))

    def _trigger(self, group: Group) -> dict[str, Any]:
        files = [
            {
                "filePath": str(self._options.folder / each.path),
                "fileName": Path(each.path).name,
                "timestamp": datetime.fromtimestamp(each.arrived, UTC).isoformat(),
            }
            for each in group
        ]
        return batch_trigger(files) if self._options.batch else files[0]

    def _wake(self, event: Event) -> None:
        if isinstance(event, StateChanged) and event.state is State.WAITING:
            self.post(int)

    def _ended(self, run: Run) -> None:
        (group, span), intake, error = self._going.pop(run), self.intake, run.error
        intake.lineage.end(span, run._record.state_since)
        group[0].usage = run._record.usage
        if error is None:
            intake.succeed(group)
        elif limit := limit_above(run._record, self._account):
            intake.put_back(group)
            self._run_out(limit)
        elif cause := _not_the_files_fault(error):
            intake.put_back(group)
            if isinstance(cause, QuotaExceeded):
                self._run_out(cause)
            elif isinstance(cause, errors.StoreError):
                self._pause(intake.store.problem or cause)
            else:
                self._halt(cause)
        elif error.code in ("watcher", "interrupt"):
            intake.put_back(group)
            self._stop()
        else:
            intake.fail(group, str(error), move=not isinstance(error, RunCancelled))

    def _run_out(self, error: QuotaExceeded) -> None:
        self._halt(ran_out(error.limit, error.problem))

    def _publish(self) -> None:
        if (snapshot := self._look()) != self.snapshot:
            self.snapshot = snapshot
            self._changed()

    def _look(self) -> Snapshot:
        counts, going = self.intake.counts, {run: each[0] for run, each in self._going.items()}
        waiting = sum(len(going[run]) for run in going if run._record.state is State.WAITING)
        state: Any = "watching" if self._watching else "stopping" if self._stopping else "finishing"
        if self._closed:
            is_limit = isinstance(self._error, QuotaExceeded)
            state = "exhausted" if is_limit else "failed" if self._error else "stopped"
        return Snapshot(
            state=state,
            counts={
                "queued": counts["queued"],
                "running": counts["running"] - waiting,
                "waiting": waiting,
                "done": counts["done"],
                "failed": counts["failed"],
                "skipped": counts["skipped"] + counts["duplicate"],
            },
            usage=self._account.spent,
            error=self._error,
            paused=f"{self._unsaved} {_GOES_ON}" if self._watching and self._unsaved else "",
            going=tuple((run, tuple(each.path for each in group)) for run, group in going.items()),
            latest_done=tuple(map(_as_ended, reversed(self.intake.latest_done))),
            latest_failed=tuple(map(_as_ended, self.intake.latest_failed())),
        )


def _as_ended(file: Arrival) -> EndedFile:
    seconds = file.ended and file.started and max(0, file.ended - file.started)
    return EndedFile(file.path, seconds, file.error)


def batch_trigger(files: list[dict[str, Any]]) -> dict[str, Any]:
    paths = [each["filePath"] for each in files]
    return {"files": files, "filePaths": paths, "timestamp": files[-1]["timestamp"]}


def _values(run: Run) -> Any:
    """The outputs and inputs of its nodes so far."""
    return [run.output, [call.arguments for call in run._record.calls]]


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
