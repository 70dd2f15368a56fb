"""The pieces of JSON in a reply, among its remarks and fences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .json_text import EXACT, UNREADABLE

_THOUGHT = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
_START = re.compile(r'(?m)[{\[]|^[ \t]*(?=(?:".*"|-?\d[\d.eE+-]*|true|false|null)[ \t\r]*$)')
_MEANT_AS_JSON = re.compile(r"""[{\[\s]{0,40}\{\s*(?:["']|\w+\s*:)|\[\s*["'\d\[-]""")
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]]', re.DOTALL)
_MOST = 1000


@dataclass(frozen=True)
class Draft:
    text: str
    value: Any = None
    problem: str = ""
    """Why it is not JSON."""
    stands_alone: bool = True
    """On lines of its own, or after a colon, where a citation such as [1] does not stand."""


def without_thought(text: str) -> str:
    return _THOUGHT.sub("", text).strip()


def drafts_in(text: str) -> Iterator[Draft]:
    """Never a part of a larger one, also if that is broken."""
    place = 0
    for _ in range(_MOST):
        if (found := _START.search(text, place)) is None:
            return
        start = found.start() if found[0].strip() else found.end()
        value, problem = None, ""
        try:
            value, place = EXACT.raw_decode(text, start)
        except UNREADABLE as error:
            if not _MEANT_AS_JSON.match(text, start):
                place = start + 1
                continue
            problem, place = f"Invalid JSON: {error}", _end_of_brackets(text, start)
        before = text[text.rfind("\n", 0, start) + 1 : start].rstrip(" \t`*")
        after = text[place : place + 200].partition("\n")[0].strip(" \t\r`*.")
        is_alone = not start or ((not before or before.endswith((":", ">"))) and after[:1] in "<")
        yield Draft(text[start:place], value, problem, is_alone)
    yield Draft(text[place:], problem="it holds too many pieces of JSON")


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for each in _BRACKET.finditer(text, start):
        depth += (each[0] in "{[") - (each[0] in "}]")
        if not depth:
            return each.end()
    return len(text)
