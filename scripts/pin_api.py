"""Adds new public names and parameters to tests/api/public_api.txt."""

import inspect
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jupyter_agent
import jupyter_agent.testing
import jupyter_agent.tools

PINS = Path(__file__).parent.parent / "tests" / "api" / "public_api.txt"
MODULES = (jupyter_agent, jupyter_agent.tools, jupyter_agent.testing)


def members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    yield name, value
    if isinstance(value, type):
        ours = [each for each in value.__mro__ if each.__module__.startswith("jupyter_agent")]
        found = {key: each for kind in reversed(ours) for key, each in vars(kind).items()}
        for key, each in found.items():
            if not key.startswith("_") and isinstance(each, property | classmethod | type(members)):
                yield f"{name}.{key}", each if isinstance(each, property) else getattr(value, key)


def parameters(name: str, value: Any) -> list[inspect.Parameter] | None:
    """None for a property, and for a class that only the package makes."""
    if isinstance(value, property) or name in ("Run", "Chat", "Batch", "Workflow", "Watcher"):
        return None
    if isinstance(value, type) and issubclass(value, BaseException):
        return None
    overloads = typing.get_overloads(value) if inspect.isfunction(value) else []
    listed = inspect.signature(overloads[-1] if overloads else value).parameters.values()
    return [each.replace(annotation=each.empty) for each in listed if each.name != "self"]


def pins() -> set[str]:
    """A line for each name and each parameter, so that a new one changes no other."""
    lines = set()
    for module in MODULES:
        for public in module.__all__:
            for name, value in members(public, getattr(module, public)):
                lines.add(full := f"{module.__name__}.{name}")
                for place, each in enumerate(parameters(name, value) or ()):
                    where = f"{place}: " if each.kind < each.VAR_POSITIONAL else ""
                    optional = "" if each.default is each.empty else "="
                    lines.add(f"{full}({where}{str(each).partition('=')[0]}{optional})")
    return lines


if __name__ == "__main__":
    PINS.touch()
    PINS.write_text("\n".join(sorted(pins() | set(PINS.read_text().splitlines()))) + "\n")
