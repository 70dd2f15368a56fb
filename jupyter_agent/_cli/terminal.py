"""A run's surroundings on the command line, and how a command ends."""

import contextlib
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._core.errors import (
    AgentError,
    ConfigError,
    QuotaExceeded,
    RunInterrupted,
    interrupted,
)
from .._core.events import Event, RunCreated
from .._core.ports import RunHandle
from .._core.states import State
from .._runs import host
from .._runs.config import JupyterAgent
from .._runs.host import Host, View
from .._runs.registry import RUNS, subscribe
from .._runs.run import Run
from .._runtime.threads.interrupts import watching
from .._runtime.threads.invocations import SyncInvocation
from .._runtime.tracebacks import summary
from .asking import Asker
from .first_model import first_model
from .progress import Follower, standing
from .sandbox import settle
from .screen import Screen
from .signals import Signals
from .wording import error_json, output_line, run_json, spent

FAILED, WRONG_SET_UP, EXHAUSTED, PIPE_CLOSED = 1, 2, 3, 141

_STUCK_SECONDS = 1.0


class _Attended(View):
    @property
    def connected(self) -> bool:
        return True  # the `Asker` puts its questions


class Terminal(Host):
    shows_notes = True

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.screen = Screen(self._lose_stdout)  # first, since it sees to closed streams
        self.signals = Signals()
        self.asker = Asker(self.screen)
        self.follower = Follower(self.screen, self.asker)
        self.stop: Callable[[], object] = lambda: None
        """Stops the work under way, from any thread."""
        self.has_abandoned = False
        self.offers_resume = True
        self.has_next_turn = False
        self.chosen_model: str | None = None
        self.as_begun: tuple[str, str] | None = None
        """A model and its base_url, in place of those that are configured now."""
        self._run: Run | None = None
        self._concluding = threading.Lock()
        host.finders.insert(0, lambda: self)
        subscribe(self._hear)

    # As a host

    def settings(self) -> JupyterAgent:
        settings = super().settings()
        if self.as_begun:
            settings.model, settings.base_url = self.as_begun
            settings.bypassed = ""
        settings.chosen_model = self.chosen_model or ""
        return settings

    def scope(self) -> str:
        return str(Path.cwd())

    def can_ask(self, foreground: bool) -> bool:
        return self.asker.can_ask

    def show(self, run: RunHandle) -> View:
        return _Attended()

    def saved_with_run(self, settings: JupyterAgent) -> dict[str, Any]:
        return {"cli": asdict(first_model(settings))}

    def _hear(self, event: Event) -> None:
        is_top = isinstance(event, RunCreated) and not (event.parent_id or event.background)
        if is_top and self._run is None:
            self._follow(RUNS[event.run_id])
        self.follower.hear(event)

    # For the commands

    def write_json(self, document: Any) -> None:
        self.screen.answer(f"{json.dumps(document)}\n")

    def attend(self, verb: Callable[[], Run]) -> int:
        """Show a run from start to end, and give its exit code. Raises if none could start."""
        self._run, was_interrupted = None, False
        try:
            run = verb()
        except (AgentError, RunInterrupted) as error:
            if error.run is None:
                raise
            run, was_interrupted = error.run, isinstance(error, RunInterrupted)
        with self.finishing(), self._concluding:
            code = self._conclude(run, was_interrupted=was_interrupted)
        if not self.signals.ending:
            with contextlib.suppress(KeyboardInterrupt):  # which answers no
                settle(run, self.screen, self.asker, has_next_turn=self.has_next_turn)
        return code

    @contextlib.contextmanager
    def finishing(self) -> Iterator[None]:
        """A late Ctrl-C must not tear the report. It counts only if nobody is reading that."""
        done = threading.Event()

        def leave_if_blocked() -> None:
            if not done.wait(_STUCK_SECONDS):
                os._exit(self.interrupted())

        with watching(lambda _: threading.Thread(target=leave_if_blocked, daemon=True).start()):
            try:
                yield
            finally:
                done.set()

    def catch_up(self) -> None:
        self.follower.catch_up()
        self.asker.wait()
        self.screen.catch_up()

    def refuse(self, error: BaseException) -> int:
        """Report what ended a command outside any run."""
        self.signals.release()
        self.follower.status = lambda: ""
        if isinstance(error, KeyboardInterrupt):
            error, code = interrupted(), self.interrupted()
        else:
            code = code_of(error)
        if not isinstance(error, AgentError):
            self.screen.say("".join(traceback.format_exception(error)).rstrip())
            error = AgentError(summary(error))
        self.screen.catch_up()
        self.screen.say(str(error))
        if self.as_json:
            self.write_json({"error": error_json(error)})
        return code

    def interrupted(self) -> int:
        return 128 + (self.signals.ending or signal.SIGINT)

    def close(self, code: int) -> int:
        if is_main := threading.current_thread() is threading.main_thread():
            self.signals.release()
        if (error := self.screen.out.error) and code <= 128:
            code = PIPE_CLOSED if isinstance(error, BrokenPipeError) else FAILED
        self.screen.close()
        if code > 128 and code != PIPE_CLOSED:
            self.signals.end_by(code - 128)
        if self.has_abandoned or not is_main:  # an orderly exit could wait for that tool
            if is_main:
                self.signals.die()
            os._exit(code)
        return code

    def _follow(self, run: Run) -> None:
        self._run, self.stop = run, run.cancel
        self.follower.status = lambda: standing(run)
        self.follower.streamed = None if self.as_json else run
        run._execution.on_end(lambda: self._mind_stuck(run))

    def _mind_stuck(self, run: Run) -> None:
        """A tool that will not stop has the main thread, which would otherwise end the command."""

        def leave() -> None:
            with self._concluding:
                if self._run is run and _is_main_in_a_tool():
                    was_interrupted = bool(run.error and run.error.code == "interrupt")
                    self.close(self._conclude(run, was_interrupted=was_interrupted))

        self.has_abandoned |= run.state is State.ABANDONED
        timer = threading.Timer(_STUCK_SECONDS, leave)
        timer.daemon = True
        timer.start()

    def _conclude(self, run: Run, *, was_interrupted: bool) -> int:
        is_fresh, self._run = self._run is run, None
        self.catch_up()
        if self.as_json:
            self.write_json(run_json(run))
        elif run._record.created.kind == "workflow":
            self.screen.answer("".join(output_line(*each) for each in run.output.items()))
        elif not is_fresh:  # it had succeeded before
            self.screen.answer(f"{run.text}\n")
        if not self.screen.out.error:
            self._sum_up(run)
        return self.interrupted() if was_interrupted else code_of(run.error)

    def _sum_up(self, run: Run) -> None:
        facts = ", ".join([f"{run._record.seconds:.1f} s", *spent(run.usage)])
        self.screen.say(f"Run {run.id} {run.state}: {facts}")
        if run.state is State.SUCCEEDED:
            return
        self.screen.say(str(run.error))
        journal = run._execution.journal
        if self.offers_resume and journal and not journal.problem and run.items:
            self.screen.say(f"To go on: jupyter agent resume {run.id}")

    def _lose_stdout(self, error: OSError) -> None:
        if not isinstance(error, BrokenPipeError):
            self.screen.say(f"The output cannot be written: {error.strerror}.")
        self.stop()


def code_of(error: BaseException | None) -> int:
    if error is None:
        return 0
    if isinstance(error, QuotaExceeded):
        return EXHAUSTED
    return WRONG_SET_UP if isinstance(error, ConfigError) else FAILED


def _is_main_in_a_tool() -> bool:
    top = sys._current_frames()[threading.main_thread().ident or 0]
    return any(
        frame.f_code is SyncInvocation.run.__code__ for frame, _ in traceback.walk_stack(top)
    )
