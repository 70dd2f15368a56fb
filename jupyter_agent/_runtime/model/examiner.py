"""Decides whether a reply with no calls is the run's answer, or what the model must be told."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._core.errors import ModelError, OutputError
from ..._core.items import AssistantMessage
from ..._core.model import Message, ModelRequest
from ..._core.text import is_blank, setting
from ..run.execution import Execution
from .habits.written_calls import written_calls
from .no_replay import NoReplay
from .output import InvalidAnswer
from .plan import Plan, Task

REPAIRS = 2
"""How often the model is asked again for one kind of fault."""

EMPTY = "Your reply was empty. Go on with the task, and give your answer."
_WRITTEN_CALL = (
    "Your reply holds a tool call as text, which was not run. To run it, make a real tool call, or "
    'reply with only <tool_call>{"name": ..., "arguments": {...}}</tool_call>. If you only meant '
    "to show it, give your whole answer again, with the call in `backticks` inside a sentence."
)


class NotYet(Exception):
    """Its text is for the model."""


class Examiner:
    def __init__(
        self, run: Execution, plan: Plan, task: Task, request: ModelRequest, replay: NoReplay
    ) -> None:
        self._run, self._kind, self._task = run, plan.output, task
        self._request, self._replay = request, replay
        self.repairs = 0
        """Of a typed answer."""
        self._empty = self._written = 0

    def output_of(self, answer: AssistantMessage, messages: Sequence[Message]) -> Any:
        """`messages` end with the answer. Raises `NotYet` to have the model asked again."""
        text, is_cut = answer.text, answer.status == "cut"
        if is_blank(text):
            raise self._for_empty(is_cut)
        if self._holds_a_call(text, messages):
            self._written += 1
            if self._written <= REPAIRS:
                raise NotYet(_WRITTEN_CALL)
            self._replay.forget()
            raise ModelError(
                "The model kept writing a tool call as text in place of making it. Turn tool "
                "calling on in its server, or choose another model."
            )
        if self._kind:
            return self._typed(text, is_cut)
        if is_cut and self._task.needs_whole:
            self._replay.forget()
            raise ModelError(_cut())
        if is_cut:
            self._run.note(_cut())
        return text

    def note_progress(self) -> None:
        self._empty = self._written = 0

    def _for_empty(self, is_cut: bool) -> Exception:
        if is_cut:  # asked again, it would only spend as much again
            return ModelError(_cut("The output limit was used up before the answer began."))
        if not self._task.asks_after_empty:
            return ModelError("The answer was empty.")
        self._empty += 1
        if self._empty <= REPAIRS:
            return NotYet(EMPTY)
        return ModelError(
            f"The model gave {self._empty} empty replies in a row. Reword the request, or choose "
            "another model."
        )

    def _holds_a_call(self, text: str, messages: Sequence[Message]) -> bool:
        """Words that the model repeats when it is asked about them are meant as they stand."""
        written = written_calls(text, replace(self._request, messages=messages))
        is_repeated = [each.text for each in messages[-3:-1]] == [text, _WRITTEN_CALL]
        return written is not None and not (written.said and is_repeated)

    def _typed(self, text: str, is_cut: bool) -> Any:
        assert self._kind is not None
        try:
            return self._kind.parse(text, is_cut=is_cut)
        except InvalidAnswer as problem:
            if self.repairs < REPAIRS:
                self.repairs += 1
                raise NotYet(
                    f"That answer is not valid: {problem}. Reply with the corrected JSON only."
                ) from None
            self._replay.forget()
            if is_cut:
                raise OutputError(_cut()) from None
            raise OutputError(
                f"The answer did not match output= after {REPAIRS} repairs ({problem}). "
                "Simplify the type, or choose a stronger model."
            ) from None


def _cut(problem: str = "The answer was cut by the output limit.") -> str:
    return f"{problem} Raise it with {setting('max_tokens', 'N')}."
