"""The middleware that chooses and shapes each request, before it is counted and recorded."""

from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..._core.model import ModelRequest
from ..._core.tool import Tool
from ...tools._python.variables import FRAME_WRITER
from .answering import ask_for_answer
from .asking import ask_for_code
from .survey import survey
from .turns import read_turns

if TYPE_CHECKING:
    from ..run import Run

ATTEMPTS = 3

_question: ContextVar[str] = ContextVar("question", default="")
"""`describe` takes no arguments, but runs in a copy of its run's context."""


class Harness:
    def __init__(self, python: Tool, output_instructions: str) -> None:
        self.tool = replace(python, describe=self._describe)
        self._python = python
        self._output_instructions = output_instructions

    def before_run(self, run: "Run", prompt: str) -> None:
        if self._serves(run):
            _question.set(prompt)

    def before_request(self, run: "Run", request: ModelRequest) -> ModelRequest | None:
        if not self._serves(run) or self.tool.spec not in request.tools:
            return None
        turns = read_turns(request.messages, [*run._origin.history, *run.items])
        results = turns[-1].results
        instructions = request.instructions.replace(self._output_instructions, "").strip()
        if not results or (results[-1].is_error and len(results) < ATTEMPTS):
            return ask_for_code(request, turns, instructions)
        return ask_for_answer(request, turns[-1], instructions)

    def _serves(self, run: "Run") -> bool:
        """A sub-agent inherits this middleware, but not the tool."""
        plan = getattr(run._origin, "plan", None)
        return plan is not None and any(tool is self.tool for tool in plan.tools)

    def _describe(self) -> str:
        assert self._python.describe
        token = FRAME_WRITER.set(partial(survey, _question.get()))
        try:
            return self._python.describe()
        finally:
            FRAME_WRITER.reset(token)
