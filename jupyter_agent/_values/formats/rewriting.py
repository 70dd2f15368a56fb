"""Changes the text of a YAML or JSON file only where its values have changed.

All else is copied as it was typed: comments, anchors, quotes and spacing. A round-trip library
writes the whole file anew in its own style, and leaves a deleted item's comment on the next one.
"""

import difflib
import itertools
import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from . import yaml_text
from .spans import Item, Span, body_start, spans_of

_MERGE = "<<"
_ABSENT: Any = object()
_ADJACENT = re.compile(r"(?m)(?:^ *#.*\n)*\Z")


def is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells 1 from true."""
    try:
        return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    except TypeError:  # a part is absent
        return False


def rewritten(
    text: str, old: Any, new: dict[str, Any], former: Mapping[str, str], *, is_json: bool
) -> str:
    """`old` is what the text means. The caller checks that the result means `new`.

    An item of a list at the top is known by its `id`, which `former` maps to what it was. The text
    has only \\n for line ends.
    """
    ended = text if text.endswith("\n") or not text else text + "\n"
    root = spans_of(ended)
    writer = _Writer(ended, old, root, former, is_json)
    if root is None or not root.holds(new):
        fresh = json.dumps(new, indent=2, ensure_ascii=False) if is_json else writer.lines(new, 0)
        before, after = (ended[: root.start], ended[root.end :]) if root else (ended, "\n")
        return before + fresh.removesuffix("\n") + after
    if root.is_block:
        start = _line_start(ended, root.items[0].start)
        body, end = writer.block(root, old, new, start)
        result = ended[:start] + body + ended[end:]
    else:
        result = ended[: root.start] + writer.inline(root, old, new) + ended[root.end :]
    if text == ended:
        return result
    # A file with no last line end stays so, unless a text of several lines ends it.
    return result[:-1] if is_json or _meaning(result[:-1]) == _meaning(result) else result


def _meaning(text: str) -> Any:
    return yaml_text.parse(text.encode())[0]


@dataclass
class _Part:
    """A key or an item that is to be written."""

    key: str | None
    new: Any
    item: Item | None = None
    """Where it stood."""
    old: Any = _ABSENT


class _Writer:
    def __init__(
        self, text: str, old: Any, root: Span | None, former: Mapping[str, str], is_json: bool
    ) -> None:
        self._text, self._former, self._is_json, self._root = text, former, is_json, root
        self._anchors: dict[str, Any] = {}
        """What each stands for in the text that has been written so far."""
        self._comments: dict[int, str] = {}
        """By an item's start, those directly above it, which go wherever it goes."""
        self._by_id: dict[str, tuple[Span, Item, Any]] = {}
        self._dash = 2
        """How far a list is indented under its key."""
        for top in root.items if root and isinstance(old, dict) else ():
            if isinstance(values := old.get(top.key), list) and top.value.items:
                for item, value in zip(top.value.items, values, strict=True):
                    if isinstance(value, dict) and isinstance(value.get("id"), str):
                        self._by_id[value["id"]] = (top.value, item, value)
                if top.value.is_block:
                    self._dash = self._column(top.value.items[0].start) - self._column(top.start)
                    self._split(top.value, _line_end(text, top.after))

    # What goes where

    def _parts(self, span: Span, old: Any, new: Any) -> Iterator[_Part]:
        """Lazily, since what a merge brings depends on the anchors that were written before it."""
        if isinstance(new, dict):
            return self._keys(span, old, new)
        if self._root and any(top.value is span for top in self._root.items):
            return self._identified(new, is_block=span.is_block)
        return self._matched(span, old if isinstance(old, list) else [], new)

    def _keys(self, span: Span, old: Any, new: dict[str, Any]) -> Iterator[_Part]:
        old = old if isinstance(old, dict) else {}
        own = {item.key: item for item in span.items}
        anchors = dict(self._anchors)
        merged = _merged(self._read(own[_MERGE].value)) if _MERGE in own else None
        if merged is None or not merged.keys() <= new.keys():
            # A merge cannot leave a key out, so its keys are written out.
            merged, self._anchors = None, anchors
        order = [key for key in own if key in new or (key == _MERGE and merged is not None)]
        if [key for key in old if key in new] != [key for key in new if key in old]:
            order = [key for key in (_MERGE, *new) if key in order]
        place = order.index(_MERGE) + 1 if _MERGE in order else 0
        for key, value in new.items():
            if key in own:
                place = order.index(key) + 1
            elif not is_same((merged or {}).get(key, _ABSENT), value):
                order.insert(place, key)
                place += 1
        for name in order:
            assert name is not None
            yield _Part(name, new.get(name, _ABSENT), own.get(name), old.get(name, _ABSENT))

    def _read(self, span: Span) -> Any:
        """What it will mean if it is copied as it is. Its anchors count as written."""
        if span.is_alias:
            return self._anchors.get(span.event.anchor, _ABSENT)
        if not span.items:
            value = _meaning(self._text[span.start : span.end] + "\n")
        elif span.items[0].key is None:
            value = [self._read(item.value) for item in span.items]
        else:
            value = {item.key: self._read(item.value) for item in span.items}
            merged = _merged(value.pop(_MERGE, {}))
            value = _ABSENT if merged is None else merged | value
        self._define(span, value)
        return value

    def _identified(self, new: list[Any], *, is_block: bool) -> Iterator[_Part]:
        for value in new:
            name = str(value.get("id")) if isinstance(value, dict) else ""
            span, item, old = self._by_id.pop(self._former.get(name, name), (None, None, _ABSENT))
            yield _Part(None, value, item if span and span.is_block == is_block else None, old)

    def _matched(self, span: Span, old: list[Any], new: list[Any]) -> Iterator[_Part]:
        one, other = ([json.dumps(each) for each in values] for values in (old, new))
        for _, first, last, start, end in difflib.SequenceMatcher(None, one, other).get_opcodes():
            for at, value in enumerate(new[start:end], first):
                yield (
                    _Part(None, value, span.items[at], old[at]) if at < last else _Part(None, value)
                )

    # Values with a line for each item

    def block(self, span: Span, old: Any, new: Any, start: int) -> tuple[str, int]:
        """The lines of its items, which begin at `start`, and where they ended."""
        column, (gaps, end) = self._column(span.items[0].start), self._split(span, start)
        lines, unwritten = list[str](), list(gaps)
        usual = "\n" * all(gap.startswith("\n") for gap in list(gaps.values())[1:] or [""])
        is_flow = isinstance(new, list) and all(not each.value.is_block for each in span.items)
        for part in self._parts(span, old, new):
            if part.item and part.item.start in unwritten:
                # What stood loosely above a deleted item stays, but not a second blank line.
                *before, own = unwritten[: unwritten.index(part.item.start) + 1]
                del unwritten[: len(before) + 1]
                loose = "".join(gaps[at] for at in before if gaps[at].strip())
                gap = loose + (gaps[own].lstrip("\n") if loose else gaps[own])
                lines.append(gap.lstrip("\n") if before and not lines else gap)
            elif lines:
                lines.append(usual)
            lines.append(self._item(part, column, is_flow))
        return "".join([*lines, *(gaps[at] for at in unwritten if gaps[at].strip())]), end

    def _split(self, span: Span, start: int) -> tuple[dict[int, str], int]:
        """By each item's start, what stands loosely above it. And the end of the last."""
        gaps = {}
        for item in span.items:
            above = self._text[start : max(start, _line_start(self._text, item.start))]
            adjacent = _ADJACENT.search(above)
            assert adjacent is not None
            gaps[item.start], self._comments[item.start] = above[: adjacent.start()], adjacent[0]
            start = self._end(item)
        return gaps, start

    def _end(self, item: Item) -> int:
        """After its last line, and after any comments below it that are indented further."""
        deeper = re.compile(rf"(?:\n*+ {{{self._column(item.start) + 1},}}+#.*+\n)*+")
        found = deeper.match(self._text, _line_end(self._text, item.value.end))
        assert found is not None
        return found.end()

    def _item(self, part: _Part, column: int, is_flow: bool) -> str:
        if (item := part.item) is None:
            return self._new_item(part, column, is_flow)
        text, was = self._text, self._column(item.start)
        if part.new is _ABSENT:  # a merge that still holds
            rest, end = "", item.after
        else:
            rest, end = self._value(item, part.old, part.new)
        whole = " " * was + text[item.start : item.after] + rest + text[end : self._end(item)]
        return _shifted(self._comments[item.start] + whole, column - was)

    def _value(self, item: Item, old: Any, new: Any) -> tuple[str, int]:
        """What follows the colon or the dash, and up to where it replaces the text."""
        text, span, column = self._text, item.value, self._column(item.start)
        if span.is_block and span.holds(new):
            self._define(span, new)
            first = span.items[0].start
            if "\n" in text[item.after : first]:
                start = _line_end(text, item.after)
                lines, end = self.block(span, old, new, start)
                return text[item.after : start] + lines, end
            lines, end = self.block(span, old, new, first)
            is_plain = not lines.lstrip(" ").startswith(("#", "\n"))
            return text[item.after : first] + lines.lstrip(" ") if is_plain else "\n" + lines, end
        is_lines = isinstance(new, str) and "\n" in new
        is_tree = isinstance(new, dict | list) and not span.is_alias and not _is_flat(new)
        body = body_start(text, span)
        needs_lines = span.is_block or body or is_lines or (is_tree and not span.holds(new))
        if self._stands(span, old, new) or not needs_lines:
            space = text[item.after : span.start] or " " * (not self._stands(span, old, new))
            return space + self.inline(span, old, new), span.end
        self._define(span, new)
        step = len(_margin(text[body : span.end].lstrip("\n"))) - column if body else 2
        first_line, _, others = self._fresh(new, column, max(step, 1)).partition("\n")
        # The comment on its first line stays there.
        at = item.after if span.is_block or body else span.end
        remark = re.search(r" +#.*", text[at : _line_end(text, at)])
        anchor = f" &{span.anchor}" if span.anchor else ""
        return f"{anchor}{first_line}{remark[0] if remark else ''}\n{others}", _line_end(
            text, span.end
        )

    # Values in brackets, and single ones

    def _stands(self, span: Span, old: Any, new: Any) -> bool:
        if span.is_alias:
            return is_same(self._anchors.get(span.event.anchor, _ABSENT), new)
        return not span.items and is_same(old, new)

    def _define(self, span: Span, new: Any) -> None:
        if span.anchor:
            self._anchors[span.anchor] = new

    def inline(self, span: Span, old: Any, new: Any) -> str:
        stands = self._stands(span, old, new)
        self._define(span, new)
        if stands:
            return self._text[span.start : span.end]
        if span.holds(new):
            return self._bracketed(span, old, new)
        shared = self._anchors.get(span.event.anchor) if span.is_alias else None
        if isinstance(shared, dict) and isinstance(new, dict) and shared.keys() <= new.keys():
            own = {k: v for k, v in new.items() if not is_same(shared.get(k, _ABSENT), v)}
            return f"{{{_MERGE}: *{span.event.anchor}, {yaml_text.inline(own)[1:]}"
        anchor = f"&{span.anchor} " if span.anchor else ""
        return anchor + self._one_line(new, getattr(span.event, "style", None))

    def _bracketed(self, span: Span, old: Any, new: Any) -> str:
        text, items = self._text, span.items
        opening = text[span.start : items[0].start]
        commas = {
            one.start: text[one.value.end : other.start] for one, other in itertools.pairwise(items)
        }
        has_lines = "\n" in opening
        margin = text[_line_start(text, items[0].start) : items[0].start]
        usual = f",\n{margin}" if has_lines else ", "
        written = [opening]
        for part in self._parts(span, old, new):
            if item := part.item:
                is_merge = part.new is _ABSENT
                value = item.value
                inner = (
                    text[value.start : value.end]
                    if is_merge
                    else self.inline(value, part.old, part.new)
                )
                written += [text[item.start : value.start] + inner, commas.get(item.start, usual)]
                continue
            inner = self._one_line(part.new)
            if self._is_json and has_lines and "\n" in text[items[-1].start : items[-1].value.end]:
                step = margin.removeprefix(
                    _margin(text[_line_start(text, span.start) : span.start])
                )
                inner = json.dumps(part.new, indent=step, ensure_ascii=False)
            name = "" if part.key is None else f"{self._one_line(part.key)}: "
            written += [name + inner.replace("\n", f"\n{margin}"), usual]
        return "".join(written[:-1]) + text[items[-1].value.end : span.end]

    # New values

    def _one_line(self, value: Any, quote: str | None = None) -> str:
        if self._is_json:
            return json.dumps(value, ensure_ascii=False)
        return yaml_text.inline(value, quote)

    def lines(self, value: dict[str, Any] | list[Any], column: int) -> str:
        if isinstance(value, dict):
            parts: Any = (_Part(key, each) for key, each in value.items())
        else:
            parts = (_Part(None, each) for each in value)
        return "".join(self._new_item(part, column, False) for part in parts)

    def _new_item(self, part: _Part, column: int, is_flow: bool) -> str:
        margin, value = " " * column, part.new
        if part.key is None and is_flow:
            return f"{margin}- {self._one_line(value)}\n"
        if part.key is None and isinstance(value, dict) and value:
            return f"{margin}- {self.lines(value, column + 2).lstrip(' ')}"
        if part.key is None:
            return f"{margin}-{self._fresh(value, column)}"
        name = f"{margin}{self._one_line(part.key)}:"
        if not column and isinstance(value, list) and not _is_flat(value):  # it may get moved items
            parts = self._identified(value, is_block=True)
            return f"{name}\n" + "".join(self._item(each, self._dash, False) for each in parts)
        return name + self._fresh(value, column)

    def _fresh(self, value: Any, column: int, step: int = 2) -> str:
        """What follows a colon or a dash in that column."""
        if isinstance(value, dict | list) and not _is_flat(value):
            return "\n" + self.lines(value, column + step)
        if isinstance(value, str) and (lines := yaml_text.as_lines(value)):
            return f" {lines[0]}\n{textwrap.indent(lines[1], ' ' * (column + step), _has_text)}"
        return f" {self._one_line(value)}\n"

    def _column(self, at: int) -> int:
        return at - _line_start(self._text, at)


def _merged(value: Any) -> dict[str, Any] | None:
    found: dict[str, Any] = {}
    for each in value if isinstance(value, list) else [value]:
        if not isinstance(each, dict):
            return None
        found = each | found
    return found


def _is_flat(value: dict[str, Any] | list[Any]) -> bool:
    is_simple = isinstance(value, list) and not any(isinstance(e, dict | list) for e in value)
    return is_simple or not value


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _has_text(line: str) -> bool:
    return line != "\n"


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return text.index("\n", at) + 1


def _shifted(lines: str, by: int) -> str:
    if by < 0:
        return re.sub(rf"(?m)^ {{1,{-by}}}", "", lines)
    return re.sub(r"(?m)^(?=.)", " " * by, lines)
