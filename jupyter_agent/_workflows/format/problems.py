"""What is wrong with a workflow, and where."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._values.formats.limits import Place

_LISTED = 50


@dataclass(frozen=True, slots=True)
class Problem:
    place: Place
    message: str
    node: str | None = None
    """The id of the node that it is in."""
    line: int | None = None

    def __str__(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.place)
        path = one_line("".join(steps).removeprefix("."), 120)
        node = self.node and f"node `{one_line(self.node, 64)}`"
        where = ", ".join(filter(None, [f"line {self.line}" if self.line else "", node, path]))
        return f"{where}: {self.message}" if where else self.message


class InvalidWorkflow(ConfigError):
    def __init__(self, source: str, problems: Sequence[Problem]) -> None:
        self.problems = list(problems)
        lines = [f"\n- {problem}" for problem in problems[:_LISTED]]
        if len(problems) > _LISTED:
            lines.append(f"\n- and {len(problems) - _LISTED:,} more, in this error's `problems`")
        count = "a problem" if len(problems) == 1 else f"{len(problems):,} problems"
        super().__init__(f"{source} has {count}:{''.join(lines)}")


def choices(wrong: object, known: Iterable[object]) -> str:
    """The likely meaning, or else what there is."""
    names = [str(name) for name in known]
    if str(wrong) != str(wrong).strip() and str(wrong).strip() in names:
        return "Remove the space before or after it."
    folded = {name.lower(): name for name in names[:200]}
    if near := difflib.get_close_matches(str(wrong)[:100].lower(), folded, n=1):
        return f"Did you mean `{folded[near[0]]}`?"
    return f"Choose from: {one_line(', '.join(names[:30]), 400)}." if names else "There are none."
