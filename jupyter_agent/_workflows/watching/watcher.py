"""A workflow that runs for each file that arrives in a folder."""

import atexit
import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..._core.bus import Bus
from ..._core.errors import AgentError, ConfigError, RunInterrupted
from ..._core.ports import WatcherStatus
from ..._core.quota import Quota, given, overlay
from ..._core.text import advice
from ..._core.usage import Usage, spend_in_words
from ..._runs.budget import quota_to_json
from ..._runs.handle import Handle
from ..._runs.host import Cell, View, current_host
from ..._runs.open_store import require_store
from ..._runs.verbs import read_quota
from ..._runs.work import ONLY_WHERE_SET, Start
from ..._runtime import forks
from ..._runtime.run.scope import current_call
from ..._runtime.run.waiting import check_may_block
from ..._runtime.shell import cell_number
from ..._store import arrivals
from ..._store.store import SqliteStore
from ..binding import bound
from ..cap import Cap
from ..flow import Flow
from .account import Account
from .intake import Intake
from .manager import Manager
from .naming import Presence, claim_for, likeness_of
from .options import Options
from .snapshot import Snapshot
from .triggers import sample_trigger

if TYPE_CHECKING:
    import pandas as pd


_TICK_SECONDS = 0.02
_EXIT_SECONDS = 5
_AWAITED_CARDS = 3

_Name = str | os.PathLike[str]
_Key = tuple[Path, str, Path]
_watchers: dict[_Key, "Watcher"] = forks.own({})
"""The latest, by store, workflow and folder."""
_replacing = forks.lock()


class Watcher:
    """`Workflow.watch` makes one."""

    def __init__(
        self, flow: Flow, options: Options, quota: Quota, store: SqliteStore, key: _Key
    ) -> None:
        self._flow, self._options, self._quota, self._store = flow, options, quota, store
        self._key = key
        self._cell = current_host().cell()
        self._shown_in = cell_number()
        # The watcher's other limits bind its runs all together. Depth counts from each.
        depths = (given(each).get("depth") for each in (quota, flow.definition.quota))
        self._start = Start(
            by="watcher",
            quota=Quota(depth=min((d for d in depths if d is not None), default=None)),
            can_ask=current_host().can_ask(foreground=False),
        )
        self._changes: Bus[None] = Bus()
        self._cards: deque[View] = deque(maxlen=_AWAITED_CARDS)
        self._manager = self._new_manager(watching=True)

    @property
    def state(self) -> str:
        """A string: "watching", "finishing" or "stopping", and then "stopped",
        "exhausted" or "failed"."""
        return self._snapshot().state

    @property
    def counts(self) -> dict[str, int]:
        """How many files are queued, running, waiting, done, failed and skipped at present."""
        now, watcher = self._snapshot(), self._manager.intake.account.id
        if not now.has_ended or self._store.problem:
            return dict(now.counts)
        # A later watcher, or somebody who resumed a run by hand, may have gone on since.
        stored = self._store.read(lambda db: arrivals.count_files(db, watcher))
        return dict.fromkeys(now.counts, 0) | stored

    @property
    def usage(self) -> Usage:
        """Of all its runs, with those of earlier watches of the folder."""
        return self._snapshot().usage

    @property
    def error(self) -> AgentError | None:
        """Why it ended as "exhausted" or "failed"."""
        return self._snapshot().error

    @property
    def results(self) -> "pd.DataFrame":
        """A row for each file, oldest first, with its present state, output, error and run."""
        return self._table(with_replaced=False)

    @property
    def versions(self) -> "pd.DataFrame":
        """As `results`, with a row for each earlier version that ran too, marked as `replaced`."""
        return self._table(with_replaced=True)

    def stop(self, *, finish: bool = False) -> None:
        """Stop watching, and wait for the end. What is unfinished stays in the stored queue.

        Args:
            finish: Work off the queue first, with a batch that is not full, as `duration` does.
        """
        self._manager.stop(finish=finish)
        if not self._is_own_node():
            self._join(None)
            self._finish_cards()

    def wait(self, timeout: float | None = None) -> Self:
        """Block until it ends, and raise its `error` if it has one. An interrupt stops it.

        After `timeout` seconds it raises `TimeoutError`, and the watcher goes on.
        """
        if self._is_own_node():
            raise ConfigError("A node cannot wait for its own watcher. Call wait() outside it.")
        if not self._join(timeout):
            raise TimeoutError(f"The watcher is still {self.state} after {timeout:g} s.")
        self._finish_cards()
        if self.error:
            raise self.error.with_traceback(None)
        return self

    def retry_failed(self) -> int:
        """Queue the files that failed again, and return how many. It moves them back first.

        Each resumes its run, or starts afresh if it was edited. A watcher that has ended works off
        its queue in the background and ends again. From now on the watcher runs the workflow's
        file, functions and agents as they are now.
        """
        if missing := self._options.missing_folder():
            raise missing
        flow = self._flow.mended()
        _check_trigger(flow, self._options)
        self._flow = flow
        self._manager.use(flow)

        def retry(intake: Intake) -> int:
            self._describe(intake.account.id)
            return intake.retry_failed()

        return self._act(retry, works=True)

    def dismiss_failed(self, files: _Name | Iterable[_Name] | None = None) -> int:
        """Give up on files that failed, and return how many. They then count as skipped.

        No file is deleted, and one that is saved in the folder again runs again.

        Args:
            files: One name or several, as in the `file` column of `results`. By default, all.
        """
        names = [files] if isinstance(files, str | os.PathLike) else files
        paths = None if names is None else [Path(each).as_posix() for each in names]
        return self._act(lambda intake: intake.failures.dismiss(paths), works=False)

    def __repr__(self) -> str:
        now = self._snapshot()
        counts = [f"{count:,} {name}" for name, count in self.counts.items() if count]
        parts = ", ".join([now.state, *counts, spend_in_words(now.usage)])
        error = f": {why}" if (why := now.error or now.paused) else ""
        return f"<Watcher {self._flow.definition.name!r} on {self._options.folder}, {parts}{error}>"

    @property
    def _ipython_display_(self) -> Callable[[], None] | None:
        """None leaves it one line, as under its own card or in a terminal."""
        host = current_host()
        return self._show if host.shows_cards and cell_number() != self._shown_in else None

    def _show(self) -> None:
        self._cards.append(current_host().show_watcher(_WatcherHandle(self)))

    def _finish_cards(self) -> None:
        for card in list(self._cards):
            card.finish()

    # For its card and the command line. Any thread may call these, and none blocks.

    def _snapshot(self) -> Snapshot:
        return self._manager.snapshot

    def _ask_to_stop(self) -> None:
        self._manager.stop(finish=False)

    # The rest

    def _table(self, *, with_replaced: bool) -> "pd.DataFrame":
        from .tables import file_table

        waiting = {run.id for run, _ in self._snapshot().going if run.state == "waiting"}
        watcher = self._manager.intake.account.id
        return file_table(self._store, watcher, waiting, with_replaced=with_replaced)

    def _act(self, action: Callable[[Intake], int], *, works: bool) -> int:
        """With `works`, a watcher that has ended goes on to work off its queue."""
        with _replacing:
            if _watchers.get(self._key) is not self:
                raise ConfigError("A newer watcher has replaced this one. Use that one instead.")
            if (count := self._manager.ask(action)) is not None:
                return count
            if self._is_own_node():
                raise ConfigError("The watcher is stopping. Try again once it has ended.")
            self._join(None)
            manager = self._new_manager(watching=False)
            if not works:
                manager.stay_ended(self.error)
            try:
                return action(manager.intake)
            finally:
                self._manager = manager
                manager.start()
                if not works:
                    manager.join()
                self._changed()

    def _changed(self) -> None:
        self._changes.publish(None)

    def _new_manager(self, *, watching: bool) -> Manager:
        store, options, name = self._store, self._options, self._flow.definition.name
        quota = overlay(self._quota, Quota(depth=None))
        if (cap := Cap.hold(store, self._key[1], str(options.folder), quota)) is None:
            raise ConfigError(
                f"Another kernel or program is watching {options.folder} with {name!r}, or is "
                "resuming one of its runs. Stop it there first."
            )
        try:
            self._describe(cap.watcher_id)
            cap.limit_to(quota)
            intake = Intake(Account(store, cap.watcher_id), options)
            return Manager(
                intake, cap, options, self._flow, self._start, self._changed, watching=watching
            )
        except BaseException:
            cap.release()
            raise

    def _describe(self, watcher_id: int) -> None:
        """So that a later watch knows the workflow as it has been mended."""
        quota = quota_to_json(overlay(self._quota, Quota(depth=None)))
        about = (self._flow.definition.name, likeness_of(self._flow), quota)
        self._store.call(lambda db: arrivals.describe(db, watcher_id, *about))

    def _is_own_node(self) -> bool:
        """Whether the caller would wait for itself."""
        call = current_call()
        return call is not None and self._manager.is_running(call.run.root)

    def _join(self, timeout: float | None) -> bool:
        check_may_block()
        manager = self._manager
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            while not manager.snapshot.has_ended:
                if deadline is not None and time.monotonic() >= deadline:
                    return False
                time.sleep(_TICK_SECONDS)
                current_host().pump()
        except KeyboardInterrupt:
            manager.interrupt()
            manager.join(_EXIT_SECONDS)
            raise RunInterrupted(
                "Interrupted. The queued files will run at the next watch."
            ) from None
        return True


class _WatcherHandle:
    """Implements the `WatcherHandle` port."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def look(self) -> WatcherStatus:
        watcher, now = self._watcher, self._watcher._snapshot()
        return WatcherStatus(
            workflow=watcher._flow.definition.name,
            folder=str(watcher._options.folder),
            patterns=tuple(watcher._options.patterns),
            state=now.state,
            has_ended=now.has_ended,
            counts=now.counts,
            usage=now.usage,
            limits=watcher._manager.limits,
            error=str(now.error or now.paused) or None,
            is_paused=bool(now.paused) and not now.error,
            latest=now.latest,
            done_and_gone=now.done_and_gone,
            passed_over=now.passed_over,
            can_retry=_watchers.get(watcher._key) is watcher,
            has_unsaved_edits=watcher._flow.has_unsaved_edits,
        )

    def going(self) -> list[tuple[Handle, tuple[str, ...]]]:
        return [(Handle(run), files) for run, files in self._watcher._snapshot().going]

    def listen(self, callback: Callable[[], object]) -> Callable[[], None]:
        return self._watcher._changes.subscribe(lambda _: callback())

    def stop(self) -> None:
        self._watcher._ask_to_stop()

    def retry_failed(self) -> int:
        return self._watcher.retry_failed()

    def dismiss_failed(self, path: str | None = None) -> int:
        return self._watcher.dismiss_failed(path)


def watch(flow: Flow, quota: Any, **asked: Any) -> Watcher:
    quota = read_quota(quota)
    store = require_store("A watcher")
    options = Options.read(store.path.parent, **asked)
    _check_trigger(flow, options)
    quota, flow = _total(quota), bound(flow)
    options.make_folders()
    cell, folder = current_host().cell(), str(options.folder)
    with _replacing:
        presences = {old: _presence(old, cell) for old in _watchers.values()}
        present = {
            (old._key[1], str(old._key[2])): presence
            for old, presence in presences.items()
            if presence and old._key[0] == store.path
        }
        claim = claim_for(flow, store, folder, present)
        key = (store.path, claim.key, options.folder)
        was = claim.earlier and (store.path, claim.earlier.key, Path(claim.earlier.folder))
        for old, presence in presences.items():
            if old._key in (key, was) or presence == "replaced":
                old.stop()
                del _watchers[old._key]
                old._changed()
        claim.take_over(store, folder)
        watcher = _watchers[key] = Watcher(flow, options, quota, store, key)
        watcher._manager.start()
    watcher._show()
    return watcher


def _presence(old: Watcher, cell: Cell | None) -> Presence | None:
    """A script is like one run of one cell."""
    if cell and old._cell and old._cell.id == cell.id and old._cell != cell:
        return "replaced"
    if old._snapshot().has_ended:
        return None
    return "beside" if old._cell == cell else "going"


def _check_trigger(flow: Flow, options: Options) -> None:
    flow.check_trigger(sample_trigger(options), is_given=False)


def _total(quota: Quota) -> Quota:
    asked = given(quota)
    if asked.get("tokens") is not None:
        return overlay(ONLY_WHERE_SET, quota)
    if asked.get("usd", 1) is None and not asked.get("budget"):
        raise ConfigError(
            "A watcher needs a limit on its spend.",
            fix=advice("Give Quota(usd=...), tokens= or budget=.", "Give --usd or --tokens."),
        )
    # Set, and not left to the default, so that a model of unknown price is refused.
    default = Quota(usd=None if asked.get("budget") else 1.0)
    return overlay(overlay(ONLY_WHERE_SET, default), quota)


@atexit.register
def _stop_all() -> None:
    """Before the store closes, and while the scanner's thread can still end in order."""
    for watcher in _watchers.values():
        watcher._manager.interrupt()
    for watcher in _watchers.values():
        with contextlib.suppress(RuntimeError):
            watcher._manager.join(_EXIT_SECONDS)
