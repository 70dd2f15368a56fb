"""How a node was set up when it ran, to tell whether its output is out of date."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..._agents.spec import AgentSpec
from ..._core.tool import Tool
from ..._runtime.calls.bytecode import bytecode_of, steps_of
from ..._runtime.model.digests import digest
from ..format.definition import Definition, Node
from ..format.renaming import with_references_renamed
from .files import Files, Stamps, changed, restamped
from .uses import Reading, Used

_DECIDING = ("agent", "input", "prompt", "attach", "if")


def code_of(agent: Any, declared: Mapping[str, Any]) -> str:
    """Digests of an agent, after the version of Python that they hold for."""
    by_steps = _digest_by(steps_of, agent, declared).partition(":")[2]
    return f"{_digest_by(bytecode_of, agent, declared)}:{by_steps}"


def _digest_by(read: Callable[[Any], Any], agent: Any, declared: Mapping[str, Any]) -> str:
    if isinstance(agent, AgentSpec):
        model, output = getattr(agent.model, "name", agent.model), agent._parts.output
        parts = [agent.instructions, model, output and output.schema]
        for tool in agent._parts.tools:
            if isinstance(tool, Tool):  # the code of our own tools changes with each release
                is_ours = str(getattr(tool.function, "__module__", "")).startswith("jupyter_agent.")
                parts += [tool.name, "" if is_ours else _digest_by(read, tool.function, {})]
    else:
        function = agent.func if isinstance(agent, functools.partial) else agent
        function = inspect.unwrap(function) if callable(function) else None
        defaults = [
            *(getattr(function, "__defaults__", None) or ()),
            *(getattr(function, "__kwdefaults__", None) or {}).values(),
        ]
        plain = [each for each in defaults if type(each) in (str, int, float, bool)]
        parts = [read(function), plain, declared.get("command")]
    return f"{sys.implementation.cache_tag}:{digest(parts)}"


def is_other_code(old: str, new: str) -> bool:
    """Another version of Python compiles the same function differently, so then nobody knows."""
    # A run from an earlier release has only the first digest, which is of the bytecode.
    is_same = [then == now for then, now in zip(old.split(":"), new.split(":"), strict=False)]
    return is_same[0] and not is_same[-1]


def task_of(node: Node, definition: Definition) -> str:
    """A digest of what the node asks of its agent. No id counts, so a rename changes nothing."""
    task = {key: node.source[key] for key in _DECIDING if key in node.source}
    for root in {reference.root for _, reference in node.references()} & definition.nodes.keys():
        task = with_references_renamed(task, root, f"@{definition.nodes[root].agent}")
    return digest(task)


@dataclass(frozen=True, slots=True)
class Recipe:
    task: str = ""
    code: str = ""
    used: Used = field(default_factory=dict)
    files: Stamps = field(default_factory=dict)

    @classmethod
    def read(cls, text: str) -> Self:
        """A run from an earlier release has fewer parts, or none."""
        task, code, rest = [*text.split(" ", 2), "", ""][:3]
        return cls(task, code, *json.loads(rest or "[]"))

    def __str__(self) -> str:
        return f"{self.task} {self.code} {json.dumps([self.used, self.files])}"


@dataclass(frozen=True)
class Recipes:
    """The nodes as they are set up when an attempt begins."""

    definition: Definition
    code: Mapping[str, str]
    reading: Reading
    files: Files

    def of(self, node: str, arguments: Any = None) -> Recipe:
        """A node that was skipped has no arguments, and has used nothing."""
        agent = self._agent_of(node)
        task = task_of(self.definition.nodes[node], self.definition)
        if arguments is None:
            return Recipe(task, self.code.get(agent, ""))
        files = self.files.of(node, self.reading.files.get(agent, ()), arguments)
        return Recipe(task, self.code.get(agent, ""), self.reading.names.get(agent, {}), files)

    def renewed(self, node: str, old: Recipe) -> Recipe:
        used = self.reading.names.get(self._agent_of(node), {}) if old.used else {}
        return replace(self.of(node), used=used, files=restamped(old.files))

    def with_own_changes(self, node: str, old: Recipe, end: Reading) -> Recipe:
        now = end.names.get(self._agent_of(node), {})
        used = {name: now.get(name, then) for name, then in old.used.items()}
        return replace(old, used=used, files=self.files.with_own_writes(old.files))

    def changes(self, node: str, old: Recipe) -> list[str]:
        """What has changed since it finished. An empty text stands for the node itself."""
        new = self.of(node)
        if old.task and (old.task != new.task or is_other_code(old.code, new.code)):
            return [""]
        found = self.reading.changes(self._agent_of(node), old.used)
        names = [name and f"`{name}`" for name in found]
        if names and old.code.partition(":")[0] != new.code.partition(":")[0]:
            names = ["the version of Python"]  # which hides whether its code has too
        return [*names, *(f"`{name}`" for name in changed(old.files))]

    def _agent_of(self, node: str) -> str:
        return self.definition.nodes[node].agent


def renamed_nodes(old: Definition, new: Definition) -> dict[str, str]:
    """From old id to new, for each node that has gone while one with the same task has come."""
    gone: dict[tuple[str, str], list[str]] = {}
    for node in (each for each in old.nodes.values() if each.id not in new.nodes):
        gone.setdefault((node.role, task_of(node, old)), []).append(node.id)
    found = {}
    for node in (each for each in new.nodes.values() if each.id not in old.nodes):
        if names := gone.get((node.role, task_of(node, new))):
            found[names.pop(0)] = node.id
    return found
