"""What a tool or middleware can reach: the user's code, variables and files, and packages."""

import contextlib
import datetime as dt
import dis
import enum
import functools
import importlib.util
import inspect
import os
import re
import sys
import time
import types
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path, PurePath
from typing import Any

import xxhash

from ..._runtime.calls.bytecode import LOADS, codes_in, steps_of, texts_in
from ..._values.credentials import is_secret_name
from ..._values.databases import NotRead, as_database
from ..._values.databases.sqlite import SQLite
from ..._values.literals import DICTS, is_a, is_lazy_import, scalar
from ..._values.tables import as_table
from ...tools._python.fingerprints import of_variable
from ..definition import digest
from ..sources import tree_of
from .credentials import is_credential, without_credentials
from .members import Member, Members
from .objects import (
    CONTAINERS,
    attributes,
    in_order,
    is_users,
    is_users_class,
    is_users_function,
    pickled,
    subclassed_in,
    wrapped_by,
)
from .on_disk import LIBRARIES, UNREAD, UNSURE, named_path, of_path
from .packages import REMOTE
from .writes import Mark, read_by, written_by

_MOST_MEMBERS, _MOST_LEVELS = 100, 40
_ADDRESS = re.compile(r"(?!http|file|sqlite)[a-z][\w+]*://")
_CODE = (types.FunctionType, types.MethodType, functools.partial, type)
_REFLECTING = {"getattr", "vars", "__dict__", "attrgetter", "methodcaller", "getmembers"}
_PERHAPS: Mark = ("perhaps", "")
_YEAR = 365 * 86_400
_MADE_ANEW = re.compile(r"\d{4}-?\d\d-?\d\d|[0-9a-f]{8}|\btmp\w{8}\b")
"""A date, a random id or a temporary file's name, which a restart may well change."""

Trail = tuple[Mark, ...]
"""The names by which a value was reached from a function."""


class Reach:
    """`used` has the methods that are called from outside. With None, all members count."""

    def __init__(
        self, label: str, value: Any, used: Iterable[str] | None = (), *, takes_digests: bool = True
    ) -> None:
        self._takes_digests, self._takes_all = takes_digests, used is None
        self._found: list[tuple[str, Trail, str]] = []
        self._folders: list[tuple[Trail, Path]] = []
        self.databases: list[Path] = []
        self._seen: dict[Hashable, tuple[str, int, Any]] = {}
        """Each object's first label, and how many others had that label before it."""
        self._labels = Counter[str]()
        self.functions: dict[str, list[tuple[str, types.FunctionType]]] = {}
        """With their digests, by label."""
        self._steps = functools.cache(lambda function: digest(steps_of(function)))
        self.unread: list[str] = []
        """The labels of what could not be read, and so may change unseen."""
        self._parsed: set[types.CodeType] = set()
        self._written: set[Mark] = set()
        self._loaded: set[Mark] = set()
        self.modules: set[str] = set()
        """The dotted names of what it uses that is not the user's own Python."""
        self._imported: set[str] = set()
        self.names = {"__call__", "__getitem__", "__getattr__", "__init__", *(used or ())}
        """All that its code has."""
        self._members = Members(self._is_copy)
        self._left: list[tuple[str, list[Any], Trail]] = []
        """What tables and large containers hold besides data."""
        self._opened: set[tuple[Trail, int]] = set()
        self._visit(label, value, (), 0)
        while (
            self._visit_members(self._members.take(self.names))
            or self._visit_left()
            or self._visit_reflected()
        ):
            pass
        for owner, names in self._members.taken.items():  # so that a new member shows
            names = [name for name in names if ("member", name) not in self._written]
            listed = names if isinstance(owner, enum.EnumType) else sorted(names)
            marks = (_PERHAPS,) if self.names & _REFLECTING else ()
            self._found.append((f"{owner.__name__}.*", marks, digest(listed)))

    @property
    def digests(self) -> dict[str, str]:
        """By the names that a message gives them, without what the code itself changes."""
        found: dict[str, str] = {}
        for label, trail, each in self._found:
            if self._written.isdisjoint(trail):
                found[label] = found.get(label, "") + UNSURE * (_PERHAPS in trail) + each
        return found

    @property
    def own_digests(self) -> dict[str, str]:
        """Of the variables that the code changes and also reads, each as a whole."""
        parts: dict[str, list[str]] = {}
        for mark in sorted(each for each in self._written if each[0] != "file"):
            held = [(trail, each) for _, trail, each in self._found if mark in trail]
            if mark in self._loaded or any(self._loaded.intersection(t) for t, _ in held):
                parts.setdefault(mark[1], []).extend(each for _, each in held)
        return {
            name: UNREAD if UNREAD in found else UNSURE + digest(found)
            for name, found in parts.items()
        }

    @property
    def folders(self) -> list[Path]:
        return [path for trail, path in self._folders if self._written.isdisjoint(trail)]

    def _visit_members(self, due: list[Member], *marks: Mark) -> bool:
        for owner, name, member, _ in due:
            trail = (("member", name), ("variable", name), *marks)
            self._visit(f"{owner.__name__}.{name}", member, trail, 0)
        return bool(due)

    def _visit_reflected(self) -> bool:
        """Code that calls `getattr` may reach any member."""
        reflects = self._takes_all or bool(self.names & _REFLECTING)
        return reflects and self._visit_members(self._members.take_the_rest(), _PERHAPS)

    def _is_copy(self, one: type, other: type) -> bool:
        return self._takes_all or Reach("", one, None).digests == Reach("", other, None).digests

    def _visit_left(self) -> bool:
        due, self._left = self._left, []
        for label, values, trail in due:
            kinds: dict[type, list[Any]] = {}
            for each in values:
                kinds.setdefault(type(each), []).append(each)
            for kind, alike in kinds.items():
                self._note_home(alike[0])
                if issubclass(kind, _CODE) or wrapped_by(alike[0]):
                    for each in alike:
                        self._visit(label, each, trail, 0)
                elif is_users_class(kind):
                    self._members.note(kind)
                    new = [each for each in alike if (trail, id(each)) not in self._opened]
                    self._opened.update((trail, id(each)) for each in new)  # one may hold another
                    self._visit(label, list(map(_state_of, new)), trail, 0)
                else:
                    self._of_library(label, alike, trail)
        return bool(due)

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
        if kind is str or issubclass(kind, PurePath):
            self._note_path(text := str(value), trail)
            return UNSURE * bool(_MADE_ANEW.search(text[:1000])) + of_variable("", value), []
        if kind in (int, bytes) or scalar(value):
            return UNSURE * _may_be_the_clock(value) + of_variable("", value), []
        if isinstance(database := as_database(value), SQLite):
            return self._of_database(database) if self._takes_digests else "", []
        self._note_home(value)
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
            parts = [*self._reached_by(value), *_named(label, added, trail, "{}.{}")]
            return self._steps(value), parts
        if is_owner:
            return digest(value.__name__), []
        if inner := wrapped_by(value):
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
            held = _held_by(value) | vars(value)
            held.pop("__class__", None)
            ids = (repr(each) if scalar(each) else id(each) for each in held.values())
            key = (id(value.__globals__), value.__qualname__, self._steps(value), *ids)
        if key in self._seen:
            place = self._seen[key][:2]
            return "" if place == (label, 0) else digest(place)
        self._seen[key] = label, self._labels[label], value
        self._labels[label] += 1
        return None

    def _container(self, label: str, value: Any, trail: Trail) -> tuple[str, list[Any]]:
        if len(value) > _MOST_MEMBERS or isinstance(value, set | frozenset):
            return self._in_bulk(label, value, trail)
        if not isinstance(value, DICTS):
            return str(len(value)), [(label, each, trail) for each in value]
        keys, entries = self._of_data(label, list(value), trail), without_credentials(value)
        if all(type(key) is str and key.isidentifier() for key in value):
            return keys, [(f"{label}[{k!r}]", entries[k], (*trail, ("member", k))) for k in entries]
        self._note_subclasses(list(value))
        return keys, [(label, each, trail) for each in entries.values()]

    def _in_bulk(self, label: str, value: Any, trail: Trail) -> tuple[str, list[Any]]:
        members = list(value.values() if isinstance(value, DICTS) else value)
        for each in {type(each): each for each in members}.values():
            self._note_home(each)
        if not self._takes_digests:
            return "", [(label, each, trail) for each in members if is_users_function(each)]
        extras = (_extras_of(e) for e in self._note_subclasses(value) if isinstance(e, DICTS))
        return self._of_data(label, [value, list(filter(None, extras))], trail), []

    def _note_subclasses(self, container: Any) -> list[Any]:
        found = list(subclassed_in(container))
        for kind in sorted(set(map(type, found)), key=lambda each: each.__qualname__):
            self._members.note(kind)
        return found

    def _of_data(self, label: str, value: Any, trail: Trail) -> str:
        left: list[Any] = []
        found = of_variable("", value, left) if self._takes_digests else ""
        self._leave(label, left, trail)
        return found

    def _leave(self, label: str, left: list[Any], trail: Trail) -> None:
        if values := in_order(left):
            self._left.append((label.removesuffix("[...]") + "[...]", values, trail))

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
            return digest(value.__name__)
        if not (isinstance(value, Iterator) or "random" in type(value).__module__):
            held = (*trail, *(("holder", name) for _, name in trail))
            with contextlib.suppress(Exception):  # a lock or a connection has no content to compare
                self._found.append((label, held, UNSURE + pickled(value, left := list[Any]())))
                self._leave(label, left, held)
        return type(value).__name__

    def _reached_by(self, function: types.FunctionType) -> Iterator[tuple[str, Any, Trail]]:
        code, space = function.__code__, function.__globals__
        reached: dict[str, Any] = {}
        for inner in codes_in(code):
            self.names.update(inner.co_names)
            for each in dis.get_instructions(inner):
                if each.opname in LOADS and each.argval in space:
                    reached[each.argval] = space[each.argval]
                elif each.opname == "IMPORT_NAME":
                    self._note_import(each.argval)
            for text in inner.co_consts:
                if type(text) is str and text.strip("./~"):
                    self._note_path(text, ())
        reached |= _held_by(function)
        if code not in self._parsed:
            self._parsed.add(code)
            self._parse(code, reached)
        for name, value in reached.items():
            if not (is_credential(name, value) or name in ("__file__", "__name__")):
                yield name, value, (("variable", name),)
        yield from self._named_in_text(function, reached)

    def _parse(self, code: types.CodeType, reached: dict[str, Any]) -> None:
        try:
            tree = tree_of(code)
        except (OSError, SyntaxError):  # what it changes still shows once it has run
            self._loaded.update(("variable", name) for name in reached)
            return
        outer = {*reached, "self", "cls"}
        self._loaded.update(read_by(tree, outer))
        if code.co_name not in ("__init__", "__post_init__"):
            self._written.update(written_by(tree, outer))

    def _named_in_text(
        self, function: types.FunctionType, reached: dict[str, Any]
    ) -> Iterator[tuple[str, Any, Trail]]:
        """As in `os.environ["RATE"]` and `table.query("price < @most")`."""
        codes, space = list(codes_in(function.__code__)), function.__globals__
        used = {name for code in codes for name in code.co_names}
        given = (*(each for code in codes for each in code.co_consts), *reached.values())
        short_lists = (tuple(e) for e in given if type(e) is list and len(e) <= _MOST_MEMBERS)
        texts = dict.fromkeys(texts_in((*given, *short_lists)))
        if used & {"environ", "getenv"}:
            for name in texts:
                is_name = name.isupper() or name in os.environ  # a recording shows it
                if is_name and name.isidentifier() and not is_secret_name(name):
                    yield f"${name}", os.environ.get(name), (("member", name),)
        names = [*texts] if "globals" in used else []
        if used & {"query", "eval"}:
            names += re.findall(r"@(\w+)", " ".join(texts))
        for name in names:
            if name in space and name not in reached and not is_credential(name, space[name]):
                yield name, space[name], (("variable", name),)

    def _note_home(self, value: Any) -> None:
        if isinstance(value, types.ModuleType):
            homes = [(value.__name__, "")]
        elif type(value) is types.FunctionType:
            homes = [(value.__globals__.get("__name__", ""), value.__name__)]
        else:
            kind = value if isinstance(value, type) else type(value)
            named = [value] if inspect.isroutine(value) else kind.__mro__
            homes = [(getattr(e, "__module__", ""), getattr(e, "__name__", "")) for e in named]
        for home, name in homes:
            space = getattr(sys.modules.get(home or ""), "__dict__", {})
            if space and (not is_users(space) or _is_native(space.get("__spec__"))):
                self.modules.add(f"{home}.{name}")

    def _note_import(self, name: str, *, counts: bool = True) -> None:
        """By its files, since a function that imports it may not have run yet."""
        top, *below = name.split(".")
        with contextlib.suppress(ValueError, ImportError):
            if not (spec := importlib.util.find_spec(top)):
                return
            if not (spec.has_location and spec.origin) or spec.origin.startswith(LIBRARIES):
                self.modules.add(name)
                return
            self.modules.update([name] * _is_native(spec))
            origin = Path(spec.origin)
            if counts:
                self._note_path(
                    f"{origin.parent.joinpath(*below)}.py" if below else str(origin), ()
                )
            if top not in self._imported:
                self._imported.add(top)
                is_package = spec.submodule_search_locations
                for file in origin.parent.rglob("*.py") if is_package else [origin]:
                    self._note_imports_in(file)

    def _note_imports_in(self, file: Path) -> None:
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            for code in codes_in(compile(file.read_bytes(), file, "exec", dont_inherit=True)):
                self.names.update(code.co_names)
                for each in dis.get_instructions(code):
                    if each.opname == "IMPORT_NAME":
                        self._note_import(each.argval, counts=False)

    def _note_path(self, text: str, trail: Trail) -> None:
        if _ADDRESS.match(text):
            self.names.add(REMOTE)
        if path := named_path(text):
            trail = (*trail, ("file", text))
            if path.is_dir():
                self._folders.append((trail, path))
            else:
                self._found.append((path.name, trail, of_path(path)))


def _named(label: str, members: dict[str, Any], trail: Trail, form: str) -> list[Any]:
    return [
        (form.format(label, name), each, (*trail, ("member", name)))
        for name, each in list(members.items())
        if not is_credential(name, each)
    ]


def _held_by(function: types.FunctionType) -> dict[str, Any]:
    """Its closure and its defaults."""
    code, held = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            held[name] = cell.cell_contents
    names = code.co_varnames[: code.co_argcount]
    held |= zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return held | (function.__kwdefaults__ or {})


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


def _is_native(spec: ModuleSpec | None) -> bool:
    return str(spec and spec.origin).endswith(tuple(EXTENSION_SUFFIXES))
