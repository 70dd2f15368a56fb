"""The notebook's variables that hold a workflow's parts, so that a mended part can be found."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .._runtime.shell import current_shell


@dataclass(frozen=True)
class Variable:
    namespace: Mapping[str, Any]
    name: str
    held: Any

    @property
    def value(self) -> Any:
        """What it held, if it has been deleted."""
        return self.namespace.get(self.name, self.held)


def variables_of(value: Any, likely: str = "") -> list[Variable]:
    """The notebook's variable that holds the value, and a function's name in its own module."""
    own = getattr(value, "__name__", "")
    notebook = getattr(current_shell(), "user_ns", {})
    # IPython's `_` and `_3` move on by themselves.
    names = [n for n, each in list(notebook.items()) if each is value and n.strip("_0123456789")]
    chosen = [name for name in (own, likely, *names) if name in names]
    found = [Variable(notebook, name, value) for name in chosen[:1]]
    module = inspect.unwrap(value).__globals__ if _is_function(value) else notebook
    if module is not notebook and module.get(own) is value:  # which `importlib.reload` renews
        found.append(Variable(module, own, value))
    return found


def after_this_cell(callback: Callable[[], object]) -> None:
    """Only then is a variable known to stand for its value, and not to be a loop's."""
    if shell := current_shell():

        def once(_: object) -> None:
            shell.events.unregister("post_run_cell", once)
            callback()

        shell.events.register("post_run_cell", once)


def _is_function(value: Any) -> bool:
    return inspect.isfunction(value) and inspect.isfunction(inspect.unwrap(value))
