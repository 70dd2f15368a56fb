"""Helps the embedded demonstration model with the python tool. No other model comes through here.

Given the usual request, it guesses values, drops filters and states numbers that nothing returned.
So it gets two narrow tasks in turn: write a code block after a few examples, held to valid pandas,
and then word the result, which it cannot alter.
"""

from dataclasses import replace

from ..._core.instructions import in_brief_form
from ..._core.tool import Tool
from ..._runtime.model.plan import Plan


def adapt(plan: Plan) -> Plan:
    """The plan as it is, unless it gives the python tool to the demonstration model."""
    if plan.model.name != "local":
        return plan
    from ..._providers.local.model import LocalModel
    from .harness import Harness
    from .replies import CodeBlocks

    tools = (each for each in plan.tools if isinstance(each, Tool))
    # A function of the user's may have the same name, but it describes no variables.
    python = next((each for each in tools if each.name == "python" and each.describer), None)
    if python is None or not isinstance(plan.model, LocalModel):
        return plan
    harness = Harness(python, plan.output.instructions if plan.output else "")
    return replace(
        plan,
        model=CodeBlocks(plan.model),
        instructions=in_brief_form(plan.instructions),
        standard_instructions=in_brief_form(plan.standard_instructions),
        tools=tuple(harness.tool if each is python else each for each in plan.tools),
        middleware=(*plan.middleware, harness),
        takes_outline=False,  # it would only fill the window, since the harness passes no cell on
    )
