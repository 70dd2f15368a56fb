"""The middleware that chooses and shapes each request, before it is counted and recorded."""

import re
from dataclasses import replace
from functools import partial

from ..._core.context import Context, Occasion
from ..._core.model import ModelRequest
from ..._core.tool import Tool
from ..._runs.run import Run
from ...tools._notebook.toolset import NAMES as NOTEBOOK_TOOLS
from ...tools._python.variables import FRAME_WRITER
from ..planned import PlannedWork
from .answering import ask_for_answer, ask_for_output, is_blank, was_stopped
from .asking import ask_for_code, surroundings
from .mentions import alike, words
from .survey import survey
from .turns import Turn, read_turns

ATTEMPTS = 3


class Harness:
    is_built_in = True
    """So a replay need not check what it makes of a request."""

    def __init__(self, python: Tool, output_instructions: str) -> None:
        self.tool = replace(python, describer=self._describe, brings=None)
        self._python = python
        self._output_instructions = output_instructions

    def before_request(self, run: Run, request: ModelRequest) -> ModelRequest | None:
        if not self._serves(run) or self.tool.spec not in request.tools:
            return None
        turns = read_turns(request.messages, [*run._work.history, *run.items])
        if not turns:
            return None
        turn = turns[-1]
        if not _is_about_cells(turn):
            others = tuple(tool for tool in request.tools if tool.name not in NOTEBOOK_TOOLS)
            request = replace(request, tools=others)
        if _is_for_other_tools(request, turn):
            return _with_all_tools(request, turns)
        instructions = request.instructions.replace(self._output_instructions, "").strip()
        typed = request.output_schema is not None
        if request.may_call_tools and _needs_code(turn, typed):
            return ask_for_code(request, turns, instructions)
        if typed or not turn.results:
            return ask_for_output(request, turn)
        return ask_for_answer(request, turns, instructions)

    def _serves(self, run: Run) -> bool:
        """A sub-agent inherits this middleware, but not the tool."""
        plan = run._work.plan if isinstance(run._work, PlannedWork) else None
        return plan is not None and any(tool is self.tool for tool in plan.tools)

    def _describe(self, occasion: Occasion) -> Context:
        """As one part, since each request is made anew from the latest."""
        token = FRAME_WRITER.set(partial(survey, occasion.prompt))
        try:
            return {self._python.name: self._python.describe()}
        finally:
            FRAME_WRITER.reset(token)


def _needs_code(turn: Turn, typed: bool) -> bool:
    if not turn.results:
        return not typed or bool(turn.subject or turn.context.get("python"))
    last = turn.results[-1]
    failed = (last.is_error and not was_stopped(last)) or is_blank(last)
    return failed and len(turn.results) < ATTEMPTS


def _is_about_cells(turn: Turn) -> bool:
    """`%%agent` always has their tools, which would take every question that names no table."""
    return bool(re.search(r"(?i)\b(the|this|that) (cell|notebook)\b", turn.question))


def _is_for_other_tools(request: ModelRequest, turn: Turn) -> bool:
    """Unless the question names more of a table than of any other tool."""
    asked = words(turn.question)
    scores = []
    for tool in request.tools:
        if tool.name != "python":
            named = [any(alike(word, part) for word in asked) for part in words(tool.name)]
            scores.append(2 * sum(named) / max(1, len(named)))
    return bool(scores) and max(scores) >= (turn.subject.named.relevance if turn.subject else 0)


def _with_all_tools(request: ModelRequest, turns: list[Turn]) -> ModelRequest:
    """The usual request, but with the variables told once and in words."""
    questions = {id(turn.asked): turn.question for turn in turns}
    messages = [replace(m, text=questions.get(id(m), m.text)) for m in request.messages]
    instructions = "\n\n".join(filter(None, [request.instructions, surroundings(turns[-1])]))
    return replace(request, messages=tuple(messages), instructions=instructions)
