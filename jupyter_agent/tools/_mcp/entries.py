"""One server's entry: checked, and with its variables expanded."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._core.tool import ToolError
from ..._values.credentials import in_command_line
from ..._values.secrets import register

_TYPES = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_VARIABLE = re.compile(r"(\$?)\$\{([^{}]*)\}")
_REFERENCE = re.compile(r"(?:env:)?([A-Za-z_]\w*)(?::-(.*))?", re.DOTALL)
_NO_TEXT = re.compile(r"[\0\ud800-\udc7f]")  # the surrogates above these are bytes of a file name
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

Pairs = tuple[tuple[str, str], ...]


class NotSent(ToolError):
    """The connection was already lost, so a new one may safely take the same request."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Entry:
    """Equal entries are the same server. Most fields may hold keys, so none is in the repr."""

    name: str
    transport: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: Pairs = ()
    cwd: str = ""
    url: str = ""
    headers: Pairs = ()
    private: tuple[str, ...] = field(compare=False)
    """What it was given, which its errors must not repeat."""

    def __str__(self) -> str:
        return _title(self.name)

    @property
    def origin(self) -> str:
        """The part of the URL that holds no key."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _title(name: str) -> str:
    return f"The MCP server `{one_line(name, 80)}`"


def read_entry(name: object, fields: object, workspace: Path) -> Entry | None:
    """None if it is disabled. Fields that only other clients know are ignored."""
    if not isinstance(name, str) or not name.strip():
        raise ConfigError("An MCP server has no name. Give each entry of `mcpServers` one.")
    if not isinstance(fields, Mapping):
        raise ConfigError(f"{_title(name)} is not an object. Give it a `command` or a `url`.")
    return _Reader(name, fields, workspace).entry()


class _Reader:
    """Its messages name fields and variables, and never their values."""

    def __init__(self, name: str, fields: Mapping[str, Any], workspace: Path) -> None:
        self._name = name
        self._editors_variables = {
            "workspaceFolder": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "userHome": os.path.expanduser("~"),  # noqa: PTH111 (pathlib's can raise)
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
        }
        self._fields = {key: value for key, value in fields.items() if value is not None}
        self._given = set(fields)
        self._private: list[tuple[str, str]] = []

    def entry(self) -> Entry | None:
        if self._switch("disabled", False) or not self._switch("enabled", True):
            return None
        transport = self._transport()
        return self._program() if transport == "stdio" else self._remote(transport)

    def _error(self, problem: str) -> ConfigError:
        return ConfigError(f"{_title(self._name)} {problem}")

    def _switch(self, key: str, default: bool) -> bool:
        value = self._fields.get(key, default)
        if not isinstance(value, bool):
            raise self._error(f"needs true or false, without quotes, for `{key}`.")
        return value

    def _transport(self) -> str:
        if stated := self._fields.get("type") or self._fields.get("transport"):
            key = re.sub("[-_]", "", stated.strip().lower()) if isinstance(stated, str) else ""
            if key not in _TYPES:
                raise self._error('has an unknown `type`. Give "stdio", "http" or "sse".')
            return _TYPES[key]
        if self._fields.get("command") and self._fields.get("url"):
            raise self._error("has both a `command` and a `url`. Remove one, or give its `type`.")
        if not self._given & {"command", "url"}:
            raise self._error("has neither a `command` nor a `url`. Give one.")
        return "http" if "url" in self._given and not self._fields.get("command") else "stdio"

    def _program(self) -> Entry:
        if isinstance(self._fields.get("command"), list | tuple):
            raise self._error("has a list as its `command`. Put all but the program in `args`.")
        command = self._text("command", self._fields.get("command", "")).strip()
        if not command:
            raise self._error("has an empty `command`. Give the program that starts it.")
        args = self._fields.get("args", ())
        if not isinstance(args, list | tuple):
            raise self._error('needs a list for `args`, such as ["-m", "my_server"].')
        if "envFile" in self._fields:
            raise self._error('has an `envFile`, which is not read. Use "env": {"KEY": "${KEY}"}.')
        env = self._pairs("env")
        if any(not key or "=" in key or "\0" in key for key, _ in env):
            raise self._error('has an invalid name in `env`. Its form is {"NAME": "value"}.')
        folder = self._text("cwd", self._fields.get("cwd", ""))
        words = tuple(self._text("args", each) for each in args)
        self._private += in_command_line(words)
        return Entry(
            name=self._name,
            transport="stdio",
            command=os.path.expanduser(command),  # noqa: PTH111 (a Path would drop "./")
            args=words,
            env=env,
            cwd=str(Path(os.path.expanduser(folder)).absolute()),  # noqa: PTH111
            private=register(self._private),
        )

    def _remote(self, transport: str) -> Entry:
        url = self._text("url", self._fields.get("url", "")).strip()
        if not url:
            raise self._error("has an empty `url`. Give its address, or remove the entry.")
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not url.isprintable():
            raise self._error("has an invalid `url`. Its form is http://HOST:PORT/mcp, or https.")
        self._private += [*parse_qsl(parts.query), ("password", unquote(parts.password or ""))]
        self._private += in_command_line([url])
        headers = self._pairs("headers")
        for key, value in headers:
            if not _HEADER_NAME.fullmatch(key):
                raise self._error('has an invalid name in `headers`. Its form is {"Name": "..."}.')
            if not (value.isascii() and value.strip().isprintable()):
                raise self._error(
                    f"has a line break or a character outside ASCII in its header `{key}`. "
                    "Paste the value again."
                )
        return Entry(
            name=self._name,
            transport=transport,
            url=url,
            headers=tuple((key, value.strip()) for key, value in headers),
            private=register(self._private),
        )

    def _pairs(self, key: str) -> Pairs:
        given = self._fields.get(key, {})
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise self._error(f'needs an object for `{key}`, such as {{"NAME": "value"}}.')
        pairs = sorted((name, self._text(key, value)) for name, value in given.items())
        self._private += pairs
        return tuple(pairs)

    def _text(self, key: str, value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if not isinstance(value, str | int | float | os.PathLike) or _NO_TEXT.search(str(value)):
            raise self._error(f"has a value in `{key}` that is not text. Give text or a number.")
        return _VARIABLE.sub(lambda match: self._expand(key, match), str(value))

    def _expand(self, key: str, match: re.Match[str]) -> str:
        if match[1]:  # $${VAR} is for the program to expand
            return match[0][1:]
        if match[2] in self._editors_variables and match[2] not in os.environ:
            return self._editors_variables[match[2]]
        reference = _REFERENCE.fullmatch(match[2])
        if reference is None:
            raise self._error(
                f"has a ${{...}} in `{key}` that names no environment variable. "
                "Write ${NAME} or ${NAME:-default}, or $${...} to leave it as it is."
            )
        name, default = reference.groups()
        value = os.environ.get(name)
        if not value and default is not None:
            return default
        if value is None:
            raise self._error(
                f"uses ${{{name}}} in `{key}`, and that variable is not set. "
                f'Set os.environ["{name}"] before calling mcp().'
            )
        self._private.append((name, value))
        return value
