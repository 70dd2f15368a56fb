"""Puts what all rows share in the instructions, which is where providers' caches begin."""

from dataclasses import replace

from ..._runtime.model.plan import Plan
from ..rows import Rows

_WORTH_CACHING = 2000
"""In characters. Providers cache nothing much shorter, so such a prompt is sent as written."""


def with_task(plan: Plan, rows: Rows, opening: str, closing: str) -> Plan:
    task = f"{opening}\n<task>\n{rows.template}\n</task>\n{closing}"
    return replace(plan, instructions="\n\n".join(filter(None, [plan.instructions, task])))


def shared_first(plan: Plan, rows: Rows) -> Plan | None:
    """The plan for rows that send only their cells, if that is worth it.

    Middleware and tools that read the prompt must get all of it.
    """
    if len(rows.template) < _WORTH_CACHING or plan.tools or plan.middleware:
        return None
    closing = "The user sends what each name in braces stands for, in a tag of that name."
    return with_task(plan, rows, "Do this task:", closing)
