"""What there is to choose from. labextension/src/setup/pane.ts has the same fields."""

import asyncio
import contextlib
import os
from dataclasses import dataclass, field, replace
from typing import Literal

from .._agents.routes import configured_url
from .._core.errors import ConfigError
from .._core.text import counted
from .._providers import resolve_model
from .._providers.presets import PRESETS
from .._providers.remote import RemoteModel
from .._providers.target import Target
from .._runs.config import JupyterAgent
from .._runtime import http
from .._runtime.threads import event_loops

_OLLAMA_SECONDS = 2.0


@dataclass(frozen=True)
class Provider:
    id: str
    title: str
    models: list[str] = field(default_factory=list)
    """Whole model strings. The first is suggested, and any other of its names will do."""
    key: Literal["needed", "optional", "none"] = "needed"
    needs_address: bool = False
    address: str = ""
    """The configured one, if that is for this provider."""
    note: str = ""
    has_key: bool = False
    """It need not be given again."""


def _hosted(name: str, title: str, *models: str) -> Provider:
    return Provider(name, title, [f"{name}:{each}" for each in models])


PROVIDERS = (
    _hosted("anthropic", "Anthropic", "claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"),
    _hosted("openai", "OpenAI", "gpt-6.2-sol", "gpt-6.1-terra", "gpt-6-luna"),
    _hosted("gemini", "Google Gemini", "gemini-3.8-flash", "gemini-3.1-pro-preview"),
    _hosted("openrouter", "OpenRouter", "anthropic/claude-sonnet-5.5"),
    _hosted("mistral", "Mistral", "mistral-large-latest", "mistral-medium-latest"),
    _hosted("deepseek", "DeepSeek", "deepseek-v4-pro", "deepseek-flash"),
    _hosted("groq", "Groq", "openai/gpt-oss-120b"),
    Provider(
        "azure",
        "Azure",
        key="optional",
        needs_address=True,
        note="A key or Entra. Name your deployment.",
    ),
    Provider(
        "bedrock",
        "Amazon Bedrock",
        ["bedrock:global.anthropic.claude-sonnet-5-5"],
        key="optional",
        note="Use a key or your AWS credentials.",
    ),
    Provider(
        "vertex",
        "Google Vertex",
        ["vertex:gemini-4-neon", "vertex:claude-sonnet-5-5"],
        key="none",
        note="Your Google Cloud credentials.",
    ),
    Provider("ollama", "Ollama", key="none"),
    Provider(
        "openai-chat",
        "Another server",
        key="optional",
        needs_address=True,
        note="vLLM, LM Studio or a gateway.",
    ),
    Provider(
        "local",
        "On this machine",
        ["local", "local:HuggingFaceTB/SmolLM3-3B"],
        key="none",
        note="No key. Downloaded on first use.",
    ),
)


def providers(settings: JupyterAgent) -> list[Provider]:
    """As they stand here and now. Only Ollama is contacted."""
    return [_as_it_stands(each, settings) for each in PROVIDERS]


def model_named(provider: str, name: str) -> str:
    """The model string, whether or not the name has its provider before it."""
    name = name.strip()
    return name if name.partition(":")[0] == provider else f"{provider}:{name}"


def _as_it_stands(provider: Provider, settings: JupyterAgent) -> Provider:
    model = f"{provider.id}:any"
    provider = replace(provider, address=configured_url(model, settings) or "")
    # Where their keys are kept depends on the address or the model that is yet to be given.
    if provider.id in ("local", "openai-chat", "bedrock", "vertex"):
        return provider
    if variable := next(filter(os.getenv, PRESETS[provider.id].key_variables), None):
        note = f"{provider.note} The key comes from {variable}.".strip()
        provider = replace(provider, key="none", note=note)
    try:
        found = resolve_model(model, base_url=provider.address or None)
    except ConfigError:  # its address is missing or its keyring locked, which trying it will say
        return provider
    assert isinstance(found, RemoteModel)
    target = found.target
    if provider.id == "ollama":
        return _with_its_models(provider, target)
    # Azure's may be in the environment.
    needs_address = provider.needs_address and bool(provider.address)
    return replace(provider, has_key=bool(target.secrets), needs_address=needs_address)


def _with_its_models(ollama: Provider, target: Target) -> Provider:
    async def listed() -> list[str]:
        trusted = await asyncio.to_thread(http.authorities, target.url)
        async with http.new_client(target.url, trusted) as client:
            reply = await client.get(
                f"{target.address}/api/tags", headers=dict(target.headers), timeout=_OLLAMA_SECONDS
            )
        return [
            f"ollama:{each['name']}"
            for each in reply.json()["models"]
            if each["name"].isprintable()
        ]

    import httpx2

    note = f"It is not running at {target.address}."
    with contextlib.suppress(
        httpx2.HTTPError, OSError, ValueError, LookupError, TypeError, AttributeError
    ):
        models = event_loops.submit(listed()).result()
        note = f"It is running, with {counted(len(models), 'model')}."
        ollama = replace(ollama, models=models)
    return replace(ollama, note=note)
