"""Runs a cell through IPython, also inside another, and gathers its outputs as a file has them."""

import ast
import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..._core.tool import Displayed, Printed
from ..._runtime import shell as shells
from ..._runtime.threads.nesting import run_coroutine
from ..._values.copies import scrub_data
from ..._values.notebooks import NotebookCell
from .._python.capture import as_displayed, captured
from .._python.diversions import Detour, diverted
from .._python.transcript import Transcript


@dataclass(frozen=True, slots=True)
class _Value(Displayed):
    """Of the cell's last expression."""


class CellRun:
    def __init__(self, shell: Any, cell: NotebookCell, *, in_history: bool = True) -> None:
        self.source = cell.source
        self.error: BaseException | None = None
        self._shell, self._cell, self._in_history = shell, cell, in_history
        self._value: Any = None
        self._transcript = Transcript()
        self._errors: list[dict[str, Any]] = []
        self._count: int | None = None

    def run(self) -> None:
        """Any failure of the code is in `error`. Only an interrupt is raised."""
        shell, source = self._shell, self.source
        with (
            captured(self._transcript),
            _replaced(shell.displayhook, "write_format_data", self._show_value),
            _replaced(shell, "_showtraceback", self._show_error),
            _inside_the_running_cell(shell, self._in_history),
        ):
            self._count = shell.execution_count
            code, problem = _transformed(shell, source)
            given = {"transformed_cell": code, "preprocessing_exc_tuple": problem}
            # Not `run_cell`, which replaces the streams' `write` for every thread.
            running = shell.run_cell_async(source, self._in_history, cell_id=self._cell.id, **given)
            awaits = shell.should_run_async(source, **given)
            result = run_coroutine(running) if awaits else _to_its_end(running)
            shell.events.trigger("post_execute")  # on which matplotlib draws its figures
            shell.events.trigger("post_run_cell", result)
        self._value, self.error = result.result, result.error_before_exec or result.error_in_exec
        if isinstance(self.error, KeyboardInterrupt):
            raise self.error

    @property
    def shown(self) -> list[Printed | Displayed]:
        self._transcript.close()
        return self._transcript.parts()

    def show_again(self) -> Any:
        """In the running cell. Returns the value of its last expression."""
        for part in self.shown:
            if isinstance(part, Printed):
                print(part.text, end="", file=getattr(sys, part.stream), flush=True)
            elif not isinstance(part, _Value):
                self._shell.display_pub.publish(dict(part.data), dict(part.metadata))
        if self.error:
            raise self.error
        return self._value

    def cell(self) -> NotebookCell:
        """With what it has shown so far."""
        outputs = [*map(self._output, self.shown), *scrub_data(self._errors)]
        return replace(self._cell, outputs=outputs, execution_count=self._count)

    def _output(self, part: Printed | Displayed) -> dict[str, Any]:
        if isinstance(part, Printed):
            return {"output_type": "stream", "name": part.stream, "text": part.text}
        clean = scrub_data(part)
        bundle = _as_json({"data": clean.data, "metadata": clean.metadata})
        if isinstance(part, _Value):
            return {"output_type": "execute_result", "execution_count": self._count, **bundle}
        return {"output_type": "display_data", **bundle}

    def _show_value(self, data: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        shown = as_displayed(data, metadata)
        self._transcript.show(_Value(shown.data, shown.metadata))

    def _show_error(self, kind: type, error: BaseException, lines: list[str]) -> None:
        if isinstance(error, KeyboardInterrupt):  # whose last frames are those that raised it
            kind, lines = KeyboardInterrupt, ["KeyboardInterrupt: the agent's run was stopped."]
        told = {"ename": kind.__name__, "evalue": str(error), "traceback": list(lines)}
        self._errors.append({"output_type": "error", **told})


def tree_of(shell: Any, cells: list[NotebookCell]) -> ast.Module:
    """Of all their code that parses."""
    body: list[ast.stmt] = []
    for cell in cells:
        with contextlib.suppress(SyntaxError, ValueError):
            body += ast.parse(shell.input_transformer_manager.transform_cell(cell.source)).body
    return ast.Module(body, [])


def _transformed(shell: Any, source: str) -> tuple[str, Any]:
    try:
        return shell.transform_cell(source), None
    except Exception as error:  # which IPython shows as the cell's own
        return source, (type(error), error, error.__traceback__)


def _to_its_end(running: Any) -> Any:
    """With no loop, so that the cell's code may start its own."""
    try:
        running.send(None)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError("A cell with no `await` waited for something.")


def _as_json(bundle: dict[str, Any]) -> dict[str, Any]:
    """Charts hold dates and arrays, which a kernel's session knows how to write."""
    from jupyter_client.session import json_packer

    plain: dict[str, Any] = json.loads(json_packer(bundle))
    return plain


def _replaced(owner: Any, name: str, function: Callable[..., None]) -> Any:
    return diverted(owner, name, lambda original: Detour(original, lambda: function))


@contextlib.contextmanager
def _inside_the_running_cell(shell: Any, in_history: bool) -> Iterator[None]:
    """That cell ends later, and reports the latest count as its own.

    So the inner one takes its number and it moves up by one, which leaves no gap and no repeat.
    """
    outer, history = shell.displayhook.exec_result, shell.history_manager
    if not (in_history and outer and outer.info.store_history):
        try:
            yield
        finally:
            shell.displayhook.exec_result = outer
        return
    number, following, store = outer.execution_count, shell.execution_count, history.store_inputs
    entries = len(history.input_hist_raw)
    shell.execution_count = number
    try:
        # The history's database has that number already.
        with _replaced(history, "store_inputs", lambda _, *texts: store(number + 1, *texts)):
            yield
    finally:
        shell.displayhook.exec_result = outer
        outer.execution_count, shell.execution_count = number + 1, following + 1
        shells.cells_run_inside += 1
        if len(history.input_hist_raw) > entries:
            for inputs in (history.input_hist_raw, history.input_hist_parsed):
                inputs[-2:] = inputs[-1], inputs[-2]
            names = (f"_i{number}", f"_i{number + 1}")
            shell.push(dict(zip(names, history.input_hist_raw[-2:], strict=True)), False)
