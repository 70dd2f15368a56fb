"""The helpers and variables that a node uses, to tell a retry which have changed."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ..._agents.spec import AgentSpec
from ..._core.tool import Tool
from ..._reach.digests import UNREAD
from ..._reach.reach import Reach
from ..._runtime.model.digests import digest
from ..._runtime.run.middleware import Hook

Used = Mapping[str, str]
"""A digest by the name of each helper and variable."""

_CALLED = ("list_tools", *get_args(Hook))
_REST = 20
"""A reading serves the runs that start within this many times as long as it took."""


class Reading(NamedTuple):
    """How things are at one moment, by agent."""

    names: Mapping[str, Used] = {}
    files: Mapping[str, list[str]] = {}
    """The paths that its code and variables name."""
    databases: Sequence[Path] = ()
    """Those that any agent has a connection to."""

    def changes(self, agent: str, used: Used) -> list[str]:
        now = self.names.get(agent, {})
        pairs = ((name, then, now[name]) for name, then in used.items() if name in now)
        return [name for name, then, new in pairs if then != new and UNREAD not in (then, new)]


class Reader:
    """A watcher starts many runs with one, and its agents may use a large table."""

    def __init__(self, agents: Mapping[str, Any]) -> None:
        self._agents = agents
        self._latest, self._good_until = Reading(), -1.0

    def recent(self) -> Reading:
        if (began := time.perf_counter()) > self._good_until:
            self._latest = self.read()
            self._good_until = began + _REST * (time.perf_counter() - began)
        return self._latest

    def read(self) -> Reading:
        memo: dict[int, Any] = {}
        reaches = {
            name: Reach("", each, _CALLED, reads_files=False, memo=memo, parts_of=_parts_of)
            for name, each in self._agents.items()
        }
        written = {mark for each in reaches.values() for mark in each.code.written}
        for each in reaches.values():
            each.code.written |= written  # what one node fills for another is no edit
        return Reading(
            {name: _by_name(each.digests) for name, each in reaches.items()},
            {name: list(map(str, each.files + each.databases)) for name, each in reaches.items()},
            [path for each in reaches.values() for path in each.databases],
        )


def _parts_of(value: Any) -> list[Any]:
    """What decides an agent's or a tool's output. A quota or a key does not."""
    if isinstance(value, AgentSpec):
        sources = zip(value.tools, value._parts.tools, strict=False)
        tools = (given for given, source in sources if not getattr(source, "fingerprint", None))
        own = digest([value.instructions, getattr(value.model, "name", value.model)])
        return [own, *tools, *value.middleware, value.output]
    if isinstance(value, Tool):
        return [value.rests_on or value.function]
    is_ours = type(value).__module__.startswith("jupyter_agent.")
    return list(getattr(value, "rests_on", ())) if is_ours else []


def _by_name(digests: Mapping[str, str]) -> Used:
    """The agent's own name is empty. A dict's keys are data, which is not to be stored."""
    parts: dict[str, list[str]] = {}
    for label, each in digests.items():
        parts.setdefault(label.partition("[")[0].lstrip("."), []).append(each)
    return {
        name: UNREAD if UNREAD in "".join(each) else digest(each) for name, each in parts.items()
    }
