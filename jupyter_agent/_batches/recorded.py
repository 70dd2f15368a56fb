"""One job's answers in the folder that `%agent record` names."""

import functools
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._agents.spec import AgentSpec
from .._core.text import one_line
from .._runs.host import current_host
from .._runtime import forks
from .._runtime.model.plan import Plan
from .._store.recorded_jobs import SUFFIX, RecordedJob, RecordedRow, jobs_in, unreadable
from .._values.copies import scrub_data
from .._values.secrets import scrub
from .answers import PENDING, Answer
from .definition import changed_parts, digest, is_closed, portable_outline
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
        *,
        reuse: bool,
    ) -> None:
        host, self._plan, self._rows = current_host(), plan, rows
        notebook = host.notebook_path()
        self._beside = host.notebook_folder() or Path()
        self._takes_any_name = reuse and is_closed(agent, plan)
        outline = portable_outline(agent, plan, template)
        if not is_closed(agent, plan):  # its tools may read them
            outline["parameters"] = digest(host.parameters())
        whose = (notebook.name if notebook else "", name or "")
        path = folder / f"{file_words(name or template)}-{digest([whose, outline])[:8]}{SUFFIX}"
        prompt = one_line(scrub(template), 1000)
        self._job = RecordedJob(path, *whose, prompt, plan.model.name, reuse, outline)

    def read(self, keys: Sequence[str], own: Mapping[str, Answer]) -> dict[str, Answer | None]:
        """What it has for the table's rows, by key. None where the job has the same already."""
        found: dict[str, Answer | None] = {}
        digests = self._rows.digests()
        for job in self._serving():
            rows, check = job.rows(), self._checker(job)
            for key, each in zip(keys, digests, strict=True):
                if row := rows.get(each):
                    is_held = _says(own.get(key, PENDING), row)
                    found[key] = None if is_held else check(row)
        return found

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
                is_served = each in served and (only_new or _says(answer, served[each]))
                if answer.status != "pending" and not is_served:
                    shown = one_line(scrub(self._rows.shown(place, 2000)), 120)
                    added[each] = RecordedRow(shown, answer.output, answer.error, answer.price)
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

    def _serving(self) -> list[RecordedJob]:
        """The one that counts most comes last."""
        jobs = [job for job in jobs_in(self._job.path.parent) if not self._changes(job)]
        ours = self._job
        return sorted(
            jobs, key=lambda j: (j.name == ours.name, self._is_own(j), j.notebook == ours.notebook)
        )

    def _changes(self, job: RecordedJob) -> list[str]:
        parts = changed_parts(job.outline, self._job.outline)
        if self._plan.model_is_default:  # whoever was sent the folder need not choose a model
            parts = [part for part in parts if part != "model"]
        if job.name != self._job.name and not self._takes_any_name:
            parts.append("name")
        return [*parts, "reuse="] if job.reuse and not self._job.reuse else parts

    def _is_own(self, job: RecordedJob) -> bool:
        """A copy beside the original shares its folder. A renamed notebook takes over."""
        ours = self._job
        is_left = not os.path.isfile(self._beside / job.notebook)  # noqa: PTH113
        is_this_job = (job.name, job.outline) == (ours.name, ours.outline)
        return is_this_job and (job.notebook == ours.notebook or is_left)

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
            if row.error is not None:
                return Answer("failed", None, row.error, row.usd)
            if error := fault(json.dumps(row.output)):
                problem = f"The output for {one_line(row.row, 60)!r} does not fit its type"
                raise unreadable(job.path, f"{problem}: {one_line(error.message, 200)}.")
            return Answer("succeeded", row.output, None, row.usd)

        return check


def file_words(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", scrub(text).lower()))[:40].strip("-") or "batch"


def _says(answer: Answer, row: RecordedRow) -> bool:
    if answer.status != ("succeeded" if row.error is None else "failed"):
        return False
    if row.error is not None or answer.output == row.output:
        return True  # an error's words may hold a request's id
    return json.dumps(scrub_data(answer.output)) == json.dumps(row.output)
