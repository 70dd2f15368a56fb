"""Readings of what a workflow's agents use, and how two of them differ."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._core.items import ToolCall
from ..._core.tool import Use
from ..._reach.digests import UNREAD
from ...tools._python.fingerprints import of_variable
from .usage import OWN, AgentReader, Usage, Used, by_name, coders

_REST = 20
"""A reading serves the runs that start within this many times as long as it took."""

Reading = Mapping[str, Usage]
"""How things are at one moment, by agent."""


def differing(used: Used, now: Used) -> list[str]:
    known = (name for name in used if name in now and UNREAD not in used[name] + now[name])
    return [name.lstrip(OWN) for name in known if now[name] not in used[name].split()]


def as_left(used: Used, now: Used) -> Used:
    """Either will do, since a restart puts a variable back as the node found it."""
    pairs = ((name, then.split()[0], now.get(name)) for name, then in used.items())
    return {n: " ".join(dict.fromkeys((first, end))) if end else used[n] for n, first, end in pairs}


class Reader:
    """A watcher starts many runs with one, and its agents may use a large table."""

    def __init__(self, agents: Mapping[str, Any]) -> None:
        self._agents = agents
        self._latest: Reading = {}
        self._good_until = -1.0
        self.seconds = 0.0
        """That a reading takes."""

    def recent(self) -> Reading:
        if (began := time.perf_counter()) > self._good_until:
            self._latest = self.read()
            self.seconds = time.perf_counter() - began
            self._good_until = began + _REST * self.seconds
        return self._latest

    def read(self) -> Reading:
        memo: dict[int, Any] = {}
        readers = {name: AgentReader(each, memo) for name, each in self._agents.items()}
        written = {mark for each in readers.values() for mark in each.reach.code.written}
        for each in readers.values():
            each.reach.code.written |= written  # what one node fills for another is no edit
        return {name: each.usage() for name, each in readers.items()}

    def needed_by(self, agent: str, calls: Sequence[ToolCall]) -> Used:
        """The variables that a model's code has used."""
        found, memo = dict[str, str](), dict[str, str]()
        for tool in coders(self._agents.get(agent)):
            made = [each.arguments for each in calls if each.name == tool.name]
            for at, each in enumerate(made):
                use = Use(calls=[each], earlier_calls=made[:at], reads_schemas=False, memo=memo)
                found |= tool.fingerprint(use) if tool.fingerprint else {}
        return by_name(found)

    def variables(self, agent: str, names: Iterable[str]) -> Used:
        """Those as they are now."""
        spaces = [tool.namespace() for tool in coders(self._agents.get(agent)) if tool.namespace]
        found = {n: of_variable(n, space[n]) for space in spaces for n in names if n in space}
        return by_name(found)
