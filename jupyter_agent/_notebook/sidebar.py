"""The sidebar's chat. labextension/src/chat/kernel.ts calls `open_chat`.

It asks the agent that `%%agent` asks, in a stored conversation of its own. So Run All neither drops
its turns nor has its cells' requests changed by them.
"""

import functools
import re
from typing import Any

from .._agents.chat_handle import ChatHandle
from .._agents.conversation import open_conversation
from .._cards.views.chat_view import ChatView
from .._cards.wire import ClearChat, Request
from .._core.errors import ConfigError
from .._runtime.shell import current_shell
from .._values.notebooks import Notebook
from .agent import NotebookAgent, agent_of, with_notebook_tools
from .kernel_host import KernelHost, host_for
from .overview.places import Place
from .overview.wire import CHAT

NAME = "sidebar"

_SET_UP = re.compile(r"(?m)^%(?:agent +use |config +JupyterAgent\.(\w+) *=)")


def open_chat() -> None:
    """Its card goes to every page that says hello."""
    _view(current_shell())


class _SidebarChat(ChatView):
    def __init__(self, shell: Any) -> None:
        self._shell, self._notebook = shell, agent_of(shell)
        self._host: KernelHost = host_for(shell.kernel)
        self._conversation = open_conversation(NAME, self._notebook.agent)
        overview = self._host.overview
        overview.add_chat(self._conversation, None).in_sidebar = True
        turn = functools.partial(self._notebook.turn, conversation=self._conversation)
        place = Place(CHAT, self._host.kernel, overview.open().show)
        super().__init__(ChatHandle(self._conversation, turn, "Chat"), place, in_cell=False)

    def _act(self, request: Request) -> None:
        if not isinstance(request.command, ClearChat):
            check_set_up(self._host.notebook(), self._notebook, self._shell.config)
            # The agent may have been chosen since the chat was opened.
            self._conversation.hand_stored_turns_to(with_notebook_tools(self._notebook.agent))
        super()._act(request)


_view = functools.cache(_SidebarChat)


def check_set_up(document: Notebook | None, notebook: NotebookAgent, config: Any) -> None:
    """After a restart, the default agent would get what the notebook keeps for another model."""
    for number, cell in enumerate(document.cells if document else (), 1):
        for line in _SET_UP.finditer(cell.source if cell.kind == "code" else ""):
            has_run = line[1] in config.get("JupyterAgent", {}) if line[1] else notebook.was_chosen
            if not has_run:
                raise ConfigError(
                    f"Cell {number} sets up this notebook's agent, and has not run in this kernel. "
                    "Run it, and then send again."
                )
