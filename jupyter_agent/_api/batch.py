"""One prompt for each row of a table, under one cap."""

import functools
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .._agents.spec import AgentSpec
from .._batches.asking.packing import check_pack
from .._batches.caps import Caps, amounts
from .._batches.rows import Rows, parse, read_table
from .._core.errors import ConfigError, check_on_change
from .._core.quota import Quota, overlay
from .._runs.run import Run
from .._runs.verbs import read_quota, read_start, run_awaiting, run_background, run_blocking
from .._runs.work import Start, Work, work_of
from .._runtime.cluster import check_executor
from .._runtime.run.inherited import Consents
from .._values.secrets import check_name


class Batch:
    """A job over a table, from `agent.batch()`. Each run asks only about the rows that are left.

    `run.output` has a row for each of the table's, in its library, and can be read at any time.
    """

    def __init__(
        self,
        agent: AgentSpec,
        data: Any,
        prompt: str,
        quota: Quota | None,
        name: str | None,
        executor: Any,
        reuse: bool = True,
        on_change: str | None = None,
        pack: int = 1,
        corrections: bool | None = None,
    ) -> None:
        check_name(name, "job")
        if not isinstance(reuse, bool):
            raise ConfigError(f"reuse={reuse!r} is not valid. Give True or False.")
        check_on_change(on_change)
        check_pack(pack, agent)
        if not isinstance(corrections, bool | None):
            raise ConfigError(f"corrections={corrections!r} is not valid. Give True or False.")
        check_executor(executor)
        table = read_table(data)
        parse(prompt, table)
        self._data, self._pack = table.native, pack
        self._agent, self._template, self._name = agent, prompt, name
        self._quota, self._executor = read_quota(quota), executor
        self._consents, self._reuse, self._on_change = Consents(), reuse, on_change
        self._corrections, self._latest = corrections, deque[Run](maxlen=1)

    def run(
        self, *, resume: Run | str | None = None, quota: Quota | None = None, executor: Any = None
    ) -> Run:
        """Run to the end. Raises on Stop, at the cap, or on an error that all rows would meet.

        A row that fails is marked in the column `_status`, and the others go on.

        Args:
            resume: An attempt to go on from, or its id. By default the job's last one.
            quota: Overrides the job's, field by field. It covers all attempts together.
            executor: Overrides the job's.
        """
        return run_blocking(self._work(executor, quota), self._start(resume, quota))

    async def arun(
        self, *, resume: Run | str | None = None, quota: Quota | None = None, executor: Any = None
    ) -> Run:
        """As `run`, for `await`."""
        return await run_awaiting(self._work(executor, quota), self._start(resume, quota))

    def start(
        self, *, resume: Run | str | None = None, quota: Quota | None = None, executor: Any = None
    ) -> Run:
        """As `run`, but return at once and leave the job going in the background."""
        return run_background(self._work(executor, quota), self._start(resume, quota))

    def pilot(self, rows: int = 20, *, labels: str | Mapping[str, str] | None = None) -> Run:
        """Run a sample, and show what the rest would cost. Its rows are not paid for again.

        With `pack`, the sample is asked both alone and in packs, and the two are compared.

        Args:
            rows: The size of the sample.
            labels: A column of known labels, by which to measure accuracy, or a dict from the
                answer's fields to such columns. The sample is drawn from the rows that have one.
        """
        if type(rows) is not int or rows < 1:
            raise ConfigError(f"pilot({rows!r}) is not valid. Give a number of rows above 0.")
        return run_blocking(self._work(None, None, rows, labels), self._start(None, None))

    def correct(self, answers: Mapping[Any, Any]) -> None:
        """Put your answers in place of the model's, now and in every later run. Nothing is sent.

        Args:
            answers: By index label, or by position in polars and Arrow. Each is a value of the
                output type, or a dict with some of its fields. If one is invalid, none is made.
        """
        self._review().correct_rows(answers)

    def uncorrect(self, rows: Iterable[Any]) -> None:
        """Take the corrections of these rows back, so that they have the model's answers."""
        self._review().uncorrect_rows(rows)

    def __repr__(self) -> str:
        name = f" {self._name!r}" if self._name else ""
        length = read_table(self._data).length
        size = "a query's" if length is None else f"{length:,}"
        return f"<Batch{name} of {size} rows. Call pilot() or run()>"

    def _work(
        self, executor: Any, quota: Quota | None, sample: int | None = None, labels: Any = None
    ) -> Work:
        from .._batches.pilot.labels import read_labels
        from .._batches.work import BatchWork  # which loads the store

        check_executor(executor)
        known = functools.partial(read_labels, labels, self._agent._parts.output)
        return BatchWork(
            agent=self._agent,
            rows=Rows(self._data, self._template, known),
            template=self._template,
            name=self._name,
            consents=self._consents,
            executor=self._executor if executor is None else executor,
            reuse=self._reuse,
            on_change=self._on_change,
            pack=self._pack,
            corrections=self._corrections,
            caps=Caps(amounts(self._quota), amounts(read_quota(quota))),
            sample=sample,
        )

    def _start(self, resume: Run | str | None, quota: Quota | None) -> Start:
        start = read_start(resume, overlay(self._quota, read_quota(quota)))
        return replace(start, bind=self._latest.append)

    def _review(self) -> Any:
        if not self._latest:
            raise ConfigError("This job has no rows to correct yet. Call run() or pilot() first.")
        return work_of(self._latest[0], Work).row_results
