"""Keeps a workflow that writes into its own folder from feeding itself for ever.

Nothing says who wrote a file. One that changed during a run and that the run names is the run's
own. Any other that changed during a run may be, so it is a generation older than that run's file.
From `HELD_FROM` on, files wait for a pause in the work: a file that arrives in the pause shows that
somebody else is writing, and clears them. Those of `REFUSED_FROM` are not run.
"""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .folder import POLL_SECONDS
from .options import Options

HELD_FROM = 3
REFUSED_FROM = 7

_CLOCK_SECONDS = 0.02
"""File times come from a coarse clock, which lags."""
_SPANS = 20_000
_NAMES = 2_000


@dataclass(eq=False)
class Span:
    """One run's time."""

    generation: int
    files: frozenset[str]
    """Absolute paths. The run names these too, but somebody else may have saved them again."""
    values: Callable[[], Any] | None
    """The inputs and outputs of its nodes so far."""
    start: float
    end: float = math.inf
    named: frozenset[str] = frozenset()

    def names(self) -> frozenset[str]:
        if self.values:
            texts = zip(range(_NAMES), _texts(self.values()), strict=False)
            found = (os.path.realpath(text) for _, text in texts if len(text) < 1000)
            self.named = frozenset(found) - self.files
        return self.named


def _texts(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        if "." in (text := str(value)) and text.isprintable():
            yield text
    elif isinstance(value, Mapping | list | tuple) and depth < 6:
        inside = value.values() if isinstance(value, Mapping) else value
        for _, each in zip(range(_NAMES), inside, strict=False):
            yield from _texts(each, depth + 1)
    elif hasattr(type(value), "model_fields") or hasattr(value, "__dataclass_fields__"):
        yield from _texts(getattr(value, "__dict__", {}), depth + 1)


class Lineage:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._lag = 2 * POLL_SECONDS if options.polling else 0.0
        self._going: set[Span] = set()
        self._ended: deque[Span] = deque(maxlen=_SPANS)

    def begin(self, generation: int, paths: list[str], values: Callable[[], Any]) -> Span:
        files = frozenset(str(self._options.folder / path) for path in paths)
        self._going.add(span := Span(generation, files, values, time.time()))
        return span

    def end(self, span: Span, at: float) -> None:
        inside = f"{self._options.folder}{os.sep}"
        span.named = frozenset(name for name in span.names() if name.startswith(inside))
        span.end, span.values = at, None
        self._going.discard(span)
        self._ended.append(span)

    def generation(self, changed: float) -> int:
        return min((span.generation + 1 for span in self._during(changed)), default=0)

    def is_own(self, path: str, changed: float) -> bool:
        absolute = str(self._options.folder / path)
        return any(absolute in span.names() for span in self._during(changed))

    def pause(self) -> float:
        """Long enough that a writer who kept hitting the runs would hit the pause too."""
        last = [self._ended[-back] for back in range(1, min(8, len(self._ended)) + 1)]
        longest = max((span.end - span.start for span in last), default=0)
        return 2 * (min(longest, 600) + self._lag) + self._options.settle + 0.25

    def _during(self, moment: float) -> Iterator[Span]:
        yield from (span for span in self._going if span.start - _CLOCK_SECONDS <= moment)
        for span in reversed(self._ended):
            if span.end + self._lag + 1 < moment:  # they are in order, near enough
                return
            if span.start - _CLOCK_SECONDS <= moment <= span.end + self._lag:
                yield span
