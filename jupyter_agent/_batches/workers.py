"""The workers of one attempt, each of which runs one row at a time as a child run."""

import asyncio
import functools
import time
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._agents.planned import PlannedWork
from .._agents.spec import AgentSpec
from .._core import events
from .._core.conversation import as_if_crashed
from .._core.errors import (
    AgentError,
    ConfigError,
    ContextOverflow,
    ModelError,
    QuotaExceeded,
    RateLimited,
    Refused,
    StoreError,
)
from .._core.events import Ending
from .._core.items import AssistantMessage, Item, ToolCall, ToolCallResult
from .._core.ledger import limit_above
from .._core.states import CallStatus, State
from .._core.text import one_line
from .._core.usage import Usage
from .._runs.config import JupyterAgent
from .._runs.launch import launch
from .._runs.work import Prepared, Start
from .._runtime.agent_loop import run_agent
from .._runtime.model.plan import Plan, Task
from .._runtime.run.execution import Body, Execution
from .._runtime.run.saving import save
from .._runtime.run.scope import CURRENT, CallScope
from .._runtime.tracebacks import summary
from .._values.item_json import item_from_json, item_to_json
from .._values.prompts import Prompt
from .answers import PENDING, Answer
from .grounds.basis import Grounds
from .job import Job
from .rows import Rows
from .tally import Tally

FAILURES_IN_A_ROW = 50
"""So many, of rows that had not failed before, are taken for a fault of the job's."""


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


class Workers:
    def __init__(
        self,
        run: Execution,
        agent: AgentSpec,
        plan: Plan,
        settings: JupyterAgent,
        rows: Rows,
        job: Job,
        grounds: Grounds,
        tally: Tally,
    ) -> None:
        self._run, self._agent, self._plan, self._settings = run, agent, plan, settings
        self._rows, self._job, self._tally = rows, job, tally
        self._grounds = grounds
        self._reason: AgentError | None = None
        """Why no more rows are begun. Those in flight are paid for, so they finish."""
        self._streak = 0

    async def work_through(self, todo: Sequence[tuple[int, str]], count: int) -> None:
        """`todo` has each prompt's place in the table, and its key."""
        queue = iter(todo)
        slots = [CallScope(self._run, ToolCall(name="row")) for _ in range(min(count, len(todo)))]
        self._run.calls.update({slot.call.call_id: slot for slot in slots})
        await asyncio.gather(*(self._work(slot, queue) for slot in slots))
        if self._reason:
            raise self._reason

    async def _work(self, slot: CallScope, queue: Iterator[tuple[int, str]]) -> None:
        run = self._run
        CURRENT.set(slot)
        slot.pause()
        try:
            while not (self._reason or run.stopping.is_set) and (row := next(queue, None)):
                place, key = row
                answer = await self._answer(place, key, self._job.answers.get(key, PENDING))
                run.record.children.pop(slot.call.call_id, None)
                self._job.keep(key, answer)
                try:
                    await save(run, required=True)
                except AgentError as unsaved:
                    self._reason = self._reason or unsaved
                if answer.status != "pending":
                    self._tally.count(place, key, answer)
        except AgentError as error:
            run.fail(error)
        finally:
            del run.calls[slot.call.call_id]
            run.refresh()

    async def _answer(self, place: int, key: str, before: Answer) -> Answer:
        try:
            prompt = None if before.items else await self._prompt(place)
        except Exception as fault:  # in a file or an image of this row's
            problem = str(fault) if isinstance(fault, ConfigError) else summary(fault)
            return Answer("failed", None, problem).paid(before, Usage())
        earlier = [item_from_json(item) for item in before.items]
        row = self._start(prompt, earlier, functools.partial(self._note_calls, key, before))
        await row.until_ended()
        answer = self._outcome(row, earlier, before)
        if answer.status == "pending" and before.status == "failed":  # it got no new try
            answer = answer._replace(status="failed", error=before.error)
        return self._settled(answer, row, before)

    def _settled(self, answer: Answer, row: Execution, before: Answer) -> Answer:
        # A row that was stopped as it began has none of its earlier calls yet.
        basis = {**self._job.bases.get(before.basis, {})} if before.items else {}
        basis_id = self._job.resting_on(basis | {**self._grounds.of_row(row.record)})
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
        if row.error and self._run.stopping.is_set:
            return Answer(items=_paid_for(items))
        if self._ends_job(row, is_retry=before.error is not None):
            # After a wrong set-up, as with nobody to approve, its calls have only that to say.
            kept = _to_go_on_from if type(row.error) is ConfigError else _paid_for
            return Answer(items=kept(items), error=None if self._reason else error)
        if isinstance(row.error, Refused):
            items = _without_denied(items, row.record.children)
        return Answer("failed", None, error, seconds=seconds, items=_to_go_on_from(items))

    def _output_of(self, row: Execution) -> tuple[Any, str | None]:
        """The row's cells, or why they are no answer."""
        kind = self._plan.output
        if kind is None:
            return row.output, None
        try:
            return kind.to_cells(row.output), None
        except Exception as error:  # in a serialiser or a computed field of the user's
            return None, summary(error)

    async def _prompt(self, place: int) -> Prompt:
        if self._rows.is_text(place):
            return self._rows.prompt(place)
        return await asyncio.to_thread(self._rows.prompt, place)

    def _start(
        self, prompt: Prompt | None, earlier: Sequence[Item], hear: Callable[..., None]
    ) -> Execution:
        async def body(row: Execution) -> Any:
            for item in earlier:
                row.add(item)
            if self._plan.tools:  # only now, or a part of those would be stored in their place
                row.bus.subscribe(functools.partial(hear, row))
            task = Task(prompt=prompt, asks_after_empty=False, needs_whole=True)
            return await run_agent(row, self._plan, task)

        work = _Row(agent=self._agent, plan=self._plan, body=body)
        start = Start(caller=CURRENT.get())
        return launch(work, start, self._run.lane, self._settings)._execution

    def _note_calls(self, key: str, before: Answer, row: Execution, event: events.Event) -> None:
        """A call's start is on disk before it runs, so that a crash cannot make it run twice."""
        item = getattr(event, "item", None)
        begins = isinstance(item, ToolCall) and item.status is CallStatus.RUNNING
        if event.run_id == row.id and (begins or isinstance(item, ToolCallResult)):
            answer = Answer(items=_paid_for(row.record.items))
            self._job.keep(key, self._settled(answer, row, before))

    def _ends_job(self, row: Execution, *, is_retry: bool) -> bool:
        """Whether the row's error is none of its own, and would be that of the others too."""
        error = row.error
        if isinstance(error, AgentError) and error.code == "large_prompt":
            return False
        if isinstance(error, QuotaExceeded) and (
            error.limit == "budget" or limit_above(row.record, self._run.account)
        ):
            again = self._run.record.created.resumed_from and error.limit != "budget"
            note = " That counts this job's earlier attempts. Another name= makes a separate job."
            fix, ending = error.fix + note * bool(again), Ending.of(error)
            message = f"{error.problem} {fix}"
            self._reason = self._reason or replace(ending, message=message, fix=fix).error()
            return True
        if isinstance(error, StoreError):
            self._reason = self._reason or error
            return True
        asks_long_wait = isinstance(error, RateLimited) and error.retry_after is not None
        if isinstance(error, ConfigError) or asks_long_wait or getattr(error, "_for_all", False):
            assert error is not None
            self._run.fail(error)
            return True
        if isinstance(error, ModelError) and not (is_retry or isinstance(error, ContextOverflow)):
            self._streak += 1
            if self._streak == FAILURES_IN_A_ROW:
                self._reason = self._reason or type(error)(
                    f"{FAILURES_IN_A_ROW} rows in a row failed, so the job stopped. Run it again "
                    f"to go on with the others. The last error: {error}"
                )
        return False


def _without_denied(items: Sequence[Item], delegated: Container[str]) -> Sequence[Item]:
    """So that the next attempt makes those calls anew, and the person is asked again."""
    calls = (item for item in items if isinstance(item, ToolCall))
    denied = {
        call.call_id
        for call in calls
        if call.status is CallStatus.DENIED
        or (call.call_id in delegated and call.status is not CallStatus.SUCCESS)
    }
    return [item for item in items if getattr(item, "call_id", None) not in denied]


def _to_go_on_from(items: Sequence[Item]) -> Sequence[Any]:
    """The items up to the last result, if a tool has run. Else the row can start afresh."""
    if not any(isinstance(item, ToolCall) and item.started for item in items):
        return ()
    closed = as_if_crashed(items, time.time())
    end = max(place for place, item in enumerate(closed) if isinstance(item, ToolCallResult))
    return [item_to_json(item) for item in closed[: end + 1]]


def _paid_for(items: Sequence[Item]) -> Sequence[Any]:
    """Of a row that was cut off: the items up to its last whole reply or result."""
    closed = as_if_crashed(items, time.time())
    while closed and not (
        isinstance(last := closed[-1], ToolCallResult)
        or (isinstance(last, AssistantMessage) and last.status == "complete")
    ):
        closed.pop()
    return [item_to_json(item) for item in closed]
