"""What a tool or middleware can reach: the user's code, variables and files, and packages."""

import contextlib
import datetime as dt
import enum
import functools
import inspect
import os
import re
import time
import types
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

import xxhash

from .._runtime.calls.bytecode import steps_of
from .._values.databases import NotRead, as_database
from .._values.databases.sqlite import SQLite
from .._values.literals import DICTS, is_a, is_lazy_import, scalar
from .._values.tables import as_table
from ..tools._python.fingerprints import of_variable
from .credentials import DOUBTFUL, screened
from .digests import UNREAD, UNSURE, digest
from .members import Member, Members
from .mentions import Mentions, Trail, held_by
from .objects import (
    CONTAINERS,
    attributes,
    in_order,
    is_users_class,
    is_users_function,
    pickled,
    subclassed_in,
    wrapped_by,
)
from .on_disk import named_path, of_path
from .packages import REMOTE

_MOST_MEMBERS, _MOST_LEVELS = 100, 40
_ADDRESS = re.compile(r"(?!http|file|sqlite)[a-z][\w+]*://")
_CODE = (types.FunctionType, types.MethodType, functools.partial, type)
_YEAR = 365 * 86_400
_MADE_ANEW = re.compile(r"\d{4}-?\d\d-?\d\d|[0-9a-f]{8}|\btmp\w{8}\b")
"""A date, a random id or a temporary file's name, which a restart may well change."""


class Reach:
    """`used` has the methods that are called from outside. With None, all of a class's may be.

    Those that share a `memo` read each table and each library's object once. `parts_of` gives
    what stands for an object of a library, where the caller knows that.
    """

    def __init__(
        self,
        label: str,
        value: Any,
        used: Iterable[str] | None = (),
        *,
        takes_digests: bool = True,
        compares_classes: bool = True,
        reads_files: bool = True,
        memo: dict[int, Any] | None = None,
        parts_of: Callable[[Any], list[Any]] = lambda value: [],
    ) -> None:
        self._parts_of = parts_of
        self._reads_files, self._memo = reads_files, {} if memo is None else memo
        self._takes_digests, self._compares_classes = takes_digests, compares_classes
        self._found: list[tuple[str, Trail, str]] = []
        self._folders: list[tuple[Trail, Path]] = []
        self._texts: list[tuple[Trail, str]] = []
        self.databases: list[Path] = []
        self._seen: dict[Hashable, tuple[str, int, Any]] = {}
        """Each object's first label, and how many others had that label before it."""
        self._labels = Counter[str]()
        self.shared: set[str] = set()
        """The first labels of what is also reached in another way."""
        self.functions: dict[str, list[tuple[str, types.FunctionType]]] = {}
        """With their digests, by label."""
        self._steps = functools.cache(lambda function: digest(steps_of(function)))
        self.unread: list[str] = []
        """The labels of what could not be read, and so may change unseen."""
        self.code = Mentions(used or (), self._note_path)
        self._members = Members(self._is_copy)
        self._left: list[tuple[str, list[Any], Trail]] = []
        """What tables and large containers hold besides data."""
        self._opened: set[tuple[Trail, int]] = set()
        self._visit(label, value, (), 0)
        self._follow()
        self._list_members("{}.*", sorted)
        self._visit_possible((type,) if used is None else ())

    @property
    def digests(self) -> dict[str, str]:
        """By the names that a message gives them, without what the code itself changes."""
        found: dict[str, str] = {}
        for label, trail, each in self._found:
            if self.code.written.isdisjoint(trail):
                found[label] = found.get(label, "") + each
        return found

    @property
    def own_digests(self) -> dict[str, str]:
        """Of the variables that the code changes and also reads, each as a whole."""
        parts: dict[str, list[str]] = {}
        for mark in sorted(each for each in self.code.written if each[0] != "file"):
            held = [(trail, each) for _, trail, each in self._found if mark in trail]
            if mark in self.code.loaded or any(self.code.loaded.intersection(t) for t, _ in held):
                parts.setdefault(mark[1], []).extend(each for _, each in held)
        return {
            name: UNREAD if UNREAD in found else UNSURE + digest(found)
            for name, found in parts.items()
        }

    @property
    def folders(self) -> list[Path]:
        return [path for trail, path in self._folders if self.code.written.isdisjoint(trail)]

    @property
    def texts(self) -> list[str]:
        """Without `reads_files`, all that may lead to a file."""
        return [text for trail, text in self._texts if self.code.written.isdisjoint(trail)]

    @property
    def written_texts(self) -> list[str]:
        return [text for trail, text in self._texts if not self.code.written.isdisjoint(trail)]

    def _follow(self) -> None:
        while self._visit_members(self._members.take(self.code.names)) or self._visit_left():
            pass

    def _visit_possible(self, owners: tuple[type, ...]) -> None:
        """The members that may be used though no code names them, and all that those reach."""
        sure, self._found = self._found, []
        while self._visit_members(
            self._members.take_possible((object,) if self.code.reflects else owners)
        ):
            self._follow()
        self._list_members("dir({})", list)
        known = {(label, each) for label, _, each in sure}
        new = (each for each in self._found if each[2] and (each[0], each[2]) not in known)
        self._found = [*sure, *((label, trail, UNSURE + each) for label, trail, each in new)]

    def _list_members(self, form: str, order: Callable[[list[str]], list[str]]) -> None:
        """So that a new one shows. Only an enum's order matters."""
        listed_so_far = set()
        for owner, names in self._members.taken.items():
            names = [name for name in names if ("member", name) not in self.code.written]
            listed = order(names) if isinstance(owner, enum.EnumType) else sorted(names)
            label = form.format(owner.__name__)
            # Two of a name may differ only by what a library has added to the older since.
            self._found.append((label, (), UNSURE * (label in listed_so_far) + digest(listed)))
            listed_so_far.add(label)

    def _visit_members(self, due: list[Member]) -> bool:
        for owner, name, member, _ in due:
            self._visit(
                f"{owner.__name__}.{name}", member, (("member", name), ("variable", name)), 0
            )
        return bool(due)

    def _is_copy(self, *kinds: type) -> bool:
        if not self._compares_classes:
            return True
        one, other = (Reach("", each, None, compares_classes=False).digests for each in kinds)
        return one == other

    def _visit_left(self) -> bool:
        due, self._left = self._left, []
        for label, values, trail in due:
            kinds: dict[type, list[Any]] = {}
            for each in values:
                kinds.setdefault(type(each), []).append(each)
            for kind, alike in kinds.items():
                try:
                    self._visit_alike(label, kind, alike, trail)
                except Exception:  # its own code has raised
                    self.unread.append(label)
        return bool(due)

    def _visit_alike(self, label: str, kind: type, alike: list[Any], trail: Trail) -> None:
        self.code.note_home(alike[0])
        if issubclass(kind, _CODE) or self._parts_of(alike[0]) or wrapped_by(alike[0]):
            for each in alike:
                self._visit(label, each, trail, 0)
        elif is_users_class(kind):
            self._members.note(kind)
            new = [each for each in alike if (trail, id(each)) not in self._opened]
            self._opened.update((trail, id(each)) for each in new)  # one may hold another
            self._visit(label, list(map(_state_of, new)), trail, 0)
        else:
            self._of_library(label, alike, trail)

    def _visit(self, label: str, value: Any, trail: Trail, level: int) -> None:
        try:
            own, parts = self._read(label, value, trail) if level < _MOST_LEVELS else ("", [])
        except Exception:  # its own code has raised
            own, parts = type(value).__name__, []
            self.unread.append(label)
        self._found.append((label, trail, own))
        for name, part, way in parts:
            self._visit(name, part, way, level + 1)

    def _read(self, label: str, value: Any, trail: Trail) -> tuple[str, list[Any]]:
        """Its own digest, and the label, value and trail of each of its parts."""
        kind = type(value := value.resolve() if is_lazy_import(value) else value)
        if value is DOUBTFUL:
            self.unread.append(label)
            return "", []
        if kind is str or issubclass(kind, PurePath):
            self._note_path(text := str(value), trail)
            return UNSURE * bool(_MADE_ANEW.search(text[:1000])) + of_variable("", value), []
        if kind in (int, bytes) or scalar(value):
            return UNSURE * _may_be_the_clock(value) + of_variable("", value), []
        if isinstance(database := as_database(value), SQLite):
            return self._of_database(database) if self._takes_digests else "", []
        self.code.note_home(value)
        if is_a(value, "numpy", "ndarray") or ((table := as_table(value)) and not table.lazy):
            return self._of_data(label, value, trail), []
        if issubclass(kind, enum.Enum) and is_users_class(kind):
            self._members.note(kind)
            return digest([kind.__name__, _state_of(value)]), []
        if is_owner := kind is types.ModuleType or issubclass(kind, type):
            self._members.note(value)
        if (again := self._met_before(label, value)) is not None:
            return again, []
        if issubclass(kind, CONTAINERS):
            own, parts = self._container(label, value, trail)
            if kind not in CONTAINERS:
                self._members.note(kind)
                parts += _named(label, _extras_of(value), trail, "{}.{}")
            return own, parts
        if is_users_function(value):
            self.functions.setdefault(label, []).append((self._steps(value), value))
            added = {name: each for name, each in vars(value).items() if not name.startswith("_")}
            parts = [*self.code.reached_by(value), *_named(label, added, trail, "{}.{}")]
            return self._steps(value), parts
        if is_owner:
            return digest(value.__name__), []
        if inner := self._parts_of(value) or wrapped_by(value):
            return "", [(label, each, trail) for each in inner]
        if kind is types.SimpleNamespace or is_users_class(kind):
            self._members.note(kind)
            return kind.__name__, _named(label, attributes(value), trail, "{}.{}")
        return self._of_library(label, value, trail) if self._takes_digests else "", []

    def _met_before(self, label: str, value: Any) -> str | None:
        """Says where. A cell that was run again leaves copies of its functions and classes."""
        if type(value) is tuple:  # equal ones may be one object or two
            return None
        key: Hashable = id(self._members.original(value))
        if is_users_function(value):
            held = held_by(value) | vars(value)
            held.pop("__class__", None)
            ids = (repr(each) if scalar(each) else id(each) for each in held.values())
            key = (id(value.__globals__), value.__qualname__, self._steps(value), *ids)
        if key in self._seen:
            place = self._seen[key][:2]
            # A bound method's function has the label of its object.
            if place[0] != label and (place[0] or not is_users_function(value)):
                self.shared.add(place[0])
            return "" if place == (label, 0) else digest(place)
        self._seen[key] = label, self._labels[label], value
        self._labels[label] += 1
        return None

    def _container(self, label: str, value: Any, trail: Trail) -> tuple[str, list[Any]]:
        if len(value) > _MOST_MEMBERS or isinstance(value, set | frozenset):
            return self._in_bulk(label, value, trail)
        if not isinstance(value, DICTS):
            return str(len(value)), [(label, each, trail) for each in value]
        keys, entries = self._of_data(label, list(value), trail), screened(value, is_table=True)
        if all(type(key) is str and key.isidentifier() for key in value):
            return keys, [(f"{label}[{k!r}]", entries[k], (*trail, ("member", k))) for k in entries]
        self._note_subclasses(list(value))
        return keys, [(label, each, trail) for each in entries.values()]

    def _in_bulk(self, label: str, value: Any, trail: Trail) -> tuple[str, list[Any]]:
        members = list(value.values() if isinstance(value, DICTS) else value)
        for each in {type(each): each for each in members}.values():
            self.code.note_home(each)
        if not self._takes_digests:
            return "", [(label, each, trail) for each in members if is_users_function(each)]
        extras = (_extras_of(e) for e in self._note_subclasses(value) if isinstance(e, DICTS))
        return self._of_data(label, [value, list(filter(None, extras))], trail, value), []

    def _note_subclasses(self, container: Any) -> list[Any]:
        found = list(subclassed_in(container))
        for kind in sorted(set(map(type, found)), key=lambda each: each.__qualname__):
            self._members.note(kind)
        return found

    def _of_data(self, label: str, data: Any, trail: Trail, value: Any = None) -> str:
        """`value` is what the data was taken from."""
        read = functools.partial(of_variable, "", data)
        value = data if value is None else value
        return self._once(label, value, trail, read) if self._takes_digests else ""

    def _once(self, label: str, value: Any, trail: Trail, read: Callable[[list[Any]], str]) -> str:
        if id(value) not in self._memo:
            found = read(left := list[Any]())
            self._memo[id(value)] = found, in_order(left), value  # held, so that the id stays its
        found, values, _ = self._memo[id(value)]
        if values:
            self._left.append((label.removesuffix("[...]") + "[...]", values, trail))
        return str(found)

    def _of_database(self, database: SQLite) -> str:
        """Nothing tells which of its tables a tool reads."""
        try:
            files, in_memory = database.contents()
        except NotRead:
            return UNREAD
        self.databases += map(Path, files)
        places = [Path(each).name for each in files]
        return UNSURE + of_variable("", [*places, *map(xxhash.xxh3_64_hexdigest, in_memory)])

    def _of_library(self, label: str, value: Any, trail: Trail) -> str:
        """Such as a fitted model. One that only gives out values, as a generator does, has none."""
        if value is os.environ:  # of which only the names that the code has count
            return "environ"
        if inspect.isroutine(value):
            return digest(getattr(value, "__name__", type(value).__name__))
        if not (isinstance(value, Iterator) or "random" in type(value).__module__):
            held = (*trail, *(("holder", name) for _, name in trail))
            with contextlib.suppress(Exception):  # a lock or a connection has no content to compare
                found = self._once(label, value, held, functools.partial(pickled, value))
                self._found.append((label, held, UNSURE + found))
        return type(value).__name__

    def _note_path(self, text: str, trail: Trail) -> None:
        if _ADDRESS.match(text):
            self.code.names.add(REMOTE)
        trail = (*trail, ("file", text))
        if not self._reads_files:
            self._texts.append((trail, text))
        elif path := named_path(text):
            if path.is_dir():
                self._folders.append((trail, path))
            else:
                self._found.append((path.name, trail, of_path(path)))


def _named(label: str, members: dict[str, Any], trail: Trail, form: str) -> list[Any]:
    return [
        (form.format(label, name), each, (*trail, ("member", name)))
        for name, each in screened(members).items()
    ]


def _state_of(value: Any) -> Any:
    """An enum's values are read with its class."""
    return value.name if isinstance(value, enum.Enum) else attributes(value)


def _extras_of(container: Any) -> dict[str, Any]:
    """What it has besides its items."""
    factory = container.default_factory if isinstance(container, defaultdict) else None
    own = attributes(container) if is_users_class(type(container)) else {}
    return own | ({"default_factory": factory} if factory else {})


def _may_be_the_clock(value: Any) -> bool:
    is_recent = type(value) in (int, float) and time.time() - _YEAR < value < time.time() + _YEAR
    return is_recent or isinstance(value, dt.date)
