"""Turns the `python` tool into its sandboxed form, and finds each call its sandbox."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...._core.errors import ConfigError
from ...._core.tool import Diff, Diffs, RichResult, Tool
from ...._runtime.calls.functions import make_tool
from ...._runtime.processes.fork.support import require_support
from ...._runtime.run.execution import Execution
from ...._runtime.run.scope import CallScope, current_call
from ...._runtime.run.waiting import call_on_lane
from ...._runtime.threads import event_loops
from ...._runtime.threads.invocations import unarmed
from .session import Sandbox
from .settling import offer_again

DESCRIPTION = (
    " It runs in a sandbox: a copy of the variables, in which your calls build on each other. The "
    "user decides afterwards whether to apply your changes. It can read the working folder, and "
    "write files only under tempfile.gettempdir(). It has no network and starts no programs."
)


def confined(tool: Tool, live: Callable[[], dict[str, Any]], *, is_users: bool, echo: bool) -> Tool:
    """`is_users` means that the namespace is the one that a later kernel has too."""
    require_support()

    def find() -> tuple[Sandbox, CallScope]:
        if (scope := current_call()) is None:
            raise ConfigError("The sandbox belongs to a run. Give this tool to an Agent.")
        key = "" if is_users else scope.run.record.created.agent
        with unarmed():
            return event_loops.call(functools.partial(_sandbox, scope.run, key, live())), scope

    def run(code: str, outside: bool = False) -> RichResult:
        """Run the code.

        Args:
            outside: Ask the user to run this call outside the sandbox. Only if it was refused.
        """
        sandbox, scope = find()
        scope.is_sandboxed = not outside
        return (sandbox.run_outside if outside else sandbox.run)(code, scope, echo=echo)

    def preview(arguments: dict[str, Any]) -> Diffs:
        sandbox, scope = find()
        first = "\n\n".join(sandbox.needed_by(code := arguments["code"], scope.call.call_id))
        parts = {"First, the earlier calls that it builds on": first, "This call": code}
        return Diffs(
            tuple(Diff(title, text, text, "python") for title, text in parts.items() if text),
            question="Run this outside the sandbox, in your kernel and with your rights?",
        )

    made = make_tool(run, name=tool.name, description=tool.spec.description + DESCRIPTION)
    return replace(
        tool,
        spec=made.spec,
        function=made.function,
        validate=made.validate,
        needs_approval=lambda arguments: bool(arguments.get("outside")),
        preview=preview,
        confine=None,
        is_confined=True,
    )


def _sandbox(run: Execution, key: str, namespace: dict[str, Any]) -> Sandbox:
    """A run shares one with its descendants, but a batch's rows must not see each other's."""
    while run.parent and run.parent.record.created.kind != "batch":
        run = run.parent
    known: dict[str, Sandbox] = run.record.sandboxes
    sandbox = next((each for each in known.values() if each.namespace is namespace), None)
    if sandbox is None:
        while key in known:
            key += "+"
        sandbox = known[key] = Sandbox(key, namespace, run)
    elif sandbox.owner is run:
        return sandbox
    sandbox.owner = run
    run.on_end(run.bus.subscribe(sandbox.hear))
    run.on_end(sandbox.end)
    if not run.parent:
        run.before_end.append(functools.partial(_conclude, sandbox))
    return sandbox


async def _conclude(sandbox: Sandbox) -> None:
    if sandbox.offer.is_open:
        await call_on_lane(sandbox.owner, sandbox.take_digests)
        await offer_again(sandbox)
