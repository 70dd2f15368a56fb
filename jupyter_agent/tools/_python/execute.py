"""Runs one piece of code as a notebook cell would, and gathers what came of it."""

import ast
import hashlib
import inspect
import linecache
from collections.abc import Callable
from typing import Any

from ..._core.text import clip
from ..._core.tool import RESULT_CHARACTERS, Outputs, RichResult
from ..._runtime.model.reproducible import reproducible, without_temporary_names
from ..._runtime.shell import current_shell
from ..._runtime.threads.nesting import run_coroutine
from ..._runtime.tracebacks import short_traceback, summary
from ..._values.credentials import is_secret_name
from ..._values.describing import for_model
from ..._values.literals import is_a, scalar
from ..._values.secrets import scrub
from .capture import CODE_FILE, captured
from .digits import all_digits, arrow_printed_whole
from .figures import own_figures
from .snapshot import snapshot
from .transcript import Transcript, images_for_model
from .undo.watch import Tracker

NO_OUTPUT = "The code ran and gave no output."

_ROOM = RESULT_CHARACTERS - 200  # leaves room for the marks of what was cut
_ECHOED_CELLS = 60
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def execute(
    code: str,
    namespace: dict[str, Any],
    *,
    echo: bool,
    tracker: Tracker | None = None,
    on_failure: Callable[[BaseException], object] = id,
) -> RichResult:
    """Any failure of the code is in the result. Only an interrupt is raised.

    With `echo`, code that shows nothing and ends by assigning a small result shows that.
    """
    transcript = Transcript()
    value = shown = None
    ending = details = ""
    error = None
    tracker = tracker or Tracker(namespace)
    with captured(transcript), own_figures(code, transcript) as figures:
        try:
            tree, filename = _read(code, namespace)
            with all_digits(namespace), tracker.watching(tree):
                value = _run(tree, filename, namespace)
            if value is not None and not figures.include(value):
                # Text stays whole until `_told` cuts it, so that the mark has the right count.
                ending = scrub(value) if type(value) is str else for_model(value)
                shown = snapshot(value, ending)
            figures.show()
        except KeyboardInterrupt:
            raise
        except BaseException as failure:
            on_failure(failure)
            error = summary(failure)
            details = short_traceback(failure)
            ending = without_temporary_names(details)
    if echo and value is None and error is None and transcript.is_empty():
        transcript.write("stdout", _assigned(tree, namespace))
    transcript.close()
    transcript.add_images()
    parts = [*transcript.parts(), *([] if shown is None else [shown])]
    return RichResult(
        model=_told(transcript, ending) or NO_OUTPUT,
        output=value,
        display=Outputs(tuple(parts)),
        images=images_for_model(parts),
        error=error,
        details=details,
        changes=tracker.changes,
        effects=tracker.effects,
        undo=tracker.journal,
    )


def _told(transcript: Transcript, ending: str) -> str:
    """What was printed, then the value or the traceback. Each may have at least half the room."""
    ending = reproducible(ending)
    share = min(len(ending), max(_ROOM // 2, _ROOM - len(transcript.text(_ROOM))))
    return "\n".join(filter(None, [transcript.text(_ROOM - share), clip(ending, share)]))


def _read(code: str, namespace: dict[str, Any]) -> tuple[ast.Module, str]:
    filename = f"{CODE_FILE}{hashlib.sha256(code.encode(errors='replace')).hexdigest()[:6]}>"
    try:
        return _as_cell(code, filename, namespace), filename
    except Exception as error:  # nothing has run, so its frames are all the parser's
        raise error.with_traceback(None) from None


def _as_cell(code: str, filename: str, namespace: dict[str, Any]) -> ast.Module:
    try:
        return _parse(code, filename)
    except SyntaxError:
        shell = current_shell()
        if shell is None or namespace is not shell.user_ns:
            raise
    return _parse(shell.input_transformer_manager.transform_cell(code), filename)


def _parse(source: str, filename: str) -> ast.Module:
    # Kept for good, as IPython keeps its cells: a function defined here may fail much later.
    lines = [f"{line}\n" for line in source.replace("\r\n", "\n").split("\n")]
    linecache.cache[filename] = (len(source), None, lines, filename)
    return ast.parse(source, filename)


def _run(tree: ast.Module, filename: str, namespace: dict[str, Any]) -> Any:
    parts: list[tuple[ast.Module | ast.Expression, str]] = [(tree, "exec")]
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        parts = [(ast.Module(tree.body[:-1], []), "exec"), (ast.Expression(last.value), "eval")]
    # Both are compiled before either runs, so that a syntax error changes nothing.
    with arrow_printed_whole(tree):
        blocks = [compile(node, filename, mode, _FLAGS, dont_inherit=True) for node, mode in parts]
    value = None
    try:
        for block in blocks:
            value = eval(block, namespace)
            if block.co_flags & inspect.CO_COROUTINE:
                value = run_coroutine(value)
    except SystemExit as ending:
        if ending.code not in (None, 0):
            raise
        return None
    return value


def _assigned(tree: ast.Module, namespace: dict[str, Any]) -> str:
    """Models often end on `result = ...`, and would need another step to see it."""
    match tree.body[-1:]:
        case [ast.Assign(targets=[ast.Name(id=name)])] if name in namespace:
            value = namespace[name]
        case _:
            return ""
    if name.startswith("_") or is_secret_name(name):
        return ""
    if is_a(value, "pandas", "DataFrame", "Series") and value.size <= _ECHOED_CELLS:
        dtypes = value.dtypes if value.ndim == 2 else [value.dtype]
        numbers = all(dtype.kind in "iufb" for dtype in dtypes)  # text could be a secret
        return f"{name} =\n{for_model(value)}\n" if numbers else ""
    return f"{name} = {text}\n" if (text := scalar(value)) else ""
