"""`%agent setup`, and what labextension/src/setup/pane.ts calls for the same in the sidebar."""

import getpass
from dataclasses import asdict
from typing import Any

from IPython.core.error import StdinNotImplementedError

from .._core.errors import AgentError, RunInterrupted
from .._runs.host import current_host
from .._runtime.shell import current_shell
from .._setup.applying import set_up
from .._setup.choices import model_named, providers
from .._setup.prompts import UNCHANGED, Dialogue
from .._values.secrets import scrub
from .agent import agent_of


def in_cell() -> None:
    try:
        # The kernel replaces both for each cell, so they are looked up now.
        Dialogue(print, input, getpass.getpass).hold(current_host().settings())
    except (StdinNotImplementedError, EOFError):  # as under nbclient, where the rest should run
        print("Nobody can answer here, so nothing was changed.")
    except KeyboardInterrupt:
        raise RunInterrupted(f"Set-up was interrupted. {UNCHANGED}") from None
    else:
        print(*_caveats(), end="")


def choices() -> dict[str, Any]:
    settings = current_host().settings()
    known = [asdict(each) | {"address": scrub(each.address)} for each in providers(settings)]
    return {"model": settings.model, "providers": known}


def choose(provider: str, model: str, address: str, key: str) -> dict[str, Any]:
    """The page sends this as a silent request, which no history or output keeps."""
    settings = current_host().settings()
    if address == scrub(settings.base_url):
        address = settings.base_url
    try:
        told = set_up(model_named(provider, model), address, key, settings) + _caveats()
    except AgentError as error:
        return {"worked": False, "told": [str(error)]}
    return {"worked": True, "told": told}


def _caveats() -> list[str]:
    if agent_of(current_shell()).agent.model is None:
        return []
    return ["The agent that this notebook chose with %agent use keeps its own model."]
