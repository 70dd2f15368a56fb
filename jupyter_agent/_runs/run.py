"""The public face of one run."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

from .._core.commands import Stop
from .._core.errors import AgentError, RunInterrupted
from .._core.items import Item
from .._core.states import State
from .._core.text import one_line
from .._core.usage import Usage, spend_in_words
from .._runtime.run.execution import Execution
from .._runtime.run.waiting import attending, block
from .._runtime.threads.interrupts import InterruptWatch
from .export import export
from .host import View, current_host

if TYPE_CHECKING:
    from ..tools._python.sandbox.applying import ApplyReport
    from .undoing import UndoReport


class Product:
    """The part of a `Work` that its run shows to code."""

    @property
    def history(self) -> Sequence[Item]:
        """The conversation before the run's own items."""
        return ()

    def output(self, run: Execution) -> Any:
        return run.output if run.record.state is State.SUCCEEDED else None

    def conclude(self) -> None:
        """The run has ended, and this is the thread of someone who waited for it."""


class Run:
    """One piece of work, going or ended. `run`, `arun` and `start` each return one."""

    def __init__(self, execution: Execution, work: Product) -> None:
        self._execution, self._record, self._work = execution, execution.record, work
        self._view: View | None = None
        """While its verb is waiting."""
        self._successor: Run | None = None
        self._replaced: Run | None = None
        """The run whose card this one has taken, and whose work it does not go on with."""
        self._kept: list[Run] = []
        """Children that may be resumed with it, held in case the store is off."""

    @property
    def id(self) -> str:
        """What `load_run` and `resume=` take, also after a restart."""
        return self._record.id

    @property
    def state(self) -> State:
        """A string: "queued", "running", "waiting" or "cancelling", and then "succeeded",
        "failed", "cancelled", "exhausted" or "abandoned"."""
        return self._record.state

    @property
    def text(self) -> str:
        """The answer, or as much of it as has arrived."""
        return self._record.text

    @property
    def truncated(self) -> bool:
        """Whether the output limit cut the answer short."""
        return self._record.truncated

    @property
    def output(self) -> Any:
        """The validated answer under `output=`, else the text. None until the run succeeds.

        A batch gives its table so far, and a workflow its nodes' outputs by id.
        """
        return self._work.output(self._execution)

    @property
    def items(self) -> list[Item]:
        """The messages, tool calls and results so far."""
        return self._record.items

    @property
    def error(self) -> AgentError | None:
        """Why the run did not succeed, or None."""
        return self._execution.error

    @property
    def usage(self) -> Usage:
        """Its tokens and cost, with those of its sub-agents and of the run that it resumes."""
        return self._record.usage

    @property
    def code(self) -> str:
        """The code that worked, without failed or undone attempts."""
        from .working_code import code_of

        return code_of([self._record])

    def undo(self, *, force: bool = False) -> "UndoReport":
        """Restore the variables that the run's code created, changed or deleted.

        Args:
            force: Overwrite changes that were made to them after the run.
        """
        from .undoing import undo

        return undo(self._execution, force)

    def apply(self, *, force: bool = False) -> "ApplyReport":
        """Run the code that worked in the sandbox on your real variables, with your rights.

        A second call runs nothing, and `undo()` takes it back.

        Args:
            force: Go ahead though the variables that it changes have changed since.
        """
        from .sandboxes import apply

        return apply(self._latest._execution, force)

    def discard(self) -> None:
        """Drop what the sandbox changed, unless that was applied, and the files that it made."""
        from .sandboxes import discard

        discard(self._latest._execution)

    def keep_files(self, folder: str | os.PathLike[str] = ".") -> list[Path]:
        """Move the files that the sandbox made to a folder. A name that is taken gets a number."""
        from .sandboxes import keep_files

        return keep_files(self._latest._execution, folder)

    def cancel(self) -> None:
        """Ask the run to stop, and return at once. Does nothing to one that has ended."""
        self._execution.send(Stop())

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the run ends, and raise its error unless it succeeded.

        After `timeout` seconds it raises `TimeoutError`, and the run goes on.
        """
        with attending(self._execution) as watch:
            ended = block(self._execution, current_host().pump, timeout)
        if not ended and not watch.interrupted:
            raise TimeoutError(f"The run is still {self.state} after {timeout:g} s.")
        return self._result(watch)

    def to_json(self) -> str:
        """The run as JSON text, which `history=` accepts."""
        return export(self._record, self._work.history)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A Run cannot be pickled or sent to another process. Send its text or output, "
            "or its id for load_run()."
        )

    def __repr__(self) -> str:
        usage = self.usage
        cost = "" if usage.unpriced else f", {spend_in_words(usage)}"
        text = f": {one_line(self.text, 60)!r}" if self.text else ""
        cut = " but truncated" if self.truncated and not self.error else ""
        return f"<Run {self.id} {self.state}{cut}, {usage.tokens:,} tokens{cost}{text}>"

    @property
    def _ipython_display_(self) -> Callable[[], None] | None:
        return current_host().displayer(self.id)

    @property
    def _latest(self) -> "Run":
        """The last of the runs in this process that have taken its place."""
        run = self
        while run._successor:
            run = run._successor
        return run

    def _result(self, watch: InterruptWatch) -> Self:
        self._work.conclude()
        if watch.interrupted:
            interrupted = RunInterrupted(self._interruption())
            interrupted.run = self
            raise interrupted
        if self.error:
            raise self.error.with_traceback(None)
        return self

    def _finish_view(self) -> None:
        view, self._view = self._view, None
        if view:
            view.finish()

    def _interruption(self) -> str:
        return f"{self.error or 'Interrupted.'} The work so far is in runs()[-1]."
