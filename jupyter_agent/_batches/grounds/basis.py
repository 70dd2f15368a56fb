"""Takes the basis of each row's answer, and compares a stored one with how things are now.

A basis has a digest for each such thing, under `owner<tab>label`. An owner is a tool, or is empty
for what all rows rest on. A row's basis leaves out the tools that it did not call.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ..._agents.spec import AgentSpec
from ..._core.items import ToolCall
from ..._core.record import RunRecord
from ..._core.tool import Tool, Use
from ..._runs.config import JupyterAgent
from ..._runtime.model.digests import SERVER
from ..._runtime.model.plan import Plan
from ..._runtime.run.middleware import Hook
from ...tools._python.fingerprints import ABSENT
from ..definition import configured, digest
from . import unheard
from .on_disk import UNREAD, UNSURE, matches, named_path, of_database, of_matches, of_path
from .reach import Reach
from .reads import Reads

Basis = Mapping[str, str]
Drift = Mapping[str, Sequence[Sequence[str]]]
"""The digests that a thing has had before and after the attempts during which it changed.

Those in one chain differ only by what the job did. A change between attempts begins another.
"""

ENDPOINT = f"\t{SERVER}"
MODEL = "the configured model"
_PATH, _DATABASE, _VARIABLE = "/", "%", "="
"""Owners of files, of databases' files and, before a tool's name, of its code's variables."""
_PATTERN, _OWN = "*", "+"
"""Owners of the files that may be read unheard and, before a tool's name, of what it changes."""
FOLDER = "the working folder"
_MOST_READ = 100
"""A row that has read more files rests on their folders."""

_in_this_process: dict[str, Sequence[Sequence[str]]] = {}
"""The drift of the variables that tools change, since several jobs may fill one cache."""


class Verdict(NamedTuple):
    changed: tuple[str, ...] = ()
    unsure: tuple[str, ...] = ()
    """These differ too, but perhaps not in a way that bears on the answer."""

    @property
    def holds(self) -> bool:
        return not (self.changed or self.unsure)


class Grounds:
    """As they are when an attempt begins."""

    def __init__(
        self, agent: AgentSpec, plan: Plan, settings: JupyterAgent, last: "Grounds | None" = None
    ) -> None:
        self._job = (agent, plan, settings)
        self.reads = Reads()
        self._owned: dict[str, dict[str, str]] = {}
        self._folders: dict[str, list[Path]] = {}
        self._coders: dict[str, Tool] = {}
        self._variables: dict[str, str] = {}
        self._has_programs = False
        """Whether some of its tools are those of a server that runs on this machine."""
        self.is_on_workers = False
        self.functions: list[Callable[..., Any]] = []
        """The user's, which the digests know by their bytecode."""
        self._add(agent, plan, "")
        if last:
            self._fill_in(last)
        self._known = {key: each for found in self._owned.values() for key, each in found.items()}
        self.whole: Basis = dict(self._known)
        """For an answer whose calls are not known."""
        for tool in self._coders.values():
            self._used_by(tool, Use(everything=True, memo=self._variables))

    def of_row(self, row: RunRecord) -> Basis:
        basis, calls = dict(self._owned[""]), list(_calls_in(row))
        for call in calls:
            basis |= self._owned.get(call.name, {})
            basis |= {key: self.now(key) for key in self._paths_of(call)}
        unheard_keys = _keys_of(self._unheard(row, calls))
        basis |= {key: self.now(key) for key in (*self._read_by(row), *unheard_keys)}
        for name, tool in self._coders.items():
            made = [call.arguments for call in calls if call.name == name]
            words = " ".join(getattr(i, "text", "") for i in row.items if i.type != "tool_result")
            use = Use(words=words, calls=made, earlier_calls=made, memo=self._variables)
            found = self._used_by(tool, use)
            self._known |= found
            basis |= found
        return basis

    def judge(self, basis: Basis, drift: Drift, *, has_crashed: bool) -> Verdict:
        """After a crash, nothing tells what the tools themselves had changed."""
        changed: dict[str, None] = {}
        unsure: dict[str, None] = {}
        for key, then in basis.items():
            now = self.now(key)
            is_own_doing = any(then in chain and now in chain for chain in _chains(drift, key))
            if not (now == then or is_own_doing or UNREAD in now):
                is_unsure = has_crashed or key in drift or now == ABSENT or UNSURE in then + now
                (unsure if is_unsure else changed)[key.partition("\t")[2]] = None
        return Verdict(tuple(changed), tuple(unsure))

    def renewed(self, basis: Basis) -> Basis:
        owners = {key.partition("\t")[0] for key in basis}
        added = (key for owner in owners for key in self._owned.get(owner, ()))
        return {key: self.now(key) for key in (*basis, *added)}

    def drift(self, so_far: Drift) -> Drift:
        """With what has changed since the attempt began."""
        end, drift = Grounds(*self._job), dict(so_far)
        for key in {*self._known, *end.whole}:
            if (then := self.now(key)) != (now := end.now(key)) and UNREAD not in now:
                chains = _chains(drift, key)
                begun = [each for chain in chains if then in chain for each in chain]
                others = dict.fromkeys(tuple(chain) for chain in chains if then not in chain)
                drift[key] = [*others, list(dict.fromkeys([*begun, then, now]))]
                if key.startswith(_OWN):
                    _in_this_process[key] = drift[key]
        return drift

    def _add(self, agent: AgentSpec, plan: Plan, owner: str) -> None:
        """`owner` is the sub-agent's name as a tool."""
        found = self._owned.setdefault(owner, {})
        model = [plan.model.name, configured(agent, plan)]
        found[f"{owner}\t{SERVER}"] = digest(getattr(plan.model, "endpoint", None))
        found[f"{owner}\t{MODEL}"] = digest(model)
        found[f"{owner}\tthe middleware"] = digest([type(m).__name__ for m in agent.middleware])
        for middleware in agent.middleware:
            self._reach(owner, type(middleware).__name__, middleware, get_args(Hook))
        for given, source in zip(agent.tools, agent._parts.tools, strict=False):
            if not isinstance(source, Tool):  # its tools' names are not known yet
                self._reach(owner, type(source).__name__, getattr(source, "rests_on", source))
                self._has_programs |= getattr(source, "starts_programs", False)
            elif isinstance(given, AgentSpec):
                self._add(given, given._plan(self._job[2]), source.name)
            elif source.fingerprint:
                self._coders[source.name] = source
            else:
                self._reach(source.name, source.name, getattr(given, "rests_on", None) or given)

    def _reach(self, owner: str, label: str, value: Any, used: Sequence[str] = ()) -> None:
        reach, found = Reach(label, value, ("list_tools", *used)), self._owned.setdefault(owner, {})
        for whose, digests in ((owner, reach.digests), (_OWN + owner, reach.own_digests)):
            for name, each in digests.items():
                key = f"{whose}\t`{name}`"
                found[key] = found.get(key, "") + each
        found |= {key: of_matches(_pattern_in(key)) for key in _keys_of(reach.patterns)}
        self.functions += reach.functions
        found |= {_key(_DATABASE, path): of_database(path) for path in reach.databases}
        self._folders.setdefault(owner, []).extend(reach.folders)

    def _fill_in(self, last: "Grounds") -> None:
        """A click begins an attempt on a thread that cannot use a `sqlite3` connection."""
        for owner, found in self._owned.items():
            if any(UNREAD in each for each in found.values()):
                for key, then in last._owned.get(owner, {}).items():
                    if UNREAD in found.get(key, ""):
                        found[key] = then
                    elif key.startswith(_DATABASE):
                        found[key] = of_database(Path(key.partition("\t")[2][1:-1]))

    def _paths_of(self, call: ToolCall) -> list[str]:
        """The files that its arguments name, or else its tool's folders, which it may search."""
        folders = self._folders.get(call.name, self._folders.get("", []))
        texts = [each for each in call.arguments.values() if isinstance(each, str)]
        named = (named_path(text, folder) for text in texts for folder in (Path(), *folders))
        files = [path for path in named if path and path.is_file()]
        # All that the notebook writes lands in its own folder.
        apart = [each for each in folders if not Path.cwd().is_relative_to(each.resolve())]
        return [_key(_PATH, each) for each in files or apart]

    def _read_by(self, row: RunRecord) -> list[str]:
        read = self.reads.of_row(row.id)
        files = [Path(path) for path, is_database in read.items() if not is_database]
        files = [each for each in files if each.is_file() or not each.exists()]
        if len(files) > _MOST_READ:
            files = list(dict.fromkeys(each.parent for each in files))
        databases = (_key(_DATABASE, path) for path, is_database in read.items() if is_database)
        return [*(_key(_PATH, each) for each in files), *databases]

    def _unheard(self, row: RunRecord, calls: Sequence[ToolCall]) -> Iterator[str]:
        """Patterns of the files that its calls may have read, besides those in its tools' code."""
        started = self.reads.started_by(row.id)
        yield from (pattern for tool, pattern in started if tool not in self._coders)
        for call in calls:
            is_coder = call.name in self._coders
            for text in (each for each in call.arguments.values() if isinstance(each, str)):
                yield from unheard.in_models_code(text) if is_coder else unheard.in_sql(text)
            is_function = call.name in self._owned
            if self.is_on_workers if is_function else self._has_programs and not is_coder:
                yield unheard.ANY

    def _used_by(self, tool: Tool, use: Use) -> dict[str, str]:
        found = tool.fingerprint(replace(use, reads_schemas=False)) if tool.fingerprint else {}
        return {f"{_VARIABLE}{tool.name}\t`{name}`": UNSURE + each for name, each in found.items()}

    def now(self, key: str) -> str:
        if key not in self._known:
            owner, _, label = key.partition("\t")
            if owner == _PATH:
                self._known[key] = UNSURE + of_path(Path(label[1:-1]))
            elif owner == _PATTERN:
                self._known[key] = of_matches(_pattern_in(key))
            elif owner == _DATABASE:
                self._known[key] = of_database(Path(label[1:-1]))
            elif owner.startswith(_VARIABLE) and (tool := self._coders.get(owner[1:])):
                call = {"code": label[1:-1].partition(".")[0]}
                self._known |= self._used_by(tool, Use(calls=[call], memo=self._variables))
        return self._known.get(key, ABSENT)


def _key(owner: str, path: str | Path) -> str:
    return f"{owner}\t`{os.path.relpath(path)}`"


def _keys_of(patterns: Iterable[str]) -> list[str]:
    """What is on a server is left out."""
    keys = set()
    for pattern in (each for each in patterns if each and "://" not in each):
        with contextlib.suppress(ValueError):  # it is no path, or is on another drive
            keys.add(_key(_PATTERN, os.path.expanduser(pattern)))  # noqa: PTH111
    return sorted(key.replace(f"`{unheard.ANY}`", FOLDER) for key in keys)


def _pattern_in(key: str) -> str:
    label = key.partition("\t")[2]
    return unheard.ANY if label == FOLDER else label[1:-1]


def in_words(label: str) -> str:
    """Among many files, the newest is most likely the one that has changed."""
    if label == FOLDER or unheard.ANY in label:
        found = matches(_pattern_in(f"\t{label}"))
        if newest := max(found, key=lambda each: each[1].st_mtime_ns, default=None):
            return f"{label} (its newest file is `{newest[0]}`)"
    return label


def _chains(drift: Drift, key: str) -> list[Sequence[str]]:
    return [*drift.get(key, ()), *_in_this_process.get(key, ())]


def _calls_in(run: RunRecord) -> Iterator[ToolCall]:
    yield from run.calls
    for child in run.child_runs:
        yield from _calls_in(child)
