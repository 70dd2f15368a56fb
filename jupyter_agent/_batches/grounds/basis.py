"""Takes the basis of each row's answer, and compares a stored one with how things are now.

A basis has a digest for each such thing, under `owner<tab>label`. An owner is a tool, or is empty
for what all rows rest on. A row's basis leaves out the tools that it did not call.

What came from a server, another program or native code has no digest. It counts by the sitting,
which is new for each attempt that does not go on from the last.
"""

import inspect
import os
import re
import sys
import types
import uuid
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ..._agents.spec import AgentSpec
from ..._core.items import ToolCall
from ..._core.record import RunRecord
from ..._core.tool import Tool, Use
from ..._reach.digests import UNREAD, UNSURE, digest
from ..._reach.hearing import PROGRAM
from ..._reach.on_disk import named_path, of_database, of_path, of_stamp
from ..._reach.packages import packages_of, version_of
from ..._reach.reach import Reach
from ..._reach.sources import source_of
from ..._runs.config import JupyterAgent
from ..._runtime.calls.bytecode import bytecode_of, steps_of
from ..._runtime.model.digests import SERVER
from ..._runtime.model.plan import Plan
from ..._runtime.run.middleware import Hook
from ...tools._python.fingerprints import ABSENT, compiled
from ..definition import configured
from .reads import Reads
from .variables import inside, with_members

Basis = Mapping[str, str]
Drift = Mapping[str, Sequence[Sequence[str]]]
"""The digests that a thing has had before and after the attempts during which it changed.

Those in one chain differ only by what the job did. A change between attempts begins another.
"""

PYTHON = sys.implementation.cache_tag
ENDPOINT = f"\t{SERVER}"
MODEL = "the configured model"
_PATH, _DATABASE, _VARIABLE = "/", "%", "="
"""Owners of files, of databases' files and, before a tool's name, of its code's variables."""
_INSIDE = "&"
"""Before the key of such a variable, that of the code and the objects in it."""
_OWN = "+"
"""Before a tool's name, the owner of what it changes itself."""
SOURCE = "#"
"""Before a key, that of the same thing with its functions' source in place of their steps."""
FORMAT = f"{SOURCE}\tformat"
"""A basis without it is from a release that knew functions by their bytecode, and saw less."""
UNSEEN, PACKAGE = "!", "@"
"""Owners of what a tool got where no job can look, and of the versions of packages."""
OF_PYTHON = f"{PACKAGE}\tthe version of Python"
_STAMP = "."
LISTING, HIDDEN_FILE = "the list of files in", "the hidden file"
"""They begin the labels of what counts only by its stamp, and has that owner."""
_MOST_READ = 100
"""A row that has read more files rests on their folders."""

_in_this_process: dict[str, Sequence[Sequence[str]]] = {}
"""The drift of the variables that tools change, since several jobs may fill one cache."""


class Verdict(NamedTuple):
    changed: tuple[str, ...] = ()
    unsure: tuple[str, ...] = ()
    """These differ too, but perhaps not in a way that bears on the answer."""
    unseen: tuple[str, ...] = ()
    """Nothing tells whether these differ."""

    @property
    def holds(self) -> bool:
        return not any(self)


class Grounds:
    """As they are when an attempt begins."""

    def __init__(
        self,
        agent: AgentSpec,
        plan: Plan,
        settings: JupyterAgent,
        last: "Grounds | None" = None,
        *,
        goes_on: bool = False,
        is_on_workers: bool = False,
        trusted: Sequence[str] = (),
    ) -> None:
        """`trusted` has the owners whose changes do not count."""
        self._job = (agent, plan, settings)
        self._is_on_workers, self._trusted = is_on_workers, trusted
        self._sitting: str = last._sitting if last and goes_on else uuid.uuid4().hex[:16]
        self.to_redo: set[str] = last.to_redo if last and goes_on else set()
        """The rows for which the person has chosen new answers on this sitting."""
        self.reads = Reads()
        self._owned: dict[str, dict[str, str]] = {"": {FORMAT: "2"}}
        self._folders: dict[str, list[Path]] = {}
        self._coders: dict[str, Tool] = {}
        self._variables: dict[str, str] = {}
        self._unread: set[str] = set()
        self._of_code: dict[tuple[str, str], Basis] = {}
        self._of_servers: dict[str, str] = {}
        """For the calls to a toolset's tools, whose names are not known yet."""
        self._functions: dict[str, list[tuple[str, Callable[..., Any]]]] = {}
        """Those that each key stands for, with their digests."""
        self._add(agent, plan, "")
        self._add_sources()
        if last:
            self._fill_in(last)
        self._known = {key: each for found in self._owned.values() for key, each in found.items()}
        self.whole = self._known | self._of_servers
        """For an answer whose calls are not known."""
        self._known[OF_PYTHON] = UNSURE + PYTHON
        for tool in self._coders.values():
            self.whole |= self._unseen(tool.name, "code that was not stored")
            self._used_by(tool, Use(everything=True, memo=self._variables))

    def of_row(self, row: RunRecord) -> Basis:
        basis, calls = dict(self._owned[""]), list(row.all_calls())
        for call in calls:
            if coder := self._coders.get(call.name):
                basis |= self._of_models_code(coder, call, row)
            else:
                basis |= self._owned.get(call.name, self._of_servers)
            basis |= {key: self.now(key) for key in self._paths_of(call)}
        basis |= {key: self.now(key) for key in self._read_by(row)}
        for name, source in sorted(self.reads.sources_of(row.id)):
            if not any(key.startswith(_got_by(name)) for key in basis):  # one reason is enough
                basis |= self._unseen(name, source)
        for name, tool in self._coders.items():
            made = [call.arguments for call in calls if call.name == name]
            words = " ".join(getattr(i, "text", "") for i in row.items if i.type != "tool_result")
            use = Use(words=words, calls=made, earlier_calls=made, memo=self._variables)
            found = self._used_by(tool, use)
            self._known |= found
            basis |= found | self._inside(
                found, set(re.findall(r"\w+", " ".join(str(each.get("code")) for each in made)))
            )
        return basis

    def judge(self, basis: Basis, drift: Drift, *, has_crashed: bool) -> Verdict:
        """After a crash, nothing tells what the tools themselves had changed."""
        is_recompiled = OF_PYTHON in basis and basis[OF_PYTHON] != self.now(OF_PYTHON)
        doubts_all = has_crashed or is_recompiled
        changed: dict[str, None] = {}
        unsure: dict[str, None] = {}
        unseen: dict[str, None] = {}
        for key, then in self.as_compiled_here(basis).items():
            owner, _, label = key.partition("\t")
            now = self.now(key)
            is_own_doing = any(then in chain and now in chain for chain in _chains(drift, key))
            if not (now == then or is_own_doing or UNREAD in now or owner in self._trusted):
                is_unsure = doubts_all or key in drift or now == ABSENT or UNSURE in then + now
                is_unsure |= FORMAT not in basis and "`" in label  # code or a variable
                (unseen if owner == UNSEEN else unsure if is_unsure else changed)[label] = None
        return Verdict(tuple(changed), tuple(unsure), tuple(unseen))

    def as_compiled_here(self, basis: Basis) -> Basis:
        """With this process's digest for the code that is the same."""
        found = {key: then for key, then in basis.items() if not key.startswith(SOURCE)}
        for key in found.keys() & self._functions.keys():
            sources = basis.get(SOURCE + key, ABSENT), self.now(SOURCE + key)
            if ABSENT not in sources:
                is_same = sources[0] == sources[1]
            else:
                is_same = FORMAT not in basis and found[key] == self.spelled(key, bytecode_of)
            found[key] = self.now(key) if is_same else found[key]
        return found

    def has_code(self, key: str) -> bool:
        return key in self._functions

    def spelled(self, key: str, form: Callable[[Any], Any], digests: str | None = None) -> str:
        """Its digests, with each function in another form."""
        digests = self.now(key) if digests is None else digests
        for steps, function in self._functions.get(key, ()):
            digests = digests.replace(steps, digest(form(function)), 1)
        return digests

    def renewed(self, basis: Basis) -> Basis:
        owners = {key.partition("\t")[0] for key in basis}
        added = (key for owner in owners for key in self._owned.get(owner, ()))
        return {key: self.now(key) for key in (*basis, *added)}

    def completed(self, basis: Basis) -> Basis:
        """An older release's that holds, with what that release did not see."""
        added = {key: each for key, each in self.renewed(basis).items() if key != ENDPOINT}
        return {**added, **self._inside(basis), **self.as_compiled_here(basis)}

    def drift(self, so_far: Drift) -> Drift:
        """With what has changed since the attempt began."""
        end, drift = Grounds(*self._job), dict(so_far)
        for key in {each for each in (*self._known, *end.whole) if not each.startswith(UNSEEN)}:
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
                if getattr(source, "is_remote", False):
                    self._of_servers |= self._unseen("", "an MCP server")
            elif isinstance(given, AgentSpec):
                self._add(given, given._plan(self._job[2]), source.name)
            elif source.fingerprint:
                self._coders[source.name] = source
            else:
                self._reach(source.name, source.name, getattr(given, "rests_on", None) or given)
                self._add_code(source.name, inspect.unwrap(given) if callable(given) else None)
                if getattr(given, "rests_on", None) or (self._is_on_workers and source.portable):
                    self._owned[source.name] |= self._unseen(source.name, PROGRAM)

    def _reach(self, owner: str, label: str, value: Any, used: Sequence[str] = ()) -> None:
        reach, found = Reach(label, value, ("list_tools", *used)), self._owned.setdefault(owner, {})
        for whose, digests in ((owner, reach.digests), (_OWN + owner, reach.own_digests)):
            for name, each in digests.items():
                key = f"{whose}\t`{name}`"
                found[key] = found.get(key, "") + each
                if whose == owner and name in reach.functions:
                    self._functions.setdefault(key, []).extend(reach.functions[name])
        found |= self._of_packages(label, reach)
        found |= {OF_PYTHON: UNSURE + PYTHON} if reach.functions else {}
        found |= self._unseen(label, f"`{reach.unread[0]}`") if reach.unread else {}
        found |= {_key(_DATABASE, path): of_database(path) for path in reach.databases}
        self._folders.setdefault(owner, []).extend(reach.folders)

    def _add_code(self, name: str, function: Any) -> None:
        """A tool's own code counts even in a package, which may change under the same version."""
        code, found = digest(steps_of(function)), self._owned[name]
        if hasattr(function, "__code__") and not any(code in each for each in found.values()):
            key = f"{name}\tthe code of `{name}`"
            found |= {key: code, OF_PYTHON: UNSURE + PYTHON}
            self._functions[key] = [(code, function)]

    def _add_sources(self) -> None:
        for found in self._owned.values():
            for key in found.keys() & self._functions.keys():
                if all(source_of(function) for _, function in self._functions[key]):
                    found[SOURCE + key] = self.spelled(key, source_of, found[key])

    def _of_packages(self, name: str, reach: Reach) -> dict[str, str]:
        versions, unseen = packages_of(reach.code.modules, reach.code.names)
        found = {f"{PACKAGE}\tthe version of `{n}`": UNSURE + each for n, each in versions.items()}
        return found | (self._unseen(name, f"`{unseen[0].lstrip('_')}`") if unseen else {})

    def _of_models_code(self, tool: Tool, call: ToolCall, row: RunRecord) -> Basis:
        if tool.namespace is None or tool.is_confined or row.in_sandbox:
            return self._unseen(tool.name, "code that ran elsewhere")
        if (key := (tool.name, str(call.arguments.get("code")))) not in self._of_code:
            found: dict[str, str] = {}
            for code in compiled([call.arguments]):
                function = types.FunctionType(code, tool.namespace())
                found |= self._of_packages(tool.name, Reach("", function, takes_digests=False))
            self._of_code[key] = found
        return self._of_code[key]

    def _unseen(self, name: str, source: str) -> dict[str, str]:
        return {_got_by(name) + source: self._sitting}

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
        files = [Path(path) for path, kind in read.items() if kind == "file"]
        files = [each for each in files if each.is_file() or not each.exists()]
        if len(files) > _MOST_READ:
            files = list(dict.fromkeys(each.parent for each in files))
        keys = [_key(_PATH, each) for each in files]
        for path, kind in read.items():
            if kind == "database":
                keys.append(_key(_DATABASE, path))
            elif kind != "file" and not row.in_sandbox:  # whose own scratch folder it lists
                start = LISTING if kind == "listing" else HIDDEN_FILE
                keys.append(f"{_STAMP}\t{start} `{os.path.relpath(path)}`")
        return keys

    def _used_by(self, tool: Tool, use: Use) -> dict[str, str]:
        found = tool.fingerprint(replace(use, reads_schemas=False)) if tool.fingerprint else {}
        return {f"{_VARIABLE}{tool.name}\t`{name}`": UNSURE + each for name, each in found.items()}

    def _inside(self, keys: Iterable[str], words: Container[str] = ()) -> dict[str, str]:
        found = {}
        for owner, _, label in (each.partition("\t") for each in keys):
            if owner.startswith(_VARIABLE) and (tool := self._coders.get(owner[1:])):
                value = tool.namespace().get(label[1:-1]) if tool.namespace else None
                for name in with_members(label[1:-1], value, words):
                    if self.now(key := f"{_INSIDE}{owner}\t`{name}`") != ABSENT:
                        found[key] = self.now(key)
                    found |= self._unseen(tool.name, f"`{name}`") if key in self._unread else {}
        return found

    def now(self, key: str) -> str:
        if key not in self._known:
            owner, _, label = key.partition("\t")
            if owner == _PATH:
                self._known[key] = UNSURE + of_path(Path(label[1:-1]))
            elif owner == _STAMP:
                self._known[key] = of_stamp(Path(label.partition("`")[2][:-1]))
            elif owner == UNSEEN:
                self._known[key] = self._sitting
            elif owner == PACKAGE:
                self._known[key] = UNSURE + version_of(label.split("`")[1])
            elif owner == _DATABASE:
                self._known[key] = of_database(Path(label[1:-1]))
            elif owner.startswith(_VARIABLE) and (tool := self._coders.get(owner[1:])):
                call = {"code": label[1:-1].partition(".")[0]}
                self._known |= self._used_by(tool, Use(calls=[call], memo=self._variables))
            elif owner.startswith(_INSIDE) and (tool := self._coders.get(owner[2:])):
                space = tool.namespace() if tool.namespace else {}
                digests, functions, is_doubtful = inside(space, label[1:-1])
                self._unread.update([key] * is_doubtful)
                self._known[key] = digests or ABSENT
                self._functions |= {key: list(functions)} if functions else {}
        return self._known.get(key, ABSENT)


def _key(owner: str, path: str | Path) -> str:
    return f"{owner}\t`{os.path.relpath(path)}`"


def _got_by(name: str) -> str:
    who = f"`{name.partition('.')[0]}`" if name else "a tool"
    return f"{UNSEEN}\twhat {who} got from "


def _chains(drift: Drift, key: str) -> list[Sequence[str]]:
    return [*drift.get(key, ()), *_in_this_process.get(key, ())]
