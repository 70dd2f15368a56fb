"""What the user's functions name: variables, members, files and packages."""

import ast
import contextlib
import dis
import importlib.util
import inspect
import os
import re
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path
from typing import Any

from .._runtime.calls.bytecode import LOADS, codes_in, texts_in
from .._values.credentials import names_a_credential
from .credentials import screened
from .objects import is_users
from .on_disk import LIBRARIES
from .sources import tree_of
from .writes import Mark, read_by, written_by

Trail = tuple[Mark, ...]
"""The names by which a value was reached from a function."""

_MOST_MEMBERS = 100
_REFLECTING = {"vars", "__dict__", "attrgetter", "methodcaller", "getmembers"}


class Mentions:
    def __init__(self, used: Iterable[str], note_path: Callable[[str, Trail], None]) -> None:
        self._note_path = note_path
        self.names = {"__call__", "__getitem__", "__getattr__", "__init__", *used}
        """All that their code has."""
        self.modules: set[str] = set()
        """The dotted names of what they use that is not the user's own Python."""
        self.written: set[Mark] = set()
        self.loaded: set[Mark] = set()
        self.reflects = False
        """Whether they may reach a member that they do not name, as `getattr(rates, code)` does."""
        self._parsed: set[types.CodeType] = set()
        self._imported: set[str] = set()

    def reached_by(self, function: types.FunctionType) -> Iterator[tuple[str, Any, Trail]]:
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
        reached |= held_by(function)
        if code not in self._parsed:
            self._parsed.add(code)
            self._parse(code, reached)
        for name, value in screened(reached).items():
            if name not in ("__file__", "__name__"):
                yield name, value, (("variable", name),)
        yield from self._named_in_text(function, reached)

    def _parse(self, code: types.CodeType, reached: dict[str, Any]) -> None:
        names = {name for each in codes_in(code) for name in each.co_names}
        self.reflects |= bool(names & _REFLECTING)
        try:
            tree = tree_of(code)
        except (OSError, SyntaxError):  # what it changes still shows once it has run
            self.loaded.update(("variable", name) for name in reached)
            self.reflects |= "getattr" in names
            return
        uses = sum(isinstance(each, ast.Name) and each.id == "getattr" for each in ast.walk(tree))
        self.names.update(literal := list(_named_by_getattr(tree)))
        self.reflects |= len(literal) < uses
        outer = {*reached, "self", "cls"}
        self.loaded.update(read_by(tree, outer))
        if code.co_name not in ("__init__", "__post_init__"):
            self.written.update(written_by(tree, outer))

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
                if is_name and name.isidentifier() and not names_a_credential(name):
                    yield f"${name}", os.environ.get(name), (("member", name),)
        names = [*texts] if "globals" in used else []
        if used & {"query", "eval"}:
            names += re.findall(r"@(\w+)", " ".join(texts))
        named = {name: space[name] for name in names if name in space and name not in reached}
        for name, value in screened(named).items():
            yield name, value, (("variable", name),)

    def note_home(self, value: Any) -> None:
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


def held_by(function: types.FunctionType) -> dict[str, Any]:
    """Its closure and its defaults."""
    code, held = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            held[name] = cell.cell_contents
    names = code.co_varnames[: code.co_argcount]
    held |= zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return held | (function.__kwdefaults__ or {})


def _named_by_getattr(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]):
                yield name


def _is_native(spec: ModuleSpec | None) -> bool:
    return str(spec and spec.origin).endswith(tuple(EXTENSION_SUFFIXES))
