"""Keeps a workflow from feeding itself for ever with files that are not known to be its own.

A file that changed during a run may be that run's, so it is a generation older than the run's file.
From `HELD_FROM` on, files wait for a pause in the work: a file that arrives in the pause shows that
somebody else is writing, and clears them. Those of `REFUSED_FROM` are not run.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from .folder import POLL_SECONDS
from .options import Options
from .span import CLOCK_SECONDS, Span

HELD_FROM = 3
REFUSED_FROM = 7

_SPANS = 20_000


class _Ended(NamedTuple):
    generation: int
    start: float
    end: float


class Lineage:
    def __init__(self, options: Options) -> None:
        self.going: dict[Span, int] = {}
        """With the generation of each."""
        self._options = options
        self._lag = 2 * POLL_SECONDS if options.polling else 0.0
        self._ended: deque[_Ended] = deque(maxlen=_SPANS)

    def begin(self, span: Span) -> None:
        self.going[span] = max(each.generation for each in span.group)

    def end(self, span: Span, at: float) -> None:
        self._ended.append(_Ended(self.going.pop(span), span.start, at))

    def generation(self, changed: float) -> int:
        return min(self._during(changed), default=-1) + 1

    def pause(self) -> float:
        """Long enough that a writer who kept hitting the runs would hit the pause too."""
        last = [self._ended[-back] for back in range(1, min(8, len(self._ended)) + 1)]
        longest = max((span.end - span.start for span in last), default=0)
        return 2 * (min(longest, 600) + self._lag) + self._options.settle + 0.25

    def _during(self, moment: float) -> Iterator[int]:
        """The generations of the runs that were going then."""
        yield from (n for span, n in self.going.items() if span.start - CLOCK_SECONDS <= moment)
        for ended in reversed(self._ended):
            if ended.end + self._lag + 1 < moment:  # they are in order, near enough
                return
            if ended.start - CLOCK_SECONDS <= moment <= ended.end + self._lag:
                yield ended.generation
