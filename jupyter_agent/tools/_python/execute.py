"""Runs one piece of code as a notebook cell would, and gathers what came of it."""

import ast
import hashlib
import inspect
import linecache
from types import CodeType
from typing import Any

from ..._core.text import clip
from ..._core.tool import RESULT_CHARACTERS, Displayed, Outputs, RichResult
from ..._runtime.nesting import run_coroutine
from ..._runtime.results import for_model
from ..._runtime.tracebacks import short_traceback, summary
from .capture import captured
from .figures import own_figures
from .shell import current_shell
from .snapshot import snapshot
from .transcript import Transcript, image_in

NO_OUTPUT = "The code ran and gave no output."

_ROOM = RESULT_CHARACTERS - 200  # leaves room for the marks of what was cut
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def execute(code: str, namespace: dict[str, Any]) -> RichResult:
    """Any failure of the code is in the result. Only an interrupt is raised."""
    transcript = Transcript()
    value = shown = None
    ending = details = ""
    error = None
    with captured(transcript), own_figures(code, transcript) as figures:
        try:
            value = _run(code, namespace)
            if value is not None and not figures.include(value):
                ending = for_model(value)
                shown = snapshot(value, ending)
            figures.show()
        except KeyboardInterrupt:
            raise
        except BaseException as failure:
            error = summary(failure)
            ending = details = short_traceback(failure)
    ending = clip(ending, max(_ROOM // 2, _ROOM - len(transcript.text(_ROOM))))
    text = "\n".join(filter(None, [transcript.text(_ROOM - len(ending)), ending]))
    parts = [*transcript.parts(), *([] if shown is None else [shown])]
    image = image_in(shown) if isinstance(shown, Displayed) else None
    return RichResult(
        model=text or NO_OUTPUT,
        output=value,
        display=Outputs(tuple(parts)),
        images=(*transcript.images(), *([image] if image else [])),
        error=error,
        details=details,
    )


def _run(code: str, namespace: dict[str, Any]) -> Any:
    value = None
    try:
        for block in _compile(code, namespace):
            value = eval(block, namespace)
            if block.co_flags & inspect.CO_COROUTINE:
                value = run_coroutine(value)
    except SystemExit as ending:
        if ending.code not in (None, 0):
            raise
        return None
    return value


def _compile(code: str, namespace: dict[str, Any]) -> list[CodeType]:
    """The statements, and then the last expression if there is one."""
    filename = f"<python-{hashlib.sha256(code.encode(errors='replace')).hexdigest()[:6]}>"
    try:
        tree = _parse(code, filename)
    except SyntaxError:
        shell = current_shell()
        if shell is None or namespace is not shell.user_ns:
            raise
        tree = _parse(shell.input_transformer_manager.transform_cell(code), filename)
    blocks: list[tuple[ast.Module | ast.Expression, str]] = [(tree, "exec")]
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        tree.body.pop()
        blocks.append((ast.Expression(last.value), "eval"))
    return [compile(node, filename, mode, _FLAGS, dont_inherit=True) for node, mode in blocks]


def _parse(source: str, filename: str) -> ast.Module:
    # Kept for good, as IPython keeps its cells: a function defined here may fail much later.
    lines = [f"{line}\n" for line in source.replace("\r\n", "\n").split("\n")]
    linecache.cache[filename] = (len(source), None, lines, filename)
    return ast.parse(source, filename)
