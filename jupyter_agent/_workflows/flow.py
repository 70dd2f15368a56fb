"""A workflow's definition, with its agents and its folder."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from .._core.errors import ConfigError, check_on_change
from .._core.graph import Graph, Step
from .._core.text import advice
from .._core.tool import Tool, ToolError
from .._runtime.cluster import check_executor
from .agents import all_misfits, check_agents
from .engine.questions import Verdicts
from .engine.readings import Reader
from .engine.workers import Delegate
from .format import files
from .format.definition import Definition, Node, define
from .format.problems import InvalidWorkflow, Problem
from .format.templates import follow


@dataclass(frozen=True, eq=False)
class Flow:
    """A definition with all that it needs to run."""

    definition: Definition
    agents: Mapping[str, Any]
    """Those that were given in Python."""
    path: Path | None
    folder: Path
    """What the paths of declared agents start from."""
    approve: str | None
    workers: Mapping[str, Tool | Delegate] = field(default_factory=dict)
    """By node, once it is `bound`."""
    executor: Any = None
    on_change: str | None = None
    code: Mapping[str, str] = field(default_factory=dict)
    """A digest of each agent, once it is `bound`."""
    reader: Reader = field(default_factory=lambda: Reader({}))
    verdicts: Verdicts = field(default_factory=Verdicts)
    mend: "Callable[[], Flow] | None" = None
    has_unsaved_edits: bool = False
    """The editor held some when this version was taken for a retry."""

    @classmethod
    def of(
        cls, document: Any, agents: Mapping[str, Any], path: Path | None, folder: Path, approve: Any
    ) -> Self:
        definition = define(document, agents, path.stem if path else "workflow")
        definition.problems.extend(all_misfits(definition, agents))
        return cls(definition, agents, path, folder, approve)

    @functools.cached_property
    def graph(self) -> Graph:
        return graph_of(self.definition)

    def mended(self) -> "Flow":
        """The latest version, bound, for a retry. It keeps the name that its runs are known by."""
        latest = self.mend() if self.mend else self
        return replace(latest, definition=replace(latest.definition, name=self.definition.name))

    def on(self, executor: Any) -> "Flow":
        return replace(self, executor=executor, mend=lambda: self.mended().on(executor))

    def is_version_of(self, other: Definition, path: Path | None) -> bool:
        """A workflow that is named after its file is still the same once that has been renamed."""
        if self.definition.name == other.name or (path and self.path == path):
            return True
        shared = self.definition.nodes.keys() & other.nodes.keys()
        is_renamed = path and "name" not in other.document and not os.path.lexists(path)
        return bool(is_renamed) and len(shared) > len(other.nodes) / 2

    def with_document(self, document: Any) -> "Flow":
        flow = Flow.of(document, self.agents, self.path, self.folder, self.approve)
        return replace(flow, executor=self.executor, on_change=self.on_change)

    def refuse(self, problems: list[Problem]) -> None:
        if problems and self.path:
            raise InvalidWorkflow(str(self.path), files.with_lines(problems, self.path))
        if problems:
            raise InvalidWorkflow("The workflow", problems)

    def check_trigger(self, trigger: Any, *, is_given: bool = True) -> None:
        """What a node with an `if` refers to may be missing on purpose."""
        problems = []
        fix = advice(" Add it to the trigger.", " Give it after the file, as NAME=VALUE.")
        for node in self.definition.nodes.values():
            for place, reference in () if node.condition else node.references():
                try:
                    if reference.root == "trigger":
                        follow(replace(reference, steps=reference.steps[:1]), lambda _: trigger)
                except ToolError as error:
                    problems.append(Problem(place, f"{error}{fix * is_given}", node.id))
        self.refuse(problems)


def load_flow(
    source: Any,
    agents: Any,
    approve: str | None,
    executor: Any,
    create: bool,
    on_change: str | None,
) -> Flow:
    agents = check_agents(agents)
    check_executor(executor)
    check_on_change(on_change)
    if approve not in (None, "ask", "auto"):
        raise ConfigError(f'approve= cannot be {approve!r}. Give "ask" or "auto".')
    path, document = None, files.with_nodes(source)
    if source is None or not isinstance(document, Mapping):
        if not isinstance(source, str | os.PathLike) or {"\n", "\0"} & set(str(source)):
            raise ConfigError("Workflow.load takes the path of a JSON or YAML file, or a dict.")
        path = Path(source).expanduser().absolute()
        if create and not path.exists() and path.suffix.lower() not in (".json", ".yaml", ".yml"):
            raise ConfigError(f"{path} cannot be made. Give a name that ends in .yaml or .json.")
        document = {"nodes": []} if create and not path.exists() else files.read(path)
    flow = Flow.of(document, agents, path, path.parent if path else Path.cwd(), approve)
    flow.refuse(flow.definition.problems)
    return replace(flow, executor=executor, on_change=on_change)


def graph_of(definition: Definition) -> Graph:
    """A definition as the graph that views draw."""
    description = definition.document.get("description")
    return Graph(
        name=definition.name,
        description=description if isinstance(description, str) else "",
        steps=tuple(map(_step, definition.nodes.values())),
    )


def _step(node: Node) -> Step:
    marks = {
        "finally": node.role == "finally",
        "undo": node.role == "compensation",
        "if": node.condition is not None,
        "retry": node.retry.attempts > 1,
        "continue": node.on_error == "continue",
        "fallback": node.on_error == "fallback",
    }
    return Step(
        id=node.id,
        agent=node.agent,
        role=node.role,
        needs=node.needs,
        compensate=node.compensate if node.role == "step" else None,
        marks=tuple(word for word, applies in marks.items() if applies),
        source=node.source,
    )
