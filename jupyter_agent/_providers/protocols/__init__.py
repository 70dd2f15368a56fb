"""One module for each wire protocol. They turn requests to bytes and back, and do no IO."""

from .anthropic import Anthropic
from .base import Protocol
from .chat import ChatCompletions
from .ollama import Ollama
from .responses import Responses

PROTOCOLS: dict[str, type[Protocol]] = {
    "chat": ChatCompletions,
    "responses": Responses,
    "anthropic": Anthropic,
    "ollama": Ollama,
}
