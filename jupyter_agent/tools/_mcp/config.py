"""Reads an `mcpServers` configuration, from a file or a dict."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..._core.errors import ConfigError
from ..._values.small_files import json_hint, read_up_to
from ..._values.text_files import NOT_TEXT, decode
from .entries import MOST_BYTES, Entry, read_entry
from .inputs import Inputs
from .variables import Variables

MOST_LEVELS = 20
MOST_SERVERS = 100

_FORM = '{"mcpServers": {"NAME": {"command": "...", "args": ["..."]}}}'
_STRING = r'("(?:\\.|[^\\"])*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[]}}])", re.DOTALL)


class Config(NamedTuple):
    file: Path | None
    entries: dict[str, Entry | None]
    """One that is disabled is None."""
    inputs: tuple[str, ...]
    """Where the keyring has what was typed for it."""


def read_config(config: object, inputs: Mapping[str, str] | None = None) -> Config:
    if isinstance(config, Mapping):
        return _read(config, None, inputs or {})
    # Never quoted in the message: text in place of a path may hold a key.
    if not isinstance(config, str | os.PathLike) or _is_no_path(str(config)):
        raise ConfigError(
            f"mcp() takes the path of a JSON file, or a dict such as {_FORM}. "
            'A server on HTTP has {"url": "..."} as its entry.'
        )
    path = Path(config).expanduser().absolute()
    return _read(_load(path), path, inputs or {})


def _is_no_path(text: str) -> bool:
    return text.lstrip().startswith("{") or "://" in text or "\0" in text


def _load(path: Path) -> object:
    data = read_up_to(path, MOST_BYTES, "Give mcp() the path of a JSON file.")
    if len(data) > MOST_BYTES:
        raise ConfigError(f"{path} is over the limit of 1 MB. Keep only `mcpServers` in it.")
    too_deep = ConfigError(
        f"{path} is nested deeper than the limit of {MOST_LEVELS} levels. Its form is {_FORM}."
    )
    try:
        text = _as_plain_json(decode(data))
        # Numbers stay as they were written, since they end up in arguments and variables.
        loaded = json.loads(text, object_pairs_hook=_unique, parse_int=str, parse_float=str)
    except UnicodeError:
        raise ConfigError(f"{path} {NOT_TEXT}") from None
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path} {_why_not_json(error)}") from None
    except KeyError as error:
        raise ConfigError(f"{path} has {error} twice in one object. Rename one.") from None
    except RecursionError:
        raise too_deep from None
    if _too_deep(loaded):
        raise too_deep
    return loaded


def _as_plain_json(text: str) -> str:
    """With spaces for VS Code's comments and last commas, so that an error keeps its place.

    A JSON5 reader would also take "C:\\Users" with one backslash, and drop that in silence.
    """
    for extra in (_COMMENT, _LAST_COMMA):
        text = extra.sub(lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)
    return text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep the last of two entries, and lose the other silently."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value and key not in ("//", "_comment"):
            raise KeyError(key)
    return found


def _why_not_json(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return f"is empty. Its form is {_FORM}."
    hint = json_hint(error)
    return f"is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). {hint}"


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MOST_LEVELS):
        level = [
            inner
            for each in level
            if isinstance(each, dict | list)
            for inner in (each.values() if isinstance(each, dict) else each)
        ]
    return any(isinstance(each, dict | list) for each in level)


def _read(config: object, path: Path | None, given: Mapping[str, str]) -> Config:
    source, servers, declared = str(path or "The MCP configuration"), None, None
    if isinstance(config, Mapping) and isinstance(inner := config.get("mcp", config), Mapping):
        # The others are VS Code's, in its mcp.json and its settings.json.
        servers, declared = config.get("mcpServers", inner.get("servers")), inner.get("inputs")
    if not isinstance(servers, Mapping):
        raise ConfigError(f"{source} has no `mcpServers` object. Its form is {_FORM}.")
    if not servers:
        raise ConfigError(f"{source} names no server. Its form is {_FORM}.")
    if len(servers) > MOST_SERVERS:
        raise ConfigError(f"{source} is over the limit of {MOST_SERVERS} servers. Remove some.")
    workspace, folder = path.parent if path else Path.cwd(), Path.cwd()
    if workspace.name in (".vscode", ".cursor") and path:
        workspace = folder = workspace.parent

    def settings() -> Mapping[str, object]:
        file = workspace / ".vscode" / "settings.json"
        return found if file.is_file() and isinstance(found := _load(file), dict) else {}

    inputs = Inputs(declared, given, source, servers)
    variables = Variables(workspace, folder, inputs, settings)
    entries = {name: read_entry(name, fields, variables) for name, fields in servers.items()}
    inputs.keep()
    return Config(path and path.resolve(), entries, tuple(inputs.addresses))
