"""Where a model's requests go, and what of that `--model` may carry over to another model."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from .._core.errors import ConfigError
from .._core.model import KeyFunction, provider_of, served_by
from .._core.text import advice
from .._core.usage import Price
from .._runtime.keys import command
from .._values.copies import holds_secret

if TYPE_CHECKING:
    from .._runs.config import JupyterAgent

_ONE_VENDOR = {"openai", "openai-chat"}
_ON_THIS_MACHINE = ("local", "ollama")


@dataclass(frozen=True, repr=False)
class Route:
    """A model, and all that was given for it. The fields are those of `Agent`."""

    model: str
    base_url: str | None = None
    api_key: str | KeyFunction | None = None
    price: Price | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def switched(self, model: str) -> "Route":
        """The address, key and headers are the provider's, and the price is the model's."""
        old, new = served_by(self.model), provider_of(model)
        # The other protocol would find another key for the address, or another address for the key.
        if new == old or (self.api_key and self.base_url and {old, new} == _ONE_VENDOR):
            return replace(self, model=model, price=None)
        if self.base_url and _goes_to_its_vendor(model):
            variable = url_variable(model)
            raise ConfigError(
                f"--model {model} would bypass your base_url, which is for {old} models. Write "
                f"it as {old}:NAME to go through that server, or give the model to the Agent or "
                "the configuration" + (f", or set {variable}." if variable else ".")
            )
        kept = {k: v for k, v in self.settings.items() if k != "headers" and not holds_secret(v)}
        return Route(model, settings=kept)


def url_variable(model: str) -> str:
    """The environment variable, if any, that holds its provider's address."""
    from .._providers.presets import PRESETS

    preset = PRESETS.get(provider_of(model))
    return preset.url_variable if preset else ""


def configured_url(model: str, configured: "JupyterAgent") -> str | None:
    """Only for the provider that it was meant for: another's key must not be sent there."""
    applies = provider_of(model) == served_by(configured.model)
    return configured.base_url if applies and configured.base_url else None


def check_no_bypass(model: str, configured: "JupyterAgent") -> None:
    """For the configured model, where the configured base_url was given with another."""
    if configured.bypassed not in ("", provider_of(model)) and _goes_to_its_vendor(model):
        raise ConfigError(
            f"The configured base_url is for {configured.bypassed} models, and {model} would "
            f"bypass it. Choose the model with {command()}, or set base_url beside it"
            + advice(', as in %config JupyterAgent.base_url = "" for the provider itself.', ".")
        )


def _goes_to_its_vendor(model: str) -> bool:
    from .._providers.presets import PRESETS

    provider = provider_of(model)
    is_hosted = provider in PRESETS and provider not in _ON_THIS_MACHINE
    return is_hosted and not os.getenv(url_variable(model))
