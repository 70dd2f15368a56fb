"""The notebook's agent, which `%%agent`, `%agent chat` and the sidebar all ask."""

import functools
from dataclasses import replace
from typing import Any

from .._agents.conversation import Conversation
from .._agents.work import AgentWork, read_ask
from .._api.agent import Agent
from .._api.chat import Chat
from .._core.context import Surroundings
from .._core.instructions import DATA_ANALYST
from .._runs.host import current_host
from ..tools import python
from ..tools._notebook.toolset import NotebookTools
from .mentions import WithMentions, mentioned_cells
from .outline.executed import executed_in
from .outline.surroundings import NotebookSurroundings


class NotebookAgent:
    def __init__(self, shell: Any) -> None:
        self.agent = _as_analyst(Agent())
        self.conversation = Conversation(None)
        """Of the `%%agent` cells."""
        self.was_chosen = False
        """By `%agent use`."""
        self._shell, self._executed = shell, executed_in(shell)

    def use(self, agent: Agent) -> None:
        """One that names no tools is there for its model or limits, and keeps the usual tools."""
        self.agent = agent if agent._names_tools else _as_analyst(agent)
        self.was_chosen = True

    def turn(
        self,
        text: str,
        conversation: Conversation,
        *,
        agent: Agent | None = None,
        afresh: bool = False,
        in_cell: bool = False,
        sandbox: bool = False,
    ) -> AgentWork:
        """The work for a turn, with all that the notebook adds to it.

        A message that was typed into a chat comes on a painter's thread, and from no cell.
        """
        agent = agent or self.agent
        asking = self._executed.running if in_cell else None
        host = current_host()
        outline = NotebookSurroundings(host, self._executed, asking, text)
        surroundings: Surroundings = outline
        if not in_cell and "@" in text:
            cells = mentioned_cells(text, host.notebook(), is_limited=bool(agent._withholds))
            surroundings = WithMentions(outline, self._shell.user_ns, cells)
        ask = replace(
            read_ask(text, None), surroundings=surroundings, replays=in_cell, sandbox=sandbox
        )
        return AgentWork(with_notebook_tools(agent), ask, conversation, afresh=afresh)


def _as_analyst(agent: Agent) -> Agent:
    return agent._with(instructions=agent.instructions or DATA_ANALYST, tools=[python()])


def with_notebook_tools(agent: Agent) -> Agent:
    """Unless the user keeps some cells from the model, which the tools would let it read."""
    settings = current_host().settings()
    if agent._withholds or settings.recent_cells is not None or not settings.markdown_cells:
        return agent
    tools = NotebookTools(outputs=settings.cell_outputs, errors=settings.last_error)
    return agent._with(tools=(*agent.tools, tools))


class NotebookChat(Chat):
    """What `%agent chat` returns."""

    def __init__(self, notebook: NotebookAgent) -> None:
        super().__init__(notebook.agent, notebook.conversation)
        self._notebook = notebook

    def _typed(self, text: str) -> AgentWork:
        return self._notebook.turn(text, self._conversation)


agent_of = functools.cache(NotebookAgent)
"""One for each shell, whether `%load_ext` or the sidebar asks first."""
