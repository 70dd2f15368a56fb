"""The one way from the runtime to users' code that wants the public `Run`."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from ..._core.errors import AgentError

ACTING: ContextVar[tuple[Any, str] | None] = ContextVar("acting", default=None)
"""The run whose tool or hook is at work here, and its name. None in a run's own work."""


class Hooks:
    """False if there is no middleware."""

    def __init__(self, middleware: Sequence[object] = (), run: object = None) -> None:
        self._middleware, self._run = middleware, run

    def __bool__(self) -> bool:
        return bool(self._middleware)

    def named(self, hook: str) -> Iterator[tuple[str, Callable[..., Any]]]:
        """Each with its label. The first middleware is first on the way in, and last out."""
        for each in self._middleware if hook.startswith("before") else self._middleware[::-1]:
            if method := getattr(each, hook, None):
                yield f"{type(each).__name__}.{hook}", functools.partial(method, self._run)

    def attach(self, error: AgentError) -> None:
        error.run = self._run

    def announce_end(self) -> None:
        """The run has ended, so a hook can change nothing, not even by failing."""
        for label, method in self.named("after_run"):
            try:
                method()
            except BaseException:  # or those who wait for the run would never be woken
                logging.getLogger("jupyter_agent").exception("%s failed", label)
