"""What an attempt finds answered already, and so what it has to ask."""

import functools
from collections.abc import Container, Sequence

from .._core.text import counted
from .._runtime.run.execution import Execution
from .answers import PENDING, Answer, Corrected
from .carried import Carried, wants_to_keep
from .grounds.basis import ENDPOINT, FORMAT, Grounds
from .job import Job
from .recorded import Recorded
from .review.live import Review
from .rows import Rows
from .tally import what_is_left
from .unpaid import find_unpaid, no_recording


class Findings:
    """Gives the job all that need not be paid for. A pilot passes its methods only its `keys`."""

    def __init__(
        self,
        job: Job,
        carried: Carried,
        folder: Recorded | None,
        grounds: Grounds,
        review: Review,
        *,
        reuse: bool,
        on_change: str | None,
    ) -> None:
        self._job, self.carried, self._folder, self._on_change = job, carried, folder, on_change
        self._review, self._kept, self._to_redo = review, "", grounds.to_redo
        job.answers |= carried.answers
        self._unpaid = unpaid = find_unpaid(job, carried.keys, folder, carried.varied, reuse=reuse)
        job.answers |= unpaid.answers
        unpaid.shared |= {k for k, a in carried.answers.items() if a.saved_usd is not None}
        for key, recorded in unpaid.outdated.items():
            if job.answers.get(key, PENDING).status != "succeeded":
                _, own = carried.outdated.setdefault(key, recorded)
                if own == recorded[1]:  # the folder comes before the store
                    carried.outdated[key] = recorded
        for key in unpaid.answers:
            carried.outdated.pop(key, None)
        if on_change == "keep":
            unpaid.recorded.update(unpaid.outdated)
            carried.answers |= self._keep(list(carried.outdated))
            job.answers |= carried.answers
        # From now on, a change shows also in those whose grounds were not known.
        whole = grounds.whole
        here = job.resting_on(whole)
        anywhere = job.resting_on({key: each for key, each in whole.items() if key != ENDPOINT})
        self.found = {key: job.answers[key] for key in (*carried.answers, *unpaid.answers)}
        """What the store does not have under these keys yet."""
        completed = functools.cache(lambda old: job.resting_on(grounds.completed(job.bases[old])))
        for key in carried.keys:
            if (answer := job.answers.get(key, PENDING)).has_work and not answer.basis:
                basis = anywhere if key in unpaid.recorded else here
                self.found[key] = answer._replace(basis=basis)
            elif answer.basis in job.bases and FORMAT not in job.bases[answer.basis]:
                self.found[key] = answer._replace(basis=completed(answer.basis))
        job.answers |= self.found

    @property
    def settled(self) -> Container[str]:
        """The rows whose failures this attempt does not ask again."""
        return self._unpaid.settled

    def todo(self, places: Sequence[int], keys: Sequence[str]) -> list[tuple[int, str]]:
        """Rows that met an error before come last, so that they cannot hold up the others."""
        first: dict[str, int] = {}
        for place, key in zip(places, keys, strict=True):
            first.setdefault(key, place)
        left = [(p, k) for k, p in first.items() if self._answer(k).status != "succeeded"]
        left = [(place, key) for place, key in left if key not in self._unpaid.settled]
        return sorted(left, key=lambda row: self._answer(row[1]).error is not None)

    def unsure(self, keys: Sequence[str]) -> list[str]:
        """The rows of which only a person can say whether their answers hold."""
        unsure = [] if self._on_change else self.carried.unsure(self._outdated(keys))
        return [key for key in unsure if key not in self._to_redo]

    async def keep_or_redo(self, run: Execution, unsure: Sequence[str]) -> None:
        if await wants_to_keep(run, self.carried, unsure):
            self._job.keep_unpaid(self._keep(unsure))
        else:
            self._to_redo.update(unsure)

    def _keep(self, keys: Sequence[str]) -> dict[str, Answer]:
        if keys:
            rows, changes = counted(len(keys), "row"), self.carried.changes(keys)
            self._kept = f" The answers to {rows} were kept, despite {changes}."
        return self.carried.keep(keys)

    def in_words(self, keys: Sequence[str], known: Sequence[str] | None, parts: str) -> str:
        """Says which rows will be paid for, and why.

        `known` has the keys of the last attempt, and `parts` names how the definition differs.
        """
        answers = self._review.done()
        if self._review.doubts:  # what is asked may depend on the person
            return ""
        if (
            parts
            and keys
            and not any(k in self._job.answers or k in self.carried.outdated for k in keys)
        ):
            corrected = sum(map(self._is_corrected, keys))
            rows = f"all {len(keys):,} rows are asked" if len(keys) != 1 else "its row is asked"
            but = f", except the {corrected:,} that you corrected" * bool(corrected)
            return f"This job differs from the last in its {parts}, so {rows}{but}."
        if self.unsure(keys):  # what is asked depends on the person
            return ""
        outdated, unpaid = self._outdated(keys), self._unpaid.in_words(keys) + self._kept
        if not (unpaid or known is not None or self.found or outdated):
            return ""
        if outdated:
            unpaid += f" There has been {self.carried.changes(outdated)}."
        known = keys if known is None else known
        return what_is_left(keys, answers, known, self._unpaid.settled) + unpaid

    def check_recorded(
        self, rows: Rows, places: Sequence[int], keys: Sequence[str], parts: str
    ) -> None:
        """A check of the folder must not pass on what only this machine has."""
        folder, recorded = self._folder, self._unpaid.recorded
        missing = [
            place
            for place, key in zip(places, keys, strict=True)
            if (key not in recorded if folder else self._answer(key).status == "pending")
            and not self._is_corrected(key)
        ]
        if missing:
            stored = parts and f"the job differs from the last in its {parts}"
            if outdated := self._outdated(keys):
                stored = f"there has been {self.carried.changes(outdated)}"
            difference = folder.difference() if folder and not outdated else stored
            raise no_recording(len(missing), len(keys), rows.shown(missing[0]), difference)

    def _outdated(self, keys: Sequence[str]) -> list[str]:
        outdated = (key for key in dict.fromkeys(keys) if key in self.carried.outdated)
        return [key for key in outdated if not self._is_corrected(key)]

    def _is_corrected(self, key: str) -> bool:
        return isinstance(self._answer(key), Corrected)

    def _answer(self, key: str) -> Answer:
        return self._review.done_with(key)
