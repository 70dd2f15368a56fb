"""The calls under way on one connection, and what the server reports and asks during them."""

import asyncio
import contextlib
import contextvars
import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from mcp import types

from ..._core.commands import Question, Submit
from ..._core.text import clip
from ..._runtime.run.asking import ask_run
from ..._runtime.run.scope import CallScope, ask_form
from ..._values.secrets import scrub
from .entries import Entry
from .forms import Ask, fill_in

T = TypeVar("T")
Values = Mapping[str, Any]

CALL: contextvars.ContextVar["Call | None"] = contextvars.ContextVar("mcp_call", default=None)

_MESSAGE_CHARACTERS = 3800  # a card shows 4,000, with our words around it
_MOST_FIELDS = 100
_NOBODY = "[The server asked the user a question, and there was nobody to answer.]"
_WHICH_CALL = "It does not say which of its {} calls under way this is for."


class Call:
    def __init__(self, scope: CallScope | None, notes: list[str]) -> None:
        self.scope = scope
        self.notes = notes
        """For the model, after the result."""
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.asking = asyncio.Lock()  # a card shows one form at a time

    async def report(self, progress: float, total: float | None, message: str | None) -> None:
        if self.scope and math.isfinite(progress + (total or 0)):
            self.scope.report(progress, total, message or "")


class Calls:
    def __init__(self, entry: Entry) -> None:
        self.mixes_questions = False
        self._entry = entry
        self._open: list[Call] = []

    @contextlib.contextmanager
    def during(self, call: Call) -> Iterator[None]:
        self._open.append(call)
        try:
            yield
        finally:
            self._open.remove(call)
            call.ended.set_result(None)

    async def elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        assert isinstance(params, types.ElicitRequestFormParams)  # the SDK refuses the others
        if len(params.requested_schema.get("properties") or ()) > _MOST_FIELDS:
            problem = f"A form may have at most {_MOST_FIELDS} fields."
            return types.ErrorData(code=types.INVALID_PARAMS, message=problem)
        known = CALL.get()
        self.mixes_questions |= known is None
        possible = [known] if known else list(self._open)
        # Named, so that no server can pass its question off as ours or as another's.
        message = f"{self._entry} asks: {clip(scrub(params.message), _MESSAGE_CHARACTERS)}"
        forms = [
            asyncio.create_task(fill_in(ask, params.requested_schema))
            for ask in _places(possible, message)
        ]
        if done := await _first_of(forms, possible):
            if (answer := done.result()) is None:
                return types.ElicitResult(action="decline")
            return types.ElicitResult(action="accept", content=answer)
        for call in possible:
            if _NOBODY not in call.notes and not forms:
                call.notes.append(_NOBODY)
        return types.ElicitResult(action="cancel")


def _places(calls: list[Call], message: str) -> list[Ask]:
    """A form goes on a call's card only if it can be no other call's. Else it goes on the runs'."""
    scopes = [call.scope for call in calls if call.scope and call.scope.run.inherited.can_ask]
    if len(calls) == 1:
        return [functools.partial(_on_call, calls[0].asking, each, message) for each in scopes]
    message += f"\n{_WHICH_CALL.format(len(calls))}"
    roots = dict.fromkeys(scope.run.root for scope in scopes)
    return [
        functools.partial(_on_run, [each for each in scopes if each.run.root is root], message)
        for root in roots
    ]


async def _on_call(turn: asyncio.Lock, scope: CallScope, message: str, *form: Any) -> Values | None:
    async with turn:
        return await ask_form(scope, message, *form)


async def _on_run(
    scopes: list[CallScope], message: str, schema: Values, values: Values, problem: str
) -> Values | None:
    question = Question(
        call_id="",
        tool="",
        kind="form",
        message=message,
        schema=schema,
        values=values,
        problem=problem,
    )
    answer = await ask_run(scopes[0].run.root, question, scopes)
    return answer.values if isinstance(answer, Submit) else None


async def _first_of(forms: list[asyncio.Task[T]], calls: list[Call]) -> asyncio.Task[T] | None:
    """The form that is answered first. None once all the forms have closed, or the calls ended."""
    ended = asyncio.gather(*(asyncio.shield(call.ended) for call in calls))
    try:
        while not ended.done() and (waiting := [form for form in forms if not form.done()]):
            either: list[asyncio.Future[Any]] = [*waiting, ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if answered := [form for form in waiting if form.done() and not form.cancelled()]:
                return answered[0]
        return None
    finally:
        for form in forms:
            form.cancel()
