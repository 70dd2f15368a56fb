"""Users' hooks around each run, model request and tool call."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Sequence
from typing import Any, Literal, get_args

from ..._core.errors import AgentError, ConfigError
from ..._core.model import ModelRequest
from ..threads.stopping import Stopped
from ..tracebacks import summary
from .execution import Execution
from .hooks import ACTING
from .scope import CURRENT

Hook = Literal[
    "before_run", "after_run", "before_request", "after_request", "before_call", "after_call"
]

_PARAMETERS: dict[str, tuple[str, ...]] = {
    "before_run": ("run", "prompt"),
    "after_run": ("run",),
    "before_request": ("run", "request"),
    "after_request": ("run", "request", "items"),
    "before_call": ("run", "call", "arguments"),
    "after_call": ("run", "call", "text"),
}
_LAST_WORD_SECONDS = 0.25

_log = logging.getLogger("jupyter_agent")


def check_middleware(middleware: object) -> None:
    hooks = get_args(Hook)
    if isinstance(middleware, type) or not any(hasattr(middleware, hook) for hook in hooks):
        raise ConfigError(
            f"{middleware!r} is not middleware. Give an instance of a class that has at least one "
            f"of these methods: {', '.join(hooks)}."
        )
    if inspect.iscoroutinefunction(getattr(middleware, "after_run", None)):
        raise ConfigError("after_run cannot be async. Define it with def.")
    # A hook that is never called would leave a policy off, with nothing to show it.
    for name in dir(middleware):
        label = f"{type(middleware).__name__}.{name}"
        if name in hooks:
            _check_hook(label, getattr(middleware, name), _PARAMETERS[name])
        elif name.startswith(("before_", "after_")) and callable(getattr(middleware, name)):
            raise ConfigError(f"{label} is not a hook. Rename it. The hooks: {', '.join(hooks)}.")


def _check_hook(label: str, method: Any, parameters: Sequence[str]) -> None:
    try:
        if method is not None:
            inspect.signature(method).bind(*parameters)
    except TypeError:
        raise ConfigError(f"{label} must take ({', '.join(parameters)}).") from None
    except ValueError:
        return  # a built-in with no signature


async def pass_through(hook: Hook, run: Execution, *fixed: Any, value: Any) -> Any:
    """Hand a value to each hook in turn; one that returns something else replaces it."""
    for label, method in run.hooks.named(hook):
        # A run that a hook starts, a judge say, must not inherit that hook and start another.
        token, acting = CURRENT.set(None), ACTING.set((run, label))
        try:
            changed = method(*fixed, value)
            if inspect.isawaitable(changed):
                changed = await _wait_for(changed, hook, run)
        except (AgentError, Stopped, GeneratorExit):
            raise
        except BaseException as error:  # sys.exit() in a task would end the runtime's loop
            raise _failure(label, hook, error) from error
        finally:
            CURRENT.reset(token)
            ACTING.reset(acting)
        if changed is not None:
            _check_change(label, hook, value, changed)
            value = changed
    return value


async def _wait_for(changed: Awaitable[Any], hook: Hook, run: Execution) -> Any:
    if not run.stopping.is_set:
        with run.stopping.interruptible():
            return await changed
    if hook.startswith("after"):
        # The work is done, so a quick hook may still log it, and pass its result on.
        try:
            return await asyncio.wait_for(changed, _LAST_WORD_SECONDS)
        except TimeoutError:
            raise Stopped from None
    if inspect.iscoroutine(changed):
        changed.close()
    raise Stopped


def _failure(label: str, hook: Hook, error: BaseException) -> AgentError:
    if hook.endswith("call"):  # the run goes on, so no error of its own will hold the traceback
        _log.error("%s failed", label, exc_info=error)
    # The model is told, and the message may quote the very text that the hook was to redact.
    cause = type(error).__name__ if hook == "after_call" else summary(error)
    return AgentError(f"The middleware hook {label} failed with {cause}")


def _check_change(label: str, hook: Hook, value: Any, changed: Any) -> None:
    wanted = next(kind for kind in (str, dict, type(value)) if isinstance(value, kind))
    if not isinstance(changed, wanted):
        raise ConfigError(
            f"{label} returned {type(changed).__name__}. "
            f"Return {wanted.__name__} to change the value, or None to keep it."
        )
    if hook == "after_request":
        given = {(type(item), item.id) for item in value}
        if any((type(item), getattr(item, "id", "")) not in given for item in changed):
            raise ConfigError(
                f"{label} returned something that was not in the reply. Leave items out, or "
                "change them with dataclasses.replace(item, ...)."
            )
    if isinstance(changed, ModelRequest):
        cap = changed.max_tokens
        if type(cap) is not int or cap < 1:
            raise ConfigError(f"{label} set max_tokens to {cap!r}. Give a whole number above 0.")
