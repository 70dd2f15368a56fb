"""Writes the TypeScript types of the cards' messages from the Python ones."""

import dataclasses
import json
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from jupyter_agent._cards import wire

TARGET = Path(__file__).parents[1] / "labextension" / "src" / "wire.ts"
ROOTS = ("KernelMessage", "BrowserMessage", "Command", "CardData")
CONSTANTS = ("MIME", "WIDGET_MIME")
_SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null"}


def typescript() -> str:
    declarations: dict[str, str] = {}

    def name_of(kind: Any) -> str:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind is Any:
            return "unknown"
        if origin is Literal:
            return " | ".join(map(json.dumps, arguments))
        if origin in (types.UnionType, typing.Union):
            return " | ".join(map(name_of, arguments))
        if origin in (list, Sequence):
            return f"Array<{name_of(arguments[0])}>"
        if origin in (dict, Mapping):
            return f"Record<string, {name_of(arguments[1])}>"
        if not dataclasses.is_dataclass(kind):
            return _SCALARS[kind]
        assert isinstance(kind, type)
        hints = typing.get_type_hints(kind).items()
        fields = "".join(f"  {name}: {name_of(hint)};\n" for name, hint in hints)
        declarations[kind.__name__] = f"export interface {kind.__name__} {{\n{fields}}}"
        return kind.__name__

    for root in ROOTS:
        if (written := name_of(getattr(wire, root))) != root:
            declarations[root] = f"export type {root} = {written};"
    constants = (f"export const {name} = {json.dumps(getattr(wire, name))};" for name in CONSTANTS)
    notice = "// Generated from jupyter_agent/_cards/wire.py by scripts/wire_types.py. Do not edit."
    return "\n\n".join([notice, *constants, *declarations.values()]) + "\n"


if __name__ == "__main__":
    TARGET.write_text(typescript(), "utf-8")
