"""Exceptions as the model and the cards tell them."""

import traceback
from pathlib import Path

from .._core.text import clip, one_line
from .._values.secrets import scrub

_PACKAGE = str(Path(__file__).parent.parent)
_FRAMES = 4


def summary(error: BaseException) -> str:
    error = first_of(error)
    # The standard formatter copes with a broken __str__, and has a syntax error's message last.
    lines = traceback.format_exception_only(error)
    line = next((line for line in lines if not line.startswith(" ")), lines[-1])
    return one_line(scrub(line), 500)


def short_traceback(error: BaseException) -> str:
    """The last few frames of the caller's own code, without ours or a library's."""
    error = first_of(error)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_PACKAGE)
    ]
    own = [frame for frame in frames if not _is_library(frame.filename)] or frames[-1:]
    lines = [
        f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n'
        + (f"    {one_line(scrub(frame.line))}\n" if frame.line else "")
        for frame in own[-_FRAMES:]
    ]
    head = "Traceback (most recent call last):\n" if lines else ""
    message = scrub("".join(traceback.format_exception_only(error)))
    return head + "".join(lines) + clip(message, 1500).rstrip()


def first_of(error: BaseException) -> BaseException:
    """A group, as from a `TaskGroup`, says only how many errors it holds."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _is_library(filename: str) -> bool:
    return (
        not {"site-packages", "dist-packages"}.isdisjoint(Path(filename).parts)
        or filename.endswith((".pyx", ".pxi"))
        or filename.startswith(str(Path(traceback.__file__).parent))
    )
