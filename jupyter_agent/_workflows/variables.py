"""The notebook's variables that hold a workflow's parts, so that a mended part can be found."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._runtime.calls.functions import options_of, tool
from .._runtime.shell import current_shell


@dataclass(frozen=True)
class Variable:
    namespace: Mapping[str, Any]
    name: str
    held: Any
    wrappers: tuple[Any, ...] = ()
    """What was made of it where the workflow was loaded, from the inside out."""

    @property
    def value(self) -> Any:
        """What it held, if it has been deleted."""
        return self.namespace.get(self.name, self.held)

    def wrapped(self) -> Any:
        """Its value now, made into an agent as the old one was. None if that cannot be."""
        value = self.value
        for wrapper in self.wrappers:
            value = _wrapped_like(wrapper, value)
        return value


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
    if not found and (inner := _inside(value)) is not None:
        return [replace(each, wrappers=(*each.wrappers, value)) for each in variables_of(inner)]
    return found


def _inside(value: Any) -> Any:
    """The `f` of `tool(f)`, `partial(f)` or `f.method`."""
    if type(value) is functools.partial:
        return value.func
    if inspect.ismethod(value):
        return value.__self__
    # Another decorator's wrapper has a tool's options too, but cannot be made again.
    is_tool = inspect.isfunction(value) and value.__globals__ is tool.__globals__
    return getattr(value, "__wrapped__", None) if is_tool else None


def _wrapped_like(old: Any, inner: Any) -> Any:
    if inspect.ismethod(old):
        is_same_class = type(inner).__qualname__ == type(old.__self__).__qualname__
        return getattr(inner, old.__name__, None) if is_same_class else None
    if not callable(inner):
        return None
    if isinstance(old, functools.partial):
        return functools.partial(inner, *old.args, **old.keywords)
    options, inherited = options_of(old), options_of(old.__wrapped__)
    own = {name: each for name, each in options.items() if inherited.get(name) is not each}
    return tool(inner, **options | options_of(inner) | own)


def after_this_cell(callback: Callable[[], object]) -> None:
    """Only then is a variable known to stand for its value, and not to be a loop's."""
    if shell := current_shell():

        def once(_: object) -> None:
            shell.events.unregister("post_run_cell", once)
            callback()

        shell.events.register("post_run_cell", once)


def _is_function(value: Any) -> bool:
    return inspect.isfunction(value) and inspect.isfunction(inspect.unwrap(value))
