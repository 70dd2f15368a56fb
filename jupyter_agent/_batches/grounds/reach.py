"""What a tool or middleware can reach: the user's code, variables and files, and packages."""

import contextlib
import datetime as dt
import dis
import functools
import importlib.util
import inspect
import os
import re
import sys
import time
import types
from collections.abc import Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path, PurePath
from typing import Any

import xxhash

from ..._runtime.calls.bytecode import LOADS, bytecode_of, codes_in, texts_in
from ..._values.credentials import is_secret_name
from ..._values.databases import NotRead, as_database
from ..._values.databases.sqlite import SQLite
from ..._values.literals import DICTS, is_a, is_lazy_import, scalar
from ..._values.tables import as_table
from ...tools._python.fingerprints import of_variable
from ..definition import digest
from ..sources import tree_of
from .objects import attributes, in_order, pickled
from .on_disk import LIBRARIES, UNREAD, UNSURE, named_path, of_path
from .packages import REMOTE
from .writes import Mark, read_by, written_by

_MOST_MEMBERS, _MOST_LEVELS = 100, 40
_ADDRESS = re.compile(r"(?!http|file|sqlite)[a-z][\w+]*://")
_CODE = (types.FunctionType, types.MethodType, functools.partial, type)
_YEAR = 365 * 86_400
_MADE_ANEW = re.compile(r"\d{4}-?\d\d-?\d\d|[0-9a-f]{8}|\btmp\w{8}\b")
"""A date, a random id or a temporary file's name, which a restart may well change."""

Trail = tuple[Mark, ...]
"""The names by which a value was reached from a function."""


class Reach:
    """`used` has the methods that are called from outside."""

    def __init__(
        self, label: str, value: Any, used: Iterable[str] = (), *, takes_digests: bool = True
    ) -> None:
        self._takes_digests = takes_digests
        self._found: list[tuple[str, Trail, str]] = []
        self._folders: list[tuple[Trail, Path]] = []
        self.databases: list[Path] = []
        self._seen: dict[int, Any] = {}
        self.functions: dict[str, list[types.FunctionType]] = {}
        """By the name of the digest that has their bytecode."""
        self.steady: dict[str, str] = {}
        """For a large container's digest, one that does not tell a cell's code from a file's."""
        self._parsed: set[types.CodeType] = set()
        self._written: set[Mark] = set()
        self._loaded: set[Mark] = set()
        self.modules: set[str] = set()
        """The dotted names of what it uses that is not the user's own Python."""
        self._imported: set[str] = set()
        self.names = {"__call__", "__getitem__", "__getattr__", "__init__", *used}
        """All that its code has."""
        self._members: list[tuple[str, str, Any]] = []
        """Of the user's classes and modules. One counts only once some code has named it."""
        self._left: list[tuple[str, list[Any], Trail]] = []
        """What large containers hold besides data. It comes last, so that its own names count."""
        self._opened: set[tuple[Trail, int]] = set()
        self._visit(label, value, (), 0)
        self._visit_members()
        while self._left:
            self._visit_left(*self._left.pop(0))
            self._visit_members()

    @property
    def digests(self) -> dict[str, str]:
        """By the names that a message gives them, without what the code itself changes."""
        found: dict[str, str] = {}
        for label, trail, each in self._found:
            if self._written.isdisjoint(trail):
                found[label] = found.get(label, "") + each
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

    def _visit_members(self) -> None:
        while named := [each for each in self._members if each[0] in self.names]:
            self._members = [each for each in self._members if each[0] not in self.names]
            for name, where, member in named:
                self._visit(where, member, (("member", name), ("variable", name)), 0)

    def _visit_left(self, label: str, values: list[Any], trail: Trail) -> None:
        kinds: dict[type, list[Any]] = {}
        for each in values:
            if (trail, id(each)) not in self._opened:  # they may hold each other
                kinds.setdefault(type(each), []).append(each)
        self._opened.update((trail, id(each)) for each in values)
        for kind, alike in kinds.items():
            self._note_home(alike[0])
            if issubclass(kind, _CODE):
                for each in alike:
                    self._visit(label, each, trail, 0)
            elif _is_users_class(kind):
                self._note_members(kind)
                self._visit(label, list(map(attributes, alike)), trail, 0)
            else:
                with contextlib.suppress(Exception):  # they have no content to compare
                    self._of_library(label, alike, trail)

    def _visit(self, label: str, value: Any, trail: Trail, level: int) -> None:
        try:
            own, parts = self._read(label, value, trail) if level < _MOST_LEVELS else ("", [])
        except Exception:  # a connection or a lock, which has no content to compare
            own, parts = type(value).__name__, []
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
            return of_variable("", value) if self._takes_digests else "", []
        if id(value) in self._seen and kind is not tuple:  # equal tuples may be one object or two
            return "", []
        self._seen[id(value)] = value
        if issubclass(kind, (*DICTS, list, tuple, set, frozenset)):
            return self._container(label, value, trail)
        if kind is types.FunctionType and _is_users(value.__globals__):
            self.functions.setdefault(label, []).append(value)
            return digest(bytecode_of(value)), list(self._reached_by(value))
        if kind is types.ModuleType or issubclass(kind, type):
            self._note_members(value)
            return digest(value.__name__), []
        if inner := _wrapped_by(value):
            return "", [(label, each, trail) for each in inner]
        if kind is types.SimpleNamespace or _is_users_class(kind):
            self._note_members(kind)
            return kind.__name__, _named(label, attributes(value), trail, "{}.{}")
        return self._of_library(label, value, trail) if self._takes_digests else "", []

    def _container(self, label: str, value: Any, trail: Trail) -> tuple[str, list[Any]]:
        if len(value) > _MOST_MEMBERS or isinstance(value, set | frozenset):
            return self._in_bulk(label, value, trail)
        if not isinstance(value, DICTS):
            return str(len(value)), [(label, each, trail) for each in value]
        keys = of_variable("", list(value))
        if all(type(key) is str and key.isidentifier() for key in value):
            return keys, _named(label, value, trail, "{}[{!r}]")
        return keys, [(label, each, trail) for key, each in value.items() if not _is_key(key, each)]

    def _in_bulk(self, label: str, value: Any, trail: Trail) -> tuple[str, list[Any]]:
        """Its plain data is read at once. Code and other objects are followed at any depth."""
        members = list(value.values() if isinstance(value, DICTS) else value)
        kinds = set(map(type, members))
        for each in {type(each): each for each in members}.values():
            self._note_home(each)
        own = {k for k in kinds if k is not types.FunctionType and _is_users_class(k)}
        for kind in sorted(own, key=lambda each: each.__qualname__):
            self._note_members(kind)
        states = [getattr(each, "__dict__", 0) for each in members if type(each) in own]
        functions = [each for each in members if type(each) is types.FunctionType]
        if isinstance(value, set | frozenset):  # whose order differs between kernels
            states = sorted(of_variable("", each) for each in states)
            functions.sort(key=lambda each: each.__qualname__)
        parts = [(label, each, trail) for each in functions]
        if not self._takes_digests:
            return "", parts
        left: list[Any] = []
        whole = steady = of_variable("", [value, states], left)
        if any(type(each) is not list or each for each in left):
            self.steady[whole := of_variable("", [value, states])] = steady
            read = [each for each in members if type(each) in own and hasattr(each, "__dict__")]
            others = in_order(left, {*map(id, read), *map(id, functions)})
            self._left.append((label.removesuffix("[...]") + "[...]", list(others), trail))
        return whole, parts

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
            self._found.append((label, held, UNSURE + pickled(value)))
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
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it has no value yet
                reached[name] = cell.cell_contents
        names = code.co_varnames[: code.co_argcount]
        reached |= zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
        reached |= function.__kwdefaults__ or {}
        if code not in self._parsed:
            self._parsed.add(code)
            self._parse(code, reached)
        for name, value in reached.items():
            if not (_is_key(name, value) or name in ("__file__", "__name__")):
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
            if name in space and name not in reached and not _is_key(name, space[name]):
                yield name, space[name], (("variable", name),)

    def _note_members(self, owner: Any) -> None:
        spaces = filter(_is_users_class, owner.__mro__) if isinstance(owner, type) else [owner]
        for space in spaces:
            if isinstance(space, type) or _is_users(vars(space)):
                for name, member in list(vars(space).items()):
                    if not _is_key(name, member):
                        self._members.append((name, f"{space.__name__}.{name}", member))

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
            module = sys.modules.get(home or "")
            if module and not (_is_users(vars(module)) and not _is_native(module.__spec__)):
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
        if not _is_key(name, each)
    ]


def _is_key(name: Any, value: Any) -> bool:
    """A new password changes no answer, and a digest of one can be guessed."""
    return type(value) in (str, bytes) and is_secret_name(name)


def _may_be_the_clock(value: Any) -> bool:
    is_recent = type(value) in (int, float) and time.time() - _YEAR < value < time.time() + _YEAR
    return is_recent or isinstance(value, dt.date)


def _is_users(space: dict[str, Any]) -> bool:
    """Whether these globals are a notebook's or a module's that is not installed."""
    if file := space.get("__file__"):
        return not str(file).startswith(LIBRARIES)
    return space.get("__spec__") is None


def _is_native(spec: ModuleSpec | None) -> bool:
    return str(spec and spec.origin).endswith(tuple(EXTENSION_SUFFIXES))


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or _is_users(vars(module))


def _wrapped_by(value: Any) -> list[Any]:
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.BuiltinMethodType):  # as in `rates.get`
        return [value.__name__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if is_a(value, "sqlite3", "Cursor"):
        return [value.connection]
    if is_a(value, "sqlalchemy.orm", "Session"):
        return [value.bind]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    inner = inspect.getattr_static(value, "__wrapped__", None)
    return [inner] if callable(inner) and not _is_users_class(type(value)) else []
