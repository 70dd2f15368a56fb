"""A chat's history with an input box."""

from ..._core.ports import ChatHandle, Frontend
from ..html.nodes import Node
from ..incoming import Rejected
from ..widget.scenes import SAID_CHARACTERS, ChatScene
from ..widget.surface import Keeper, Surface
from ..wire import ClearChat, Request, Say
from .run_card import hand_over

KEPT_CHATS = 10

_chats = Keeper(KEPT_CHATS)


class ChatView(Surface):
    def __init__(self, chat: ChatHandle, frontend: Frontend, *, in_cell: bool = True) -> None:
        self._chat, self._in_cell = chat, in_cell
        self.scene = ChatScene(chat, lambda: frontend.clicks, has_box=in_cell)
        super().__init__(self.scene, frontend, interactive=True)
        self._unlisten = chat.watch(self._turns_changed)
        self._open()
        self._keep()

    def _keep(self) -> None:
        if self._in_cell:  # the sidebar's lives as long as its kernel
            _chats.keep(self)

    def _turns_changed(self) -> None:
        self._next_snapshot = 0.0  # the saved form tells the extension where each turn is
        self.wake()

    def _before_frame(self) -> None:
        # Those that have ended too, since they can still be undone.
        self._listen_to([] if self._closing else self._scene.runs)

    def _needs_widget(self, root: Node) -> bool:
        return True

    def _act(self, request: Request) -> None:
        command = request.command
        if not self._scene.ended:
            raise Rejected("The agent is still working. Wait for it, or stop it.")
        if isinstance(command, Say):
            if not command.text.strip() or len(command.text) > SAID_CHARACTERS:
                raise Rejected(f"A message needs 1 to {SAID_CHARACTERS:,} characters.")
            self._chat.say(command.text)
        elif isinstance(command, ClearChat):
            self._clear(command.step)
        else:
            hand_over(request.run_id, self._follow(request))
        self._keep()

    def _clear(self, step: str) -> None:
        scene = self.scene
        asked, scene.to_clear = scene.to_clear, scene.runs if step == "ask" else []
        if step == "confirm":
            if asked != scene.runs:
                raise Rejected("The chat has changed since then. Press New chat again.")
            self._chat.clear()
