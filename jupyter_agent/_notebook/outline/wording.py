"""One cell as the model reads it, at each of a few lengths, without its secrets."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._cards.wire import MIME, WIDGET_MIME
from ..._core.text import clip
from ..._runtime.model.reproducible import reproducible
from ..._values.secrets import Needles, needles, scrub_error
from ..._values.source import names_a_password, scrub_source
from ...tools._python.transcript import as_seen
from .merging import Entry

BRIEF, MEDIUM, FULL = LEVELS = (0, 1, 2)
_NOTE_CHARACTERS = (200, 1200, 8000)
_CODE_CHARACTERS = (100, 600, 3000)
_OUTPUT_CHARACTERS = (0, 300, 800)
_ERROR_CHARACTERS = (100, 300, 800)
_LAST_ERROR_CHARACTERS = 1200
_MARGIN = 400
"""Scrubbed beyond each cut, so that no cut splits a secret."""
_SHORT = 1000
"""Such a text is scrubbed whole, and so once for all its lengths."""
_OUTPUTS_READ = 20

_EMBEDDED = re.compile(r"(data:[\w/+.-]+;base64,)[\w+/=]{40,}")
_SECRET_HINTS = ("pass", "pwd", "secret", "token", "api_key", "apikey", "auth", "login", "cred")
_CELLS_SEARCHED = 30


@dataclass(frozen=True, slots=True)
class Form:
    text: str
    is_cut: bool
    """Whether it lacks some of the cell's source."""
    tells_output: bool


class Writer:
    def __init__(self, code: Iterable[str], *, outputs: bool, errors: bool) -> None:
        """`code` is searched for passwords, since only code shows an output's word to be one."""
        self._outputs, self._errors = outputs, errors
        self._keys = needles()
        likely = [each for each in code if _hints_at_a_secret(each)][:_CELLS_SEARCHED]
        found = (_scrubbed(each, _CODE_CHARACTERS[FULL], False, self._keys)[1] for each in likely)
        self._passwords = {each for passwords in found for each in passwords}
        self._forms: dict[tuple[Entry, int], Form] = {}

    def form(self, entry: Entry, level: int) -> Form:
        if (entry, level) not in self._forms:
            self._forms[entry, level] = self._write(entry, level)
        return self._forms[entry, level]

    def last_error(self, traceback: str, code: str) -> str:
        passwords = _scrubbed(code, _CODE_CHARACTERS[FULL], False, self._keys)[1]
        text = self._result(traceback, _LAST_ERROR_CHARACTERS, passwords)
        return f"The user's last error:\n```\n{text}\n```"

    def _write(self, entry: Entry, level: int) -> Form:
        limit = (_NOTE_CHARACTERS if entry.is_note else _CODE_CHARACTERS)[level]
        source = _EMBEDDED.sub(r"\1…", entry.source) if ";base64," in entry.source else entry.source
        source = source.strip()
        text, passwords = _scrubbed(source, limit, entry.is_note, self._keys)
        tag = "note" if entry.is_note else "code"
        after = f" after={entry.after}" if entry.after else ""
        unrun = "" if entry.is_note or entry.ran is not None else " unrun"
        lines = [f"<{tag} id={entry.id}{after}{unrun}>", text]
        level = BRIEF if entry.is_below else level
        lines += self._results(entry, level, passwords)
        return Form("\n".join([*lines, f"</{tag}>"]), len(source) > limit, level > BRIEF)

    def _results(self, entry: Entry, level: int, passwords: Sequence[str]) -> Iterator[str]:
        outputs = [each for each in entry.outputs if each.get("output_type") != "error"]
        shown = [each for each in outputs if MIME not in _data(each)] if self._outputs else []
        if shown and level == BRIEF:
            yield "<output cut/>"
        elif text := _output_text(shown):
            limit = _OUTPUT_CHARACTERS[level]
            # What `print(password)` shows has no form that gives it away.
            code = clip(entry.source, _CODE_CHARACTERS[FULL])
            if names_a_password(f"{code} {clip(text, limit + _MARGIN)}"):
                yield "<output hidden, since it may hold a secret/>"
            else:
                yield f"<output>\n{self._result(text, limit, passwords)}\n</output>"
        errors = [each for each in entry.outputs if each.get("output_type") == "error"]
        for error in errors[-1:] if self._errors else ():
            text = ": ".join(str(error[key]) for key in ("ename", "evalue") if error.get(key))
            yield f"<error>{self._result(text, _ERROR_CHARACTERS[level], passwords)}</error>"

    def _result(self, text: str, limit: int, passwords: Iterable[str]) -> str:
        clean, found = scrubbed_source(reproducible(as_seen(_ends(text, limit))), True, self._keys)
        given = self._passwords.union(passwords, found)
        return _cut(scrub_error(clean, given) if given else clean, limit, len(text))


@functools.lru_cache(2048)
def _hints_at_a_secret(code: str) -> bool:
    return any(map(code[:20_000].lower().__contains__, _SECRET_HINTS))


def _scrubbed(text: str, limit: int, is_prose: bool, keys: Needles) -> tuple[str, Sequence[str]]:
    clean, found = scrubbed_source(_ends(text, limit), is_prose, keys)
    return _cut(clean, limit, len(text)), found


# Each turn words the same cells again. `keys` is another object once another key is known.
@functools.lru_cache(2048)
def scrubbed_source(text: str, is_prose: bool, keys: Needles) -> tuple[str, Sequence[str]]:
    clean, found = scrub_source(text, is_prose=is_prose)
    return clean, [each for each in found if len(each) > 3]


def _ends(text: str, limit: int) -> str:
    """All that a cut to `limit` could keep. To the scrubber, `…` ends an open string."""
    head, tail = limit + _MARGIN, _tail(limit) and _tail(limit) + _MARGIN
    return (
        text
        if len(text) <= max(head + tail, _SHORT)
        else f"{text[:head]}…\n{text[len(text) - tail :]}"
    )


def _tail(limit: int) -> int:
    return limit // 4 if limit > _NOTE_CHARACTERS[BRIEF] else 0


def _cut(clean: str, limit: int, length: int) -> str:
    """`length` is that of the whole text."""
    if length <= limit:
        return clean
    tail = _tail(limit)
    start = clean[: limit - tail]
    end = clean[len(start) :][-tail:] if tail else ""
    return f"{start}\n[… {length - limit:,} characters cut …]\n{end}".rstrip()


def _data(output: Mapping[str, Any]) -> Mapping[str, Any]:
    data = output.get("data")
    return data if isinstance(data, Mapping) else {}


def _output_text(outputs: Sequence[Mapping[str, Any]]) -> str:
    texts = [_text(each) for each in outputs[:_OUTPUTS_READ]]
    if len(outputs) > _OUTPUTS_READ:
        texts[-1] = f"[… {len(outputs) - _OUTPUTS_READ:,} outputs cut …]\n{_text(outputs[-1])}"
    return "\n".join(filter(None, texts))


def _text(output: Mapping[str, Any]) -> str:
    data = _data(output)
    if WIDGET_MIME in data:
        return "[A widget]"
    if any(kind.startswith("image/") for kind in data):
        return "[An image]"
    text = output.get("text") or data.get("text/markdown") or data.get("text/plain") or ""
    return ("".join(map(str, text)) if isinstance(text, list) else str(text)).strip("\n")
