"""The members of the user's classes and modules, and which of them a tool may use."""

import contextlib
import enum
from collections.abc import Callable, Container, Iterator
from typing import Any, Literal, NamedTuple, get_type_hints

from .credentials import screened
from .objects import attributes, is_users, is_users_class, is_users_function, wrapped_by

_PASSIVE = ("builtins", "abc", "typing", "pydantic.main", "pydantic.root_model")
"""Their classes call only a subclass's special methods, and those that are declared to them."""

Use = Literal["always", "perhaps", "by name"]


class Member(NamedTuple):
    owner: Any
    name: str
    value: Any
    use: Use
    """Python or a library may use it though no code names it, as with `__str__` or a validator."""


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
            first = space
            if isinstance(space, type):
                alike = (each for each in self.taken if _name_of(each) == _name_of(space))
                first = next((each for each in alike if self._is_copy(each, space)), space)
                self._waiting += _members_of(space) if first is space else []
                self.taken.setdefault(first, [])
            elif is_users(vars(space)):
                self._waiting += [
                    Member(space, *e, "by name") for e in screened(vars(space)).items()
                ]
            self._owners[id(space)] = first, space

    def original(self, value: Any) -> Any:
        """Of a class. Its instances keep it when its cell is run again and makes a copy."""
        return self._owners.get(id(value), [value])[0]

    def take(self, names: Container[str]) -> list[Member]:
        return self._take(lambda each: each.use == "always" or each.name in names)

    def take_possible(self, owners: tuple[type, ...]) -> list[Member]:
        """All count in the kinds of owner that are given."""

        def is_due(each: Member) -> bool:
            is_own = not each.name.startswith(("__", "_abc_"))
            if is_reflected := is_own and isinstance(each.owner, owners):
                self.taken.setdefault(each.owner, [])
            return is_reflected or each.use == "perhaps"

        return self._take(is_due)

    def _take(self, is_due: Callable[[Member], bool]) -> list[Member]:
        waiting, self._waiting, due = self._waiting, [], list[Member]()
        for each in waiting:
            (due if is_due(each) else self._waiting).append(each)
        for each in due:
            self.taken.get(each.owner, []).append(each.name)
        return due


def _members_of(kind: Any) -> Iterator[Member]:
    bases = [each for each in kind.__mro__ if not is_users_class(each)]
    is_driven = any(each.__module__ not in _PASSIVE for each in bases)
    declared, own, hooks = _declared_by(kind), screened(vars(kind)), _hooks_of(kind)
    yield from (Member(kind, name, member, "always") for name, member in declared.items())
    if issubclass(kind, tuple) and "_fields" in own:
        own = {name: each for name, each in own.items() if name not in ("__new__", *kind._fields)}
    for name, member in own.items():
        is_code = any(map(_is_written, [member, *wrapped_by(member)]))
        is_enums = issubclass(kind, enum.Enum) and name.startswith("_") and not is_code
        # A protocol gives its subclass the `__init__` of `object` at the first instance.
        if not (name in declared or is_enums or member is object.__init__):
            is_possible = (is_code and (is_driven or name.startswith("__"))) or (
                is_driven and not (name.startswith("_") or hasattr(member, "__get__"))
            )
            use: Use = "always" if name in hooks else "perhaps" if is_possible else "by name"
            yield Member(kind, name, member, use)


def _name_of(owner: Any) -> str:
    return f"{owner.__module__}.{owner.__qualname__}" if isinstance(owner, type) else ""


def _declared_by(kind: Any) -> dict[str, Any]:
    """What its library has taken out of its body."""
    if issubclass(kind, enum.Enum):
        members = kind.__members__
        values = screened({name: each.value for name, each in members.items()}, is_table=True)
        return {
            name: [values.get(name), {n: e for n, e in attributes(each).items() if n[0] != "_"}]
            for name, each in members.items()
        }
    if not (fields := vars(kind).get("__pydantic_fields__")):
        return {}
    hints = {}
    with contextlib.suppress(NameError):  # pydantic leaves a class that came later as its name
        hints = get_type_hints(kind)
    given = {n: f.default_factory or f.default for n, f in fields.items() if not f.is_required()}
    defaults = screened(given)
    return {
        name: [
            *(hints.get(name, each.annotation), each.alias, each.validation_alias),
            *(each.description, each.metadata, each.is_required(), defaults.get(name)),
        ]
        for name, each in fields.items()
    }


def _hooks_of(kind: type) -> set[str]:
    """The members that decide what a named tuple or a pydantic model holds."""
    kinds = attributes(vars(kind).get("__pydantic_decorators__")).values()
    decorated = (name for each in kinds for name in each)
    return {"_fields", "_field_defaults", "model_config", "model_post_init", *decorated}


def _is_written(value: Any) -> bool:
    """Not what `dataclass`, attrs or Python adds, which depends on the version or the process."""
    if not is_users_function(value):
        return False
    name, file = value.__code__.co_qualname, value.__code__.co_filename
    is_bare = name.startswith("__") and file.startswith("<")
    return not (is_bare or "__annotate" in name)
