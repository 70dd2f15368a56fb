"""Which class of a union an answer is. pydantic takes the first that fits, whatever was meant."""

import itertools
import types
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...._values.schemas import subschemas, tidy_schema
from .fitting import Fitter, Schema, distance, fields_of
from .json_text import EXACT, exact_dumps

_TAGS = ("type", "kind", "class", "_type", "__class__")


@dataclass(frozen=True)
class Member:
    kind: type
    adapter: Any
    guide: Schema
    form: Schema

    @property
    def name(self) -> str:
        return self.kind.__name__

    def accepts(self, value: Any) -> bool:
        try:
            self.adapter.validate_json(exact_dumps(value))
        except ValueError:
            return False
        return True


class Members:
    """The classes of a union at the top of an output type. Any other type has none."""

    def __init__(self, kind: Any) -> None:
        members = list(_members(kind))
        self._all = members if len(members) > 1 else []
        pairs = itertools.combinations(self._all, 2)
        self._twins = {m.kind for a, b in pairs if _are_alike(a.form, b.form) for m in (a, b)}
        taken = {name for each in self._all for name in fields_of(each.form)}
        self._tags = [each for each in _TAGS if each not in taken]

    def __bool__(self) -> bool:
        return bool(self._all)

    def add_tags(self, schema: dict[str, Any]) -> None:
        """Classes with the same fields get one more, with which the model can say its choice."""
        names = {each.__name__ for each in self._twins}
        for form in schema.get("$defs", {}).values():
            if form.get("title") in names:
                tag = {self._tags[0]: {"type": "string", "const": form["title"]}}
                form["properties"] = tag | form["properties"]
                form["required"] = [*tag, *form.get("required", ())]

    def tagged(self, value: object, data: Any) -> Any:
        is_twin = type(value) in self._twins
        return {self._tags[0]: type(value).__name__, **data} if is_twin else data

    def meant(self, value: Any) -> tuple[Member | None, Any]:
        """None leaves it to pydantic. Raises `LookupError` if the model must say which."""
        if not (self._all and isinstance(value, dict)):
            return None, value
        for member in self._all:
            if list(value) == [member.name] and isinstance(value[member.name], dict):
                value = {self._tags[0]: member.name, **value[member.name]}
            if tag := next((tag for tag in self._tags if value.get(tag) == member.name), None):
                return member, {name: each for name, each in value.items() if name != tag}
        least = min(distance(value, each.form) for each in self._all)
        nearest = [each for each in self._all if distance(value, each.form) == least]
        if len(nearest) == 1:
            return None if any(least) else nearest[0], value
        valid = [each for each in nearest if each.accepts(value)]
        differ = len({frozenset(fields_of(each.form)) for each in valid}) > 1
        if differ or sum(each.kind in self._twins for each in valid) > 1:
            names = " or ".join(each.name for each in valid)
            raise LookupError(f"add `{self._tags[0]}` to say whether it is {names}")
        return None, value


def untagged_twins(schema: Schema) -> str:
    """Below the top, nothing can stand in for pydantic's choice. A discriminator makes `oneOf`."""
    fitter = Fitter(schema, EXACT)
    for _, part in subschemas(schema):
        for one, other in itertools.combinations(fitter.forms(part) if "anyOf" in part else (), 2):
            if one is not other and _are_alike(one, other):
                name = other.get("title")
                return (
                    f"`{name}` has the same fields as `{one.get('title')}`, and would always be "
                    f"taken for it. Give each a field such as kind: Literal[{name!r}]"
                )
    return ""


def _members(kind: Any) -> Iterator[Member]:
    import pydantic

    kind = getattr(kind, "__value__", kind)  # of a `type` statement
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        for each in typing.get_args(kind):
            guide = tidy_schema(each, as_guide=True)
            form = Fitter(guide, EXACT).forms(guide)[0]
            if isinstance(each, type) and "properties" in form and not typing.is_typeddict(each):
                yield Member(each, pydantic.TypeAdapter(each), guide, form)


def _are_alike(one: Schema, other: Schema) -> bool:
    return "properties" in one and "properties" in other and _shape(one) == _shape(other)


def _shape(form: Schema) -> Mapping[str, Any]:
    return {
        name: {key: each for key, each in field.items() if key not in ("description", "default")}
        for name, field in fields_of(form).items()
    }
