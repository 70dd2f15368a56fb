"""One node's attempts. Each is a tool call of the workflow's run, with its one result."""

import asyncio
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._core import errors
from ..._core.errors import AgentError, QuotaExceeded
from ..._core.items import ToolCall
from ..._core.ledger import limit_above
from ..._core.model import ToolSpec
from ..._core.quota import Limits
from ..._core.states import CallStatus, State
from ..._core.text import advice
from ..._core.tool import InvalidArguments, Tool, ToolError
from ..._core.usage import Usage
from ..._runtime.calls.consent import NotRun, seek_approval
from ..._runtime.calls.execute import execute, outcome_of_error
from ..._runtime.model.no_replay import NoReplay
from ..._runtime.run.execution import Execution
from ..._runtime.run.results import Outcome, failure, outcome_of
from ..._runtime.run.scope import CallScope
from ..._runtime.threads.clock import Stopwatch
from ..._runtime.threads.stopping import Stopped
from ..._store.nodes import AttemptRow
from ..format.definition import Node
from ..format.templates import Roots, as_text, fill
from .questions import AGAIN, HAPPENED, choose, output_by_hand
from .results import Result, Results
from .values import mismatch, shown
from .workers import Delegate, prepared

_SHOWN_CHARACTERS = 20_000
_APPROVED_CHARACTERS = 200_000
_LASTING = (
    *(errors.ConfigError, errors.AuthenticationError, errors.CreditExhausted),
    *(errors.ContextOverflow, errors.Refused, errors.RunCancelled, QuotaExceeded),
)
"""These would only come again."""
_AFTER_WORK = (CallStatus.UNKNOWN, CallStatus.SUCCESS)
_AGREE = (
    "Resume in a notebook or a terminal, where you will be asked what to do. If running it twice "
    "does no harm, mark the node `idempotent: true`."
)


class NodeFailed(AgentError):
    """A node failed, and its `onError` did not let that pass. `__cause__` is what it raised."""

    outcome: Outcome | None = None
    could_pass = False
    """Whether another attempt would be safe, and might end otherwise."""


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What the nodes of one run share."""

    run: Execution
    workflow: str | None
    """Its name in metrics. None for a part of another, whose attempts are counted there."""
    results: Results
    roots: Roots
    earlier: Mapping[str, ToolCall]
    """By node, the last call that began in the runs that this resumes."""
    lost: Mapping[str, str]
    """By node, what its output was, if that is needed and did not outlive its process."""
    is_output_needed: Callable[[Node], bool]
    is_ending: Callable[[], bool]
    """Whether to begin nothing more."""


def began(run: Execution, call: ToolCall, worker: Tool | Delegate | None) -> bool:
    """A delegate that got no child run did nothing, and the child before is still to go on from."""
    if isinstance(worker, Delegate):
        return call.call_id in run.record.children
    return call.started is not None


def last_begun(
    run: Execution, workers: Mapping[str, Tool | Delegate], ids: Mapping[str, str]
) -> dict[str, ToolCall]:
    """By node. `ids` has the nodes of the calls that were made under another name."""
    found: dict[str, ToolCall] = {}
    for call in run.record.calls:
        name = ids.get(call.call_id, call.name)
        worker = workers.get(name)
        # A function that has been given a quota since had no child run, and did begin.
        is_part = isinstance(worker, Delegate) and worker.is_part
        has_child = name in found and found[name].call_id in run.record.children
        did_work = call.started is not None and call.status in _AFTER_WORK
        if began(run, call, worker) or (is_part and did_work and not has_child):
            found[name] = call
    return found


class NodeCalls:
    def __init__(
        self, shared: Surroundings, node: Node, worker: Tool | Delegate, *, alone: bool
    ) -> None:
        """A sync function that is `alone` has the caller's thread, and any other a worker."""
        self.cause: BaseException | None = None
        """What the last attempt raised."""
        self.limit: QuotaExceeded | None = None
        """Set if the workflow's own quota ended it, which no `onError` overrides."""
        self.could_pass = False
        self.is_cut_short = False
        """It had attempts left, which it did not get because the run is ending."""
        self._in_part: NodeFailed | None = None
        self._shared, self._run, self._node = shared, shared.run, node
        self._worker, self._alone = worker, alone
        self._before = shared.earlier.get(node.id)
        self._arguments: dict[str, Any] = {}
        self._problem: Outcome | None = None
        self._scope: CallScope | None = None

    def open(self, ready_since: float, problem: Exception | None = None) -> None:
        """Apart from `finish`, so that all that start together are known before any waits."""
        try:
            if problem:
                raise problem
            self._arguments = self._fill()
        except Exception as error:
            self._problem = outcome_of_error(error)
        self._open(ready_since, None)

    async def finish(self) -> Outcome:
        retry, attempt, wait = self._node.retry, 1, None
        while True:
            assert self._scope is not None
            scope = self._scope
            outcome = await self._attempt(scope, wait)
            has_more, self.could_pass = attempt < retry.attempts, self._could_pass(scope, outcome)
            self.is_cut_short = has_more and self.could_pass and self._is_ending()
            again = has_more and self.could_pass and not self.is_cut_short
            if has_more and outcome.status is CallStatus.UNKNOWN and not self.could_pass:
                why = f"{outcome.error} It is retried only if it is `idempotent` and has stopped."
                outcome = replace(outcome, error=why, text=why)
            await self._close(scope, outcome)
            if not again:
                return outcome
            wait = (retry.wait_after(attempt), outcome.error or "")
            attempt += 1
            self._open(self._run.clock.now() + wait[0], scope.call.call_id)

    def failure(self, outcome: Outcome) -> NodeFailed:
        problem = f"Node `{self._node.id}` failed: {outcome.error or outcome.text}"
        failed = NodeFailed(problem)
        if isinstance(self.cause, QuotaExceeded) and hasattr(Limits, self.cause.limit):
            # Its own limit ran out, which a quota on the whole run would not raise.
            then = advice("retry", "resume with --file")
            fix = f"Raise `{self.cause.limit}` in its `quota` or its agent's, and {then}."
            failed = NodeFailed(problem, fix=fix)
        failed.__cause__, failed.outcome, failed.could_pass = self.cause, outcome, self.could_pass
        return failed

    def _fill(self) -> dict[str, Any]:
        node, roots = self._node, self._shared.roots
        arguments: dict[str, Any] = fill(node.input, roots)
        if node.prompt is None:
            return arguments

        def with_input(root: str) -> Any:
            return arguments if root == "input" else roots(root)

        task = {"prompt": as_text(fill(node.prompt, with_input))}
        attach = {"attach": fill(node.attach, with_input)} if node.attach else {}
        return task | attach | ({"input": arguments} if arguments else {})

    def _open(self, ready_since: float, retry_of: str | None) -> None:
        asks = isinstance(self._worker, Tool) and self._worker.needs_approval
        try:
            arguments = shown(self._arguments, _APPROVED_CHARACTERS if asks else _SHOWN_CHARACTERS)
        except Exception as error:  # an object's own __str__, say
            arguments = dict.fromkeys(self._arguments, f"[cannot be shown: {type(error).__name__}]")
        call = ToolCall(
            name=self._node.id, arguments=arguments, retry_of=retry_of, timestamp=ready_since
        )
        self._run.add(call)
        self._scope = self._run.calls[call.call_id] = CallScope(self._run, call)

    async def _attempt(self, scope: CallScope, wait: tuple[float, str] | None) -> Outcome:
        run, node, worker = self._run, self._node, self._worker
        self.cause = self._in_part = None
        try:
            run.refresh()
            if self._problem:
                return self._problem
            if wait:
                await run.count_down(*wait, scope)
            if run.stopping.is_set or scope.stopping.is_set:
                raise Stopped
            if node.role == "step" and self._shared.workflow:  # cleaning up is never refused
                run.account.take("tool_calls")
            given = self._arguments.get("input", {}) if node.prompt is not None else self._arguments
            await self._check("inputSchema", given)
            if await self._is_vouched_for(scope):
                outcome = await self._vouched_outcome(scope)
            elif isinstance(worker, Delegate):
                outcome = await self._delegate(scope, worker)
            else:
                outcome = await self._call(scope, worker)
            if outcome.status is CallStatus.SUCCESS:
                await self._check("outputSchema", outcome.output)
            else:
                self.limit = self._shared_limit(scope)
            return outcome
        except (Stopped, asyncio.CancelledError):
            return self._run.not_run()
        except NotRun as not_run:
            return not_run.outcome
        except QuotaExceeded as error:
            self.limit = error
            return failure(f"Not run. {error}", CallStatus.CANCELLED)
        except Exception as error:
            return outcome_of_error(error)

    async def _check(self, key: str, value: Any) -> None:
        schema = self._node.source.get(key)
        if schema and (problem := await asyncio.to_thread(mismatch, schema, value)):
            raise ToolError(f"The {key.removesuffix('Schema')} does not match {key}: {problem}")

    async def _call(self, scope: CallScope, tool: Tool) -> Outcome:
        before, arguments = scope.call.arguments, self._arguments
        if tool.needs_approval:
            asking = replace(tool, validate=dict)
            if await seek_approval(scope, asking, arguments, [], NoReplay({})):
                # What the person left alone is the live value, and not its description.
                self._arguments = arguments = {
                    name: arguments[name] if name in before and value == before[name] else value
                    for name, value in scope.call.arguments.items()
                }
        running = replace(
            prepared(tool, self._run, functools.partial(setattr, self, "cause")),
            parallel=tool.parallel or not self._alone,
        )
        outcome = await execute(scope, running, arguments, None)
        if isinstance(self.cause, errors.StoreError) and not tool.idempotent:
            return replace(outcome, status=CallStatus.UNKNOWN)  # cut off halfway, and not by itself
        if isinstance(self.cause, InvalidArguments):
            return failure(f"The input is not valid: {self.cause}")
        return outcome

    def _would_repeat(self) -> str:
        status, name = self._before and self._before.status, self._node.id
        if self._before and self._before.was_cut_off:
            return f"`{name}` was cut off before it reported its end, so it may have taken effect."
        if status is CallStatus.SUCCESS and self._node.role == "step":
            lost = self._shared.lost.get(name)
            why = f"cannot be restored: it was {lost}" if lost else "is no longer stored"
            return f"`{name}` has run before. Its output is needed, but {why}."
        return ""

    async def _is_vouched_for(self, scope: CallScope) -> bool:
        """Whether a person says that it has happened. Raises if it may not run again either."""
        before, worker = self._before, self._worker
        if not before or scope.call.retry_of or worker.idempotent:
            return False
        if isinstance(worker, Delegate) and before.call_id in self._run.record.children:
            return False  # the child knows which of its calls were cut off, and asks
        if not (repeats := self._would_repeat()):
            return False
        if not self._run.inherited.can_ask:
            raise ToolError(f"It was not run again. {repeats} {_AGREE}")
        return await choose(scope, repeats, *[HAPPENED] * before.was_cut_off, AGAIN) == HAPPENED

    async def _vouched_outcome(self, scope: CallScope) -> Outcome:
        is_needed = self._shared.is_output_needed(self._node)
        output = await output_by_hand(scope, self._node) if is_needed else None
        scope.change(started=self._run.clock.now())  # so that it replaces the call that was cut off
        self._run.note(f"`{self._node.id}` was not run again, because you said that it did happen.")
        return outcome_of(output, None)

    async def _delegate(self, scope: CallScope, worker: Delegate) -> Outcome:
        child_id = self._child_to_resume(scope.call, worker)

        async def delegate() -> Any:
            try:
                return await worker.run(scope, self._arguments, child_id, self._alone)
            except Exception as error:
                self.cause = error
                raise

        seconds = None if worker.is_part else self._node.timeout()
        if seconds:
            scope.timer = Stopwatch(self._run.clock, seconds, scope.stop)
            scope.timer.set_running(True)
        tool = Tool(spec=ToolSpec(self._node.id, "", {}), function=delegate, inline=True)
        try:
            outcome = await execute(scope, tool, {}, None)
        except Stopped:  # also by its timeout, on a slow disk
            if not seconds or self._run.stopping.is_set:
                raise
            outcome = self._run.not_run()
        finally:
            scope.end_attempt()
        if seconds and outcome.status is CallStatus.CANCELLED and not self._run.stopping.is_set:
            self.cause = None
            return failure(f"It timed out after {seconds:g} s and was stopped.")
        if worker.is_part and isinstance(failed := self.cause, NodeFailed):
            self._in_part, self.cause = failed, failed.__cause__
            return failed.outcome or outcome
        return outcome

    def _child_to_resume(self, call: ToolCall, worker: Delegate) -> str | None:
        """So that the steps which it has paid for are kept, and it minds its unknown calls."""
        before = self._before
        children = self._run.record.children.get(before.call_id) if before else None
        if not (before and children) or not (worker.is_part or before.arguments == call.arguments):
            return None
        # An answer that was refused would only be given again.
        refused = children[-1].state is State.SUCCEEDED and before.status is CallStatus.ERROR
        was_wrong = children[-1].ending and children[-1].ending.kind == "OutputError"
        is_over = before.status is CallStatus.SUCCESS and self._node.role != "step"
        return None if refused or was_wrong or is_over else children[-1].id

    def _shared_limit(self, scope: CallScope) -> QuotaExceeded | None:
        children = self._run.record.children.get(scope.call.call_id, ())
        return next(filter(None, (limit_above(each, self._run.account) for each in children)), None)

    def _is_ending(self) -> bool:
        is_step = self._node.role == "step"
        return self._run.stopping.is_set or (is_step and self._shared.is_ending())

    def _could_pass(self, scope: CallScope, outcome: Outcome) -> bool:
        if self._problem or self.limit:
            return False
        if self._in_part:
            return self._in_part.could_pass
        if outcome.status is CallStatus.UNKNOWN:
            is_safe = isinstance(self._worker, Tool) and self._worker.idempotent
            return is_safe and not scope.executing
        if isinstance(self.cause, _LASTING):
            return False
        return outcome.status is CallStatus.ERROR and scope.call.started is not None

    async def _close(self, scope: CallScope, outcome: Outcome) -> None:
        run, call = self._run, scope.call
        children = run.record.children.get(call.call_id, [])
        await self._shared.results.recipes.note(run, call, self._arguments, children)
        if outcome.status is CallStatus.SUCCESS:
            result, is_quiet = Result("success", outcome.output), self._alone and not children
            await self._shared.results.keep(self._node.id, result, wait=not is_quiet)
        scope.report.close()
        resumed = run.record.children.get(self._before.call_id, []) if self._before else []
        earlier = {each.created.resumed_from for each in children}
        paid = sum((each.usage for each in resumed if each.id in earlier), Usage())
        spent = sum((each.usage for each in children), Usage())
        cost = spent.usd - paid.usd, spent.usd_up_to - paid.usd_up_to
        if call.call_id not in run.record.results:  # else the run was abandoned
            call, _ = run.close_call(call, outcome)
        if began(run, call, self._worker):
            self._before = call
        del run.calls[call.call_id]
        times = (call.timestamp, call.started, run.clock.now())
        if workflow := self._shared.workflow:
            names = (workflow, self._node.id, self._node.agent)
            was_stopped = outcome.status is CallStatus.UNKNOWN and run.stopping.is_set
            status = CallStatus.CANCELLED if was_stopped else outcome.status
            self._shared.results.count(AttemptRow(*names, status.value, *times, *cost))
