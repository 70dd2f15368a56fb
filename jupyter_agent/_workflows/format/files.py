"""A workflow's file as plain data, and back. Reading never imports or starts anything."""

import contextlib
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._core.errors import ConfigError
from ..._core.text import advice
from ..._values.formats import yaml_text
from ..._values.formats.limits import (
    MOST_BYTES,
    MOST_LEVELS,
    MOST_VALUES,
    TOO_DEEP,
    TOO_MANY,
    Place,
    Unreadable,
)
from ..._values.small_files import json_hint, read_up_to, replace_file
from ..._values.text_files import NOT_TEXT, decode
from .problems import InvalidWorkflow, Problem


def read(path: Path) -> Any:
    fix = advice(" To begin a new one, add create=True and call edit().", "")
    data = read_up_to(path, MOST_BYTES, f"Give the path of a JSON or YAML workflow.{fix}")
    try:
        if len(data) > MOST_BYTES:
            raise Unreadable(
                f"The file is over the limit of {MOST_BYTES // 10**6} MB. "
                "Pass large data in the trigger, or by its path."
            )
        return with_nodes(parse(data, path))
    except Unreadable as error:
        raise InvalidWorkflow(str(path), [Problem((), str(error), line=error.line)]) from None


def parse(data: bytes, path: Path) -> Any:
    data = _as_utf8(data)
    return _from_json(data) if is_json(path) else yaml_text.parse(data)[0]


def with_nodes(document: Any) -> Any:
    """An empty file, list or dict is a workflow that has no nodes yet."""
    if document is None or (isinstance(document, list) and not document):
        return {"nodes": []}
    if isinstance(document, Mapping) and document.get("nodes") is None:
        return {**document, "nodes": []}
    return document


def with_lines(problems: list[Problem], path: Path) -> list[Problem]:
    """JSON is near enough to YAML for the one parser to find the lines of both."""
    lines: dict[Place, int] = {}
    with contextlib.suppress(Unreadable, ConfigError):
        data = _as_utf8(read_up_to(path, MOST_BYTES, ""))
        lines = yaml_text.parse(data.replace(b"\t", b" ") if is_json(path) else data)[1]

    def line_of(place: Place) -> int | None:
        return lines.get(place) or (line_of(place[:-1]) if place else None)

    placed = [replace(problem, line=line_of(problem.place)) for problem in problems]
    return sorted(placed, key=lambda problem: problem.line or 0)


def save(data: bytes, path: Path) -> None:
    """Wholly or not at all."""
    if len(data) > MOST_BYTES:
        raise ConfigError(
            f"{path} would be over the limit of {MOST_BYTES // 10**6} MB, and could not be loaded. "
            "Pass large data in the trigger, or by its path."
        )
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None


def plain_copy(document: Any, problems: list[Problem]) -> Any:
    """A copy that holds JSON data only. Raises `Unreadable` past a limit."""
    count = 0

    def copy(value: Any, place: Place) -> Any:
        nonlocal count
        count += 1
        if count > MOST_VALUES:
            raise Unreadable(TOO_MANY)
        if isinstance(value, Mapping | list | tuple) and len(place) >= MOST_LEVELS:
            raise Unreadable(TOO_DEEP)
        if isinstance(value, Mapping):
            return {str(key): copy(each, (*place, str(key))) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [copy(each, (*place, index)) for index, each in enumerate(value)]
        if isinstance(value, yaml_text.YesOrNo):
            return _yes_or_no(value, place, problems)
        if isinstance(value, Path):
            return str(value)
        if isinstance(value, float) and not math.isfinite(value):
            problems.append(Problem(place, f"{value} is not a number that JSON has. Use null."))
            return 1
        if value is None or isinstance(value, str | int | float):
            return value
        message = f"A {type(value).__name__} is not JSON data. Pass it in the trigger."
        problems.append(Problem(place, message))
        return None

    return copy(document, ())


def _yes_or_no(word: yaml_text.YesOrNo, place: Place, problems: list[Problem]) -> bool | str:
    """The format's own keys say which was meant. In the user's data nothing does."""
    meaning = word.lower() in ("yes", "on")
    if len(place) == 3 and place[2] in ("idempotent", "isolated", "needsApproval", "if"):
        return meaning
    if {"input", "fallback", "settings", "inputSchema", "outputSchema"}.intersection(place[2:4]):
        message = (
            f"An unquoted {word} is text to some YAML readers and {str(meaning).lower()} to "
            f'others. Write "{word}" or {str(meaning).lower()}.'
        )
        problems.append(Problem(place, message))
    return str(word)


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _as_utf8(data: bytes) -> bytes:
    try:
        return decode(data).encode()
    except UnicodeError:
        raise Unreadable(f"The file {NOT_TEXT}") from None


def _from_json(data: bytes) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            return None
        hint = json_hint(error)
        message = f"This is not valid JSON at column {error.colno} ({error.msg}). {hint}"
        raise Unreadable(message, error.lineno) from None
    except ValueError:
        raise Unreadable("A number has too many digits. Put it in quotes.") from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep the last of two, and lose the other silently."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            beside = f" (with id {found['id']!r:.70})" if "id" in found else ""
            raise Unreadable(f"The key {key!r:.70} is twice in one object{beside}. Remove one.")
        found[key] = value
    return found
