"""A conversation with an agent."""

from typing import Any

from .._agents.chat_handle import ChatHandle
from .._agents.conversation import Conversation
from .._agents.spec import AgentSpec
from .._agents.work import AgentWork, Ask, can_retry, read_ask
from .._core.errors import ConfigError
from .._core.items import Item, ToolCall
from .._core.quota import Quota
from .._core.text import counted
from .._core.usage import Usage
from .._runs.host import current_host
from .._runs.run import Run
from .._runs.verbs import read_start, run_awaiting, run_background, run_blocking


class Chat:
    """A conversation, from `agent.chat()`. Each run adds a turn, once the last has ended.

    Running a cell again replaces its turn, and drops those of later cells.
    """

    def __init__(self, agent: AgentSpec, conversation: Conversation) -> None:
        self._agent = agent
        self._conversation = conversation

    @property
    def name(self) -> str | None:
        """None for a chat that ends with its kernel."""
        return self._conversation.name

    @property
    def items(self) -> list[Item]:
        """The messages, tool calls and results of its turns."""
        return self._conversation.items

    @property
    def usage(self) -> Usage:
        """What all its turns have cost, including those that were replaced."""
        return self._conversation.usage

    @property
    def code(self) -> str:
        """The code that worked in its turns, without failed or undone attempts."""
        from .._runs.working_code import code_of

        return code_of([run._record for run in self._conversation.runs])

    def run(
        self, prompt: Any = None, *, resume: Run | str | None = None, quota: Quota | None = None
    ) -> Run:
        """Take a turn and wait for it. Raises unless it succeeds."""
        return run_blocking(self._turn(read_ask(prompt, resume)), read_start(resume, quota))

    async def arun(
        self, prompt: Any = None, *, resume: Run | str | None = None, quota: Quota | None = None
    ) -> Run:
        """As `run`, for `await`."""
        return await run_awaiting(self._turn(read_ask(prompt, resume)), read_start(resume, quota))

    def start(
        self, prompt: Any = None, *, resume: Run | str | None = None, quota: Quota | None = None
    ) -> Run:
        """Take a turn in the background."""
        return run_background(self._turn(read_ask(prompt, resume)), read_start(resume, quota))

    def retry(self, call_id: str) -> Run:
        """Try a failed tool call again, and let the model go on from its result."""
        calls = (item for item in self.items if isinstance(item, ToolCall))
        call = next((each for each in calls if each.call_id == call_id), None)
        if not can_retry(call):
            raise ConfigError(
                f"This chat has no call {call_id!r} to retry. Give the call_id of a tool_call in "
                "chat.items that had valid JSON and did not succeed."
            )
        return run_blocking(self._turn(Ask(), call), read_start())

    def compact(self) -> Run:
        """Have the model summarise the earlier turns now. `items` keeps them all."""
        return run_blocking(self._turn(Ask(only_compacts=True)), read_start())

    def clear(self) -> None:
        """Start afresh, and stop any turn that is going. The old turns stay in `history()`."""
        self._conversation.clear()
        self._conversation.wait_until_saved()

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        turns = counted(len(self._conversation.runs), "turn")
        return f"<Chat{name} with {self._agent.name}, {turns}>"

    def _ipython_display_(self) -> None:
        current_host().show_chat(ChatHandle(self._conversation, self._typed))

    def _typed(self, text: str) -> AgentWork:
        return self._turn(read_ask(text, None))

    def _turn(self, ask: Ask, retry: ToolCall | None = None) -> AgentWork:
        return AgentWork(self._agent, ask, self._conversation, retry=retry)
