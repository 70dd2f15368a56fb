"""What only a person can decide when a run is resumed."""

import asyncio
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._core.commands import Question, Submit
from ..._core.errors import ConfigError
from ..._core.states import CallStatus
from ..._core.text import advice, one_line
from ..._runtime.calls.consent import NotRun
from ..._runtime.run.execution import Execution
from ..._runtime.run.results import failure
from ..._runtime.run.scope import CallScope, ask_form
from ..format.definition import Node
from .values import mismatch

HAPPENED, AGAIN, FAIL = "It did happen, go on", "Run it again", "Fail the node"
_KEEP, _REDO = "Keep the old output", "Run again from there"
Changed = Mapping[str, Sequence[str]]
"""By node, what has changed since it finished. An empty text stands for the node itself."""
_OUTPUT = {
    "type": "object",
    "properties": {"output": {"type": "string", "title": "Output"}},
    "required": ["output"],
}


async def choose(scope: CallScope, message: str, *choices: str) -> str:
    """Raises `NotRun` if the person takes none of them."""
    call, choices = scope.call, (*choices, FAIL)
    asked = Question(
        call_id=call.call_id, tool=call.name, kind="choice", message=message, choices=choices
    )
    if (place := asked.chosen(await scope.ask(asked))) is None or choices[place] == FAIL:
        raise NotRun(failure("You chose not to run it again.", CallStatus.DENIED))
    return choices[place]


async def output_by_hand(scope: CallScope, node: Node) -> Any:
    message = (
        f'What did `{node.id}` return? Write it as JSON, such as 42, {{"id": 7}} or null. '
        "Anything else is taken as text."
    )
    values: Any = {}
    problem = ""
    while (values := await ask_form(scope, message, _OUTPUT, values, problem)) is not None:
        text, schema = str(values.get("output", "")).strip(), node.source.get("outputSchema")
        try:
            output = json.loads(text)
        except (ValueError, RecursionError):
            output = text
            if not text or text[0] in '{["':
                problem = 'That is not valid JSON. Put names and text in double quotes: {"a": "b"}.'
                continue
        if not (schema and (why := await asyncio.to_thread(mismatch, schema, output))):
            return output
        problem = f"That does not match the node's outputSchema: {why}"
    raise NotRun(failure("You gave no output for it.", CallStatus.DENIED))


class Verdicts:
    """Whether to redo finished nodes that have changed. One answer serves all a watcher's files."""

    def __init__(self, on_change: str | None = None) -> None:
        self._on_change = on_change
        self._given: dict[tuple[str, ...], int] = {}
        self._open: dict[str, tuple[tuple[str, ...], Execution]] = {}

    async def redo(
        self, run: Execution, changed: Changed, after: Sequence[str], *, is_shared: bool
    ) -> bool:
        if self._on_change:
            return self._on_change == "redo"
        if not run.inherited.can_ask:
            keep = advice('Workflow.load(..., on_change="keep")', "--on-change keep")
            fix = f'Resume with {keep} to go on from the old output, or "redo" to replace it.'
            found = _about_changes(changed, after, is_shared=False).message
            raise ConfigError(f"{found} {fix}", code="node_changed")
        key = (*changed, "", *after, "", *causes(changed))
        if key not in self._given:
            asked = _about_changes(changed, after, is_shared=is_shared)
            self._open[asked.id] = (key, run)
            try:
                answer = await run.ask(asked)
            finally:
                del self._open[asked.id]
            self._given[key] = asked.chosen(answer) or 0
            for question_id, (other_key, other) in self._open.items():
                if other_key == key:
                    other.send(Submit(question_id=question_id, values={"choice": self._given[key]}))
        return bool(self._given[key])


def causes(changed: Changed) -> list[str]:
    return list(dict.fromkeys(each for some in changed.values() for each in some if each))


def _about_changes(changed: Changed, after: Sequence[str], *, is_shared: bool) -> Question:
    own = [name for name, found in changed.items() if "" in found]
    others = {name: found for name, found in changed.items() if name not in own}
    verb = "has changed since it" if len(own) == 1 else "have changed since they"
    message = f"{listed(own)} {verb} finished. " if own else ""
    if others:
        what = and_list(causes(others))
        message += f"Since {listed(others)} finished, there has been a change to {what}."
    message = message.strip()
    if after:
        message += f" Running again from there also repeats {listed(after)}."
    if is_shared:
        message += " Your answer holds for the other files that stopped at the same point."
    return Question(call_id="", tool="", kind="choice", message=message, choices=(_KEEP, _REDO))


def listed(names: Iterable[str]) -> str:
    return and_list([f"`{name}`" for name in names], 50)


def and_list(texts: Sequence[str], most: int = 5) -> str:
    *others, last = [*texts[:most], *[f"{len(texts) - most:,} more"] * (len(texts) > most)]
    return one_line(f"{', '.join(others)} and {last}" if others else last, 1000)
