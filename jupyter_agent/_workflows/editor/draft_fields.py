"""The settings of a node, or of the whole workflow, as text that a person edits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._core.errors import ConfigError
from ..._core.graph import Field
from ..._values.formats import yaml_text
from ..._values.formats.limits import Unreadable
from ..format.files import plain_copy
from ..format.problems import Problem
from .draft import Draft, Entry, kind_of

_OWN = {"id", "agent", "needs", "input", "prompt", "if", "onError", "timeout", "description"}
_TOP_OWN = {"name", "description", "nodes", "finally"}
_ON_ERROR = ("fail", "retry", "continue", "fallback", "compensate")
_WHEN = ("in its turn", "last, whatever happens")


def fields_of(draft: Draft, entry: Entry, agents: Sequence[str], prompted: bool) -> list[Field]:
    """`prompted` says that its agent may take a prompt."""
    fields = _node(draft, entry, agents, prompted) if entry.key else _top(entry.source)
    return [
        replace(each, text=unread[0], problem=unread[1])
        if (unread := entry.unread.get(each.key))
        else each
        for each in fields
    ]


def is_shown(entry: Entry, key: str) -> bool:
    """Text that was typed for one kind of `onError` is kept while another is chosen."""
    return key not in ("fallback", "compensate") or key == kind_of(entry.source.get("onError"))


def field_for(entry: Entry, key: object) -> str:
    """The field in which a key of the document is edited."""
    if key == "onError" and isinstance(handler := entry.source.get("onError"), dict):
        return kind_of(handler)
    return str(key) if key in (_OWN if entry.key else _TOP_OWN) else "more"


def _top(source: dict[str, Any]) -> Iterator[Field]:
    yield Field(key="name", label="Name", text=source.get("name", ""), hint="The file's name")
    yield Field(key="description", label="Description", text=source.get("description", ""))
    hint = "agents:\n  resizer: {command: [node, resize.js]}\nquota: {usd: 0.5}"
    more = _yaml({key: value for key, value in source.items() if key not in _TOP_OWN})
    yield Field(key="more", label="Agents and quota", text=more, kind="yaml", hint=hint)


def _node(draft: Draft, entry: Entry, agents: Sequence[str], prompted: bool) -> Iterator[Field]:
    source, handler = entry.source, entry.source.get("onError", "fail")

    def choice(key: str, label: str, text: str, choices: Sequence[str]) -> Field:
        known = tuple(choices) if text in choices else (text, *choices)
        return Field(key=key, label=label, text=text, kind="choice", choices=known)

    def line(key: str, label: str, hint: str = "") -> Field:
        value = source.get(key, "")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return Field(key=key, label=label, text=text, hint=hint)

    yield line("id", "Id")
    yield choice("agent", "Agent", source["agent"], agents)
    hint = 'path: "{{trigger.filePath}}"'
    yield Field(key="input", label="Input", text=_yaml(source.get("input")), kind="yaml", hint=hint)
    if prompted or "prompt" in source or "prompt" in entry.unread:
        yield replace(line("prompt", "Prompt", "Describe {{input.path}}"), kind="text")
    yield line("if", "Only if", "Always")
    yield choice("when", "Runs", _WHEN[entry.is_finally], _WHEN)
    yield line("timeout", "Timeout in seconds")
    on_error = kind_of(handler)
    yield choice("onError", "On error", on_error, _ON_ERROR)
    if on_error == "fallback":
        text = yaml_text.dump(handler["fallback"]).removesuffix("...\n")
        yield Field(key="fallback", label="Fallback output", text=text, kind="yaml")
    if on_error == "compensate":
        others = [each.id for each in draft.entries if each is not entry and not each.is_finally]
        yield choice("compensate", "Compensating node", handler["compensate"], others)
    more = _yaml({key: value for key, value in source.items() if key not in _OWN})
    hint = "idempotent: true\nretryConfig: {maxAttempts: 3}"
    yield Field(key="more", label="Other keys", text=more, kind="yaml", hint=hint)
    yield line("description", "Description")


def set_field(draft: Draft, entry: Entry, key: str, text: str) -> None:
    """Raises `ConfigError`, having changed nothing, if the text cannot be taken."""
    source = entry.source
    if key == "id":
        draft.rename(entry, text.strip())
    elif key == "agent":
        source[key] = text
    elif key == "when":
        entry.is_finally = text == _WHEN[True]
    elif key == "onError":
        _set_on_error(entry, text)
    elif key == "fallback":
        source["onError"] = {key: _parsed(text, key)}
    elif key == "compensate":
        source["onError"] = {key: text}
    elif key == "more":
        _set_more(entry, _mapping(text, ""))
    elif not text.strip():
        source.pop(key, None)
    elif key == "input":
        source[key] = _mapping(text, key)
    else:
        source[key] = _parsed(text, key) if key == "timeout" else text


def _set_on_error(entry: Entry, text: str) -> None:
    if text not in _ON_ERROR:
        raise ConfigError(f"Choose from: {', '.join(_ON_ERROR)}.")
    if isinstance(old := entry.source.get("onError"), dict):
        entry.handlers[kind_of(old)] = old
    blank = {"fallback": {"fallback": None}, "compensate": {"compensate": ""}}
    entry.source["onError"] = (blank | entry.handlers).get(text, text)


def _set_more(entry: Entry, more: dict[str, Any]) -> None:
    own = _OWN if entry.key else _TOP_OWN
    if misplaced := sorted(own & more.keys()):
        raise ConfigError(f"`{misplaced[0]}` has its own place in the editor. Remove it here.")
    kept = {key: value for key, value in entry.source.items() if key in own or key in more}
    entry.source = kept | more


def _yaml(value: Any) -> str:
    return yaml_text.dump(value) if value else ""


def _mapping(text: str, key: str) -> dict[str, Any]:
    value = _parsed(text, key)
    if not isinstance(value, dict | None):
        raise ConfigError("Write a `name: value` on each line, or a JSON object.")
    return value or {}


def _parsed(text: str, key: str) -> Any:
    """Read where it would be in a file, since an unquoted `yes` means what its key requires."""
    problems: list[Problem] = []
    try:
        value = yaml_text.parse(text.encode())[0]
        is_top = not key and isinstance(value, dict) and "agents" in value
        placed = value if is_top else {"nodes": [{key: value} if key else value]}
        plain = plain_copy(placed, problems)
    except Unreadable as error:
        raise ConfigError(f"Line {error.line}: {error}" if error.line else str(error)) from None
    if problems:
        raise ConfigError(problems[0].message)
    return plain if is_top else plain["nodes"][0][key] if key else plain["nodes"][0]
