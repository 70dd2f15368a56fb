"""The providers that a model string can name, and how each departs from its protocol."""

from dataclasses import dataclass, replace
from typing import Literal

from .._core.text import setting


@dataclass(frozen=True, slots=True, kw_only=True)
class Preset:
    protocol: Literal["chat", "responses", "anthropic", "ollama"] = "chat"
    url: str = ""
    url_variable: str = ""
    key_variables: tuple[str, ...] = ()
    key_header: str = "authorization"
    """A variable whose name ends in `_TOKEN` is sent as a bearer token whatever this says."""
    header_variables: tuple[tuple[str, str], ...] = ()

    images: bool = True
    most_images: int = 500
    """In one request."""
    pdfs: Literal["file", "image_url", "document_url"] | None = None
    """The kind of content part that carries a PDF. Without one, the PDF's text is sent."""
    output: Literal["strict", "schema", "json"] = "schema"
    """How `output=` is enforced. Only `strict` leaves the model free to call tools as well."""

    wider_window: str = ""
    """How the user can enlarge the context window, where that is possible."""

    model_in_path: bool = False
    """Claude as Vertex serves it."""

    # The rest concerns Chat Completions alone.
    cap_field: str = "max_tokens"
    asks_for_usage: bool = True
    reasoning_echo: Literal["as_received", "always", "never"] = "as_received"
    thinking_switch: bool = False
    """Reasoning is turned off by `thinking`, and not by an effort of "none"."""
    format_beside_tools: bool = True
    """Takes a `response_format` in a request that describes tools."""
    router: bool = False
    """Has OpenRouter's fields for cost, reasoning and caching."""
    signs_calls: bool = False
    """Rejects a call in the history that has no thought signature."""
    assistant_after_tool: bool = False
    """Rejects a user message straight after a tool's result."""


_OPENAI = Preset(
    url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    header_variables=(
        ("openai-organization", "OPENAI_ORG_ID"),
        ("openai-project", "OPENAI_PROJECT_ID"),
    ),
    pdfs="file",
    output="strict",
)

PRESETS = {
    "openai": replace(_OPENAI, protocol="responses"),
    "openai-chat": replace(_OPENAI, cap_field="max_completion_tokens"),
    "anthropic": Preset(
        protocol="anthropic",
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        pdfs="file",
        output="strict",
    ),
    "ollama": Preset(
        protocol="ollama",
        url="http://127.0.0.1:11434",
        url_variable="OLLAMA_HOST",
        key_variables=("OLLAMA_API_KEY",),
        wider_window=f"raise {setting('num_ctx')}",
    ),
    "azure": Preset(
        protocol="responses",
        url_variable="AZURE_OPENAI_ENDPOINT",
        key_variables=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        key_header="api-key",
        most_images=50,
        pdfs="file",
        output="strict",
    ),
    "bedrock": Preset(
        protocol="anthropic",
        url="https://bedrock-runtime.{region}.amazonaws.com",
        url_variable="AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
        pdfs="file",
        output="strict",
    ),
    "vertex": Preset(
        protocol="anthropic",
        url="https://aiplatform.googleapis.com/v1",
        pdfs="file",
        output="strict",
    ),
    "openrouter": Preset(
        url="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        pdfs="file",
        router=True,
    ),
    "gemini": Preset(
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY",),
        pdfs="image_url",
        format_beside_tools=False,
        signs_calls=True,
    ),
    "deepseek": Preset(
        url="https://api.deepseek.com",
        key_variables=("DEEPSEEK_API_KEY",),
        output="json",
        reasoning_echo="always",
        thinking_switch=True,
    ),
    "groq": Preset(
        url="https://api.groq.com/openai/v1",
        key_variables=("GROQ_API_KEY",),
        output="json",
        most_images=5,
        reasoning_echo="never",
        format_beside_tools=False,
    ),
    "mistral": Preset(
        url="https://api.mistral.ai/v1",
        key_variables=("MISTRAL_API_KEY",),
        pdfs="document_url",
        most_images=8,
        asks_for_usage=False,
        assistant_after_tool=True,
    ),
}

COMPATIBLE = Preset()
"""A Chat Completions server of no known vendor."""
