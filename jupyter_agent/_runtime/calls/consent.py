"""What a call needs from a person before it runs: missing arguments, and approval."""

import functools
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._core.commands import Approve, Deny, Question
from ..._core.errors import ConfigError, Refused
from ..._core.items import ToolCall
from ..._core.states import CallStatus
from ..._core.text import advice, new_id, one_line
from ..._core.tool import Diffs, InvalidArguments, Tool, ToolError
from ..model.no_replay import NoReplay
from ..processes.fork.support import support
from ..run.execution import Execution
from ..run.inherited import Consents
from ..run.results import Outcome, failure
from ..run.scope import CallScope, ask_form, in_turn
from ..threads.invocations import SyncInvocation
from ..threads.stopping import Stopped
from .unknowns import is_same

_LEFT_OUT = object()

_always_allowed: set[tuple[str, ...]] = set()


class NotRun(Exception):
    """The call ends here, with this result."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def confined(run: Execution, tool: Tool) -> Tool:
    """The form of the tool that this run may use."""
    return tool.confine(tool) if tool.confine and run.in_sandbox else tool


def _may_sandbox(tool: Tool) -> bool:
    return tool.confine is not None and not support().problem


async def complete_arguments(scope: CallScope, tool: Tool) -> dict[str, Any]:
    """Validate the arguments, asking a person for any that the model left out."""
    try:
        return tool.validate(scope.call.arguments)
    except InvalidArguments as error:
        if not (error.missing and tool.clarify and scope.run.inherited.can_ask):
            raise NotRun(failure(f"Invalid arguments for `{tool.name}`: {error}")) from None
        missing = error.missing
    parameters = tool.spec.parameters
    fields = {name: parameters.get("properties", {}).get(name, {}) for name in missing}
    schema = {**parameters, "properties": fields, "required": list(missing)}
    values: Mapping[str, Any] | None = {}
    problem = ""
    while True:
        values = await ask_form(scope, f"`{tool.name}` needs more.", schema, values, problem)
        if values is None:
            declined = f"The user declined to give the missing arguments: {', '.join(missing)}."
            raise NotRun(failure(declined, CallStatus.DENIED))
        arguments = {**scope.call.arguments, **{k: v for k, v in values.items() if k in missing}}
        try:
            validated = tool.validate(arguments)
        except InvalidArguments as error:
            problem = str(error)
        else:
            scope.change(arguments=arguments)
            return validated


async def seek_approval(
    scope: CallScope,
    tool: Tool,
    arguments: dict[str, Any],
    unknown: list[ToolCall],
    replay: NoReplay,
) -> bool:
    """Return, if the call may run, whether the person edited it.

    `unknown` holds the earlier calls whose outcome is unknown.
    """
    run, call = scope.run, scope.call
    repeats_unknown = (
        not (tool.idempotent or tool.inline)
        and call.retry_of is None  # a person asked for that one
        and any(is_same(call, each, tool) for each in unknown)
    )
    by_rule = bool(callable(tool.needs_approval) and tool.needs_approval(dict(arguments)))
    if not (repeats_unknown or by_rule or _asks_by_default(run, tool)):
        return False
    if not run.inherited.can_ask and tool.is_confined and by_rule:
        raise NotRun(failure("Not run: nobody is there to approve a call outside the sandbox."))
    if not run.inherited.can_ask:
        raise _nobody_to_ask(scope, repeats_unknown, by_rule)
    if run.inherited.consents and not (repeats_unknown or by_rule):
        await _once_for_all(scope, tool, arguments, run.inherited.consents)
        return _edited(call, scope.call)
    async with replay.turn_to_ask(scope):
        approved = replay.is_approved(call) or not (by_rule or _asks_by_default(run, tool))
        if approved and not repeats_unknown:
            return False
        question = Question(
            call_id=call.call_id,
            tool=tool.name,
            kind="approval",
            message="The same call was made before and may have taken effect." * repeats_unknown,
            schema=tool.spec.parameters,
            values=call.arguments,
            may_always=not (repeats_unknown or by_rule or _is_a_way_out(run, tool)),
            may_sandbox=_may_sandbox(tool),
            upcoming=replay.upcoming(call, functools.partial(_would_ask, run)),
            preview=await _preview(scope, tool, arguments),
        )
        if (await _until_answered(scope, tool, question)).upcoming:
            replay.approve(question.upcoming)
    return _edited(call, scope.call)


def _edited(made: ToolCall, approved: ToolCall) -> bool:
    before, after = (json.dumps(each.arguments, sort_keys=True) for each in (made, approved))
    return before != after


async def _once_for_all(
    scope: CallScope, tool: Tool, arguments: dict[str, Any], consents: Consents
) -> None:
    if _is_answered(scope, tool, consents):
        return
    made = scope.call.arguments
    async with in_turn(scope, consents.asking):
        if denial := consents.denials.get(tool.identity):
            raise NotRun(denial)
        if _is_answered(scope, tool, consents) or not _asks_by_default(scope.run, tool):
            return
        question = Question(
            call_id=scope.call.call_id,
            tool=tool.name,
            kind="approval",
            message=f"Your answer holds for every call to `{tool.name}` in this job. An edit is "
            "made wherever a call has the same value, and any other call asks again.",
            schema=tool.spec.parameters,
            values=scope.call.arguments,
            may_sandbox=_may_sandbox(tool),
            preview=await _preview(scope, tool, arguments),
        )
        try:
            if (await _until_answered(scope, tool, question)).sandbox:
                return
        except NotRun as denied:
            consents.denials[tool.identity] = denied.outcome
            raise
        chosen = scope.call.arguments
        pairs = {n: (made.get(n, _LEFT_OUT), chosen.get(n, _LEFT_OUT)) for n in {*made, *chosen}}
        if edit := {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}:
            consents.edited.add(scope.call.id)
            consents.edits.setdefault(tool.identity, []).append(edit)
        else:
            consents.approved.add(tool.identity)


def _is_answered(scope: CallScope, tool: Tool, consents: Consents) -> bool:
    """Makes the person's edit in this call too, if it has the values that they replaced."""
    made = scope.call.arguments
    for edit in () if scope.call.id in consents.edited else consents.edits.get(tool.identity, ()):
        if all(made.get(name, _LEFT_OUT) == old for name, (old, _) in edit.items()):
            consents.edited.add(scope.call.id)
            edited = {**made, **{name: new for name, (_, new) in edit.items()}}
            scope.change(arguments={n: each for n, each in edited.items() if each is not _LEFT_OUT})
            return True
    return tool.identity in consents.approved


def fail_row(run: Execution, denial: str) -> None:
    """In a batch, what the model would say to a denial would pass for the row's answer."""
    while run.inherited.consents and run.parent and run.record.created.kind != "batch":
        run.limit_reached = run.limit_reached or Refused(denial)
        run = run.parent


def _asks_by_default(run: Execution, tool: Tool) -> bool:
    if tool.needs_approval is not True or (tool.confine and run.in_sandbox):
        return False
    is_allowed = tool.identity in _always_allowed or tool.identity in run.allowed
    return _is_a_way_out(run, tool) or not (run.inherited.auto_approve or is_allowed)


def _is_a_way_out(run: Execution, tool: Tool) -> bool:
    """A cell runs in the kernel, so a sandboxed model could write and run its code there."""
    return tool.of_page and run.in_sandbox


def _would_ask(run: Execution, tool: Tool, arguments: Mapping[str, Any]) -> bool:
    if tool.is_confined:
        return False  # what must run before it is known only when its time comes
    if not callable(tool.needs_approval):
        return _asks_by_default(run, tool)
    try:
        return bool(tool.needs_approval(tool.validate(arguments)))
    except Exception:  # the call will fail on that, when its time comes
        return False


async def _until_answered(scope: CallScope, tool: Tool, asked: Question) -> Approve:
    """What runs is what was shown, so an edit brings a new preview to approve."""
    made = shown = asked.values
    try:
        while True:
            answer = await scope.ask(asked)
            is_edit = isinstance(answer, Approve) and answer.arguments not in (None, shown)
            if isinstance(answer, Approve) and answer.parts is not None and not is_edit:
                answer = _only_the_chosen(answer, asked, tool)
            if isinstance(answer, Deny):
                reason = f" Their reason: {one_line(answer.reason, 2000)}" if answer.reason else ""
                raise NotRun(failure(f"The user denied this call.{reason}", CallStatus.DENIED))
            asked = replace(asked, id=new_id())
            if not isinstance(answer, Approve) or (answer.sandbox and not asked.may_sandbox):
                continue
            values = shown if answer.arguments is None else answer.arguments
            try:
                validated = tool.validate(values)
                preview = await _preview(scope, tool, validated) if is_edit else None
            except (InvalidArguments, ToolError) as error:
                asked = replace(asked, values=values, problem=str(error))
                continue
            scope.change(arguments=values)
            if preview is None:
                break
            asked, shown = replace(asked, values=values, problem="", preview=preview), values
    except BaseException:
        scope.change(arguments=made)
        raise
    if answer.sandbox:
        scope.run.root.enter_sandbox()
        for question in scope.run.questions.open():
            if question.may_sandbox:
                scope.run.send(Approve(question_id=question.id, sandbox=True))
    elif asked.may_always and (answer.always or answer.for_run):
        _allow(scope, tool, _always_allowed if answer.always else scope.run.allowed)
    return answer


def _only_the_chosen(answer: Approve, asked: Question, tool: Tool) -> Approve | Deny:
    if not (isinstance(asked.preview, Diffs) and asked.preview.argument):
        return answer
    name, chosen = asked.preview.argument, answer.parts or {}
    items = tool.validate(asked.values)[name]
    kept = [item for number, item in enumerate(items) if chosen.get(str(number))]
    if not kept:
        return Deny(question_id=asked.id)
    return replace(answer, arguments=None if kept == items else {name: kept})


def _nobody_to_ask(scope: CallScope, repeats_unknown: bool, by_rule: bool) -> BaseException:
    name = scope.call.name
    if repeats_unknown:
        message = "Not run again: the same call was made before, and its outcome is unknown."
        return NotRun(failure(message))
    fix = (
        "Run it in a notebook or a terminal: --auto does not override a needs_approval function."
        if by_rule
        else "To run it unasked, use "
        + advice('%%agent --auto or Agent(approve="auto").', "--auto.")
    )
    error = ConfigError(f"`{name}` needs approval, and there is nobody to ask. {fix}")
    # Going on would only pay for more calls that cannot run either.
    scope.run.fail(ConfigError(*error.args))
    scope.run.root.fail(error)
    return NotRun(failure(str(error)))


def _allow(scope: CallScope, tool: Tool, allowed: set[tuple[str, ...]]) -> None:
    allowed.add(tool.identity)
    for question in scope.run.questions.open():
        if (
            question.may_always
            and question.call_id in scope.run.calls
            and question.tool == tool.name
        ):
            scope.run.send(Approve(question_id=question.id))


async def _preview(scope: CallScope, tool: Tool, arguments: dict[str, Any]) -> Any:
    if tool.preview is None:
        return None
    invocation = scope.invocation = SyncInvocation(
        functools.partial(tool.preview, arguments), scope.context()
    )
    invocation.run_on_worker()
    shown, error = await invocation.done
    if scope.stopping.is_set:
        raise Stopped
    if error:
        raise error
    return shown
