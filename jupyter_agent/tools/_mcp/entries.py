"""One server's entry: checked, and with its variables expanded."""

import io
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
from ..._values.small_files import read_up_to
from ..._values.text_files import NOT_TEXT, decode
from .variables import NoValue, Variables

_TYPES = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_VARIABLE = re.compile(r"(\$?)\$\{([^{}]*)\}")
_NO_TEXT = re.compile(r"[\0\ud800-\udc7f]")  # the surrogates above these are bytes of a file name
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

MOST_BYTES = 1_000_000

Pairs = tuple[tuple[str, str], ...]


class NotSent(ToolError):
    """The connection was already lost, so a new one may safely take the same request."""


class NeedsSignIn(ToolError):
    """The server refused the request for that reason, so it may safely be sent again."""

    def __init__(self, entry: "Entry", challenge: object) -> None:
        super().__init__(f"{entry} still refuses after the sign-in. Check your account's rights.")
        self.challenge = challenge


@dataclass(frozen=True, repr=False)
class OAuth:
    """For a server that does not register applications by itself."""

    client_id: str = ""
    client_secret: str = ""
    issuer: str = ""
    port: int = 0
    scopes: tuple[str, ...] = ()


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
    oauth: OAuth = OAuth()
    has_inputs: bool = field(default=False, compare=False)
    private: tuple[str, ...] = field(compare=False)
    """What it was given, which its errors must not repeat."""

    def __str__(self) -> str:
        return _title(self.name)

    @property
    def may_sign_in(self) -> bool:
        """A token would take the place of the key that it was given."""
        has_key = any(name.lower() == "authorization" for name, _ in self.headers)
        return bool(self.url) and not has_key and "@" not in urlsplit(self.url).netloc

    @property
    def origin(self) -> str:
        """The part of the URL that holds no key."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _title(name: str) -> str:
    return f"The MCP server `{one_line(name, 80)}`"


def read_entry(name: object, fields: object, variables: Variables) -> Entry | None:
    """None if it is disabled. Fields that only other clients know are ignored."""
    if not isinstance(name, str) or not name.strip():
        raise ConfigError("An MCP server has no name. Give each entry of `mcpServers` one.")
    if not isinstance(fields, Mapping):
        raise ConfigError(f"{_title(name)} is not an object. Give it a `command` or a `url`.")
    return _Reader(name, fields, variables).entry()


class _Reader:
    """Its messages name fields and variables, and never their values."""

    def __init__(self, name: str, fields: Mapping[str, Any], variables: Variables) -> None:
        self._name = name
        self._variables = variables
        self._has_inputs = False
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
        env = tuple(sorted((self._env_file() | dict(self._pairs("env"))).items()))
        if any(not key or "=" in key or "\0" in key for key, _ in env):
            raise self._error('has an invalid name in `env`. Its form is {"NAME": "value"}.')
        folder = self._path("cwd")
        words = tuple(self._text("args", each) for each in args)
        self._private += in_command_line(words)
        return Entry(
            name=self._name,
            transport="stdio",
            command=os.path.expanduser(command),  # noqa: PTH111 (a Path would drop "./")
            args=words,
            env=env,
            cwd=str(folder),
            has_inputs=self._has_inputs,
            private=register(self._private),
        )

    def _path(self, key: str) -> Path:
        given = self._text(key, self._fields.get(key, ""))
        return self._variables.folder / os.path.expanduser(given)  # noqa: PTH111

    def _env_file(self) -> dict[str, str]:
        if not self._fields.get("envFile"):
            return {}
        from dotenv.parser import parse_stream

        path = self._path("envFile")
        data = read_up_to(path, MOST_BYTES, f"{_title(self._name)} names it as its `envFile`.")
        if len(data) > MOST_BYTES:
            raise self._error(f"has an `envFile`, {path}, that is over the limit of 1 MB.")
        try:
            lines = list(parse_stream(io.StringIO(decode(data), newline=None)))
        except UnicodeError:
            raise self._error(f"has an `envFile`, {path}, that {NOT_TEXT}") from None
        if bad := next((line.original for line in lines if line.error), None):
            number = bad.line + bad.string.removesuffix(bad.string.lstrip()).count("\n")
            raise self._error(f"cannot read line {number} of {path}. Its form is NAME=value.")
        found = {line.key: line.value for line in lines if line.key and line.value is not None}
        self._private += found.items()
        return found

    def _oauth(self) -> OAuth:
        given = self._fields.get("oauth") or {}
        if not isinstance(given, Mapping):
            raise self._error('needs an object for `oauth`, such as {"clientId": "..."}.')
        client, secret, issuer, port = (
            self._text("oauth", given.get(key) or "").strip()
            for key in ("clientId", "clientSecret", "issuer", "callbackPort")
        )
        if port and not (re.fullmatch("[0-9]{1,5}", port) and int(port) < 2**16):
            raise self._error("needs a port's number for the `callbackPort` in its `oauth`.")
        # Otherwise the MCP server could say where the secret is to go.
        if (secret or issuer) and not (client and re.match(r"https?://\w", issuer)):
            raise self._error(
                "needs a `clientId` in its `oauth`, and as `issuer` the address of the service "
                "that gave you that."
            )
        scopes = given.get("scopes") or ()
        listed = scopes if isinstance(scopes, list | tuple) else [scopes]
        words = " ".join(self._text("oauth", each) for each in listed).split()
        self._private.append(("client_secret", secret))
        return OAuth(client, secret, issuer, int(port or 0), tuple(words))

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
            oauth=self._oauth(),
            has_inputs=self._has_inputs,
            private=register(self._private),
        )

    def _pairs(self, key: str) -> Pairs:
        given = self._fields.get(key, {})
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise self._error(f'needs an object for `{key}`, such as {{"NAME": "value"}}.')
        pairs = sorted((k, self._text(key, v)) for k, v in given.items() if v is not None)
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
        try:
            name, value = self._variables.look_up(match[2])
        except NoValue as error:
            # What is no name, or follows one as its default, may be a key.
            shown = re.match(r"([\w.]*(:[A-Za-z][\w.-]*$)?)", match[2])
            assert shown
            raise self._error(f"uses ${{{shown[1][:80] or '...'}}} in `{key}`, {error}") from None
        self._has_inputs |= match[2].startswith("input:")
        if name:
            self._private.append((name, value))
        return value
