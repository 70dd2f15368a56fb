"""A workflow as views see it."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True, slots=True)
class Step:
    id: str
    agent: str
    role: Literal["step", "compensation", "finally"]
    needs: tuple[str, ...]
    compensate: str | None
    marks: tuple[str, ...]
    """A word for each way in which it differs from a plain node, such as "if" or "retry"."""
    source: Any = field(compare=False)
    """Its part of the document."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Graph:
    name: str
    description: str
    steps: tuple[Step, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Field:
    """One setting in the editor, as text."""

    key: str
    label: str
    text: str
    kind: Literal["line", "text", "yaml", "choice"] = "line"
    choices: tuple[str, ...] = ()
    hint: str = ""
    """An example, for while it is empty."""
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Fault:
    key: str
    """Of the node that it is in, or empty."""
    message: str


@dataclass(frozen=True, kw_only=True)
class Sketch:
    """A workflow that is being edited. A node has a key, which stays when its id changes."""

    graph: Graph
    keys: tuple[str, ...]
    """One for each of `graph.steps`."""
    agents: tuple[str, ...]
    faults: tuple[Fault, ...]
    file_name: str
    is_saved: bool
    has_edits: bool
    can_undo: bool
    can_redo: bool


@dataclass(frozen=True, slots=True)
class Loss:
    """What saving would overwrite."""

    message: str
    token: str
    """Agrees to the loss of that content, and of no other."""


def how_to_resume(run_id: str, *, is_stored: bool) -> str:
    when = "also after a restart" if is_stored else "until the kernel restarts"
    return f'To go on from here, {when}, call `run(resume="{run_id}")` on the workflow.'
