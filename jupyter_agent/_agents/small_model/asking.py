"""The request for code: the variables, a few examples, the latest turns and the question."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..._core.model import Message, ModelRequest
from ..._core.text import clip
from ...tools._python.description import HEADING
from .examples import Example, block, nearest
from .notes import hints, in_brief, in_words
from .replies import CodeRequest
from .syntax import ANY_CODE, code_rules
from .turns import Turn

EARLIER_TURNS = 2
_CODE_TOKENS = 300
_NOTE_CHARACTERS = 1000

_TASK = "Answer each question about the data with one short block of pandas code."
_VARIABLE = re.compile(r"^(\w+): ", re.MULTILINE)


def ask_for_code(request: ModelRequest, turns: Sequence[Turn], instructions: str) -> ModelRequest:
    turn, earlier = turns[-1], turns[-1 - EARLIER_TURNS : -1]
    table = turn.subject
    examples = nearest(turn.question, hints(table), table.name if table else None)
    before = [Example(each.question, hints(each.subject), _reply(each)) for each in earlier]
    # The model follows what it read last. A question that names little leans on the turns before.
    stands_alone = table is not None and table.named.relevance > 1
    messages = []
    for each in [*before, *examples] if stands_alone else [*examples, *before]:
        messages.append(Message(role="user", text=_hinted(each.question, each.hints)))
        messages.append(Message(role="assistant", text=each.reply or "…"))
    messages.append(replace(turn.asked, text=_hinted(turn.question, hints(table))))
    settings = {**request.settings, "grammar": _grammar(turn, examples)}
    if turn.results:  # told of its error, the model writes the same again
        settings |= {"temperature": 0.8, "seed": len(turn.results)}
    return CodeRequest(
        messages=tuple(messages),
        instructions="\n\n".join(filter(None, [instructions, _TASK, surroundings(turn)])),
        max_tokens=min(request.max_tokens, _CODE_TOKENS),
        settings=settings,
    )


def surroundings(turn: Turn) -> str:
    summary = turn.context.get("summary", "")
    notes = [summary and f"Earlier: {summary}", turn.context.get("error", ""), _others(turn)]
    tables = [in_brief(table) for table in turn.tables if table is not turn.subject]
    subject = [in_words(turn.subject)] if turn.subject else []
    return "\n".join([*(clip(each, _NOTE_CHARACTERS) for each in notes if each), *tables, *subject])


def _others(turn: Turn) -> str:
    return turn.context.get("python", "").removeprefix(HEADING).strip()


def _grammar(turn: Turn, examples: Sequence[Example]) -> str:
    table = turn.subject
    start = r"import pandas as pd\n" if "pd.to_datetime(" in hints(table) else ""
    root = rf'root ::= "```python\n{start}" code "\n```"'
    if not turn.results and not (table and table.named.relevance):
        # Words will do, but no figure about a table that nothing computed.
        root += " | [^`0-9]+" if table else " | [^`]+"
    # Another variable, or a table too wide to be listed, has keys that are not known here.
    others = set(_VARIABLE.findall(_others(turn))) & set(re.findall(r"\w+", turn.question))
    if table is None or table.more_columns or others:
        return f"{root}\n{ANY_CODE}"
    columns = [column for each in turn.tables for column in each.columns]
    labels = [label for column in columns for label in (column.name, *column.values)]
    # With no such example before it, an assignment is a slip that would spoil the user's table.
    assigns = any(" = " in each.reply for each in examples[-2:])
    return f"{root}\n{code_rules(labels, assigns=assigns)}"


def _hinted(question: str, hints: str) -> str:
    return f"{question}\nUse: {hints}" if hints else question


def _reply(turn: Turn) -> str:
    return block(turn.codes[-1]) if turn.codes else turn.answer
