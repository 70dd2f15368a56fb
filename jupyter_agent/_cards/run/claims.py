"""Checks the numbers that a model states against what its tools and the person told it."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from markupsafe import Markup

from ..._core.items import Item, ToolCallResult, UserMessage
from ..._core.record import RunRecord
from ..._core.text import one_line
from ..html.markup import tag

UNCHECKED = "Unchecked: this number is not in any tool's result or in the prompt"
_SOURCE_CHARACTERS = 200_000
_SEARCHES = 200_000
"""For one message. Its later numbers stay as they are."""

_GROUPS = r"\d{1,3}(?:[,\u00a0\u2009\u202f]\d{3}){1,8}(?!\d)"
_SIGN = r"(?:(?<![\w%)\]–-])[-\u2212])?"
_FOUND = re.compile(
    rf"{_SIGN}[$€£¥]?(?P<digits>(?:{_GROUPS}|\d{{1,30}})(?:\.\d{{1,30}})?|\.\d{{1,30}})"
    r"(?:[eE][-+]?\d{1,2}(?!\d))?"
)
_CLAIM = re.compile(
    rf"""
    (?<![\w.,#@/])(?<![A-Za-z]-)            # not the end of a name, such as Q3 or GPT-4
    {_SIGN}[$€£¥]?
    (?>(?P<digits>(?:{_GROUPS}|\d{{1,30}})(?:\.\d{{1,30}}|(?P<comma>,\d\d?(?!\d)))?))
    (?P<power>[eE][-+]?\d{{1,2}}(?!\d))?
    (?![.,]?\d|_|(?:st|nd|rd|th|D)\b|[A-Za-z]+\d)
    (?:\s?(?P<percent>%|per\s?cent\b)|(?P<scale>(?:[kKMB]|bn|\s(?:thousand|[mb]illion))\b))?
    """,
    re.VERBOSE,
)
_NOT_CLAIMS = re.compile(
    r"""
      &\#?\w+; | https?://\S+
    | (?<!\d)\d+(?:(?:[-/]\d+){2}(?:T[\d:.]+)? | (?::\d\d)+)     # dates and times
    | ^\s*\(?\d{1,2}[.)](?=\s) | \[\d+\]                         # markers that Markdown missed
    | \b(?i:step|figure|table|option|part|section|line|python|version)\s\d[\d.]*
    """,
    re.VERBOSE,
)
_ROUGHLY = re.compile(r"(?i)(?:about|around|roughly|approximately|nearly|almost|some|~|≈)\s*\Z")
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
_TAG = re.compile(r"(<[^>]*>)")
_OPAQUE = re.compile(r"<(/?)(?:a|code|math)\b")


def anchor(call_id: str) -> str:
    return f"ja-call-{call_id}"


def _number(text: str) -> float:
    return float(re.sub(r"[^-+.\deE]", "", text.replace("\u2212", "-")))


@lru_cache(maxsize=2048)  # shared, or each turn of a chat would hold all earlier turns' numbers
def _values(text: str) -> list[float]:
    values = set()
    for found in _FOUND.finditer(text):
        values.add(_number(found[0]))
        # In a line of CSV, a comma parts two numbers.
        if "," in found[0] and text[found.start() - 1 : found.start()] in ",[\n":
            values.update(map(_number, found["digits"].split(",")))
    return sorted(values)


@dataclass
class Source:
    """Text in which a number may have been given."""

    text: str
    result: ToolCallResult | None = None
    """None for a prompt."""

    @cached_property
    def _values(self) -> list[float]:
        return _values(self.text[:_SOURCE_CHARACTERS])

    def nearest(self, value: float) -> list[float]:
        place = bisect.bisect_left(self._values, value)
        return self._values[max(place - 1, 0) : place + 1]


class Evidence:
    """What a run's messages could draw on."""

    def __init__(self, record: RunRecord, earlier: Callable[[], Sequence[Item]]) -> None:
        self._record, self._earlier = record, earlier

    def before(self, item_id: str) -> list[Source]:
        """Results come first, and the latest first among them."""
        items = [*self._earlier(), *self._record.items]
        end = next((n for n, item in enumerate(items) if item.id == item_id), len(items))
        given = items[:end][::-1]
        sources = [
            Source("\n".join(_told(self._record, item)), item)
            for item in given
            if isinstance(item, ToolCallResult)
        ]
        sources += [
            Source("\n".join([item.text, *item.context.values()]))
            for item in given
            if isinstance(item, UserMessage)
        ]
        return sources + [Source(e.request.instructions) for e in list(self._record.requests)[-1:]]


def _told(record: RunRecord, result: ToolCallResult) -> Iterator[str]:
    """A sub-agent's answer is a model's words too, so only what its own tools said counts."""
    children = list(record.children.get(result.call_id, ()))
    if not any(child.created.agent == result.name for child in children):
        yield result.text
    for child in children:
        for each in list(child.results.values()):
            yield from _told(child, each)


class Checker:
    """Marks the numbers in one message's HTML."""

    def __init__(self, sources: Callable[[], list[Source]]) -> None:
        self._find_sources = sources
        self._marks: dict[tuple[str, bool], str] = {}
        self._searches = 0
        self.unchecked: dict[str, None] = {}

    @cached_property
    def _sources(self) -> list[Source]:
        return self._find_sources()

    def mark(self, html: Markup) -> Markup:
        """`html` is the Markdown parser's, so each bracket in it belongs to a tag."""
        pieces, depth, before = _TAG.split(str(html)), 0, ""
        for place, piece in enumerate(pieces):
            if place % 2:
                if opaque := _OPAQUE.match(piece):
                    depth += -1 if opaque[1] else 1
            elif piece and not depth:
                pieces[place], before = self._text(piece, before), piece[-20:]
        vars(self).pop("_sources", None)  # they span the whole chat, and a card lives long
        return Markup("".join(pieces))

    def _text(self, text: str, before: str) -> str:
        # Blanking keeps every position.
        rest = _NOT_CLAIMS.sub(lambda found: " " * len(found[0]), text)
        parts, done = [], 0
        for claim in _CLAIM.finditer(rest):
            lead = before + text[max(claim.start() - 20, 0) : claim.start()]
            key = (claim[0], bool(_ROUGHLY.search(lead)))
            if key not in self._marks and self._searches < _SEARCHES:
                self._marks[key] = self._marked(claim, roughly=key[1])
            parts += [text[done : claim.start()], self._marks.get(key, claim[0])]
            done = claim.end()
        return "".join([*parts, text[done:]])

    def _marked(self, claim: re.Match[str], *, roughly: bool) -> str:
        self._searches += len(self._sources)
        found = _best(self._sources, list(_readings(claim, roughly)))
        if found is None:
            self.unchecked[claim[0]] = None
            return tag("span", "unchecked", claim[0], title=UNCHECKED)
        value, result = found
        if result is None:
            return claim[0]
        title = f"{value:.15g} is in the result of {one_line(result.name, 100)}"
        return tag("a", "checked", claim[0], href=f"#{anchor(result.call_id)}", title=title)


def _readings(claim: re.Match[str], roughly: bool) -> Iterator[tuple[float, float]]:
    """Each value that the words may stand for, and how far from it rounding allows."""
    digits = claim["digits"].replace(",", ".") if claim["comma"] else claim["digits"]
    if digits.count(".") > 1:
        digits = digits.replace(".", "", digits.count(".") - 1)
    value = _number(digits)
    places = len(digits.partition(".")[2])
    if roughly and value and not places:  # "about 5,100" may be 5,076, but "2010" is not 2009
        whole = f"{value:.0f}"
        places = len(whole.rstrip("0")) - len(whole)
    unit = _number("1" + (claim["power"] or ""))
    other = 0.01 if claim["percent"] else _SCALES.get((claim["scale"] or "").strip().lower(), 1)
    # "It fell by 3" may well stand for -3.
    for sign in (-1,) if claim[0][0] in "-\u2212" else (1, -1):
        for factor in {unit, unit * other}:
            yield sign * value * factor, 0.5 * 10.0**-places * factor


def _best(
    sources: Iterable[Source], readings: Sequence[tuple[float, float]]
) -> tuple[float, ToolCallResult | None] | None:
    best, least = None, 1.000001  # as a share of what rounding allows
    for source in sources:
        for wanted, allowed in readings:
            for value in source.nearest(wanted):
                if (miss := round(abs(value - wanted) / allowed, 6)) < least:
                    best, least = (value, source.result), miss
        if not least:
            break
    return best
