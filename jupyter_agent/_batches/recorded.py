"""One job's answers in the folder that `%agent record` names."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._agents.spec import AgentSpec
from .._core.text import one_line
from .._reach.digests import digest
from .._reach.sources import as_recorded
from .._runs.authors import Author
from .._runs.host import current_host
from .._runtime import forks
from .._runtime.model.plan import Plan
from .._store.recorded_jobs import SUFFIX, RecordedJob, RecordedRow, jobs_in
from .._store.recording_files import file_words, unreadable
from .._values.copies import scrub_data
from .._values.secrets import scrub
from .answers import PENDING, Answer
from .definition import changed_parts, is_closed, outline, tools_with
from .grounds.basis import Grounds, Verdict
from .grounds.portable import Portable
from .job import Job
from .rows import Rows

_writing = forks.lock()


class Recorded:
    def __init__(
        self,
        folder: Path,
        agent: AgentSpec,
        plan: Plan,
        rows: Rows,
        template: str,
        name: str | None,
        job: Job,
        grounds: Grounds,
        *,
        reuse: bool,
    ) -> None:
        host, self._plan, self._rows = current_host(), plan, rows
        self._stored, self._portable = job, Portable(grounds)
        self.model = ""
        """That of the recording in which `read` found rows."""
        self._is_closed = is_closed(agent, plan)
        self._judged: dict[str, tuple[str, Verdict]] = {}
        self._author = Author(host)
        self._takes_any_name = reuse and self._is_closed
        parts = outline(agent, plan, template)
        self._written = tools_with(agent, as_recorded)
        """Older recordings have the tools' source in their outline."""
        if not self._is_closed:  # its tools may read them
            parts["parameters"] = digest(host.parameters())
        whose = (self._author.name, name or "")
        path = folder / f"{file_words(name or template)}-{digest([whose, parts])[:8]}{SUFFIX}"
        prompt = one_line(scrub(template), 1000)
        self._job = RecordedJob(path, *whose, prompt, plan.model.name, reuse, parts)

    def read(
        self, keys: Sequence[str], own: Mapping[str, Answer]
    ) -> tuple[dict[str, Answer | None], dict[str, tuple[Answer, Verdict]]]:
        """What it has for the table's rows, by key: the answers that hold, and the outdated ones.

        One that holds is None where the job has the same already.
        """
        found: dict[str, Answer | None] = {}
        outdated = {}
        digests = self._rows.digests()
        for job in self._serving():
            rows, check = job.rows(), self._checker(job)
            for key, each in zip(keys, digests, strict=True):
                if row := rows.get(each):
                    self.model = job.model
                    (basis, verdict), held = self._judge(row), own.get(key, PENDING)
                    if (
                        verdict.holds
                        and _says(held, row)
                        and held.trials.keys() >= row.trials.keys()
                    ):
                        found[key] = None
                    elif verdict.holds:
                        found[key] = check(row)._replace(basis=basis)
                    elif row.error is None:
                        outdated[key] = check(row)._replace(basis=basis), verdict
        return found, {key: each for key, each in outdated.items() if key not in found}

    def write(
        self, keys: Sequence[str], answers: Mapping[str, Answer], *, only_new: bool = False
    ) -> None:
        """Only what the folder lacks, so that a replay leaves git with nothing to show.

        `only_new` is for a job that had not read the folder, and so must not overrule it.
        """
        with _writing:
            serving = {job.path: (job, job.rows()) for job in self._serving()}
            served = {each: row for _, rows in serving.values() for each, row in rows.items()}
            added = {}
            for place, (key, each) in enumerate(zip(keys, self._rows.digests(), strict=True)):
                answer = answers.get(key, PENDING)
                is_served = each in served and (only_new or self._has(served[each], answer))
                if answer.status != "pending" and not is_served:
                    shown = one_line(scrub(self._rows.shown(place, 2000)), 120)
                    added[each] = self._line(shown, answer)
            if added:
                own = [(job.path, rows) for job, rows in serving.values() if self._is_own(job)]
                path, rows = own[-1] if own else (self._job.path, {})
                replace(self._job, path=path).write(rows | added)

    def difference(self) -> str:
        """Why the folder has nothing for this job. Empty if it has, so that rows must differ."""
        if self._serving():
            return ""
        changes = [self._changes(job) for job in jobs_in(self._job.path.parent)]
        nearest = min(changes, key=len, default=None)
        if nearest is None:
            return f"{self._job.path.parent.name} has no recording of a batch"
        return f"the job differs from the nearest recording in its {' and '.join(nearest)}"

    def _judge(self, row: RecordedRow) -> tuple[str, Verdict]:
        """The id of its basis, if it names one, and whether that holds here."""
        if not row.rests_on:
            return "", Verdict()
        if (name := json.dumps(row.rests_on)) not in self._judged:
            basis, verdict = self._portable.from_record(row.rests_on, self._stored.drift)
            self._judged[name] = self._stored.resting_on(basis), verdict
        return self._judged[name]

    def _has(self, row: RecordedRow, answer: Answer) -> bool:
        lacks_trials = not row.trials.keys() >= _trials(answer).keys()
        return _says(answer, row) and not lacks_trials and self._judge(row)[1].holds

    def _line(self, shown: str, answer: Answer) -> RecordedRow:
        basis = {} if self._is_closed else self._stored.bases.get(answer.basis, {})
        basis = self._portable.to_record(basis, self._stored.drift)
        trials = {
            pack: self._line(shown, each)._replace(pack_usd=round(each.pack_usd, 10))
            for pack, each in _trials(answer).items()
        }
        said = (answer.output, answer.error, answer.price)
        return RecordedRow(shown, *said, answer.pack, answer.parts, basis, trials)

    def _serving(self) -> list[RecordedJob]:
        """The one that counts most comes last."""
        jobs = [job for job in jobs_in(self._job.path.parent) if not self._changes(job)]
        ours = self._job
        return sorted(
            jobs, key=lambda j: (j.name == ours.name, self._is_own(j), j.notebook == ours.notebook)
        )

    def _changes(self, job: RecordedJob) -> list[str]:
        parts = changed_parts(job.outline, self._job.outline)
        if job.outline.get("tools") == self._written:
            parts = [part for part in parts if part != "tools"]
        if self._plan.model_is_default:  # whoever was sent the folder need not choose a model
            parts = [part for part in parts if part != "model"]
        if job.name != self._job.name and not self._takes_any_name:
            parts.append("name")
        return [*parts, "reuse="] if job.reuse and not self._job.reuse else parts

    def _is_own(self, job: RecordedJob) -> bool:
        is_this_job = (job.name, job.outline) == (self._job.name, self._job.outline)
        return is_this_job and self._author.takes_over(job.notebook)

    def _checker(self, job: RecordedJob) -> Callable[[RecordedRow], Answer]:
        from jsonschema import Draft202012Validator

        kind = self._plan.output
        validator = Draft202012Validator(kind.cells_schema if kind else {"type": "string"})

        @functools.lru_cache(10_000)  # labels repeat
        def fault(text: str) -> Any:
            errors = validator.iter_errors(json.loads(text))
            # A float that is no number is written as null.
            return next((e for e in errors if e.instance is not None or not e.path), None)

        def check(row: RecordedRow) -> Answer:
            trials = {pack: check(each).as_trial() for pack, each in row.trials.items()}
            usd = row.usd + sum(each.usd for each in row.trials.values())
            answer = Answer(
                "failed", None, row.error, usd, pack=row.pack, trials=trials, pack_usd=row.pack_usd
            )
            if row.error is not None:
                return answer
            if error := fault(json.dumps(row.output)):
                problem = f"The output for {one_line(row.row, 60)!r} does not fit its type"
                raise unreadable(job.path, f"{problem}: {one_line(error.message, 200)}.")
            return answer._replace(status="succeeded", output=row.output, parts=row.parts)

        return check


def _trials(answer: Answer) -> dict[str, Answer]:
    trials = {pack: Answer(**fields) for pack, fields in answer.trials.items()}
    return {pack: each for pack, each in trials.items() if each.status != "pending"}


def _says(answer: Answer, row: RecordedRow) -> bool:
    if answer.status != ("succeeded" if row.error is None else "failed"):
        return False
    if row.error is not None or answer.output == row.output:
        return True  # an error's words may hold a request's id
    return json.dumps(scrub_data(answer.output)) == json.dumps(row.output)
