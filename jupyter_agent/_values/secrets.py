"""The one scrubber. All text passes it on its way to a model, the store or a card.

It looks for the values that it knows, so text without them comes back as the very same object.
"""

import html
import json
import logging
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from .._core import errors
from .._core.text import shared_start
from .credentials import HIDDEN as HIDDEN
from .credentials import Named, credentials_in, has_issued_key, in_environment, is_plain

MOST_VALUES = 500
"""Past this many, as with a token that is renewed all day, the oldest are forgotten."""

_SHORTEST = 4  # hiding "1" or "UTC" would garble the text, and protect nothing
_BY_CHANCE = 8  # anything shorter could be part of a longer word, or of Base64
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z\d])(?<!\\[nrt])(?<!%\w\w)")
_PIECE = 12
_LABEL = 100
_RUN = re.compile(r"[A-Za-z\d]{12,}")

NAME_IS_KEY = "holds a key or a password, and names are stored as they are. Choose another."

Span = tuple[int, int]


class Needles:
    """Finds some values in text, in all their spellings."""

    def __init__(self, values: Iterable[str], named: Iterable[Named] = ()) -> None:
        """Those in `named` could be ordinary words, so they count only where they are labelled."""
        self.forms = tuple({form for value in values for form in _spellings(value)})
        self._anchors = [(each, form, at) for form in self.forms for each, at in _anchors(form)]
        self._labelled = [(value, _labelled(name, value)) for name, value in named]
        self._signs = (*{each[0] for each in self._anchors}, *{each[0] for each in self._labelled})
        starts = {each[:2] for each in (*self.forms, *self._signs)}
        pattern = "|".join(rf"{re.escape(each[0])}(?:{re.escape(each[1:])}|\Z)" for each in starts)
        self.start = re.compile(pattern or "(?!)")
        """Where any could begin. For a short piece, it is quicker than a search for each."""

    def __bool__(self) -> bool:
        return bool(self._signs)

    def spans(self, text: str) -> list[Span]:
        for sign in self._signs:
            if sign in text:
                return sorted(self._find(text))
        return []

    def hide(self, text: str) -> str:
        return _blanked(text, self.spans(text))

    def unfinished(self, text: str, start: int) -> int:
        """Where an end of the text begins that more text could make a secret, or its length."""
        found = [next(_begun(form, text, start), len(text)) for form in self.forms]
        for value, pattern in self._labelled:
            for at in _begun(whole := f"{value}@", text, start):
                matches = pattern.finditer(text[:at] + whole, max(0, at - _LABEL))
                found += (at for match in matches if match.end() > at)
        return min(found, default=len(text))

    def _find(self, text: str) -> Iterator[Span]:
        for anchor, form, offset in self._anchors:
            end = 0
            while (at := text.find(anchor, end)) >= 0:
                before, after = text[max(0, at - offset) : at], text[at : at + len(form) - offset]
                end = at + _shared(after, form[offset:])
                is_part = _INSIDE_A_WORD.match(text, at) or text[end : end + 1].isalnum()
                if len(form) >= _BY_CHANCE or not is_part:
                    yield at - _shared(before[::-1], form[:offset][::-1]), end
        for value, pattern in self._labelled:
            if value in text:
                yield from (match.span(match.lastindex or 0) for match in pattern.finditer(text))


def _begun(form: str, text: str, start: int) -> Iterator[int]:
    """The places from which the rest of the text is a start of `form`, but not all of it."""
    at = max(start, len(text) - len(form) + 1) - 1
    while (at := text.find(form[0], at + 1)) >= 0:
        if form.startswith(text[at:]):
            yield at


def _spellings(value: str) -> set[str]:
    forms = {value, " ".join(value.split())}
    for _ in range(2):  # a repr inside JSON is escaped twice
        for form in list(forms):
            escaped = json.dumps(form)[1:-1]
            forms |= {escaped, json.dumps(form, ensure_ascii=False)[1:-1]}
            forms |= {repr(form)[1:-1], repr(f'{form}"')[1:-2]}
    data = value.encode(errors="replace")
    forms |= {quote(data), quote(data, safe=""), quote_plus(data), repr(data)[2:-1]}
    forms |= {html.escape(value), html.escape(value, quote=False), value.replace("/", "\\/")}
    lines = re.split(r"\n|\\n", value)  # of a PEM key, which may be shown line by line
    return forms | {line.strip() for line in lines if re.fullmatch(r"\s*[\w+/=]{40,}\s*", line)}


def _anchors(form: str) -> list[tuple[str, int]]:
    """What to search for, and its place in the form.

    pandas and others cut long text short, so a random key is also found by either of its ends.
    """
    run = next((run for run in _RUN.finditer(form) if not is_plain(run[0])), None)
    if run is None or len(form) < 2 * _PIECE or not re.fullmatch(r"[\w+/=.%-]+", form):
        return [(form, 0)]
    # Past a start such as "sk-proj-", which all keys share.
    head, tail = form[: max(_PIECE, min(run.start(), 16) + 8)], form[-_PIECE:]
    if is_plain(head) or len(set(head)) < 6:
        head = form
    is_telling = not is_plain(tail) and len(set(tail)) >= 6
    return [(head, 0), (tail, len(form) - _PIECE)] if is_telling else [(head, 0)]


def _labelled(name: str, value: str) -> re.Pattern[str]:
    label, secret = re.escape(name), re.escape(value)
    return re.compile(rf"""{label}[\\"']*+[=:, ]++[\\"']*+({secret})(?!\w)|:({secret})@""")


def _shared(text: str, form: str) -> int:
    """How many characters are the same at the start."""
    return len(form) if text == form else shared_start(text, form)


def _blanked(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _is_distinct(value: str) -> bool:
    """Whether ordinary data would not hold it, as it might "ollama", "EMPTY" or "8080"."""
    return len(value) >= (12 if is_plain(value) else 6)


class _Known:
    """The credentials so far. It is replaced, never changed, so reading needs no lock."""

    def __init__(self, values: list[Named], environment: dict[Any, Any]) -> None:
        self.values, self.environment = dict.fromkeys(values), environment
        self.needles = Needles(
            (value for _, value in values if _is_distinct(value)),
            ((name, value) for name, value in values if not _is_distinct(value)),
        )


_known = _Known([], {})
_lock = threading.RLock()


def _environment() -> Any:
    # Reading `os.environ` itself decodes every variable, which is too slow for each chunk.
    return getattr(os.environ, "_data", os.environ)


def _learn(found: list[Named]) -> None:
    global _known
    with _lock:
        environment = dict(_environment())
        newer = dict.fromkeys([*found, *in_environment(os.environ.copy())])
        if newer.keys() <= _known.values.keys():
            _known.environment = environment
        else:
            older = [pair for pair in _known.values if pair not in newer]
            _known = _Known([*older, *newer][-MOST_VALUES:], environment)


def _add(found: list[Named]) -> None:
    if any(pair not in _known.values for pair in found):
        _learn(found)


def register(values: Mapping[str, str] | Iterable[Named]) -> tuple[str, ...]:
    """From now on, hide the credentials among these named values.

    The others may be ordinary data anywhere but in the errors of what was given them. So all are
    returned, for that to pass to `scrub_error`.
    """
    pairs = values.items() if isinstance(values, Mapping) else values
    given = [(name, value.strip()) for name, value in pairs]
    found = [each for pair in given for each in credentials_in(*pair, by_form=True)]
    _add(found)
    return tuple(value for _, value in given + found if len(value) >= _SHORTEST)


def register_keys(*keys: str | None) -> None:
    """For what is a credential whatever it looks like."""
    _add([("api_key", key.strip()) for key in keys if key and key.strip()])


def needles() -> Needles:
    """The credentials. It is the same object until another becomes known."""
    if _known.environment != _environment():
        _learn([])
    return _known.needles


def scrub(text: str) -> str:
    """The text without credentials."""
    return needles().hide(text)


def scrub_error(text: str, given: Iterable[str]) -> str:
    """Nor any value that its author was given. A result keeps those: one may be the answer."""
    spans = needles().spans(text)
    for value in filter(None, given):
        if _is_distinct(value):
            spans += Needles([value]).spans(text)
        elif value in text:  # a placeholder such as "x" must not eat the letters of other words
            spans += (
                each.span() for each in re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", text)
            )
    return _blanked(text, sorted(spans))


def is_key(name: str) -> bool:
    """Whether a name holds a credential: a known one, or a vendor's that may be given next."""
    return scrub(name) is not name or has_issued_key(name)


def refuse_key(name: str | None, of: str) -> None:
    """A name is what its thing is found by, so it must be stored and shown as it is."""
    if name and is_key(name):
        raise errors.ConfigError(f"The name of this {of} {NAME_IS_KEY}")


def check_name(name: object, of: str) -> None:
    """Of a thing that may also have none."""
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise errors.ConfigError(f"{name!r} is not a valid name for a {of}. Give text or None.")
    refuse_key(name, of)


def restore(edited: str, original: str) -> str:
    """Put the secrets of `original` back into an edit of its scrubbed text, on unchanged lines."""
    lines: dict[str, list[str]] = {}
    for line in original.split("\n"):
        if HIDDEN in (shown := scrub(line)):
            lines.setdefault(shown, []).append(line)
    new = edited.split("\n")
    # Of lines that look alike, only the order tells which is which.
    turns = {shown: iter(real) for shown, real in lines.items() if new.count(shown) == len(real)}
    return "\n".join(next(turns[line]) if line in turns else line for line in new)


class Stream:
    """Scrubs text that comes in pieces, by holding back an end that could begin a secret."""

    def __init__(self) -> None:
        self._before = ""  # where a value's label may be
        self._end = ""
        self._given = 0  # how much of that end is out already

    @property
    def is_holding(self) -> bool:
        return len(self._end) > self._given

    def feed(self, piece: str) -> str:
        return self._give(self._end + piece, hold=True)

    def close(self) -> str:
        """What was held back. If the rest of a secret still follows, that is hidden."""
        return self._give(self._end, hold=False)

    def _give(self, end: str, *, hold: bool) -> str:
        known, text, start = needles(), self._before + end, len(self._before) + self._given
        kept, spans = len(text), []
        if known.start.search(end):
            kept, spans = known.unfinished(text, len(self._before)), known.spans(text)
            for first, last in reversed(spans):
                if first < kept < last:
                    kept = first
        cut = max(kept, start) if hold else len(text)
        self._before, self._end, self._given = text[:kept][-_LABEL:], text[kept:], cut - kept
        spans = [(max(a - start, 0), b - start) for a, b in spans if start < b <= cut]
        return _blanked(text[start:cut], spans)


def _scrub_record(record: logging.LogRecord) -> bool:
    try:
        message = record.getMessage()
    except Exception:  # an argument's repr, say, which logging reports in its own way
        message = ""
    if (clean := scrub(message)) != message:
        record.msg, record.args = clean, ()
    if record.exc_info:
        trace = logging.Formatter().formatException(record.exc_info)
        if (clean := scrub(trace)) != trace:
            record.exc_info, record.exc_text = None, clean
    return True


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()  # its holder may be a thread that the child does not have


errors.ExpectedEnding._scrub = scrub
logging.getLogger("jupyter_agent").addFilter(_scrub_record)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
