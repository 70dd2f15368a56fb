"""The workers of one attempt, each of which runs one row or one pack at a time as a child run."""

import asyncio
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from ..._agents.planned import PlannedWork
from ..._agents.spec import AgentSpec
from ..._core import events
from ..._core.errors import (
    AgentError,
    ConfigError,
    ContextOverflow,
    ModelError,
    QuotaExceeded,
    RateLimited,
    Refused,
    StoreError,
)
from ..._core.events import Ending
from ..._core.items import AssistantMessage, Item, ToolCall, ToolCallResult
from ..._core.ledger import limit_above
from ..._core.states import CallStatus, State
from ..._core.text import one_line
from ..._core.usage import Price, Usage
from ..._runs.config import JupyterAgent
from ..._runs.launch import launch
from ..._runs.work import Prepared, Start
from ..._runtime.agent_loop import run_agent
from ..._runtime.model.plan import Plan, Task
from ..._runtime.run.execution import Body, Execution
from ..._runtime.run.saving import save
from ..._runtime.run.scope import CURRENT, CallScope
from ..._runtime.tracebacks import summary
from ..._values.item_json import item_from_json
from ..._values.prompts import Prompt
from ..answers import PENDING, Answer
from ..grounds.basis import Grounds
from ..job import Job
from ..rows import Rows
from .pack_format import PackFormat
from .packing import Pack, Packer, Row, shared_text, tokens_in
from .parts import Reading, has_a_document
from .unfinished import paid_for, to_go_on_from, without_denied
from .wording import shared_first

FAILURES_IN_A_ROW = 50
"""So many, of rows that had not failed before, are taken for a fault of the job's."""

_AROUND_ANSWERS = 4
"""The tokens of `{"answers":[]}`."""
_USUAL_RATES = Price(1, 4)
"""For how a cost divides, where a router reports only the whole."""

_IN_PARTS = (
    "Some documents did not fit the model's window, so their rows were answered from notes on each "
    "part. The _parts column shows which."
)


class Sheet(Protocol):
    """Where the answers go."""

    @property
    def answers(self) -> Mapping[str, Answer]: ...

    def keep(self, key: str, answer: Answer) -> None: ...


@dataclass(eq=False, kw_only=True)
class _Row(PlannedWork):
    agent: AgentSpec
    plan: Plan
    body: Body

    def prepare(self, start: Start, earlier: object, settings: JupyterAgent) -> Prepared:
        return Prepared(
            name=self.agent.name,
            model=self.plan.model.name,
            quota=self.agent.quota,
            approve=self.agent.approve,
            middleware=self.plan.middleware,
            body=self.body,
            is_stored=False,  # the job keeps its answer
        )


@dataclass(kw_only=True, eq=False)
class Workers:
    run: Execution
    agent: AgentSpec
    plan: Plan
    settings: JupyterAgent
    rows: Rows
    job: Job
    grounds: Grounds
    sheet: Sheet
    count: Callable[[int, str, Answer], None]
    """Told of each row that has ended, with its place and key."""
    pack: int

    def __post_init__(self) -> None:
        self._format = PackFormat(self.plan, self.rows)
        self._shared_first = shared_first(self.plan, self.rows)
        self._reason: AgentError | None = None
        """Why no more rows are begun. Those in flight are paid for, so they finish."""
        self._streak = 0

    async def work_through(self, todo: Sequence[Row], workers: int) -> None:
        packer = Packer(todo, self.pack, self._format.plan, self._cells_of, self.run.note)
        slots = [CallScope(self.run, ToolCall(name="row")) for _ in range(min(workers, len(todo)))]
        self.run.calls.update({slot.call.call_id: slot for slot in slots})
        await asyncio.gather(*(self._work(slot, packer) for slot in slots))
        if self._reason:
            raise self._reason

    async def _work(self, slot: CallScope, packer: Packer) -> None:
        run = self.run
        CURRENT.set(slot)
        slot.pause()
        try:
            while not (self._reason or run.stopping.is_set) and (pack := packer.take()):
                if len(pack.rows) == 1:
                    answers = [await self._answer(*pack.rows[0])]
                    ended: Iterable[int] = [0] * (answers[0].status != "pending")
                else:
                    answers, ended = await self._answer_pack(pack, packer)
                run.record.children.pop(slot.call.call_id, None)
                for (_, key), answer in zip(pack.rows, answers, strict=True):
                    self.sheet.keep(key, answer)
                try:
                    await save(run, required=True)
                except AgentError as unsaved:
                    self._reason = self._reason or unsaved
                for at in ended:
                    self.count(*pack.rows[at], answers[at])
        except AgentError as error:
            run.fail(error)
        finally:
            del run.calls[slot.call.call_id]
            run.refresh()

    def _before(self, key: str) -> Answer:
        return self.sheet.answers.get(key, PENDING)

    def _cells_of(self, row: Row) -> str | None:
        place, key = row
        goes_alone = self._before(key).has_work or not self.rows.is_text(place)
        return None if goes_alone else self._format.cells(place)

    async def _answer_pack(self, pack: Pack, packer: Packer) -> tuple[list[Answer], Iterable[int]]:
        """Each row with its share of the cost, and the places of those that were answered.

        No row fails here. It goes back until it is alone, and then shows whose fault it was.
        """
        plan, (text, ids) = self._format.plan_for(len(pack.rows)), self._format.write(pack.cells)
        task = Task(prompt=Prompt(text), asks_after_empty=False)
        asked = await self._launch(plan, lambda row: run_agent(row, plan, task))
        outputs, spent = self._format.read(_reply_of(asked), ids, plan), asked.account.spent
        if outputs:
            self._streak = 0
        if not self.run.stopping.is_set:
            self._is_fault_of_job(asked.error)
        basis, answers = self.job.resting_on(self.grounds.of_row(asked.record)), []
        pack_usd = _cost_without_rows(pack, plan, spent)
        for at, share in enumerate(_shares(pack, plan)):
            answer = before = self._before(pack.rows[at][1])
            if at in outputs:
                seconds = asked.record.seconds / len(outputs)
                answer = Answer("succeeded", outputs[at], seconds=seconds, basis=basis)
                answer = answer._replace(pack=len(ids), pack_usd=pack_usd)
            cost = Usage(usd=share * spent.usd, usd_up_to=share * spent.usd_up_to)
            answers.append(answer.paid(before, cost))
        if not (self._reason or self.run.stopping.is_set):
            missing = [row for at, row in enumerate(pack.rows) if at not in outputs]
            packer.put_back(pack, missing, spent, asked.error)
        return answers, outputs

    async def _answer(self, place: int, key: str) -> Answer:
        before = self._before(key)
        try:
            prompt = None if before.items else await self._prompt(place, {})
        except Exception as fault:  # in a file or an image of this row's
            problem = str(fault) if isinstance(fault, ConfigError) else summary(fault)
            return Answer("failed", None, problem, notes=before.notes).paid(before, Usage())
        earlier = [item_from_json(item) for item in before.items]
        plan = self._shared_first or self.plan
        reading = Reading(before.notes, before.parts if earlier else 0)

        def settled(answer: Answer, row: Execution) -> Answer:
            notes = {} if answer.status == "succeeded" else dict(reading.notes)
            return self._settled(answer._replace(notes=notes, parts=reading.parts), row, before)

        def keep_so_far(row: Execution) -> None:
            self.sheet.keep(key, settled(Answer(items=paid_for(row.record.items)), row))

        async def ask(row: Execution, prompt: Prompt | None) -> Any:
            for item in earlier:
                row.add(item)
            if plan.tools:  # only now, or a part of those would be stored in their place
                row.bus.subscribe(lambda event: keep_so_far(row) if _is_due(row, event) else None)
            task = Task(prompt=prompt, asks_after_empty=False, needs_whole=True)
            return await run_agent(row, plan, task)

        async def ask_in_parts(row: Execution) -> Any:
            prompt_with = functools.partial(self.rows.prompt, place)
            notes = await reading.in_place_of(texts, prompt_with, row, self.plan, keep_so_far)
            return await ask(row, await self._prompt(place, notes))

        row = await self._launch(plan, lambda row: ask(row, prompt))
        if isinstance(row.error, ContextOverflow) and len(row.record.items) == 1:
            texts = await asyncio.to_thread(self.rows.texts, place)
            if has_a_document(texts):
                before = before.paid(before, row.account.spent)
                row = await self._launch(plan, ask_in_parts)
        answer = self._outcome(row, earlier, before)
        if answer.status == "pending" and before.status == "failed":  # it got no new try
            answer = answer._replace(status="failed", error=before.error)
        if answer.status == "succeeded" and reading.parts:
            self.run.note(_IN_PARTS)
        return settled(answer, row)

    def _settled(self, answer: Answer, row: Execution, before: Answer) -> Answer:
        # A row that was stopped as it began has none of its earlier calls yet.
        basis = {**self.job.bases.get(before.basis, {})} if before.items else {}
        basis_id = self.job.resting_on(basis | {**self.grounds.of_row(row.record)})
        return answer._replace(basis=basis_id).paid(before, row.account.spent)

    def _outcome(self, row: Execution, earlier: Sequence[Item], before: Answer) -> Answer:
        seconds = row.record.seconds
        error = one_line(str(row.error), 2000) if row.error else None
        if row.record.state is State.SUCCEEDED:
            self._streak = 0
            output, error = self._output_of(row)
            if error is None:
                return Answer("succeeded", output, seconds=seconds)
        items = row.record.items or earlier  # it may have been stopped before it began
        if row.error and self.run.stopping.is_set:
            return Answer(items=paid_for(items))
        if self._ends_job(row, is_retry=before.error is not None):
            # After a wrong set-up, as with nobody to approve, its calls have only that to say.
            kept = to_go_on_from if type(row.error) is ConfigError else paid_for
            return Answer(items=kept(items), error=None if self._reason else error)
        if isinstance(row.error, Refused):
            items = without_denied(items, row.record.children)
        return Answer("failed", None, error, seconds=seconds, items=to_go_on_from(items))

    def _output_of(self, row: Execution) -> tuple[Any, str | None]:
        """The row's cells, or why they are no answer."""
        kind = self.plan.output
        if kind is None:
            return row.output, None
        try:
            return kind.to_cells(row.output), None
        except Exception as error:  # in a serialiser or a computed field of the user's
            return None, summary(error)

    async def _prompt(self, place: int, instead: Mapping[str, str]) -> Prompt:
        write = self.rows.tagged if self._shared_first else self.rows.prompt
        if self.rows.is_text(place):
            return write(place, instead)
        return await asyncio.to_thread(write, place, instead)

    async def _launch(self, plan: Plan, body: Body) -> Execution:
        """Returns when it has ended."""
        work, start = _Row(agent=self.agent, plan=plan, body=body), Start(caller=CURRENT.get())
        row = launch(work, start, self.run.lane, self.settings)._execution
        await row.until_ended()
        return row

    def _ends_job(self, row: Execution, *, is_retry: bool) -> bool:
        """Whether the row's error is none of its own, and would be that of the others too."""
        error = row.error
        if isinstance(error, AgentError) and error.code in ("large_prompt", "bad_attachment"):
            return False
        if isinstance(error, QuotaExceeded) and (
            error.limit == "budget" or limit_above(row.record, self.run.account)
        ):
            again = self.run.record.created.resumed_from and error.limit != "budget"
            note = " That counts this job's earlier attempts. Another name= makes a separate job."
            fix, ending = error.fix + note * bool(again), Ending.of(error)
            message = f"{error.problem} {fix}"
            self._reason = self._reason or replace(ending, message=message, fix=fix).error()
            return True
        if self._is_fault_of_job(error):
            return True
        if isinstance(error, ModelError) and not (is_retry or isinstance(error, ContextOverflow)):
            self._streak += 1
            if self._streak == FAILURES_IN_A_ROW:
                self._reason = self._reason or type(error)(
                    f"{FAILURES_IN_A_ROW} rows in a row failed, so the job stopped. Run it again "
                    f"to go on with the others. The last error: {error}"
                )
        return False

    def _is_fault_of_job(self, error: AgentError | None) -> bool:
        """If so, the job ends."""
        if isinstance(error, StoreError):
            self._reason = self._reason or error
            return True
        asks_long_wait = isinstance(error, RateLimited) and error.retry_after is not None
        if isinstance(error, ConfigError) or asks_long_wait or getattr(error, "_for_all", False):
            assert error is not None
            self.run.fail(error)
            return True
        return False


def _is_due(row: Execution, event: events.Event) -> bool:
    """A call's start is on disk before it runs, so that a crash cannot make it run twice."""
    item = getattr(event, "item", None)
    begins = isinstance(item, ToolCall) and item.status is CallStatus.RUNNING
    return event.run_id == row.id and (begins or isinstance(item, ToolCallResult))


def _reply_of(pack: Execution) -> str:
    """Also one that the cap or Stop cut off, since its whole entries are paid for."""
    said = next((i for i in reversed(pack.record.items) if isinstance(i, AssistantMessage)), None)
    if said is None or pack.record.state is State.FAILED:
        return ""
    is_reviewed = said.status != "partial" or not pack.hooks
    return said.text if is_reviewed else ""


def _shares(pack: Pack, plan: Plan) -> list[float]:
    """Of the cost. Each row bears its own text, and an equal part of the rest."""
    weights = [len(cells) + len(shared_text(plan)) / len(pack.cells) for cells in pack.cells]
    total = sum(weights)
    return [weight / total for weight in weights]


def _cost_without_rows(pack: Pack, plan: Plan, spent: Usage) -> float:
    """The part of its cost that any pack has, however few its rows."""
    price = plan.price or getattr(plan.model, "price", None) or _USUAL_RATES
    read, written = spent.input_tokens * price.input, spent.output_tokens * price.output
    shared = tokens_in(shared_text(plan))
    rows = sum(tokens_in(each) + 2 for each in pack.cells)  # ids and quotes are dense in tokens
    fixed = read * shared / (shared + rows) + min(written, _AROUND_ANSWERS * price.output)
    return float(spent.usd * fixed / (read + written or 1))
