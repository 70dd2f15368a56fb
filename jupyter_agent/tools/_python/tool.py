"""Builds the tool from its parts."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from ..._core.context import Context, Occasion
from ..._core.errors import ConfigError
from ..._core.tool import RichResult, Tool
from ..._runtime import forks
from ..._runtime.calls.functions import check_options, make_tool
from .description import describe_variables
from .execute import execute
from .fingerprints import fingerprint
from .namespaces import calling_script, users_namespace
from .schema import has_schema, schema_tool
from .variables import data_variables

# A small model is sensitive to these words. Without the last sentence, it makes the data up again.
DESCRIPTION = (
    "Run Python on the user's variables, which are already loaded. Returns the last expression's "
    "value, prints and plots. Prefer one short pandas expression where that is enough."
)

_naming = forks.lock()


def python(
    *,
    variables: Iterable[str] | None = None,
    values: bool = True,
    namespace: dict[str, Any] | None = None,
    timeout: float | None = None,
    sandbox: bool = False,
) -> Tool:
    """A tool that runs the model's code on your variables, with your rights, once you approve.

    `variables` and `values` limit what the model is told, not what its code can reach. With either,
    `%%agent` also keeps your cells, your Markdown and your last error from it.

    Args:
        variables: The names to describe to the model. By default, all of them.
        values: Whether the description may hold values, such as the categories of a column.
        namespace: The globals that the code runs in. By default the notebook's, or the script's.
        timeout: Seconds after which one call is stopped.
        sandbox: Run the code without asking, in a confined copy of the process. Your variables
            change only if you apply the result. It needs Linux.
    """
    names = None if variables is None else _names(variables)
    if namespace is not None and not isinstance(namespace, dict):
        raise ConfigError(
            f"namespace= must be a dict, such as globals(), not a {type(namespace).__name__}."
        )
    check_options({"timeout": timeout}, "python")
    if not isinstance(sandbox, bool):
        raise ConfigError(f"sandbox={sandbox!r} is not valid. Give True or False.")

    script = calling_script()

    def live() -> dict[str, Any]:
        return users_namespace(script) if namespace is None else namespace

    limits = None if values and names is None else (values, names)

    def describe(occasion: Occasion) -> Context:
        return describe_variables(live(), names, occasion, values=values)

    def described() -> dict[str, Any]:
        return data_variables(live(), names)

    def brings() -> list[Tool]:
        return [schema_tool(described)] if any(map(has_schema, described().values())) else []

    def run(code: str) -> RichResult:
        return execute(code, live(), echo=limits is None)

    def confine(tool: Tool) -> Tool:
        from .sandbox.confining import confined

        return confined(tool, live, is_users=namespace is None, echo=limits is None)

    tool = make_tool(
        run,
        name="python",
        description=DESCRIPTION,
        timeout=timeout,
        needs_approval=True,
        ordered=True,
        clarify=False,
        describer=describe,
        brings=brings,
        fingerprint=lambda use: fingerprint(live(), names, use),
        namespace=live,
        withholds=limits,
        keep=lambda tool_name, value: _bind(live(), tool_name, value),
        confine=confine,
    )
    return confine(tool) if sandbox else tool


def _names(variables: Iterable[str]) -> tuple[str, ...]:
    names = tuple(variables) if isinstance(variables, Iterable) else None
    if names is None or isinstance(variables, str) or not all(isinstance(n, str) for n in names):
        raise ConfigError('variables= takes a list of names in quotes, such as ["df", "sales"].')
    return names


def _bind(namespace: dict[str, Any], tool_name: str, value: Any) -> str:
    stem = re.sub(r"^[^A-Za-z]+", "", re.sub(r"\W", "_", tool_name, flags=re.ASCII)) or "tool"
    numbered = (f"{stem}_result_{number}" for number in itertools.count(2))
    with _naming:
        name = next(n for n in itertools.chain([f"{stem}_result"], numbered) if n not in namespace)
        namespace[name] = value
    return name
