"""YAML that means what the same JSON would.

Values are built from the parser's events, so that the limits hold before an alias is written out
and no tag makes an object. As in YAML 1.2, dates and `1:30` are text, and so is a code like `007`.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from .limits import MOST_BYTES, MOST_LEVELS, MOST_VALUES, TOO_DEEP, TOO_MANY, Place, Unreadable

_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,400})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?$")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_QUOTE = 'Put a value that starts with {{ in quotes: "{{trigger.filePath}}".'


class YesOrNo(str):
    """An unquoted yes, no, on or off."""


def parse(data: bytes) -> tuple[Any, dict[Place, int]]:
    """The document, and the line of each place in it."""
    try:
        reader = _Reader(yaml.parse(data, _LOADER))
        return reader.document(), reader.lines
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):  # the parser looks ahead, and has a limit too
            raise Unreadable(TOO_DEEP) from None
        mark = error.problem_mark
        line = data.splitlines()[mark.line : mark.line + 1] if mark else []
        hint = _hint(b"".join(line))
        if mark and b":\xc2\xa0" in data:  # pasted from a page, and noticed a line later
            hint = "Replace the non-breaking space after a colon with a plain one."
        message = f"This is not valid YAML ({error.problem}). {hint}"
        raise Unreadable(message, mark.line + 1 if mark else None) from None
    except yaml.YAMLError:
        raise Unreadable(
            "The file is not UTF-8 text, or holds a control character. Save it as UTF-8."
        ) from None


def _hint(line: bytes) -> str:
    if line.lstrip(b" ").startswith(b"\t"):
        return "Indent with spaces, not tabs."
    if line.startswith(b"```"):
        return "Remove the Markdown fence around it."
    if re.search(rb"[:-] +\{\{", line):
        return _QUOTE
    if b"\\" in line:
        return "Put text with backslashes in single quotes."
    return "Check the indentation, and put text that holds `: ` in quotes."


@dataclass(frozen=True, slots=True)
class _Anchored:
    value: Any
    values: int
    characters: int


class _Reader:
    def __init__(self, events: Iterator[Any]) -> None:
        self.lines: dict[Place, int] = {}
        self._events = events
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if found is not None and value is not None:
                    raise Unreadable("A second document starts here. Keep one.", _line(event))
                found = found if value is None else value
        return found

    def _value(self, event: Any, place: Place) -> Any:
        if isinstance(event, yaml.AliasEvent):
            anchored = self._anchors.get(event.anchor or "")
            if anchored is None:
                message = f"*{event.anchor} names no anchor above it. If it is text, quote it."
                raise Unreadable(message, _line(event))
            self._count(event, anchored.values, anchored.characters)
            return anchored.value
        if event.tag and event.tag not in _TEXT_TAGS:
            raise Unreadable(f"The tag {event.tag:.80} is not supported. Remove it.", _line(event))
        values, characters = self._values, self._characters
        self._count(event, 1, len(getattr(event, "value", "")))
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain(event.value)
        elif len(place) >= MOST_LEVELS:
            raise Unreadable(TOO_DEEP, _line(event))
        else:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = self._list(place) if is_list else self._mapping(place)
        if event.anchor:
            size = (self._values - values, self._characters - characters)
            self._anchors[event.anchor] = _Anchored(value, *size)
        return value

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MOST_VALUES or self._characters > MOST_BYTES:
            raise Unreadable(TOO_MANY, _line(event))

    def _list(self, place: Place) -> list[Any]:
        found: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self.lines[(*place, len(found))] = _line(event)
            found.append(self._value(event, (*place, len(found))))
        return found

    def _mapping(self, place: Place) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise Unreadable(f"A key must be text. {_QUOTE}", _line(event))
            key = event.value
            if key in found:
                message = f"The key {key!r:.70} is twice in one mapping. Remove one."
                raise Unreadable(message, _line(event))
            self._count(event, 0, len(key))
            self.lines[(*place, key)] = _line(event)
            value = self._value(next(self._events), (*place, key))
            if key != "<<" or event.style:
                found[key] = value
                continue
            for each in value if isinstance(value, list) else [value]:
                if not isinstance(each, dict):
                    raise Unreadable("<< takes an alias of a mapping.", _line(event))
                merged = each | merged
        return merged | found


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _plain(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text.lower() in ("yes", "no", "on", "off"):
        return YesOrNo(text)
    if _NUMBER.match(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    return text


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None
    if type(_plain(text)) is not str or not text.replace("\n", "").isprintable():
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(document: Any) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def inline(value: Any, quote: str | None = None) -> str:
    """On one line, and as it may stand inside brackets too. `quote` is how a text was quoted."""
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": sys.maxsize}
    is_single = quote == "'" and isinstance(value, str) and value.isprintable()
    if isinstance(value, str) and (is_single or quote == '"'):
        return str(yaml.safe_dump(str(value), default_style=quote, **options)).strip()
    return str(yaml.dump([value], Dumper=_Dumper, default_flow_style=True, **options)).strip()[1:-1]


def as_lines(text: str) -> tuple[str, str] | None:
    """The mark and the lines of a text of several lines, if it can be written so."""
    is_plain = text.replace("\n", "").isprintable() and not re.search(r"\A\s|\s\n\Z| \Z", text)
    if "\n" not in text or not is_plain:
        return None
    return ("|", text) if text.endswith("\n") else ("|-", f"{text}\n")
