"""The request for code: a stable start that the server caches, and then the chat."""

from collections.abc import Sequence
from dataclasses import replace

from ..._core.model import Message, ModelRequest
from ..._core.text import clip
from ...tools._python.variables import HEADING
from .examples import block, examples_for
from .notes import in_brief, in_words
from .replies import CodeRequest
from .turns import Turn

EARLIER_TURNS = 4
_CODE_TOKENS = 400

_TASK = "Answer each question about the data with one short block of pandas code."
_BLOCK = r'root ::= "```python\n" [^`#\n] [^`]* "```"'


def ask_for_code(request: ModelRequest, turns: Sequence[Turn], instructions: str) -> ModelRequest:
    turn = turns[-1]
    messages = []
    for example in examples_for(turn.subject):
        messages += _exchange(_hinted(example.question, example.hints), example.reply)
    for earlier in turns[-1 - EARLIER_TURNS : -1]:
        messages += _exchange(_question(earlier), _reply(earlier))
    messages.append(replace(turn.asked, text=_question(turn)))
    settings: dict[str, object] = {}
    if turn.results:
        settings |= {"temperature": 0.8, "seed": len(turn.results)}
    if turn.results or (turn.subject and turn.subject.hints):
        settings["grammar"] = _BLOCK
    return CodeRequest(
        messages=tuple(messages),
        instructions="\n\n".join(filter(None, [instructions, _TASK, variables(turn)])),
        max_tokens=min(request.max_tokens, _CODE_TOKENS),
        settings={**request.settings, **settings},
    )


def variables(turn: Turn) -> str:
    others = [in_brief(table) for table in turn.tables if table is not turn.subject]
    rest = turn.context.get("python", "").removeprefix(HEADING).strip()
    subject = [in_words(turn.subject)] if turn.subject else []
    lines = [*others, *filter(None, [clip(rest, 1500)]), *subject]
    return "\n".join([HEADING, *lines]) if lines else ""


def _question(turn: Turn) -> str:
    return _hinted(turn.question, turn.subject.hints if turn.subject else ())


def _hinted(question: str, hints: Sequence[str]) -> str:
    return f"{question}\nUse: {', '.join(hints)}" if hints else question


def _reply(turn: Turn) -> str:
    worked = [each.call for each in turn.results if each.call and not each.is_error]
    return block(str(worked[-1].arguments.get("code"))) if worked else turn.answer


def _exchange(asked: str, said: str) -> list[Message]:
    return [Message(role="user", text=asked), Message(role="assistant", text=said)]
