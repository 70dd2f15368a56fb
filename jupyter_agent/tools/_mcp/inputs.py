"""VS Code's `${input:ID}`: a value that the person types once, and the keyring keeps."""

import getpass
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._runtime import keys
from ..._runtime.shell import current_shell, stdin_is_terminal
from ..._values.secrets import register_keys

TYPE_AGAIN = "To type its key again, call sign_out() on what mcp() returned, and run that again."


class Inputs:
    def __init__(
        self, declared: object, given: Mapping[str, str], source: str, servers: Mapping[Any, Any]
    ) -> None:
        listed = declared if isinstance(declared, list | tuple) else ()
        self._declared = {str(each.get("id")): each for each in listed if isinstance(each, Mapping)}
        self._values = dict(given)
        self._source = source
        self._servers = servers
        self._typed: dict[str, str] = {}
        self.addresses: list[str] = []
        """Of the answers in the keyring."""

    def value(self, name: str) -> str:
        declared = self._declared.get(name, {})
        if name not in self._values:
            self.addresses.append(address := self._address(name))
            kept = ""
            with suppress(ConfigError):  # the keyring is locked
                kept = keys.kept_key(address)
            self._values[name] = kept or self._ask(name, declared)
        if declared.get("password") is True:
            register_keys(self._values[name])
        return self._values[name]

    def keep(self) -> None:
        """Only once the whole configuration has been accepted, or a slip could not be mended."""
        for name, value in self._typed.items():
            keys.keep_key(self._address(name), value, hide=False)

    def _address(self, name: str) -> str:
        """An answer goes only to the programs and addresses that it was typed for."""
        users = [
            [entry.get(key) for key in ("command", "args", "url")]
            for entry in self._servers.values()
            if isinstance(entry, Mapping) and f"${{input:{name}}}" in str(entry)
        ]
        return f"mcp:{hashlib.sha256(ascii((self._source, name, users)).encode()).hexdigest()}"

    def _ask(self, name: str, declared: Mapping[str, Any]) -> str:
        default, options = str(declared.get("default") or ""), declared.get("options")
        choices = [
            str(each.get("value") if isinstance(each, Mapping) else each)
            for each in (options if isinstance(options, list | tuple) else ())
        ]
        is_secret = declared.get("password", not declared) is True
        prompt = str(declared.get("description") or name).rstrip(" :.")
        prompt += f" ({', '.join(choices)})" if choices else ""
        prompt += f" [{default}]" if default and not is_secret else ""
        prompt = "".join(filter(str.isprintable, one_line(f"For an MCP server, {prompt}", 500)))
        fix = f'Give it as mcp(..., inputs={{"{one_line(name, 80)}": "..."}}).'
        try:
            if not current_shell() and not stdin_is_terminal():
                raise EOFError
            typed = (getpass.getpass if is_secret else input)(f"{prompt}: ").strip() or default
        except (EOFError, NotImplementedError):  # the second is a kernel's with no front end
            if "default" in declared:
                return default
            problem = f"The MCP input `{one_line(name, 80)}` has no value, and nobody can be asked."
            raise ConfigError(f"{problem} {fix}") from None
        if choices and typed not in choices:
            raise ConfigError(
                f"The MCP input `{one_line(name, 80)}` must be one of "
                f"{one_line(', '.join(choices), 500)}. Run it again."
            )
        if typed:
            self._typed[name] = typed
        return typed
