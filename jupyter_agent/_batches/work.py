"""One attempt at a job: a run that resumes the last, and asks only for what is left."""

import asyncio
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from .._agents.spec import AgentSpec
from .._cards.run.pilot import pilot_lines
from .._core.commands import FollowUp, Resume
from .._core.errors import ConfigError
from .._core.events import RecordingUsed
from .._core.items import UserMessage
from .._core.quota import given, overlay
from .._core.states import State
from .._core.text import counted
from .._reach.digests import digest
from .._runs.config import JupyterAgent
from .._runs.history import latest_attempt
from .._runs.host import current_host
from .._runs.open_store import open_store
from .._runs.run import Run
from .._runs.work import ONLY_WHERE_SET, Prepared, Start, work_of
from .._runtime.model.recorder import only_replays
from .._runtime.model.steps import setting_up
from .._runtime.run.execution import Execution
from .._runtime.run.inherited import Consents
from .answers import PENDING, Answer
from .asking.workers import Sheet, Workers
from .caps import Caps, amounts, still_raised
from .carried import carry_over
from .definition import changed_parts, is_closed, outline, source
from .findings import Findings
from .grounds.basis import PACKAGE, UNSEEN, Grounds
from .job import Job
from .kin import derived_name, find_kin
from .layout import Layout
from .output import Form
from .pilot.labels import fields_of
from .pilot.rehearsal import requests_for
from .pilot.sample import projection_in_words, sampled, summed_up
from .pilot.trial import Trial
from .recorded import Recorded
from .review.live import Review, topic_of
from .rows import Rows
from .stored import TableWork
from .tally import Tally


@dataclass(kw_only=True, eq=False)
class BatchWork(TableWork):
    finds_its_last_run = True

    agent: AgentSpec
    rows: Rows
    template: str
    name: str | None
    consents: Consents
    executor: Any = None
    reuse: bool = True
    on_change: str | None = None
    pack: int = 1
    corrections: bool | None = None
    caps: Caps = field(default_factory=Caps)
    sample: int | None = None
    """The size of a pilot."""

    def __post_init__(self) -> None:
        self._opening = self._closing = self._failures = ""
        self._folder: Recorded | None = None
        self.is_pilot = self.sample is not None

    @property
    def answers(self) -> Mapping[str, Answer]:  # type: ignore[override]
        return self.job.answers

    @property
    def first_id(self) -> str:  # type: ignore[override]
        return self.job.first_id

    @property
    def review(self) -> Review:  # type: ignore[override]
        return self._review

    row_results = review

    def last_run(self, start: Start, settings: JupyterAgent) -> Run | None:
        self.plan, self._settings = self.agent._plan(settings), settings
        self.outline = outline(self.agent, self.plan, self.template)
        store, scope, salt = open_store(settings), current_host().scope(), digest(self.outline)
        self._kin = find_kin(store, scope, self.name, self.outline, self.agent)
        resumed = work_of(start.resume, TableWork).first_id if start.resume else ""
        name = self.name or derived_name(store, self._kin, salt, self.rows.keys, resumed)
        self.job = Job(store, scope, name, source(self.agent, self.plan))
        named = self.job.last_attempt()
        last = start.resume or named
        if (
            named
            and last
            and work_of(named, TableWork).first_id != work_of(last, TableWork).first_id
        ):
            raise ConfigError(f"Run {last.id} is not an attempt at this job. Leave resume= out.")
        if last and not (latest := latest_attempt(last)).state.final:
            raise ConfigError(
                f"This job is still {latest.state}, as run {latest.id}. Wait for that or cancel "
                "it, or give this one a name= of its own."
            )
        return last

    def is_done(self, earlier: Run) -> bool:
        return False  # the table may have new rows

    def prepare(self, start: Start, earlier: Run | None, settings: JupyterAgent) -> Prepared:
        kind, library = self.plan.output, self.rows.library
        schema = kind.cells_schema if kind and library != "pandas" else {}
        self.form = Form(kind.fields if kind else None, library, schema)
        before = work_of(earlier, TableWork) if earlier else None
        if before:
            self.job.inherit(before.first_id, before.job if isinstance(before, BatchWork) else None)
        self._grounds: Grounds = self._take_grounds(start, earlier, before)
        self._find_answers(has_crashed=bool(earlier and earlier.state is State.ABANDONED))
        keys, parts = self.layout.keys, self._changed_parts(before)
        if only_replays():
            self._findings.check_recorded(self.rows, self._places, keys, parts)
        known = before.whole.keys if before else None
        self._what_is_asked = partial(self._findings.in_words, keys, known, parts)
        self._opening = self._what_is_asked()
        quota = still_raised(start.quota, self.caps, before.caps) if before else start.quota
        self.caps = replace(self.caps, in_force=amounts(quota))
        quota = overlay(ONLY_WHERE_SET, quota)
        if isinstance(quota.depth, int):
            quota = replace(quota, depth=quota.depth + 1)  # a row is no sub-agent
        return Prepared(
            name=self.name or self.agent.name,
            model=self.plan.model.name,
            quota=quota,
            approve=self.agent.approve,
            consents=self.consents,
            executor=self.executor,
            body=self._body,
        )

    def claim(self, run: Run, earlier: Run | None) -> None:
        self.job.claim(run)
        self.job.keep_unpaid(self._findings.found)
        self.job.keep_layout(self.whole)
        if self.sample:
            self.job.keep_layout(self.layout)
        before = earlier._work if earlier and self.start.by == "click" else None
        self._review.begin(before._review if isinstance(before, BatchWork) else None)
        self._say_opening()

    def _say_opening(self) -> None:
        if self._opening and not current_host().shows_cards:
            print(self._opening, file=sys.stderr)

    def follow_up(self, run: Run, command: FollowUp) -> "BatchWork | None":
        is_done = run.state is State.SUCCEEDED and not self._review.has_rows_left()
        return replace(self) if isinstance(command, Resume) and not is_done else None

    def forget(self, run: Run) -> None:
        self.job.forget()

    def save(self) -> dict[str, Any]:
        return {
            "first": self.first_id,
            "outline": self.outline,
            **asdict(self.form),
            "max_tokens": self.agent.settings.get("max_tokens"),
            "caps": asdict(self.caps),
            "pilot": self.is_pilot,
            "layout": self.layout.id,
            "whole": self.whole.id,
        }

    def record(self) -> None:
        if (folder := self._recorded()) and not only_replays():
            self._folder = folder  # for the rows that are still to come
            folder.write(self.whole.keys, self.answers, only_new=True)
            self._review.record()

    def conclude(self) -> None:
        # A card says both itself, and unlike a warning it stays true after a retry.
        if not current_host().shows_cards:
            if self._closing:
                print(self._closing, file=sys.stderr)
            if self._failures:
                warnings.warn(self._failures, stacklevel=5)
        self._closing = self._failures = ""

    def _take_grounds(self, start: Start, earlier: Run | None, before: TableWork | None) -> Grounds:
        """Work that goes on in one kernel is one sitting: after a click, a stop or a pilot."""
        last = before._grounds if isinstance(before, BatchWork) else None
        has_finished = earlier and earlier.state is State.SUCCEEDED
        follows_pilot = bool(before and before.is_pilot and not self.is_pilot)
        return Grounds(
            self.agent,
            self.plan,
            self._settings,
            last,
            goes_on=start.by == "click" or not has_finished or follows_pilot,
            is_on_workers=self.executor is not None,
            trusted=[UNSEEN, PACKAGE] if only_replays() else [UNSEEN] * (self.on_change == "keep"),
        )

    def _find_answers(self, *, has_crashed: bool) -> None:
        """All that need not be paid for."""
        job, salt, grounds = self.job, digest(self.outline), self._grounds
        kin = [each for each in self._kin if self.reuse or each.first_id == job.first_id]
        carried = carry_over(job, kin, self.rows, salt, grounds, has_crashed=has_crashed)
        self._folder = self._recorded()
        self._lay_out(carried.keys)
        topic = topic_of(self.name, self.template, self.outline)
        table = (self.form, self.rows, self.whole, (self.layout, self._places))
        self._review = review = Review(job, topic, self.plan.output, *table, self.corrections)
        self._findings = Findings(
            job, carried, self._folder, grounds, review, reuse=self.reuse, on_change=self.on_change
        )

    def _lay_out(self, keys: Sequence[str]) -> None:
        query = self.rows.query
        self.layout = self.whole = Layout.of(self.rows.index, keys, query)
        self._places: Sequence[int] = range(len(keys))
        if self.sample is not None:
            places = self._places = sampled(self.rows, keys, self.sample)
            chosen = [keys[place] for place in places]
            self.layout = Layout.of(self.rows.labels(places), chosen, query and query.take(places))

    def _recorded(self) -> Recorded | None:
        if (folder := current_host().recordings) is None:
            return None
        job = (self.agent, self.plan, self.rows, self.template, self.name, self.job, self._grounds)
        return Recorded(folder.path, *job, reuse=self.reuse)

    def _changed_parts(self, before: TableWork | None) -> str:
        old = before.outline if before else self.job.nearest_outline(self.outline)
        return " and ".join(changed_parts(old, self.outline) if old else [])

    async def _body(self, run: Execution) -> None:
        keys = self.layout.keys

        def count_rows() -> Tally:
            return Tally(run, self.rows, self._places, keys, self._review.done())

        tally, todo = count_rows(), []
        try:
            if self.template not in [getattr(item, "text", "") for item in run.record.items[-1:]]:
                run.add(UserMessage(text=self.template))
            run.begin()
            is_open = self._review.doubts or self._findings.unsure(keys)
            if await self._review.settle(run):
                tally = count_rows()
            if unsure := self._findings.unsure(keys):
                tally.report()
                await self._findings.keep_or_redo(run, unsure)
                tally = count_rows()
            if is_open:
                self._opening = self._what_is_asked()
                self._say_opening()
            todo = self._findings.todo(self._places, keys)
            if self._folder and self._folder.model not in ("", self.plan.model.name) and not todo:
                run.emit(RecordingUsed(model=self._folder.model))
            of_model = getattr(self.plan.model, "note", "") if todo else ""
            for note in filter(None, [of_model, self._opening]):
                run.note(note)
            tally.report()
            # A pilot's own answers are those of one row a request, which packs are judged by.
            await self._ask(run, todo, self.job, 1 if self.sample else self.pack, tally.count)
            if self.sample:
                await self._try_out(run, tally)
        finally:
            tally.report()
            self._sum_up(run, tally)
            if todo and not is_closed(self.agent, self.plan):
                self.job.keep_drift(await asyncio.to_thread(self._grounds.drift, self.job.drift))
            self.job.release()
            await self._review.end()
            if self._folder and not only_replays():
                await asyncio.to_thread(self._folder.write, self.whole.keys, self.answers)

    async def _ask(
        self,
        run: Execution,
        todo: Sequence[tuple[int, str]],
        sheet: Sheet,
        pack: int,
        count: Callable[[int, str, Answer], None] = lambda *row: None,
    ) -> None:
        if not todo or run.stopping.is_set:
            return
        await self._check_price(run)
        self.consents.denials.clear()
        workers = Workers(
            run=run,
            agent=self.agent,
            plan=self.plan,
            settings=self._settings,
            rows=self.rows,
            job=self.job,
            grounds=self._grounds,
            sheet=sheet,
            count=count,
            pack=pack,
        )
        store = self.job.store.path if self.job.store else None
        is_heard = self.agent.tools or self.plan.middleware
        with self._grounds.reads.during(run, store) if is_heard else nullcontext():
            await workers.work_through(todo, self._concurrency(run))

    def _concurrency(self, run: Execution) -> int:
        return run.account.limits.concurrency or self._settings.max_concurrent_requests

    def _answer(self, key: str) -> Answer:
        return self.answers.get(key, PENDING)

    async def _check_price(self, run: Execution) -> None:
        """One run's default cap gives way to its token limit, but a job has none by default."""
        model = self.plan.model
        if prepare := getattr(model, "prepare", None):
            with setting_up(run) as report:
                await prepare(report)
        lifted = given(self.start.quota).get("usd", 0) is None
        if self.plan.price or getattr(model, "price", None) or lifted:
            return
        if run.account.limits.tokens is None:
            raise ConfigError(
                f"The price of {model.name} is not known, so nothing would cap this job. Give "
                "Agent(price=Price(input, output)) in USD per million tokens, or Quota(tokens=...)."
            )

    async def _try_out(self, run: Execution, tally: Tally) -> None:
        """Asks the sample in the ways that it lacks, and reports on it."""
        places = zip(self.layout.keys, self._places, strict=True)
        sample = {key: place for key, place in places if self._answer(key).status != "pending"}
        packs: list[int | None] = [1, self.pack] if self.pack > 1 else [None]
        trials = [Trial(self.job, self.rows, sample, pack) for pack in packs]
        for trial in trials:
            lacking = [] if only_replays() else trial.lacking(self._findings.settled)
            await self._ask(run, [(sample[key], key) for key in lacking], trial, trial.pack)
        if run.stopping.is_set:
            return
        left = sum(self._review.answer(key).status != "succeeded" for key in set(self.whole.keys))
        fields, workers = fields_of(self.plan.output), self._concurrency(run)
        outputs = {place: self._answer(key).output for key, place in sample.items()}
        requests = partial(requests_for, self.plan, self.rows, self.pack, outputs)
        if pilot := summed_up(trials, sample, self.rows.known, fields, left, workers, requests):
            tally.pilot = pilot = replace(pilot, is_upper_bound=bool(run.account.spent.usd_up_to))
            run.note(words := projection_in_words(run, left, pilot.ways[-1]))
            self._closing = "\n".join([*pilot_lines(pilot), words])

    def _sum_up(self, run: Execution, tally: Tally) -> None:
        if tally.failed:
            self._failures = (
                f"{counted(tally.failed, 'row')} of {tally.total:,} failed in this attempt. The "
                "_error column says why, and running the job again asks only for those. "
                f"The commonest reason: {tally.failures.most_common(1)[0][0]}"
            )
