"""Where each value of a YAML or JSON document stands in its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

_TO_DASH = re.compile(r"(?:\s|#.*+|&\S++)*+(?=-)")
_BLOCK_HEADER = re.compile(r"(?:[&!]\S*+\s++)*+[|>].*+\n")


@dataclass
class Span:
    event: Any
    start: int
    """With its anchor."""
    end: int
    items: list["Item"] = field(default_factory=list)

    @property
    def is_alias(self) -> bool:
        return isinstance(self.event, yaml.AliasEvent)

    @property
    def anchor(self) -> str | None:
        """The name that it gives to its value."""
        return None if self.is_alias else self.event.anchor

    @property
    def is_block(self) -> bool:
        return bool(self.items) and not self.event.flow_style

    def holds(self, value: Any) -> bool:
        """Whether its items can be made into those of the value."""
        kind = dict if isinstance(self.event, yaml.MappingStartEvent) else list
        return bool(self.items and value) and isinstance(value, kind)


@dataclass
class Item:
    key: str | None
    start: int
    """Of its key or its dash."""
    after: int
    """The colon or the dash."""
    value: Span


def spans_of(text: str) -> Span | None:
    """None if there is no value. The parser in Python, since libyaml's marks count differently."""
    events = yaml.parse(_without_tabs(text), yaml.SafeLoader)
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            return _span(text, event, events, 0)
    return None


def _without_tabs(text: str) -> str:
    """That parser takes none between values."""
    return text.replace("\t", " ")


def _span(text: str, event: Any, events: Iterator[Any], after: int) -> Span:
    span = Span(event, event.start_mark.index, event.end_mark.index)
    if not isinstance(event, yaml.CollectionStartEvent):
        typed = text[span.start : span.end]
        keeps_blank_lines = re.match(r"(?:&\S++\s++)?[|>]\d?\+", typed)
        span.end = span.start + len(typed[:-1] if keeps_blank_lines else typed.rstrip())
        return span
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        key, start = None, inner.start_mark.index
        if isinstance(event, yaml.MappingStartEvent):
            key, after, inner = inner.value, text.index(":", inner.end_mark.index) + 1, next(events)
        elif event.flow_style:
            after = start
        else:
            dash = _TO_DASH.match(text, span.items[-1].value.end if span.items else after)
            if dash is None:
                raise ValueError("an item has no dash")
            start, after = dash.end(), dash.end() + 1
        span.items.append(Item(key, start, after, _span(text, inner, events, after)))
    assert inner.end_mark
    span.end = inner.end_mark.index if event.flow_style else span.items[-1].value.end
    return span


def body_start(text: str, span: Span) -> int | None:
    """Where the lines of a `|` or `>` text begin."""
    is_lines = getattr(span.event, "style", None) in ("|", ">")
    header = _BLOCK_HEADER.match(text, span.start) if is_lines else None
    return header.end() if header else None


def comments_in(text: str) -> list[str]:
    found, done = [], 0
    for token in yaml.scan(_without_tabs(text), yaml.SafeLoader):
        assert token.start_mark and token.end_mark
        start, end = token.start_mark.index, token.end_mark.index
        if getattr(token, "style", None) in ("|", ">"):  # its first line may have one
            start = text.index("\n", start)
        found += re.findall("#.*", text[done:start])
        done = max(done, end)
    return [each.rstrip() for each in found]
