"""The members of the user's classes and modules, and which of them a tool may use."""

import enum
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

from ..._values.literals import is_a
from .credentials import is_credential
from .objects import attributes, is_users, is_users_class, is_users_function, wrapped_by

_PASSIVE = ("builtins", "abc", "typing")
"""Their classes call only a subclass's special methods."""
_OF_TUPLES = ("_fields", "_field_defaults")


class Member(NamedTuple):
    owner: Any
    name: str
    value: Any
    is_implied: bool
    """Whether it counts before some code has named it."""


class Members:
    def __init__(self, is_copy: Callable[[type, type], bool]) -> None:
        self._is_copy = is_copy
        self._owners: dict[int, tuple[Any, Any]] = {}
        self._waiting: list[Member] = []
        self.taken: dict[Any, list[str]] = {}
        """The names of the members that have counted."""

    def note(self, owner: Any) -> None:
        spaces = filter(is_users_class, owner.__mro__) if isinstance(owner, type) else [owner]
        for space in (each for each in spaces if id(each) not in self._owners):
            first, found = space, []
            if isinstance(space, type):
                alike = (each for each in self.taken if _name_of(each) == _name_of(space))
                first = next((each for each in alike if self._is_copy(each, space)), space)
                found = list(members_of(space)) if first is space else []
                self.taken.setdefault(first, [])
            elif is_users(vars(space)):
                found = [(name, each, False) for name, each in list(vars(space).items())]
            self._owners[id(space)] = first, space
            self._waiting += [Member(space, *e) for e in found if not is_credential(*e[:2])]

    def original(self, value: Any) -> Any:
        """Of a class. Its instances keep it when its cell is run again and makes a copy."""
        return self._owners.get(id(value), [value])[0]

    def take(self, names: Container[str]) -> list[Member]:
        due = [each for each in self._waiting if each.is_implied or each.name in names]
        self._waiting = [e for e in self._waiting if not (e.is_implied or e.name in names)]
        for each in due:
            self.taken.get(each.owner, []).append(each.name)
        return due

    def take_the_rest(self) -> list[Member]:
        due, self._waiting = self._waiting, []
        due = [each for each in due if not each.name.startswith(("__", "_abc_"))]
        for each in due:
            self.taken.setdefault(each.owner, []).append(each.name)
        return due


def members_of(kind: Any) -> Iterator[tuple[str, Any, bool]]:
    """Each with whether Python or a library may use it, as with `__str__` or a validator."""
    bases = [each for each in kind.__mro__ if not is_users_class(each)]
    is_driven = any(each.__module__ not in _PASSIVE for each in bases)
    declared = _declared_by(kind)
    is_named_tuple = issubclass(kind, tuple) and "_fields" in vars(kind)
    yield from ((name, member, True) for name, member in declared.items())
    for name, member in list(vars(kind).items()):
        if name not in declared and not (is_named_tuple and name in ("__new__", *kind._fields)):
            is_code = any(map(_is_written, [member, *wrapped_by(member)]))
            is_public = is_code or not name.startswith("_")
            is_special = name in _OF_TUPLES or (is_code and name.startswith("__"))
            yield name, member, is_special or (is_driven and is_public)


def _name_of(owner: Any) -> str:
    return f"{owner.__module__}.{owner.__qualname__}" if isinstance(owner, type) else ""


def _declared_by(kind: Any) -> dict[str, Any]:
    """What its library has taken out of its body."""
    if issubclass(kind, enum.Enum):
        members = {name: attributes(each) for name, each in kind.__members__.items()}
        return {
            name: [own["_value_"], {n: each for n, each in own.items() if not n.startswith("_")}]
            for name, own in members.items()
        }
    fields = vars(kind).get("__pydantic_fields__", {})
    return {
        name: [
            [each.annotation, each.alias, each.validation_alias, each.description, each.metadata],
            []
            if each.is_required() or is_credential(name, each.default)
            else each.default_factory or each.default,
        ]
        for name, each in fields.items()
        if is_a(each, "pydantic.fields", "FieldInfo")
    }


def _is_written(value: Any) -> bool:
    """Not what `dataclass` or Python adds, which depends on the version."""
    name = value.__code__.co_qualname if is_users_function(value) else ""
    return bool(name) and "__create_fn__" not in name and "__annotate" not in name
