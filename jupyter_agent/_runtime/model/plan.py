"""The inputs of the agent loop."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..._core.context import Nearby, Surroundings
from ..._core.errors import ConfigError
from ..._core.items import Item, ToolCall
from ..._core.model import SMALL_MAX_TOKENS, Model
from ..._core.tool import Tool, Toolset
from ..._core.usage import Price
from ..._values.prompts import Prompt
from ..run.execution import Execution
from .output import OutputType
from .sizing import Counted


@dataclass(frozen=True, kw_only=True)
class Plan:
    """An agent, ready to run."""

    model: Model
    price: Price | None = None
    instructions: str = ""
    tools: Sequence[Tool | Toolset] = ()
    output: OutputType | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    middleware: Sequence[object] = ()
    withholds: frozenset[Hashable] = frozenset()
    """The limits of its tools, and its sub-agents', on what is told of the user's variables."""
    takes_outline: bool = True
    """Whether the model gets the notebook's cells, where a task has them."""

    standard_instructions: str = ""
    """The part of `instructions` that is ours, and may change with the version."""
    model_is_default: bool = False
    """The user has named none."""

    @property
    def stated_window(self) -> int | None:
        """The model's context window, if the settings give it."""
        options = self.settings.get("options")
        ollama = {**(options if isinstance(options, Mapping) else {}), **self.settings}
        stated = self.settings.get("context_window") or ollama.get("num_ctx")
        return stated if isinstance(stated, int) else None

    def kept_for_reply(self, window: int | None) -> int:
        """The tokens that a summary keeps free. Up to store format 3, this was the output cap."""
        default = min(SMALL_MAX_TOKENS, window // 4) if window else SMALL_MAX_TOKENS
        return int(self.settings.get("max_tokens", default))

    def outline(self) -> dict[str, str]:
        """The parts that shape a conversation, by the names that a message would give them."""
        tools = (tool for tool in self.tools if isinstance(tool, Tool))
        return {
            "the model": self.model.name,
            "the text of the instructions": self.instructions,
            "the output type": self.output.instructions if self.output else "",
            **{f"the tool `{tool.name}`": repr(tool.spec) for tool in tools},
        }


@dataclass(kw_only=True)
class Task:
    """What one run is to do, and what it builds on."""

    prompt: Prompt | None = None
    """None when it resumes."""
    context: Mapping[str, str] = field(default_factory=dict)
    nearby: Callable[[], Nearby] = Nearby
    surroundings: Surroundings | None = None
    history: Sequence[Item] = ()
    """The conversation before the run's own items."""
    is_turn: bool = False
    """Whether a chat keeps the run's items for its later turns."""
    unknown: Sequence[ToolCall] = ()
    """The calls that were cut off in that conversation's sub-agents."""
    await_history: Callable[["Task", Execution], Awaitable[None]] | None = None
    """Keeps the run queued until it has filled in `history` and `counted`."""
    on_begin: Callable[[], Awaitable[None]] | None = None
    """Awaited before the model is told about its surroundings."""
    counted: Counted | None = None
    """The loop keeps it current, for a run that follows."""
    retry: ToolCall | None = None
    """A call to make again before the model is asked."""
    compact: Literal["first", "only"] | None = None
    """Summarise the conversation, and then go on or end."""
    asks_after_empty: bool = True
    """Not in a batch, where each row that has nothing to say would be paid for three times."""
    sandbox: bool = False
    needs_whole: bool = False
    """A cut answer fails the run, since what takes it, such as a node, cannot tell."""


def add_tool(tools: dict[str, Tool], tool: Tool) -> None:
    # The extra ones are added last.
    if tools.setdefault(tool.name, tool) is not tool and not tool.is_extra:
        raise ConfigError(
            f'Two tools are named `{tool.name}`. Rename one: tool(function, name="...") for a '
            'function, Agent(name="...") for a sub-agent, files(name="..."), or its MCP entry.'
        )
