"""Questions put with `input()`, for a terminal or a front end without widgets."""

import contextvars
import functools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._core.commands import Answer, Approve, Deny, Question, Submit
from .._core.errors import RunCancelled
from .._core.text import counted, line_changes
from .._core.tool import Diff, Diffs
from .._runtime.run.execution import Execution
from .._runtime.run.waiting import call_on_lane
from .._runtime.threads.stopping import Stopped
from .host import View

Read = Callable[[str], str]

_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


class InputPrompts:
    def __init__(self, run: Execution) -> None:
        self.view: View | None = None
        self._run = run
        self._context = contextvars.copy_context()

    async def __call__(self, question: Question) -> None:
        run = self._run
        while self.view is None:  # the cell is still drawing the card
            await run.clock.sleep(0.02)
        await run.clock.sleep(self.view.patience)
        if self.view.connected:
            return
        asking = functools.partial(ask, question, print, lambda prompt: input(prompt))
        try:
            answer = await call_on_lane(run, lambda: self._context.copy().run(asking))
        except Stopped:
            return
        except RunCancelled as error:
            run.stop(error)
        except Exception:  # the input has closed
            run.send(Deny(question_id=question.id, reason="Nobody answered."))
        else:
            run.send(answer)


def ask(question: Question, write: Callable[[str], object], read: Read) -> Answer:
    """`write` shows lines, and `read` shows a prompt and gives what was typed."""

    def say(*lines: str) -> None:
        said = [question.message, question.link, question.problem, *lines]
        write(printable("\n".join(filter(None, said))))

    def typed(prompt: str) -> str:
        return read(printable(prompt)).strip()

    if question.kind == "form":
        say()
        return _fill_in(question, typed)
    diffs = question.preview.parts if isinstance(question.preview, Diffs) else ()
    shown = [line for diff in diffs for line in _diff_lines(diff)]
    if question.kind == "choice":
        say(*shown, *(f"  {number}: {each}" for number, each in enumerate(question.choices, 1)))
        number = _number(typed("Type a number: "), len(question.choices))
        if number is None:
            return Deny(question_id=question.id)
        return Submit(question_id=question.id, values={"choice": number})
    lines = [*_call_lines("The agent wants to call", question.tool, question.values), *shown]
    for call in question.upcoming:
        lines += _call_lines("Then, as last time,", call.name, call.arguments)
    say(*lines, question.preview.question if isinstance(question.preview, Diffs) else "")
    what = "them all" if question.upcoming else "it"
    more = ["sandbox"] * question.may_sandbox + ["this run", "always"] * question.may_always
    choices = ", ".join(["y", *more, "or n"]) if more else "y or n"
    words = typed(f"Run {what}? Type {choices}, or a reason not to: ")
    if (chosen := words.lower()) in ("y", "yes", "always", *more):
        return Approve(
            question_id=question.id,
            always=chosen == "always",
            for_run=chosen == "this run",
            sandbox=chosen == "sandbox",
            upcoming=chosen != "sandbox",
        )
    return Deny(question_id=question.id, reason="" if words.lower() in ("n", "no") else words)


def _diff_lines(diff: Diff) -> Iterator[str]:
    yield f"{diff.title}:"
    old, new = (text.split("\n") if text else [] for text in (diff.old, diff.new))
    for sign, lines in line_changes(old, new, diff.context):
        if sign == "…":
            yield f"… {counted(len(lines), 'unchanged line')}"
        else:
            yield from (sign + (old if sign == "-" else new)[number] for number in lines)


def _call_lines(opening: str, tool: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    yield f"{opening} {tool}{' with' if arguments else ''}"
    for name, value in arguments.items():
        yield f"  {name}: " + _as_text(value).replace("\n", "\n    ")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _number(typed: str, count: int) -> int | None:
    """The index that a number from 1 stands for."""
    return next((index for index in range(count) if typed == str(index + 1)), None)


def _fill_in(question: Question, typed: Read) -> Answer:
    """An empty line keeps a field's value. Nothing but empty lines declines, unless that fits."""
    from .._cards.html.forms import explained, resolved

    schema, kept, given = question.schema, {}, {}
    fields = {name: resolved(each, schema) for name, each in schema.get("properties", {}).items()}
    for name, field in fields.items():
        if (start := question.values.get(name, field.get("default"))) is not None:
            kept[name] = start
        shown = f" [{_as_text(start)}]" if name in kept else ""
        if words := typed(f"{_label(name, field, explained(field, schema))}{shown}: "):
            given[name] = _value(words, field)
    is_complete = kept and not question.problem and kept.keys() >= set(schema.get("required", ()))
    if fields and not given and not is_complete:
        return Deny(question_id=question.id)
    return Submit(question_id=question.id, values=kept | given)


def _label(name: str, field: dict[str, Any], explanation: str) -> str:
    hints = [
        explanation.removesuffix("."),
        ", ".join(map(_as_text, field.get("enum", ()))),
        field.get("type") == "boolean" and "y or n",
        field.get("format") == "date" and "YYYY-MM-DD",
    ]
    hint = "; ".join(str(each) for each in hints if each)
    return f"{field.get('title', name)}{f' ({hint})' if hint else ''}"


def _value(words: str, field: dict[str, Any]) -> Any:
    for choice in field.get("enum", ()):
        if _as_text(choice) == words:
            return choice
    if field.get("type") == "string":
        return words
    if field.get("type") == "boolean":
        return _YES_OR_NO.get(words.lower(), words)
    try:
        return json.loads(words)
    except ValueError:
        return words


def printable(text: str) -> str:
    """An escape sequence in model code could hide, in a terminal, the line that is approved."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
