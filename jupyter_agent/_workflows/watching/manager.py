"""The life of a watch: when it takes files, pauses, stops and ends.

It has a thread of its own, since it waits for the disk. Others reach it through `post`.
"""

import contextlib
import functools
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, cast

from ..._core import errors
from ..._core.errors import AgentError, QuotaExceeded, RunCancelled
from ..._core.ledger import used_up
from ..._core.text import advice
from ..._runs.work import Start
from ..._runtime.run.execution import Execution
from ..._runtime.tracebacks import summary
from ..cap import Cap, ran_out
from ..flow import Flow
from .folder import Scanner, Sighting
from .intake import Intake
from .options import Options
from .runner import Runner
from .snapshot import Snapshot, WatcherState, take_snapshot

MOST_QUEUED = 100_000
"""Further files wait in the folder."""

_TICK_SECONDS = 0.05
_REVIEW_SECONDS = 2.0
_STORE_RETRY_SECONDS = 1.0
_GOES_ON = "The watcher will go on by itself once the store can be written again."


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
        self._options, self._changed = options, changed
        self.intake, self._files, self._account = intake, intake.account, cap
        self.limits = self._account.limits
        self._runner = Runner(intake, cap, options, flow, each, self.post, self._set_back)
        self._scanner = self._new_scanner(intake.seen() if watching else {}, watching=watching)
        self._asked_last: set[str] = set()
        self._watching, self._stopping = watching, False
        self._error: AgentError | None = None
        self._unsaved: AgentError | None = None
        """Why the store cannot be written, while that holds up the queue."""
        self._retry_at = 0.0
        self._missing: AgentError | None = None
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
        self._runner.flow = flow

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
        if self._runner.going:
            self._last_work = now
            self._runner.mind_files()
        if intake.held and (not is_scanning or now - self._last_work > intake.lineage.pause()):
            intake.release_held()
        quiet = now - self._scanner.last_change > max(2.0, 10 * options.settle)
        if not (self._waits_for_store(now) or self._waits_for_folder()):
            self._start_runs(flush=quiet or not is_scanning)
        is_scanning = self._have_read(is_scanning=is_scanning)
        has_work = not self._stopping and (intake.fresh or intake.begun or intake.held)
        return not (is_scanning or self._runner.going or has_work)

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
        self._runner.stop(reason)

    def _set_back(self, cause: AgentError) -> None:
        if isinstance(cause, QuotaExceeded):
            self._halt(ran_out(cause.limit, cause.problem))
        elif isinstance(cause, errors.StoreError):
            self._pause(self._files.store.problem or cause)
        elif cause.code in ("watcher", "interrupt"):
            self._stop(_with_watcher if cause.code == "watcher" else errors.interrupted)
        else:
            self._halt(cause)

    def _start_runs(self, *, flush: bool) -> None:
        for _ in range(self._runner.room()):
            if (
                self._stopping
                or self._unsaved
                or not (group := self.intake.next_group(flush=flush))
            ):
                return
            self._runner.start(group)

    def _publish(self) -> None:
        if (snapshot := self._look()) != self.snapshot:
            self.snapshot = snapshot
            self._changed()

    def _look(self) -> Snapshot:
        spent, going = self._account.spent, self._runner.going
        return take_snapshot(
            self.intake, going, self._state(), spent, self._error, self._why_paused()
        )

    def _state(self) -> WatcherState:
        if not self._closed:
            return "watching" if self._watching else "stopping" if self._stopping else "finishing"
        if isinstance(self._error, QuotaExceeded):
            return "exhausted"
        return "failed" if self._error else "stopped"
