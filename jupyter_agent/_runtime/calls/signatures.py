"""What a callable takes, as a schema for the model and a check of what it then gives."""

import functools
import inspect
import json
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._core.tool import InvalidArguments
from ..._values.schemas import explain, impossibility, tidy_schema
from .foreign import refuse_injected
from .hints import current_hints


def origin_of(function: Callable[..., Any]) -> Any:
    """What the user wrote, under any decorators and partials."""
    origin = inspect.unwrap(function)
    return origin_of(origin.func) if isinstance(origin, functools.partial) else origin


def written(function: Callable[..., Any]) -> Any:
    """The function or method that has its signature."""
    origin = origin_of(function)
    return origin if inspect.isroutine(origin) else type(origin).__call__


def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    if isinstance(origin := origin_of(function), type):
        parameters = inspect.signature(origin, eval_str=True).parameters.values()
        return {p.name: p.annotation for p in parameters if p.annotation is not p.empty}
    return current_hints(written(function), extras=True)


def _bound_names(function: Callable[..., Any]) -> Iterator[str]:
    inner = inspect.unwrap(function)
    if isinstance(inner, functools.partial):
        yield from inner.keywords
        yield from _bound_names(inner.func)


def _unpacked(
    parameters: list[inspect.Parameter], hints: dict[str, Any]
) -> Iterator[inspect.Parameter]:
    """With the keys of `**kwargs: Unpack[...]` in its place. Their hints join the others."""
    for p in parameters:
        origin = getattr(typing.get_origin(hints.get(p.name)), "__name__", "")
        if p.kind is p.VAR_KEYWORD and origin == "Unpack":
            (keys,) = typing.get_args(hints[p.name])
            for name, hints[name] in typing.get_type_hints(keys).items():
                default = p.empty if name in keys.__required_keys__ else None
                yield inspect.Parameter(name, p.KEYWORD_ONLY, default=default)
        else:
            yield p


def _needs_positions(function: Any) -> bool:
    """Whether a decorator shows names that it does not take, as `singledispatch` does."""
    while inspect.isfunction(function) and hasattr(function, "__wrapped__"):
        flags = function.__code__.co_flags
        only_args = flags & inspect.CO_VARARGS and not flags & inspect.CO_VARKEYWORDS
        if only_args or hasattr(function, "dispatch"):
            return True
        function = function.__wrapped__
    return False


def _check_shape(name: str, parameters: list[inspect.Parameter]) -> None:
    for first in parameters[:1]:
        if first.name == "self" and first.default is first.empty:
            raise ConfigError(f"The tool `{name}` takes `self`. Give the method of an instance.")
        passes_all_on = (
            first.kind is first.VAR_POSITIONAL and parameters[-1].kind is first.VAR_KEYWORD
        )
        if passes_all_on and not first.name.startswith("_"):
            raise ConfigError(
                f"The tool `{name}` takes *{first.name} and **{parameters[-1].name}, so a model "
                "cannot know what to give it. Call it from a function that names its parameters, "
                "or use functools.wraps in its decorator."
            )


class Signature:
    def __init__(
        self, function: Callable[..., Any], name: str, docs: Mapping[str, str | None]
    ) -> None:
        import pydantic

        try:
            parameters = list(inspect.signature(function).parameters.values())
            hints = hints_of(function)
        except (AttributeError, NameError, SyntaxError, TypeError, ValueError) as error:
            raise ConfigError(
                f"The signature of the tool `{name}` cannot be read ({error}). "
                "Define its types at the top level, or wrap it in a function of your own."
            ) from error
        parameters = list(_unpacked(parameters, hints))
        # What a partial has bound, such as a key or a connection, is not the model's to see.
        self._bound = bound = set(_bound_names(function))
        _check_shape(name, parameters)
        offered = {p.name for p in parameters} - bound
        refuse_injected(name, {each: hint for each, hint in hints.items() if each in offered})
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
        starred = (p.name for p in parameters if p.kind is p.VAR_POSITIONAL and not takes_any)
        self._starred = next((each for each in starred if not each.startswith("_")), None)
        """The name of `*args`, which the model gives as a list."""
        by_place = self._starred or _needs_positions(function)
        self._positional = [
            p
            for p in parameters
            if p.kind is p.POSITIONAL_ONLY or (by_place and p.kind is p.POSITIONAL_OR_KEYWORD)
        ]
        self._names: dict[str, str] = {}
        self._plain_defaults: set[str] = set()
        fields: dict[str, Any] = {}
        for p in parameters:
            if p.name == self._starred:
                hints[p.name] = types.GenericAlias(list, hints.get(p.name, Any))
                p = inspect.Parameter(p.name, p.KEYWORD_ONLY, default=())
            elif p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) or p.name in bound:
                continue
            # Aliases let a parameter be called `schema`, `json` or `_x`, which pydantic forbids.
            key = f"field_{len(fields)}"
            self._names[key] = p.name
            described: dict[str, Any] = {"description": docs[p.name]} if docs.get(p.name) else {}
            hint = Annotated[hints.get(p.name, Any), pydantic.Field(alias=p.name, **described)]  # type: ignore[valid-type]
            fields[key] = (hint, ... if p.default is p.empty else p.default)
            if p.default is not p.empty and not isinstance(p.default, pydantic.fields.FieldInfo):
                self._plain_defaults.add(key)
        config = pydantic.ConfigDict(extra="allow" if takes_any else "forbid")
        try:
            self._model = pydantic.create_model(name, __config__=config, **fields)
            self.schema = tidy_schema(self._model)
        except pydantic.PydanticUserError as error:
            raise ConfigError(
                f"The tool `{name}` takes a type that a model cannot write as JSON "
                f"({one_line(error.message, 120)}). Take text, numbers, lists, dicts, "
                "dataclasses or pydantic models, and reach other objects by name or with "
                "functools.partial."
            ) from error
        if problem := impossibility(self.schema):
            raise ConfigError(f"No call can match the tool `{name}`: {problem}.")

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        import pydantic

        for name in self._bound.intersection(arguments):  # `**kwargs` would let it through
            raise InvalidArguments(f"{name}: Extra inputs are not permitted")
        try:
            parsed = self._model.model_validate_json(json.dumps(dict(arguments)))
        except pydantic.ValidationError as error:
            required = self.schema.get("required", ())
            wrong = {str(each["loc"][0]) if each["loc"] else "" for each in error.errors()}
            # Models write null for an argument that they mean to leave out.
            nulls = {name for name in wrong if arguments.get(name, "") is None} - set(required)
            if nulls:
                return self.validate({k: v for k, v in arguments.items() if k not in nulls})
            missing = [name for name in required if name in wrong and arguments.get(name) is None]
            only_missing = len(missing) == len(wrong)
            raise InvalidArguments(explain(error), missing if only_missing else ()) from None
        # A default is left to the function, since pydantic would hand it a copy.
        skipped = self._plain_defaults - parsed.model_fields_set
        values = {
            name: getattr(parsed, key) for key, name in self._names.items() if key not in skipped
        }
        return values | (parsed.model_extra or {})

    def by_keyword(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if not (self._positional or self._starred):
            return function
        defaults, starred = {p.name: p.default for p in self._positional}, self._starred or ""

        def call(**arguments: Any) -> Any:
            first = [arguments.pop(name, default) for name, default in defaults.items()]
            return function(*first, *arguments.pop(starred, ()), **arguments)

        return call
