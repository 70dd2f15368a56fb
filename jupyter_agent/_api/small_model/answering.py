"""The request for the answer. A grammar holds the result, so the model can only word it."""

import json
import re
from dataclasses import replace

from ..._core.model import Message, ModelRequest
from .turns import Turn

_TASK = "Answer the question in one short sentence that states the result."
_EXAMPLES = (
    ("How many orders came from Spain?", "214", "214 orders came from Spain."),
    ("Which shop sells the most?", "Northgate", "Northgate sells the most."),
    ("What's the mean delay in 2019?", "7.25", "The mean delay in 2019 is 7.25."),
)


def ask_for_answer(request: ModelRequest, turn: Turn, instructions: str) -> ModelRequest:
    result = turn.results[-1].text.strip()
    result = re.sub(
        r"\d+\.\d{3,}", lambda m: f"{float(m[0]):.{2 if float(m[0]) > 10 else 4}f}", result
    )[:300]
    messages = []
    for question, value, answer in _EXAMPLES:
        messages.append(Message(role="user", text=f"{question}\nResult: {value}"))
        messages.append(Message(role="assistant", text=answer))
    messages.append(Message(role="user", text=f"{turn.question}\nResult: {result}"))
    grammar = f"root ::= {json.dumps(result, ensure_ascii=False)}"
    return replace(
        request,
        messages=tuple(messages),
        instructions=_TASK,
        tools=(),
        settings={**request.settings, "grammar": grammar},
    )
