"""A chat as a view sees it."""

from collections.abc import Callable

from .._core.ports import RunHandle
from .._runs.commands import INBOX
from .._runs.handle import Handle
from .._runs.work import Start
from .conversation import Conversation
from .work import AgentWork


class ChatHandle:
    """Implements the port of that name."""

    def __init__(
        self, conversation: Conversation, turn: Callable[[str], AgentWork], title: str = ""
    ) -> None:
        self._conversation, self._turn = conversation, turn
        self.title = title or conversation.name or "Chat"

    @property
    def turns(self) -> list[RunHandle]:
        return [Handle(run) for run in self._conversation.runs]

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        return self._conversation.watch(callback)

    def say(self, text: str) -> RunHandle:
        return Handle(INBOX.start(self._turn(text), Start()))

    def clear(self) -> None:
        self._conversation.clear()
