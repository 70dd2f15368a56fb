"""How a node was set up when it ran, to tell whether its output is out of date."""

import asyncio
import contextlib
import functools
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..._agents.spec import AgentSpec
from ..._core.items import ToolCall
from ..._core.record import RunRecord
from ..._core.states import State
from ..._core.tool import Tool
from ..._runtime.calls.bytecode import bytecode_of, steps_of
from ..._runtime.model.digests import digest
from ..._runtime.run.execution import Execution
from ..format.definition import Definition, Node
from ..format.renaming import with_references_renamed
from .files import Files, Stamps, changed, restamped
from .named import guessed_paths, missing_paths, texts_among, whole_paths
from .readings import Reader, Reading, as_left, differing
from .usage import OWN, Usage, Used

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
    needed: Used = field(default_factory=dict)
    """By a model's code."""

    @classmethod
    def read(cls, text: str) -> Self:
        """A run from an earlier release has fewer parts, or none."""
        task, code, rest = [*text.split(" ", 2), "", ""][:3]
        return cls(task, code, *json.loads(rest or "[]"))

    def __str__(self) -> str:
        return f"{self.task} {self.code} {json.dumps([self.used, self.files, self.needed])}"


class Recipes:
    """The nodes as they are set up when an attempt begins."""

    def __init__(
        self, definition: Definition, code: Mapping[str, str], reader: Reader, watched: list[str]
    ) -> None:
        self._definition, self._code, self._reader = definition, code, reader
        self._reading, self._is_watched = reader.recent(), bool(watched)
        self.files = Files(watched)
        self._needed: dict[str, Used] = {}

    async def note(
        self, run: Execution, call: ToolCall, arguments: Any, children: list[RunRecord]
    ) -> None:
        """What a node's call has named, once that has ended in any way."""
        node = self._definition.nodes[call.name]
        usage = self._usage(node.id)
        texts = [*usage.texts, *texts_among(arguments)]
        is_elsewhere = node.source.get("isolated") or run.inherited.cluster

        def guess(began: float) -> None:
            calls = [each for child in children for each in child.all_calls()]
            texts.extend(texts_among([each.arguments for each in calls]))
            self.files.name(node.id, paths := guessed_paths(texts))
            if usage.may_write or is_elsewhere:
                self.files.note_writes([*paths, *guessed_paths(usage.written_texts)], began)
            else:
                self.files.note_edits(node.id, began)
            if children and children[-1].state is State.SUCCEEDED:
                self._needed[node.id] = self._reader.needed_by(node.agent, calls)

        with contextlib.suppress(OSError):  # what cannot be looked at was not read either
            if not (usage.is_unheard or is_elsewhere):
                self.files.name(node.id, whole_paths(texts))
            elif call.started:
                await asyncio.to_thread(guess, call.started)
            if usage.tests_paths:
                self.files.name(node.id, missing_paths(usage.texts))

    def of(self, node: str, *, has_run: bool = False) -> Recipe:
        found = self._definition.nodes[node]
        recipe = Recipe(task_of(found, self._definition), self._code.get(found.agent, ""))
        if not has_run:
            return recipe
        needed = self._needed.pop(node, {})
        return replace(recipe, used=self._used(node), files=self.files.of(node), needed=needed)

    def renewed(self, node: str, old: Recipe) -> Recipe:
        used, needed = self._used(node) if old.used else {}, self._needed_now(node, old)
        files = restamped(old.files)
        return replace(self.of(node), used=used, files=files, needed={**old.needed, **needed})

    def with_own_changes(self, node: str, old: Recipe, end: Reading, *, alone: bool) -> Recipe:
        """While an attempt has the caller's thread `alone`, nobody else can change a variable."""
        now = end.get(self._definition.nodes[node].agent, Usage()).names
        return replace(
            old,
            used=as_left(old.used, {n: now[n] for n in now if alone or n.startswith(OWN)}),
            files=self.files.with_own_writes(old.files),
            needed=as_left(old.needed, self._needed_now(node, old) if alone and end else {}),
        )

    def changes(self, node: str, old: Recipe) -> list[str]:
        """What has changed since it finished. An empty text stands for the node itself."""
        new = self.of(node)
        if old.task and (old.task != new.task or is_other_code(old.code, new.code)):
            return [""]
        found = differing(old.used, self._used(node))
        found += differing(old.needed, self._needed_now(node, old))
        names = [name and f"`{name}`" for name in dict.fromkeys(found)]
        if names and old.code.partition(":")[0] != new.code.partition(":")[0]:
            names = ["the version of Python"]  # which hides whether its code has too
        return [*names, *(f"`{name}`" for name in changed(old.files))]

    def _usage(self, node: str) -> Usage:
        return self._reading.get(self._definition.nodes[node].agent, Usage())

    def _used(self, node: str) -> Used:
        """A watcher's other runs go on changing the workflow's own variables."""
        names = self._usage(node).names
        return {n: names[n] for n in names if not (self._is_watched and n.startswith(OWN))}

    def _needed_now(self, node: str, old: Recipe) -> Used:
        return self._reader.variables(self._definition.nodes[node].agent, old.needed)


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
