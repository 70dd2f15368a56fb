"""Tools from ordinary functions."""

import dataclasses
import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast, overload

from ..._core.errors import ConfigError
from ..._core.model import ToolSpec
from ..._core.tool import Tool
from ..processes.confinement import TIMEOUT_SECONDS, Argv, Confinement, is_argv, is_environment
from ..processes.isolation import KernelOnly, isolate
from .foreign import refuse_foreign
from .signatures import Signature, origin_of, written
from .yielding import gathering

F = TypeVar("F", bound=Callable[..., Any])
Approval = bool | Callable[[dict[str, Any]], bool]

_OPTIONS = "_jupyter_agent_tool"
_PORTABLE_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@overload
def tool(function: F, /, **options: Any) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    timeout: float | None = None,
    retries: int = 0,
    idempotent: bool = False,
    needs_approval: Approval = False,
    parallel: bool = False,
    isolated: bool = False,
    memory_mb: float | None = None,
    cpu_seconds: float | None = None,
    user: str | int | None = None,
    launcher: Argv | None = None,
    env: Mapping[str, str] | None = None,
) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
    """Give a function options as a tool. It can still be called as before.

    Args:
        name: The name that the model sees, if not the function's.
        description: What the model is told, if not the docstring.
        timeout: Seconds after which the call is stopped, and its outcome is unknown.
        retries: How often to run it again after an exception.
        idempotent: Running it twice does no harm, so a timeout may be retried too.
        needs_approval: True asks first, unless the agent has `approve="auto"`. A predicate gets
            the arguments as a dict, and asks whenever it returns true, even under "auto".
        parallel: A sync function may run on a worker thread, beside other calls.
        isolated: Each call by an agent runs in a new process, on a copy of what the function uses,
            with a timeout of 300 s unless one is given. The options below imply it.
        memory_mb: The most memory that the process and its descendants may hold together.
        cpu_seconds: The most processor time that they may use together.
        user: The name or id of the account to run as. The kernel must run as root.
        launcher: A command line that the child's is appended to, such as a sandbox's.
        env: Environment variables to give it. It inherits only a few, such as PATH, and no key.
    """
    check_options(options, "@tool")
    if function is None:
        return lambda function: tool(function, **options)
    if not callable(function):
        refuse_foreign(function)
        raise ConfigError(f"@tool got {function!r}. Give options by name: @tool(name=...).")
    inner = function

    # A wrapper, so that one function can serve as two tools with different options. It calls
    # `__wrapped__`, which `%autoreload` renews, as it cannot a closure.
    def call(*args: Any, **kwargs: Any) -> Any:
        return wrapper.__wrapped__(*args, **kwargs)

    async def acall(*args: Any, **kwargs: Any) -> Any:
        return await wrapper.__wrapped__(*args, **kwargs)

    wrapper: Any = functools.wraps(inner)(acall if is_async(inner) else call)
    setattr(wrapper, _OPTIONS, KernelOnly(options_of(inner) | options))
    return cast(F, wrapper)


def options_of(function: object) -> dict[str, Any]:
    """Those that `tool` gave it."""
    return dict(getattr(function, _OPTIONS, {}))


def check_options(options: Mapping[str, Any], maker: str) -> None:
    def is_bool(value: Any) -> bool:
        return isinstance(value, bool)

    def is_text(value: Any) -> bool:
        return value is None or isinstance(value, str)

    def is_amount(value: Any) -> bool:
        is_number = isinstance(value, int | float) and not is_bool(value)
        return value is None or (is_number and 0 < value < math.inf)

    rules: dict[str, tuple[Callable[[Any], bool], str]] = {
        "name": (is_text, "text"),
        "description": (is_text, "text"),
        "timeout": (is_amount, "a number of seconds above 0"),
        "retries": (lambda value: isinstance(value, int) and value >= 0, "a whole number"),
        "idempotent": (is_bool, "True or False"),
        "needs_approval": (lambda value: is_bool(value) or callable(value), "a bool or a function"),
        "parallel": (is_bool, "True or False"),
        "isolated": (is_bool, "True or False"),
        "memory_mb": (is_amount, "a number of megabytes above 0"),
        "cpu_seconds": (is_amount, "a number of seconds above 0"),
        "user": (lambda value: is_text(value) or type(value) is int, "a user's name or id"),
        "launcher": (lambda value: value is None or is_argv(value), "a command line as a list"),
        "env": (lambda value: value is None or is_environment(value), "a dict of text by name"),
    }
    for option, value in options.items():
        if option not in rules:
            raise ConfigError(f"{maker} has no option `{option}`. It has: {', '.join(rules)}.")
        accepts, wanted = rules[option]
        if not accepts(value):
            shown = "..." if option == "env" else repr(value)  # which may hold a key
            raise ConfigError(f"{maker}({option}={shown}) is not valid. Give {wanted}.")


def check_name(name: str, fix: str = 'name="..."') -> None:
    if not _PORTABLE_NAME.fullmatch(name):
        raise ConfigError(
            f"{name!r} cannot name a tool: models take up to 64 ASCII letters, digits, _ and -. "
            f"Name it with {fix}."
        )


def take_confinement(options: dict[str, Any]) -> Confinement:
    """Takes the options for a child process out of the rest."""
    names = (each.name for each in dataclasses.fields(Confinement))
    return Confinement(**{name: options.pop(name) for name in names if name in options})


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


def as_tool(function: Callable[..., Any]) -> Tool:
    """Of a user's callable."""
    refuse_foreign(origin := origin_of(function))
    if isinstance(origin, type) and any("__call__" in vars(each) for each in origin.__mro__):
        name = origin.__name__
        raise ConfigError(f"`{name}` is a class of tools. Give an instance: {name}(...).")
    return make_tool(function, portable=True, may_yield=True, **options_of(function))


def make_tool(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    isolated: bool | None = None,
    may_yield: bool = False,
    **fields: Any,
) -> Tool:
    """The schema comes from the type hints, and the descriptions from the docstring."""
    origin = origin_of(function)
    name = name or getattr(origin, "__name__", None) or type(origin).__name__
    check_name(name, 'tool(function, name="...")')
    about, parameters = _documented(origin)
    signature = Signature(function, name, parameters)
    call = signature.by_keyword(function)
    if may_yield:
        call = gathering(call, is_async=is_async(function) or inspect.isasyncgenfunction(function))
    confinement = take_confinement(fields)
    if isolated or confinement != Confinement():
        if isolated is False:
            raise ConfigError(
                f"The tool `{name}` has options for a child process. Remove isolated=False."
            )
        call = isolate(call, confinement)
        # It is async now, but a sync function's calls still overlap only if it says that they may.
        in_turn = not (is_async(function) or fields.get("parallel"))
        fields = {"timeout": TIMEOUT_SECONDS, "ordered": in_turn} | fields
    return Tool(
        spec=ToolSpec(name, about if description is None else description, signature.schema),
        function=call,
        validate=signature.validate,
        **fields,
    )


def _documented(origin: Any) -> tuple[str, dict[str, str | None]]:
    """What its docstring says of it, and of each parameter."""
    import docstring_parser

    if isinstance(origin, type):  # not the docstring that it inherits from a library
        text = inspect.cleandoc(origin.__doc__ or "")
    else:
        has_own = inspect.isroutine(origin) or inspect.getdoc(origin)
        text = (inspect.getdoc(origin) if has_own else written(origin).__doc__) or ""
    doc = docstring_parser.parse(text)
    fields = getattr(origin, "model_fields", {}) if isinstance(origin, type) else {}
    described = {name: getattr(field, "description", None) for name, field in fields.items()}
    about = "\n\n".join(filter(None, [doc.short_description, doc.long_description]))
    return about, described | {each.arg_name: each.description for each in doc.params}
