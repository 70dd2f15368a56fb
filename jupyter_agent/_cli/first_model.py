"""What a run from the command line stores of its model, for `resume` to go back to."""

import os
import re
from dataclasses import dataclass

from .._agents.routes import configured_url, url_variable
from .._core.errors import ConfigError
from .._core.model import provider_of
from .._runs.config import JupyterAgent
from .._values.secrets import HIDDEN, register, scrub


@dataclass(frozen=True)
class FirstModel:
    model: str
    """The configured one."""
    chosen: str = ""
    """By `--model`."""
    base_url: str | None = None
    """None in a run that an earlier version stored."""
    variable: str = ""
    """The address in the provider's own environment variable."""

    def go_back(self, settings: JupyterAgent, base_url: str | None) -> tuple[str, str]:
        """The configured model and base_url to go on with. `base_url` is the person's choice."""
        model = self.chosen or self.model
        if base_url:
            is_same = provider_of(model) == provider_of(self.model)
            return self.model if is_same else model, base_url
        now = configured_url(model, settings) or ""
        if self.base_url is None:
            is_same = provider_of(self.model) == provider_of(settings.model)
            return self.model, settings.base_url if is_same else now
        before = JupyterAgent(model=self.model, base_url=self.base_url)
        if configured_url(model, before):
            return self.model, _as_before(self.base_url, settings.base_url)
        name = url_variable(model)
        set_now = os.getenv(name, "")
        # The key that is set now belongs with the address that is set now.
        if other := next((u for u in (now, set_now) if u and _public(u) != self.variable), ""):
            raise ConfigError(
                f"The run began at {self.variable or 'the provider itself'}, and {model} is now "
                f"at {_public(other)}. Give the address to use with --base-url."
            )
        if self.variable:
            os.environ[name] = _as_before(self.variable, set_now or now)
        is_unchanged = _public(settings.base_url) == self.base_url
        return self.model, settings.base_url if is_unchanged else self.base_url


def first_model(settings: JupyterAgent) -> FirstModel:
    chosen = settings.chosen_model
    variable = os.getenv(url_variable(chosen or settings.model), "")
    return FirstModel(settings.model, chosen, _public(settings.base_url), _public(variable))


def _public(url: str) -> str:
    register({"base_url": url})
    return scrub(re.sub(r"(?<=//)[^/]*(?=@)", HIDDEN, url))


def _as_before(stored: str, now: str) -> str:
    if _public(now) == stored:
        return now
    if HIDDEN in stored:
        raise ConfigError(
            f"The run began at {stored}, whose password or key is not stored. "
            "Give the whole address with --base-url."
        )
    return stored
