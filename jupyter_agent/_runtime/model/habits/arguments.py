"""A call's arguments as they were meant, before they are shown, approved and recorded."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...._core.model import ModelCall, ToolSpec
from .fitting import Fitter
from .json_text import LENIENT, UNREADABLE, decode, unfenced

_CODE = frozenset(["code", "command", "query", "script", "sql"])
"""The parameters whose text is run. In any other, a fence may be what was meant."""
_PYTHON_PART = re.compile(r"""(['"])(?:\\.|(?!\1)[^\\])*\1|#.*?(?=\\n|$)|\\[nt]""")
"""A string, a comment, or an escape that is in neither."""
_WORD_BOUNDARY = "\b", r"\b"
"""A pattern's, which JSON reads as a backspace when the model has not doubled its backslash."""


def as_meant(call: ModelCall, tools: Sequence[ToolSpec]) -> ModelCall:
    """Arguments that cannot be read stay as they are, for the model to be told so."""
    tool = next((each for each in tools if each.name == call.name), None)
    if tool is None or call.cut:
        return call
    try:
        given = decode(call.arguments) if isinstance(call.arguments, str) else dict(call.arguments)
    except UNREADABLE:
        return call
    is_bare = not isinstance(call.arguments, str) or call.arguments.startswith("{")
    if is_bare and _is_plain(given, tool.parameters.get("properties") or {}):
        return call
    arguments = Fitter(tool.parameters, LENIENT).fit(given, tool.parameters)
    if not isinstance(arguments, dict):
        return call
    for name in _CODE.intersection(arguments):
        if isinstance(arguments[name], str):
            arguments[name] = unfenced(arguments[name])
    if isinstance(arguments.get("code"), str):
        arguments["code"] = _with_line_ends(arguments["code"]).replace(*_WORD_BOUNDARY)
    return replace(call, arguments=arguments)


def _with_line_ends(code: str) -> str:
    """Of Python whose line ends were escaped twice, and so came as a backslash and an n."""
    if "\n" in code.strip() or "\\n" not in code:
        return code
    meant = _PYTHON_PART.sub(lambda part: {r"\n": "\n", r"\t": "\t"}.get(part[0], part[0]), code)
    try:
        ast.parse(meant)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code
    return meant


def _is_plain(given: Any, fields: Mapping[str, Any]) -> bool:
    """As most calls are, so that a step does not pay for walking its schema."""
    if type(given) is not dict:
        return False
    for name, value in given.items():
        if type(value) is str:
            field = fields.get(name)
            if (
                type(field) is not dict
                or field.get("type") != "string"
                or "``" in value
                or "~~~" in value
                or (name == "code" and ("\\n" in value or "\b" in value))
            ):
                return False
        elif type(value) in (dict, list):
            return False
    return True
