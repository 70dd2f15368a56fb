"""A workflow's document as checked nodes and edges.

`define` never raises and imports nothing. It gives as much of the graph as makes sense, with every
problem, so that an editor can draw a workflow that is half done.
"""

import copy
import functools
import graphlib
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..._core.quota import Quota
from ..._core.text import advice, one_line
from ..._values.formats.limits import Place, Unreadable
from ..._values.secrets import NAME_IS_KEY, is_key
from .conditions import Condition
from .files import plain_copy
from .problems import Problem, choices
from .schema import check_shape
from .templates import BadTemplate, Reference, parse, references

RESERVED = ("trigger", "run", "input")
_RETRY = {"maxAttempts": 3, "delayMs": 1000, "backoff": 1}
_LONGEST_DELAY_SECONDS = 3600
_FINALLY_SECONDS = 60
"""The timeout of a `finally` node that has none, since it may begin after Stop."""


@dataclass(frozen=True, slots=True)
class Retry:
    attempts: int = 1
    delay: float = 0.0
    backoff: float = 1.0

    def wait_after(self, attempt: int) -> float:
        return min(_LONGEST_DELAY_SECONDS, self.delay * self.backoff ** (attempt - 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Node:
    id: str
    agent: str
    place: Place
    source: Mapping[str, Any]
    """Its part of the document, without any key that has a problem."""
    role: Literal["step", "compensation", "finally"]
    needs: tuple[str, ...]
    """What it waits for, be that named in the document or the node before it."""
    input: dict[str, Any]
    prompt: Any
    attach: list[Any]
    condition: Condition | None
    on_error: Literal["fail", "continue", "fallback", "compensate"]
    """What happens once the attempts are used."""
    fallback: Any
    compensate: str | None
    retry: Retry

    @property
    def quota(self) -> Quota | None:
        return Quota(**self.source["quota"]) if self.source.get("quota") else None

    def timeout(self, its_agents: float | None = None) -> float | None:
        last_resort = _FINALLY_SECONDS if self.role == "finally" else None
        return self.source.get("timeout") or its_agents or last_resort

    def references(self) -> Iterator[tuple[Place, Reference]]:
        templates = {"input": self.input, "prompt": self.prompt, "attach": self.attach}
        yield from references(templates | {"onError": {"fallback": self.fallback}}, self.place)
        for reference in self.condition.references.values() if self.condition else ():
            yield (*self.place, "if"), reference


@dataclass(frozen=True, eq=False)
class Definition:
    document: dict[str, Any]
    """JSON data, as it was written."""
    name: str
    nodes: dict[str, Node] = field(default_factory=dict)
    """By id, in the document's order, with the `finally` nodes last."""
    agents: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those that the document declares."""
    quota: Quota = field(default_factory=Quota)
    problems: list[Problem] = field(default_factory=list)

    def having(self, role: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.role == role]

    def is_output_needed(self, node: Node) -> bool:
        return "outputSchema" in node.source or node.id in self._outputs_used

    @functools.cached_property
    def _outputs_used(self) -> set[str]:
        used = (reference for node in self.nodes.values() for _, reference in node.references())
        return {each.root for each in used if each.steps[:1] == ("output",)}


def define(document: Any, given: Collection[str] = (), name: str = "workflow") -> Definition:
    """`given` names the agents that come from Python, and `name` serves if there is none."""
    problems: list[Problem] = []
    try:
        document = plain_copy(document, problems)
    except Unreadable as error:
        return Definition({}, name, problems=[Problem((), str(error))])
    problems += check_shape(document)
    if not isinstance(document, dict):
        return Definition({}, name, problems=problems)
    sound = _without(document, problems)
    agents = sound.get("agents", {})
    nodes = _Nodes(sound, [*given, *agents], problems).read()
    for agent, declared in agents.items():
        if "headers" in declared.get("settings", ()):
            message = "Headers may hold keys, and this file is stored. Make the Agent in Python."
            problems.append(Problem(("agents", agent, "settings", "headers"), message))
    name = sound.get("name", name)
    names: list[tuple[Place, str]] = [(("name",), name)]
    for node in nodes.values():
        names += [((*node.place, "id"), node.id), ((*node.place, "agent"), node.agent)]
    problems += (Problem(place, f"It {NAME_IS_KEY}") for place, each in names if is_key(each))
    named = [replace(each, node=_id_at(document, each.place)) for each in problems]
    quota = Quota(**sound.get("quota", {}))
    return Definition(document, name, nodes, agents, quota, named)


def _without(document: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    """Without the keys that are badly formed, so that the rest can be checked too."""
    if not problems:
        return document
    sound = copy.deepcopy(document)
    for place in (problem.place for problem in problems if problem.place):
        part: Any = sound.get(str(place[0]))
        if len(place) == 1 or place[0] not in ("nodes", "finally", "agents"):
            sound.pop(str(place[0]), None)
        elif part is not None and not isinstance(part[place[1]], dict):
            part[place[1]] = {}
        elif part is not None and len(place) > 2 and not (place[2] == "input" and place[3:]):
            part[place[1]].pop(place[2], None)
    return sound


def _id_at(document: Any, place: Place) -> str | None:
    if len(place) < 2 or place[0] not in ("nodes", "finally"):
        return None
    node = document[place[0]][place[1]]
    return node["id"] if isinstance(node, dict) and isinstance(node.get("id"), str) else None


class _Nodes:
    def __init__(self, document: dict[str, Any], agents: list[str], found: list[Problem]) -> None:
        self._document, self._agents, self._problems = document, dict.fromkeys(agents), found
        self._nodes: dict[str, Node] = {}

    def read(self) -> dict[str, Node]:
        listed = [
            ((section, index), source)
            for section in ("nodes", "finally")
            for index, source in enumerate(self._document.get(section, ()))
        ]
        compensations = {_handler(source).get("compensate") for _, source in listed}
        before: dict[str, tuple[str, ...]] = {"step": (), "finally": ()}
        for place, source in listed:
            role = "compensation" if source.get("id", "") in compensations else "step"
            role = "finally" if place[0] == "finally" else role
            node = self._node(source, place, role, before.get(role, ()))
            if self._is_named(node):
                self._nodes[node.id] = node
                if role in before:
                    before[role] = (node.id,)
        for node in self._nodes.values():
            self._check_links(node)
        self._check_references()
        return self._nodes

    def _complain(self, place: Place, message: str) -> None:
        self._problems.append(Problem(place, message))

    def _node(self, source: Any, place: Place, role: Any, before: tuple[str, ...]) -> Node:
        def template(*keys: str, value: Any) -> Any:
            return parse(value, (*place, *keys), self._complain)

        agent, handler = source.get("agent", ""), _handler(source)
        if "agent" in source and agent not in self._agents:
            self._complain(
                (*place, "agent"),
                f"There is no agent `{one_line(agent, 64)}`. {choices(agent, self._agents)} "
                + advice("Give it in Workflow.load(agents={...}), or declare", "Declare")
                + " it under `agents`.",
            )
        condition = None
        try:
            condition = Condition(str(source["if"])) if "if" in source else None
        except BadTemplate as error:
            self._complain((*place, "if"), str(error))
        for key in source.keys() & {"inputSchema", "outputSchema"}:
            if fault := _schema_fault(source[key]):
                self._complain((*place, key), f"This is not a JSON Schema: {fault}.")
        on_error, retry = next(iter(handler), None) or source.get("onError", "fail"), Retry()
        if on_error == "retry" or "retryConfig" in source:
            config = _RETRY | source.get("retryConfig", {})
            retry = Retry(int(config["maxAttempts"]), config["delayMs"] / 1000, config["backoff"])
        return Node(
            id=source.get("id", ""),
            agent=agent,
            place=place,
            source=source,
            role=role,
            needs=tuple(dict.fromkeys(source.get("needs", before))),
            input=template("input", value=source.get("input", {})),
            prompt=template("prompt", value=source.get("prompt")),
            attach=template("attach", value=source.get("attach", [])),
            condition=condition,
            on_error="fail" if on_error == "retry" else on_error,  # type: ignore[arg-type]
            fallback=template("onError", "fallback", value=handler.get("fallback")),
            compensate=handler.get("compensate"),
            retry=retry,
        )

    def _is_named(self, node: Node) -> bool:
        place = (*node.place, "id")
        if first := self._nodes.get(node.id):
            section, index = first.place
            self._complain(place, f"{section}[{index}] has the same id. Rename one.")
        elif node.id in RESERVED:
            self._complain(place, f"`{node.id}` is a reserved word. Choose another id.")
        elif node.id and not re.fullmatch(r"[\w-]+", node.id):
            self._complain(place, "An id takes only letters, digits, _ and -. Rename it.")
        else:
            return bool(node.id)
        return False

    def _check_links(self, node: Node) -> None:
        if node.role != "step" and "needs" in node.source:
            when = "in their order" if node.role == "finally" else "when their node has failed"
            self._complain((*node.place, "needs"), f"{node.role} nodes run {when}. Remove `needs`.")
        elif node.role == "step":
            for index, need in enumerate(node.source.get("needs", ())):
                place = (*node.place, "needs", index)
                if need not in self._nodes:
                    self._complain(place, self._no_such_node(need))
                elif (role := self._nodes[need].role) != "step":
                    self._complain(place, f"`{need}` is a {role} node. Nothing can wait for it.")
        if node.compensate is not None:
            place = (*node.place, "onError", "compensate")
            if node.compensate not in self._nodes:
                self._complain(place, self._no_such_node(node.compensate))
            elif node.role != "step":
                self._complain(place, f"A {node.role} node cannot have a compensating node.")
            elif self._nodes[node.compensate].role == "finally":
                self._complain(
                    place, f"`{node.compensate}` is under `finally`. Move it to `nodes`."
                )

    def _no_such_node(self, name: str) -> str:
        hint = choices(name, self._nodes) if len(self._problems) < 100 else ""
        return f"There is no node `{one_line(name, 64)}`. {hint}".strip()

    def _check_references(self) -> None:
        # A set of nodes is the bits of a number, since a long chain has many ancestors.
        bits = {name: 1 << index for index, name in enumerate(self._nodes)}
        earlier = dict.fromkeys(self._nodes, 0)
        order, in_cycles = self._in_order()
        for node in order:
            for need in node.needs:
                earlier[node.id] |= earlier.get(need, 0) | bits.get(need, 0)
            if node.compensate in earlier and node.compensate:
                earlier[node.compensate] |= earlier[node.id] | bits[node.id]
        so_far = 0
        for node in self._nodes.values():
            if node.role == "finally":
                earlier[node.id] = so_far
            so_far |= bits[node.id]
            for place, reference in node.references():
                is_earlier = in_cycles or bool(earlier[node.id] & bits.get(reference.root, 0))
                if fault := self._fault(node, place, reference, is_earlier):
                    self._complain(place, f"{reference}: {fault}")

    def _in_order(self) -> tuple[list[Node], bool]:
        """The steps, each after all that it needs, and whether any cycle had to be cut."""
        steps = {name: node for name, node in self._nodes.items() if node.role == "step"}
        needs = {name: [n for n in node.needs if n in steps] for name, node in steps.items()}
        for cut in range(20):
            try:
                order = list(graphlib.TopologicalSorter(needs).static_order())
            except graphlib.CycleError as error:
                cycle = error.args[1][::-1]
                # The one that looks furthest ahead, which must have said so in `needs`.
                node, need = min(itertools.pairwise(cycle), key=lambda e: steps[e[0]].place)
                needs[node].remove(need)
                self._complain(
                    (*steps[node].place, "needs"),
                    f"This is a cycle: {one_line(' waits for '.join(cycle))}. A node with no "
                    "`needs` waits for the one before it; `needs: []` waits for nothing.",
                )
            else:
                return [steps[name] for name in order], cut > 0
        return [], True

    def _fault(self, node: Node, place: Place, reference: Reference, is_earlier: bool) -> str:
        root, (first, second, *_) = reference.root, (*reference.steps, None, None)
        if root == "trigger":
            return ""
        if root == "run":
            return "" if first in ("id", "error") else "`run` has only `id` and `error`."
        if root == "input":
            if place[2] not in ("prompt", "attach"):
                return "Only `prompt` and `attach` can use the node's own input."
            known = first is None or first in node.input
            return "" if known else f"The input has no `{first}`. {choices(first, node.input)}"
        if root not in self._nodes:
            if place[2] == "if" and first is None:
                return (
                    f"There is no `{root}`. Put text in quotes, and use `trigger.` for its values."
                )
            return self._no_such_node(root)
        if first not in ("output", "error"):
            return f"A node has only `output` and `error`, as in {{{{{root}.output}}}}."
        if root == node.id:
            return "A node cannot refer to itself."
        if not is_earlier:
            fix = "Add it to `needs`." if node.role == "step" else "Use a node that runs before it."
            return f"`{node.id}` does not wait for `{root}`. {fix}"
        schema = self._nodes[root].source.get("outputSchema", {})
        is_closed = (
            schema.get("additionalProperties") is False and "patternProperties" not in schema
        )
        keys = schema.get("properties")
        if (
            first == "output"
            and is_closed
            and isinstance(keys, dict)
            and second not in (None, *keys)
        ):
            return f"The outputSchema of `{root}` has no `{second}`. {choices(second, keys)}"
        return ""


def _handler(source: Mapping[str, Any]) -> dict[str, Any]:
    on_error = source.get("onError")
    return on_error if isinstance(on_error, dict) else {}


def _schema_fault(schema: dict[str, Any]) -> str:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except (jsonschema.SchemaError, TypeError, AttributeError) as error:
        return one_line(getattr(error, "message", "`$schema` must be text"), 200)
    return ""
