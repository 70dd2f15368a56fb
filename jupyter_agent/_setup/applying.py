"""Tries a choice, and only then makes it the default and keeps its key."""

import asyncio
import re
from dataclasses import replace

from .._core.errors import AuthenticationError, ConfigError, NetworkError
from .._core.model import Message, ModelRequest, ToolSpec, provider_of
from .._core.text import advice
from .._providers import resolve_model
from .._providers.remote import RemoteModel
from .._runs.config import JupyterAgent
from .._runtime.keys import keep_key
from .._runtime.model.recorder import only_replays
from .._runtime.threads import event_loops
from .._values.secrets import refuse_key, register_keys
from .saving import make_default

_TRIAL_SECONDS = 120.0  # Ollama may have to load the model first
# With a tool, since some models refuse those, and an agent is of little use without.
_TRIAL = ModelRequest(
    messages=(Message(role="user", text="Reply with OK."),),
    tools=(ToolSpec("unused", "Do not call this.", {"type": "object", "properties": {}}),),
    max_tokens=16,
)


def set_up(model: str, address: str, key: str, settings: JupyterAgent) -> list[str]:
    """Returns what to tell the person. If it raises, nothing has changed."""
    model, address, key = model.strip(), address.strip(), key.strip()
    register_keys(key)
    refuse_key(model.partition(":")[2], "model")
    if address != settings.base_url and re.search(r"[@?]", address):
        raise ConfigError(
            "The address has a login or a query, which would be saved as plain text. Give it "
            "without, or put it in JUPYTER_AGENT_BASE_URL."
        )
    if provider_of(model) == "openai-chat" and not address:
        raise ConfigError("Give the server's address, as in http://localhost:8000/v1.")
    found = resolve_model(
        model, base_url=address or None, api_key=key or None, key_source="the key"
    )
    told = [f"{model} is now the default model."]
    if isinstance(found, RemoteModel):
        try:
            _try(found, settings if model == settings.model else None)
        except AuthenticationError:
            if found.target.key_source:
                raise
            raise AuthenticationError(f"{model} needs a key, and none was given.") from None
        told = [f"{model} answered, and is now the default model."]
        if key:
            told.append(_keep(found, key))
        if not (model == settings.model and settings.price):
            told += _about_price(found)
    return told + make_default(model, address, settings)


def _try(model: RemoteModel, configured: JupyterAgent | None) -> None:
    if only_replays():
        raise ConfigError("JUPYTER_AGENT_REPLAY=only allows no request. Unset it first.")
    # A gateway may need them.
    headers = {
        k: v for k, v in (configured.model_settings if configured else {}).items() if k == "headers"
    }

    async def ask() -> None:
        async with asyncio.timeout(_TRIAL_SECONDS):
            await model.prepare(lambda *_: None)
            async for _ in model.stream(replace(_TRIAL, settings=headers)):
                pass

    trial = event_loops.submit(ask())
    try:
        trial.result()
    except TimeoutError:
        raise NetworkError(f"{model.name} gave no reply in {_TRIAL_SECONDS:g} s.") from None
    finally:
        trial.cancel()  # after an interrupt


def _about_price(model: RemoteModel) -> list[str]:
    if model.price is not None and not model.is_unlisted:
        return []
    result = "it counts at the vendor's highest" if model.is_unlisted else "only tokens are limited"
    price = '{"input": 3, "output": 15}'
    how = advice(f"%config JupyterAgent.price = {price}", f'"price": {price} in the file below')
    return [f"Its price is not known, so {result}. Give dollars per million tokens, as in {how}."]


def _keep(model: RemoteModel, key: str) -> str:
    if keep_key(model.endpoint, key):
        return "The key is in your system's keyring."
    variable = next(iter(model.target.preset.key_variables), "")
    lasting = f" To keep it, set {variable} before you start Jupyter." if variable else ""
    until = advice("It works until this kernel ends.", "It was only tried.")
    return f"No keyring is available, so the key was not saved. {until}{lasting}"
