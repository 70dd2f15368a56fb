"""Users' hooks around each run, model request and tool call."""

import inspect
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
