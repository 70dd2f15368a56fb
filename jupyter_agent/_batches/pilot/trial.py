"""The answers that a pilot gets only to compare them, in packs or alone."""

from collections.abc import Container, Mapping

from ..answers import Answer
from ..job import Job
from ..rows import Rows


class Trial:
    """They are kept with the rows' own answers, so they are outdated and shared with those."""

    def __init__(self, job: Job, rows: Rows, sample: Mapping[str, int], pack: int | None) -> None:
        """With no `pack`, it has the rows' own answers, however they were asked."""
        self._rows, self._sample = rows, sample
        self._job, self.pack, self._takes_any = job, pack or 1, pack is None
        self.answers = {key: self._found(key) for key in sample}

    def _is_own(self, key: str) -> bool:
        own = self._job.answers[key]
        is_never_packed = bool(own.parts) or not self._rows.is_text(self._sample[key])
        return self._takes_any or is_never_packed or self.pack == own.pack == 1

    def _found(self, key: str) -> Answer:
        own = self._job.answers[key]
        return own if self._is_own(key) else Answer(**own.trials.get(str(self.pack), {}))

    def lacking(self, settled: Container[str]) -> list[str]:
        """A failure is asked again, unless it is the row's own or a recording has `settled` it."""
        return [
            key
            for key, answer in self.answers.items()
            if answer.status == "pending"
            or not (answer.status == "succeeded" or key in settled or self._is_own(key))
        ]

    def keep(self, key: str, answer: Answer) -> None:
        own, before, self.answers[key] = self._job.answers[key], self.answers[key], answer
        self._job.keep(
            key,
            own._replace(
                trials={**own.trials, str(self.pack): answer.as_trial()},
                usd=own.usd + answer.usd - before.usd,
                usd_up_to=own.usd_up_to + answer.usd_up_to - before.usd_up_to,
            ),
        )
