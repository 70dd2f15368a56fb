"""The one inbox for what a person asks of a run, from any view."""

from collections import deque
from dataclasses import replace

from .._core.commands import AskAgain, FollowUp, NewChat, RunCommand, Settlement, Stop
from .._core.errors import ConfigError
from .._core.events import APPLYING
from .._core.quota import overlay
from .._runtime import forks
from .._runtime.threads.lanes import Lane
from .handle import Handle, follow_up, next_to_undo
from .host import current_host
from .launch import launch
from .registry import RUNS
from .run import Run
from .work import Start, Work, work_of

_REMEMBERED = 1000


class Inbox:
    """Implements the `Commands` port."""

    def __init__(self) -> None:
        self._seen: deque[str] = deque(maxlen=_REMEMBERED)
        self._seeing, self._following = forks.lock(), forks.lock()

    def is_new(self, command_id: str) -> bool:
        with self._seeing:
            if is_new := command_id not in self._seen:
                self._seen.append(command_id)
            return is_new

    def send(self, run_id: str, command: RunCommand) -> None:
        if isinstance(command, Stop):
            _find(run_id).cancel()  # which refuses for a run of another kernel's
        else:
            _find(run_id)._execution.send(command)

    def is_working(self) -> bool:
        return any(run._execution.lane.foreground for run in RUNS.recent() if not run.state.final)

    def undo(self, run_id: str, *, force: bool) -> str:
        run = _find(run_id)
        return repr((next_to_undo(run) or run).undo(force=force))

    def settle(self, run_id: str, action: Settlement) -> None:
        from . import sandboxes

        run = _find(run_id)._latest
        if action == "stop":
            sandboxes.stop_applying(run._execution)
        elif APPLYING in run._record.progress:
            raise ConfigError("These changes are being applied.")
        elif action == "discard":
            run.discard()
        elif action == "keep":
            run.keep_files()
        else:
            lane = current_host().idle_lane(None)
            sandboxes.apply_after_click(run._execution, lane, force=action == "force")

    def follow(self, run_id: str, command: FollowUp) -> Handle:
        with self._following:
            run = _find(run_id)
            if (following := follow_up(run, command)) is None:
                raise ConfigError("That no longer applies to this run.")
            (work, more), first = following, work_of(run, Work).start
            resume = None if isinstance(command, AskAgain | NewChat) else run
            start = replace(first, resume=resume, quota=overlay(first.quota, more))
            run._successor = self.start(work, start, like=run)
            run._successor._replaced = run._replaced if resume else run
        return Handle(run._successor)

    def start(self, work: Work, start: Start, like: Run | None = None) -> Run:
        """As a cell would, unless it takes the place of a run in the background."""
        if like and like._record.created.background:
            lane = Lane()
        else:
            lane = current_host().idle_lane(like._execution.lane if like else None)
        return launch(work, replace(start, by="click", can_ask=True, caller=None), lane)


def _find(run_id: str) -> Run:
    if run := RUNS.get(run_id):
        return run
    raise ConfigError("That run has been deleted.")


INBOX = Inbox()
