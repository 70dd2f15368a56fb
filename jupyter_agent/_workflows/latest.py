"""The latest version of a workflow, which every retry runs.

A person mends a workflow in the editor or in its file, by defining a function or an agent again,
or by loading it again into the same variable. A retry takes up all of these.
"""

import inspect
import threading
from collections.abc import Mapping
from dataclasses import replace
from types import FunctionType
from typing import Any, Protocol

from .._agents.spec import AgentSpec
from .._core.tool import Tool
from .._runtime.calls.functions import options_of
from . import drafts
from .agents import check_agents
from .binding import bound
from .flow import Flow
from .format import files
from .variables import Variable, after_this_cell, variables_of
from .wrapped import refuse_superseded, superseded


class Owner(Protocol):
    _latest: "Latest"


class Latest:
    def __init__(self, flow: Flow) -> None:
        self.draft_key = drafts.key_of(flow)
        """Under which an editor keeps this workflow's unsaved edits."""
        self._is_following = False
        self._owner: list[Variable] = []
        self._source: list[Variable] = []
        self._listed: list[Variable] = []
        self._as_listed = dict(flow.agents)
        self._agents: dict[str, list[Variable]] = {}
        self._meant: set[FunctionType] = set()
        self._lock = threading.RLock()
        self.take(flow)

    def take(self, flow: Flow) -> None:
        with self._lock:
            self.flow = replace(flow, mend=self._for_click)

    def follow(self, owner: Owner, source: Any, agents: Any) -> None:
        """Without this it stays as it was made, as the stored version of a run must."""
        self._is_following = True
        self._note_superseded()

        def note() -> None:
            self._note_superseded()
            self._owner = variables_of(owner)
            self._source = variables_of(source) if isinstance(source, Mapping) else []
            self._listed = variables_of(agents) if agents else []
            self._note_agents()

        after_this_cell(note)

    def renew(self) -> Flow:
        """Takes up what has been mended. If that has problems it raises, and stays as it was."""
        with self._lock:
            if self._is_following:
                listed = self._listed_now()
                agents = self._agents_now(listed)
                refuse_superseded(agents, self._meant)
                flow = replace(self.flow, agents=agents).with_document(self._document_now())
                flow.refuse(flow.definition.problems)
                self.take(flow)
                self._as_listed = listed
                self._note_agents()
                return replace(self.flow, has_unsaved_edits=self.draft_key in drafts.read_all())
            return self.flow

    def reread(self) -> None:
        """As `renew`, for the file alone."""
        with self._lock:
            if self._is_following and self.flow.path:
                flow = self.flow.with_document(self._document_now())
                flow.refuse(flow.definition.problems)
                self.take(flow)

    def _for_click(self) -> Flow:
        """A card has no variable of its own, so it runs the workflow that has taken its place."""
        for variable in self._owner:
            if type(variable.value) is type(variable.held):
                other: Latest = variable.value._latest
                if other.flow.is_version_of(self.flow.definition, self.flow.path):
                    return bound(other.renew())
        return bound(self.renew())

    def _note_superseded(self) -> None:
        self._meant.update(old for each in self.flow.agents.values() for old in superseded(each))

    def _note_agents(self) -> None:
        self._agents = {name: variables_of(each, name) for name, each in self.flow.agents.items()}

    def _document_now(self) -> Any:
        flow = self.flow
        if flow.path:
            return files.read(flow.path) if flow.path.exists() else flow.definition.document
        for variable in self._source:
            if isinstance(now := variable.value, Mapping) and "nodes" in now:
                is_same = now is variable.held or now.get("name") == variable.held.get("name")
                return now if is_same else flow.definition.document
        return flow.definition.document

    def _listed_now(self) -> dict[str, Any]:
        """A dict that lacks some of the names is another workflow's."""
        for variable in self._listed:
            if isinstance(now := variable.value, Mapping) and now.keys() >= self._as_listed.keys():
                return check_agents(now)
        return self._as_listed

    def _agents_now(self, listed: dict[str, Any]) -> dict[str, Any]:
        changed = {n: each for n, each in listed.items() if each is not self._as_listed.get(n)}
        agents = {**self.flow.agents, **changed}
        for name, variables in self._agents.items():
            for each in variables:
                now = None if each.value is each.held else each.wrapped()
                is_meant = name not in changed or _is_version(now, changed[name])
                if is_meant and _kind(now) == _kind(self.flow.agents[name]):
                    agents[name] = now
                    break
        return agents


def _is_version(new: Any, old: Any) -> bool:
    """Of one function, wrapped alike. Else taking it could drop an approval or a decorator."""
    if not (inspect.isfunction(new) and inspect.isfunction(old)):
        return False
    is_alike = new.__code__.co_qualname == old.__code__.co_qualname
    return is_alike and (new.__name__, options_of(new)) == (old.__name__, options_of(old))


def _kind(value: Any) -> str:
    if isinstance(value, AgentSpec):
        return "agent"
    return "function" if isinstance(value, Tool) or callable(value) else ""
