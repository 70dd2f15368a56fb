"""The notebook's agent, which `%%agent`, `%agent chat` and the sidebar all ask."""

import functools
from dataclasses import replace
from typing import Any

from .._agents.conversation import Conversation
from .._agents.spec import DATA_ANALYST
from .._agents.work import AgentWork, read_ask
from .._api.agent import Agent
from .._api.chat import Chat
from .._runs.host import current_host
from ..tools import python
from .recent import RecentWork


class NotebookAgent:
    def __init__(self, shell: Any) -> None:
        self.agent = Agent(instructions=DATA_ANALYST, tools=[python()])
        self.conversation = Conversation(None)
        """Of the `%%agent` cells."""
        self._recent = RecentWork(shell)
        shell.events.register("post_run_cell", self._recent.note_cell)

    def turn(
        self,
        text: str,
        conversation: Conversation,
        *,
        agent: Agent | None = None,
        afresh: bool = False,
        replays: bool = False,
    ) -> AgentWork:
        """The work for a turn, with all that the notebook adds to it.

        A message that was typed into a chat comes on a painter's thread, and from no cell.
        """
        agent = agent or self.agent
        settings = current_host().settings()
        ask = replace(read_ask(text, None), replays=replays)
        if not agent._withholds:  # cells and errors are full of values
            recent = self._recent.context(settings.recent_cells, settings.last_error)
            ask = replace(ask, context=recent)
        return AgentWork(agent, ask, conversation, afresh=afresh)


class NotebookChat(Chat):
    """What `%agent chat` returns."""

    def __init__(self, notebook: NotebookAgent) -> None:
        super().__init__(notebook.agent, notebook.conversation)
        self._notebook = notebook

    def _typed(self, text: str) -> AgentWork:
        return self._notebook.turn(text, self._conversation)


agent_of = functools.cache(NotebookAgent)
"""One for each shell, whether `%load_ext` or the sidebar asks first."""
