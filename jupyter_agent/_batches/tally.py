"""How far a job has got, for its card and in words."""

import asyncio
import json
from collections import Counter, deque
from collections.abc import Container, Mapping, Sequence

from .._core import events
from .._core.text import counted, one_line
from .._runtime.run.execution import Execution
from .answers import PENDING, Answer
from .rows import Rows

_EVERY_SECONDS = 0.2
_RATE_SECONDS = 30
_LATEST = 8
_KINDS_OF_FAILURE = 5


class Tally:
    """Counts rows of the table, so a prompt that several share counts for each."""

    def __init__(
        self,
        run: Execution,
        rows: Rows,
        places: Sequence[int],
        keys: Sequence[str],
        answers: Mapping[str, Answer],
    ) -> None:
        self._run, self._rows = run, rows
        self._sharing = Counter(keys)
        self.total = len(keys)
        self._latest: deque[tuple[int, Answer]] = deque(maxlen=_LATEST)
        self.succeeded = self.failed = 0
        for place, key in zip(places, keys, strict=True):
            if (answer := answers.get(key, PENDING)).status == "succeeded":
                self.succeeded += 1
                self._latest.append((place, answer))
        self.failures: Counter[str] = Counter()
        self.pilot: events.Pilot | None = None
        self._marks = deque([(run.clock.monotonic(), self.succeeded)])
        self._timer: asyncio.TimerHandle | None = None

    def count(self, place: int, key: str, answer: Answer) -> None:
        if answer.status == "succeeded":
            self.succeeded += self._sharing[key]
        else:
            self.failed += self._sharing[key]
            error = one_line(answer.error or "")
            if error in self.failures or len(self.failures) < 1000:
                self.failures[error] += self._sharing[key]
        self._latest.append((place, answer))
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_EVERY_SECONDS, self.report)

    def report(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        now, done = self._run.clock.monotonic(), self.succeeded + self.failed
        while len(self._marks) > 1 and self._marks[1][0] < now - _RATE_SECONDS:
            self._marks.popleft()
        since, before = self._marks[0]
        self._marks.append((now, done))
        standing = events.Standing(
            total=self.total,
            succeeded=self.succeeded,
            failed=self.failed,
            per_second=(done - before) / (now - since) if now > since else 0,
            latest=tuple(self._row(*each) for each in self._latest),
            failures=tuple(self.failures.most_common(_KINDS_OF_FAILURE)),
            pilot=self.pilot,
        )
        self._run.emit(events.RowsChanged(standing=standing))

    def _row(self, place: int, answer: Answer) -> events.FinishedRow:
        output = answer.output
        fields = output if isinstance(output, dict) else {"output": output}
        return events.FinishedRow(
            label=one_line(str(self._rows.label(place)), 40),
            cells=self._rows.shown(place),
            output={name: _text(value) for name, value in list(fields.items())[:8]},
            error=one_line(answer.error or "") if answer.status == "failed" else "",
        )


def _text(value: object) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 160)


def what_is_left(
    keys: Sequence[str],
    answers: Mapping[str, Answer],
    before: Sequence[str],
    settled: Container[str],
) -> str:
    """`before` has the prompts of the last attempt. A failure that is `settled` is not asked."""
    known = set(before)
    kinds = Counter(
        answers[key].status if key in answers else "pending" if key in known else "changed"
        for key in keys
        if key not in settled or answers.get(key, PENDING).status != "failed"
    )
    words = {"pending": "missing", "failed": "failed", "changed": "new or changed"}
    left = [f"{kinds[kind]:,} {word}" for kind, word in words.items() if kinds[kind]]
    kept = f"{counted(kinds['succeeded'], 'row')} of {len(keys):,} had an answer already"
    return f"{kept}. Asking for the rest: {', '.join(left)}." if left else f"{kept}. None to ask."
