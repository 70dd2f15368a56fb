"""An agent as another's tool."""

import re
from typing import Any

from .._core.errors import AgentError, QuotaExceeded
from .._core.text import clip, one_line
from .._core.tool import Tool, ToolError
from .._runs.registry import RUNS
from .._runs.verbs import read_start, run_awaiting
from .._runtime.calls.functions import make_tool
from .._runtime.run.scope import current_call
from .spec import AgentSpec
from .work import AgentWork, read_ask

_CUT = "[The output limit cut this answer short, so its end is missing.]"


def sub_agent(agent: AgentSpec) -> Tool:
    async def delegate(prompt: str) -> Any:
        """Run the sub-agent.

        Args:
            prompt: The whole task. The agent sees nothing else of this conversation.
        """
        scope = current_call()
        assert scope is not None
        # A retry goes on with the child, whose finished calls must not be made again.
        before = scope.run.record.children.get(scope.call.retry_of or "")
        try:
            resume = before[-1].id if before else None
            work = AgentWork(agent, read_ask(None if resume else prompt, resume))
            run = await run_awaiting(work, read_start(resume))
        except AgentError as error:
            RUNS[scope.run.id]._kept.append(error.run)
            so_far = error.run.text if error.run else ""
            partial = f" Its last words: {clip(so_far, 1000)}" if so_far else ""
            why = error.problem if isinstance(error, QuotaExceeded) else error
            raise ToolError(f"{agent.name} did not finish: {why}{partial}") from error
        return f"{_CUT}\n{run.text}" if run.truncated and run.output == run.text else run.output

    about = f" Its instructions: {one_line(agent.instructions, 400)}" if agent.instructions else ""
    return make_tool(
        delegate,
        name=re.sub(r"[^a-zA-Z0-9_-]", "_", agent.name)[:64],
        description=f"Hand a task to the agent {agent.name!r}, and get its answer.{about}",
        inline=True,
        clarify=False,
    )
