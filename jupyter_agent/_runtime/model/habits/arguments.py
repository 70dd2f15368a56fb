"""A call's arguments as they were meant, before they are shown, approved and recorded."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from ...._core.model import ModelCall, ToolSpec
from .fitting import Fitter
from .json_text import LENIENT, UNREADABLE, decode, unfenced

_CODE = frozenset(["code", "command", "query", "script", "sql"])
"""The parameters whose text is run. In any other, a fence may be what was meant."""


def as_meant(call: ModelCall, tools: Sequence[ToolSpec]) -> ModelCall:
    """Arguments that cannot be read stay as they are, for the model to be told so."""
    tool = next((each for each in tools if each.name == call.name), None)
    if tool is None or call.cut:
        return call
    with contextlib.suppress(*UNREADABLE):
        given = decode(call.arguments) if isinstance(call.arguments, str) else dict(call.arguments)
        arguments = Fitter(tool.parameters, LENIENT).fit(given, tool.parameters)
        if isinstance(arguments, dict):
            for name in _CODE.intersection(arguments):
                if isinstance(arguments[name], str):
                    arguments[name] = unfenced(arguments[name])
            return replace(call, arguments=arguments)
    return call
