"""The calls of one reply, each from its arguments to its one result."""

import asyncio
import difflib
import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from ..._core.errors import QuotaExceeded, Refused
from ..._core.items import Item, ToolCall, ToolCallResult
from ..._core.states import CallStatus
from ..._core.text import one_line
from ..._core.tool import Diffs, InvalidArguments, Tool
from ..model.no_replay import NoReplay
from ..run.execution import Execution
from ..run.middleware import pass_through
from ..run.recording import Decision
from ..run.results import Outcome, failure
from ..run.scope import CallScope
from ..threads.stopping import Stopped
from .consent import NotRun, complete_arguments, confined, fail_row, seek_approval
from .execute import execute, outcome_of_error
from .unknowns import still_unknown, with_descendants

_SKIPPED = "Not run, since it did not finish when this was first asked."
_READ_THEN = "Read when this was first asked."
_EDITED = "[The user edited the arguments before this call ran.]\n"

_WARN_AFTER = 2
_END_AFTER = 4

WARNING = (
    "[You have made this same call before and got this same result. Repeating it will end the "
    "run. Do something different, or answer with what you have.]"
)


class Dispatcher:
    def __init__(
        self,
        run: Execution,
        tools: Mapping[str, Tool],
        replay: NoReplay,
    ) -> None:
        self._run = run
        self._tools = tools
        self._replay = replay
        self._keeper = next((tool for tool in tools.values() if tool.keep), None)
        self._repeats = Repeats()
        self._closed: dict[str, tuple[ToolCall, ToolCallResult]] = {}

    def inherit(self, history: Sequence[Item], unknown: Sequence[ToolCall]) -> None:
        """A new sub-agent knows nothing of the one that was cut off, so its parent tells it."""
        run = self._run
        above = run.parent.unknown if run.parent else ()
        run.unknown = [*still_unknown(above, history, self._tools), *unknown]

    def remember(self, items: Sequence[Item]) -> None:
        run = self._run
        run.unknown = still_unknown(run.unknown, with_descendants(items, run.record), self._tools)

    async def run(self, calls: Sequence[ToolCall], problems: Mapping[str, str]) -> list[Item]:
        """Returns the calls as they ended, then their results."""
        run = self._run
        ordered: list[ToolCall] = []
        branches: list[list[ToolCall]] = []
        for call in calls:
            try:
                run.account.take("tool_calls")
            except QuotaExceeded as error:
                run.limit_reached = error
                not_run = failure("Not run: the quota of tool calls is used.", CallStatus.CANCELLED)
                self._closed[call.call_id] = run.close_call(call, not_run)
                continue
            tool = self._tools.get(call.name)
            if tool and tool.ordered:
                ordered.append(call)
            else:
                branches.append([call])
        run.report_usage()
        branches += [ordered] if ordered else []
        for branch in branches:
            # All at once, or the first to ask a person would look like the only one.
            self._open(branch[0])
        if len(branches) == 1:
            await self._branch(branches[0], problems)
        else:
            await asyncio.gather(*(self._branch(branch, problems) for branch in branches))
        if run.stopping.is_set:
            raise Stopped
        if run.limit_reached:
            raise run.limit_reached
        self._repeats.end_step(calls)
        closed = [self._closed.pop(call.call_id) for call in calls]
        items: list[Item] = [call for call, _ in closed]
        self.remember(items)
        return items + [result for _, result in closed]

    def _open(self, call: ToolCall) -> CallScope:
        if call.call_id not in self._run.calls:
            self._run.calls[call.call_id] = CallScope(self._run, call)
        return cast(CallScope, self._run.calls[call.call_id])

    async def _branch(self, calls: list[ToolCall], problems: Mapping[str, str]) -> None:
        run = self._run
        for call in calls:
            scope = self._open(call)
            run.refresh()
            try:
                if run.stopping.is_set:
                    raise Stopped
                outcome = await self._outcome(scope, problems.get(call.call_id))
            except (Stopped, asyncio.CancelledError):
                outcome = run.not_run()
            except NotRun as not_run:
                outcome = not_run.outcome
            except Refused as refusal:
                outcome = failure(f"This call was refused: {refusal}", CallStatus.DENIED)
            except Exception as error:  # in a validator, a predicate, a preview or a hook
                outcome = outcome_of_error(error)
            tool = self._tools.get(call.name)
            if tool and tool.of_page and outcome.status is CallStatus.ERROR:
                # A replay must not make the edit that was refused, nor run a failing cell again.
                self._replay.keep_result(call, outcome)
            if (seen := scope.partial) and not outcome.changes:
                outcome = replace(
                    outcome, changes=seen.changes, effects=seen.effects, undo=seen.undo
                )
            if scope.is_sandboxed:
                outcome = replace(outcome, sandboxed=True)
            outcome = await self._reviewed(scope.call, outcome)
            scope.report.close()
            if self._repeats.should_warn(scope.call, outcome.text):
                outcome = replace(outcome, text=f"{outcome.text}\n{WARNING}")
            self._closed[call.call_id] = run.close_call(scope.call, outcome)
            del run.calls[call.call_id]
            if not scope.executing:  # each holds the other, which would keep the result alive
                scope.invocation = None
        run.refresh()

    async def _outcome(self, scope: CallScope, problem: str | None) -> Outcome:
        recorded = self._replay.decision(scope.call)
        if recorded.skipped:
            return failure(_SKIPPED, CallStatus.CANCELLED)
        tool = self._tools.get(scope.call.name)
        if recorded.result is not None:
            return await self._standing_in(scope, recorded, tool)
        if tool is None and recorded.denied:
            return failure(recorded.denied, CallStatus.DENIED)
        if tool is None:
            return failure(self._no_such_tool(scope.call.name))
        if problem:
            return failure(problem)
        arguments, edited = await self._agreed(scope, tool)
        tool = confined(self._run, tool)  # which the person may just have chosen
        keeper = self._keeper
        keep = None
        if keeper and keeper.keep and not tool.keep:
            keep = functools.partial(keeper.keep, tool.name)
        outcome = await execute(scope, tool, arguments, keep)
        outcome = replace(outcome, text=_EDITED + outcome.text) if edited else outcome
        if (tool.lasting or tool.of_page) and outcome.status is CallStatus.SUCCESS:
            self._replay.keep_result(scope.call, outcome)
        return outcome

    async def _standing_in(
        self, scope: CallScope, recorded: Decision, tool: Tool | None
    ) -> Outcome:
        """The recorded result, unless the notebook gives another by now."""
        if recorded.arguments is not None:
            scope.change(arguments=recorded.arguments)
        outcome = Outcome(CallStatus.SUCCESS, recorded.result or "")
        if check := await self._replay.in_place_of(scope.call):
            await seek_approval(
                scope, check, check.validate(scope.call.arguments), [], self._replay
            )
            outcome = await execute(scope, check, check.validate(scope.call.arguments), None)
            if outcome.text != recorded.result:
                return outcome
        elif tool and not tool.lasting:
            outcome = replace(outcome, display=_READ_THEN)  # the cells have changed since
        else:
            self._run.note(f"`{one_line(scope.call.name, 64)}` was not run again.")
            outcome = replace(outcome, display=Diffs(recorded.diffs) if recorded.diffs else None)
        return failure(outcome.text) if recorded.failed else outcome

    async def _agreed(self, scope: CallScope, tool: Tool) -> tuple[dict[str, object], bool]:
        """The arguments after middleware and the person, and whether the person edited them."""
        replay, made = self._replay, scope.call
        before = replay.decision(made)
        edited = before.edited
        if before.denied:
            self._run.note("A call that you denied last time was denied again.")
            raise NotRun(failure(before.denied, CallStatus.DENIED))
        if before.arguments is not None:
            scope.change(arguments=before.arguments)
        tool = confined(self._run, tool)
        try:
            arguments = await complete_arguments(scope, tool)
            if before.arguments is None and scope.call.arguments != made.arguments:
                replay.decide(made, Decision(arguments=dict(scope.call.arguments)))
            if self._run.hooks:
                arguments = await self._screened(scope, tool)
            while await seek_approval(scope, tool, arguments, self._run.unknown, replay):
                edited, approved = True, dict(scope.call.arguments)
                replay.decide(made, Decision(arguments=approved, edited=True))
                arguments = await self._screened(scope, tool)
                if scope.call.arguments == approved:  # or middleware made it what nobody has seen
                    break
        except NotRun as not_run:
            if not_run.outcome.status is CallStatus.DENIED:
                replay.decide(made, Decision(denied=not_run.outcome.text))
                fail_row(self._run, not_run.outcome.text)
            raise
        return arguments, edited

    async def _screened(self, scope: CallScope, tool: Tool) -> dict[str, object]:
        """The validated arguments after middleware."""
        call = scope.call
        given = dict(call.arguments)
        scope.change(arguments=await pass_through("before_call", self._run, call, value=given))
        try:
            return tool.validate(scope.call.arguments)
        except InvalidArguments as error:
            raise NotRun(failure(f"Middleware made the arguments invalid: {error}")) from None

    async def _reviewed(self, call: ToolCall, outcome: Outcome) -> Outcome:
        if not self._run.hooks:
            return outcome
        call = replace(call, status=outcome.status)
        try:
            text = await pass_through("after_call", self._run, call, value=outcome.text)
        except (Exception, Stopped) as error:
            # The hook may exist to redact, so a result that it did not pass is not sent.
            reason = (
                "the run stopped" if isinstance(error, Stopped) else outcome_of_error(error).error
            )
            return replace(outcome, text=f"The result was withheld: {reason}", attachments=())
        return replace(outcome, text=text)

    def _no_such_tool(self, name: str) -> str:
        nearest = difflib.get_close_matches(name, self._tools, n=20, cutoff=0)
        return f"There is no tool `{name}`. The tools are: {', '.join(nearest) or 'none'}."


class Repeats:
    """Notices a model going in circles, long ones too, by the steps in a row with nothing new."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._stale_steps = 0
        self._step: set[int] = set()

    def should_warn(self, call: ToolCall, result: str) -> bool:
        """Record one result of the present step."""
        arguments = json.dumps(call.arguments, sort_keys=True, default=str)
        key = hash((call.name, arguments, call.raw_arguments, result))
        self._step.add(key)
        return key in self._seen and self._stale_steps + 1 >= _WARN_AFTER

    def end_step(self, calls: Sequence[ToolCall]) -> None:
        self._stale_steps = self._stale_steps + 1 if self._step <= self._seen else 0
        self._seen |= self._step
        self._step = set()
        if self._stale_steps >= _END_AFTER:
            raise QuotaExceeded(
                f"The model kept calling `{calls[0].name}` with the same arguments and getting the "
                "same result. Reword the request, or choose a stronger model.",
                "repeats",
            )
