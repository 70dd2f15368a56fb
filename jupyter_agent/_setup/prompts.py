"""Set-up as a few questions, which any front end and any terminal can put."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._core.errors import AuthenticationError, ConfigError
from .._runs.config import JupyterAgent
from .applying import set_up
from .choices import Provider, model_named, providers

UNCHANGED = "Nothing was changed."


@dataclass(frozen=True)
class Dialogue:
    say: Callable[[str], object]
    ask: Callable[[str], str]
    ask_secretly: Callable[[str], str]

    def hold(self, settings: JupyterAgent) -> None:
        known = providers(settings)
        self.say(f"The default model is {settings.model}.\n")
        self._list([f"{each.title:<17}{each.note}".rstrip() for each in known])
        if not (answer := self.ask("Provider (its number, or Enter to leave it): ").strip()):
            self.say(UNCHANGED)
            return
        provider = _chosen(answer, known)
        address = provider.address
        if provider.needs_address:
            address = self.ask("Address" + " (Enter keeps it)" * bool(address) + ": ") or address
        model, key = self._model(provider), self._key(provider)
        while True:
            if provider.id != "local":
                self.say("Trying it with one tiny request…")
            try:
                self.say("\n".join(set_up(model, address, key, settings)))
                return
            except AuthenticationError as refusal:
                if provider.key == "none":
                    raise
                self.say(str(refusal))
            if not (key := self.ask_secretly("Key (try again, or Enter to give up): ").strip()):
                raise AuthenticationError(f"No key was accepted. {UNCHANGED}")

    def _key(self, provider: Provider) -> str:
        if provider.key == "none":
            return ""
        if provider.has_key:
            return self.ask_secretly("Key (it is not shown, or Enter to keep the one you gave): ")
        hint = ", or Enter for none" * (provider.key == "optional")
        return self.ask_secretly(f"Key (it is not shown{hint}): ")

    def _model(self, provider: Provider) -> str:
        models = provider.models
        self._list(models)
        ways = " (its number or name, or Enter for 1)" if models else ""
        answer = self.ask(f"Model{ways}: ").strip() or "1" * bool(models)
        if not answer.isdecimal():
            return model_named(provider.id, answer)
        if not 0 < int(answer) <= len(models):
            raise ConfigError(f"The list has no model {answer}. {UNCHANGED}")
        return models[int(answer) - 1]

    def _list(self, lines: Sequence[str]) -> None:
        if lines:
            self.say("".join(f"{n:>3}  {line}\n" for n, line in enumerate(lines, 1)))


def _chosen(answer: str, known: Sequence[Provider]) -> Provider:
    for number, provider in enumerate(known, 1):
        if answer.lower() in (str(number), provider.id, provider.title.lower()):
            return provider
    # The answer is not repeated, since it may be a key that was pasted too early.
    raise ConfigError(f"That is not listed. Give a number from 1 to {len(known)}. {UNCHANGED}")
