"""Questions put with `input()`, for a terminal or a front end without widgets."""

import contextvars
import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from .._core.commands import Answer, Approve, Deny, Question, Submit
from .._core.errors import RunCancelled
from .._runtime.execution import Execution
from .host import View


class TypedAnswers:
    def __init__(self) -> None:
        self.view: View | None = None
        self._context = contextvars.copy_context()

    async def __call__(self, run: Execution, question: Question) -> None:
        while self.view is None:  # the cell is still drawing the card
            await run.clock.sleep(0.02)
        await run.clock.sleep(self.view.patience)
        if self.view.connected:
            return
        try:
            answer = await run.lane.call(functools.partial(_ask, question), self._context.copy())
        except RunCancelled as error:
            run.root.stop(error)
        except Exception:  # the input has closed
            run.send(Deny(question_id=question.id, reason="Nobody answered."))
        else:
            run.send(answer)


def _ask(question: Question) -> Answer:
    lines = [question.message, question.problem]
    if question.kind == "form":
        print(_printable("\n".join(filter(None, lines))))
        fields = question.schema.get("properties", {})
        values = {name: _read_field(name, field) for name, field in fields.items()}
        given = {name: value for name, value in values.items() if value != ""}
        if fields and not given:
            return Deny(question_id=question.id)
        return Submit(question_id=question.id, values=given)
    if question.kind == "choice":
        lines += [f"  {number}: {each}" for number, each in enumerate(question.choices, 1)]
        print(_printable("\n".join(filter(None, lines))))
        typed = input("Type a number: ").strip()
        if typed.isdecimal() and 1 <= int(typed) <= len(question.choices):
            return Submit(question_id=question.id, values={"choice": int(typed) - 1})
        return Deny(question_id=question.id)
    lines += _call_lines("The agent wants to call", question.tool, question.values)
    for call in question.upcoming:
        lines += _call_lines("Then, as last time,", call.name, call.arguments)
    print(_printable("\n".join(filter(None, lines))))
    what = "them all" if question.upcoming else "it"
    choices = "y, always, or n" if question.may_always else "y or n"
    typed = input(f"Run {what}? Type {choices}, or a reason not to: ").strip()
    if typed.lower() in ("y", "yes", "always"):
        return Approve(question_id=question.id, always=typed.lower() == "always", upcoming=True)
    return Deny(question_id=question.id, reason="" if typed.lower() in ("n", "no") else typed)


def _call_lines(opening: str, tool: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    yield f"{opening} {tool} with"
    for name, value in arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield f"  {name}: " + text.replace("\n", "\n    ")


def _read_field(name: str, field: dict[str, Any]) -> Any:
    choices = f" ({', '.join(map(str, field['enum']))})" if "enum" in field else ""
    typed = input(_printable(f"{field.get('title', name)}{choices}: ")).strip()
    if field.get("type") == "string":
        return typed
    try:
        return json.loads(typed)
    except ValueError:
        return typed


def _printable(text: str) -> str:
    """An escape sequence in model code could hide, in a terminal, the line that is approved."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
