"""`{{references}}`. Only the definition's own text is ever parsed, so data is never expanded."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core.text import one_line
from ..._core.tool import ToolError
from ..._values.describing import as_json
from ..._values.formats.limits import Place
from ..._values.prompts import read_prompt
from ..._values.tables import Table, as_table
from .problems import choices

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_STEP = re.compile(rf"\.([\w-]+)|\[(-?[0-9]{{1,9}})\]|\[({_QUOTED})\]")
_BRACES = re.compile(rf"\{{\{{\s*(?:({_QUOTED})|([\w-]+)((?:{_STEP.pattern})*))\s*\}}\}}")


class BadTemplate(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Reference:
    root: str
    """A node's id, "trigger", "run" or "input"."""
    steps: tuple[str | int, ...]

    def __str__(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.steps)
        return one_line(f"{{{{{self.root}{''.join(steps)}}}}}", 200)


Roots = Callable[[str], Any]
"""Gives the value that a reference's root names."""


@dataclass(frozen=True, slots=True)
class Text:
    parts: tuple[str | Reference, ...]


def split(text: str) -> list[str | Reference]:
    parts: list[str | Reference] = []
    done = 0
    while (start := text.find("{{", done)) >= 0:
        match = _BRACES.match(text, start)
        if match is None and text.startswith("{{{", start):  # as in {{{a.output}}}
            parts.append(text[done : start + 1])
            done = start + 1
            continue
        if match is None:
            raise BadTemplate(
                f"`{one_line(text[start : start + 40])}` is not a reference such as "
                "{{trigger.name}} or {{node.output.name}}. For the braces themselves, "
                "write {{'{{'}}."
            )
        steps = tuple(
            name or (int(index) if index else quoted[1:-1])
            for name, index, quoted in _STEP.findall(match[3] or "")
        )
        parts += [text[done:start], match[1][1:-1] if match[1] else Reference(match[2], steps)]
        done = match.end()
    return [part for part in (*parts, text[done:]) if part != ""]


def parse(value: Any, place: Place, complain: Callable[[Place, str], None]) -> Any:
    """The same data, with a `Reference` or a `Text` for each text that holds references."""
    if isinstance(value, dict):
        return {key: parse(each, (*place, key), complain) for key, each in value.items()}
    if isinstance(value, list):
        return [parse(each, (*place, index), complain) for index, each in enumerate(value)]
    if not isinstance(value, str) or "{{" not in value:
        return value
    try:
        parts = split(value)
    except BadTemplate as error:
        complain(place, str(error))
        return value
    return parts[0] if len(parts) == 1 else Text(tuple(parts))


def references(template: Any, place: Place = ()) -> Iterator[tuple[Place, Reference]]:
    if isinstance(template, Reference):
        yield place, template
    elif isinstance(template, Text):
        yield from ((place, part) for part in template.parts if isinstance(part, Reference))
    elif isinstance(template, dict | list):
        for key, each in template.items() if isinstance(template, dict) else enumerate(template):
            yield from references(each, (*place, key))


def fill(template: Any, roots: Roots) -> Any:
    if isinstance(template, Reference):
        return follow(template, roots)
    if isinstance(template, Text):
        return "".join(as_text(fill(part, roots)) for part in template.parts)
    if isinstance(template, dict):
        return {key: fill(each, roots) for key, each in template.items()}
    if isinstance(template, list):
        return [fill(each, roots) for each in template]
    return template


def follow(reference: Reference, roots: Roots) -> Any:
    """Whatever is inside null is null."""
    value = roots(reference.root)
    for step in reference.steps:
        if value is None:
            break
        try:
            value = _step(value, step)
        except (LookupError, AttributeError, TypeError, ValueError):
            raise ToolError(f"{reference} cannot be filled in: {_lacks(value, step)}") from None
    return value


def _step(value: Any, step: str | int) -> Any:
    if isinstance(value, Mapping):
        if step not in value and str(step).isdecimal():
            return value[str(step) if isinstance(step, int) else int(step)]
        return value[step]
    if isinstance(value, Sequence) and str(step).lstrip("-").isdecimal():
        return value[int(step)]
    table = as_table(value)
    if table and table.library != "pandas":
        if isinstance(step, int):
            return _row(table, step)
        if step in table.names and not table.is_series:
            return table.whole().series(table.names.index(step))
    elif isinstance(step, int):
        return getattr(value, "iloc", value)[step]
    elif table and step in value:
        return value[step]
    elif table and step.isdecimal() and int(step) in value:  # a year, say
        return value[int(step)]
    # Fields and properties only: a file must not reach a method or the interpreter's insides.
    if step.startswith("_") or callable(found := getattr(value, step)):
        raise AttributeError(step)
    return found


def _row(table: Table, at: int) -> Any:
    table = table.whole() if at < 0 else table.fetch(at + 1)
    (cells,) = table.take([range(table.length or 0)[at]]).rows()
    return cells[0] if table.is_series else dict(zip(table.names, cells, strict=True))


def _lacks(value: Any, step: str | int) -> str:
    if isinstance(value, list | tuple):
        return f"a list of {len(value):,} has no `{step}`."
    fields = getattr(type(value), "model_fields", getattr(value, "__dataclass_fields__", None))
    if (table := as_table(value)) and not table.is_series:
        fields = table.names
    names = value.keys() if isinstance(value, Mapping) or hasattr(value, "iloc") else fields
    if names is None:
        return f"a {type(value).__name__} has no `{step}`."
    return f"there is no `{step}`. {choices(step, list(names)[:200])}"


def as_text(value: Any) -> str:
    if as_table(value):
        return read_prompt(value).text
    data = value if isinstance(value, str) else as_json(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
