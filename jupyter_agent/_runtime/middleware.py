"""Users' hooks around each run, model request and tool call."""

import inspect
import logging
from collections.abc import Sequence
from typing import Any, Literal, get_args

from .._core.errors import ConfigError
from .execution import Execution

Hook = Literal[
    "before_run", "after_run", "before_request", "after_request", "before_call", "after_call"
]


def check_middleware(middleware: object) -> None:
    hooks = get_args(Hook)
    if isinstance(middleware, type) or not any(hasattr(middleware, hook) for hook in hooks):
        raise ConfigError(
            f"{middleware!r} is not middleware. Give an instance of a class that has at least one "
            f"of these methods: {', '.join(hooks)}."
        )
    if inspect.iscoroutinefunction(getattr(middleware, "after_run", None)):
        raise ConfigError("after_run cannot be async, since nothing is left to await it. Use def.")


async def pass_through(
    middleware: Sequence[object], hook: Hook, run: Execution, *fixed: Any, value: Any
) -> Any:
    """Hand a value to each hook in turn; one that returns something else replaces it.

    The first middleware is the outermost: first on the way in, and last on the way out.
    """
    for each in middleware if hook.startswith("before") else reversed(middleware):
        if method := getattr(each, hook, None):
            changed = method(run.facade, *fixed, value)
            if inspect.isawaitable(changed):
                with run.stopping.interruptible():
                    changed = await changed
            if changed is None:
                continue
            wanted = dict if isinstance(value, dict) else type(value)
            if not isinstance(changed, wanted):
                raise ConfigError(
                    f"{type(each).__name__}.{hook} returned {type(changed).__name__}. "
                    f"Return {wanted.__name__} to change the value, or None to keep it."
                )
            value = changed
    return value


def announce_end(middleware: Sequence[object], run: Execution) -> None:
    """The run has ended, so a hook can change nothing, not even by failing."""
    for each in reversed(middleware):
        if method := getattr(each, "after_run", None):
            try:
                method(run.facade)
            except Exception:
                logging.getLogger("jupyter_agent").exception("after_run failed: %r", each)
