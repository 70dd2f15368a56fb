"""The runs that are going. Their prompts and arguments stay out, since people share a diagnosis."""

import time
from collections import Counter
from collections.abc import Iterator

from .._core.record import RunRecord
from .._core.states import CallStatus
from .._core.text import counted, one_line
from .._core.usage import spend_in_words
from .._runs.registry import runs
from .report import Row


def active_rows() -> list[Row]:
    return [_row(run._record) for run in runs() if not run.state.final]


def _row(record: RunRecord) -> Row:
    created, usage = record.created, record.usage
    agent, model = one_line(created.agent, 60), one_line(record.model, 100)
    age = time.time() - created.timestamp
    tree = list(_unfinished(record))
    tools = Counter(c.name for each in tree for c in each.calls if c.status is CallStatus.RUNNING)
    questions = sum(len(each.questions) for each in tree)
    cost = "" if usage.unpriced and not usage.usd else f", {spend_in_words(usage)}"
    details = [f"{counted(usage.requests, 'step')}, {counted(usage.tokens, 'token')}{cost}"]
    if questions:
        details.append(f"{counted(questions, 'question')} for you")
    details += [f"{counted(number, 'call')} of {name} running" for name, number in tools.items()]
    data = {
        "id": record.id,
        "agent": agent,
        "model": model,
        "state": record.state.value,
        "seconds": age,
        "requests": usage.requests,
        "tokens": usage.tokens,
        "usd": usage.usd,
        "tools": list(tools.elements()),
        "questions": questions,
    }
    summary = f"{agent} on {model}: {record.state}, started {age:,.0f} s ago"
    return Row(record.id, "note", summary, details, data=data)


def _unfinished(record: RunRecord) -> Iterator[RunRecord]:
    yield record
    for child in record.child_runs:
        if not child.state.final:
            yield from _unfinished(child)
