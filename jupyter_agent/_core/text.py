"""Small helpers for ids and bounded text."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence

_ALPHABET = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_MOST_LINE_PAIRS = 25_000_000  # difflib's time grows with their number
_TO_ALPHABET = bytes(_ALPHABET[byte % len(_ALPHABET)] for byte in range(256))


in_terminal = False
"""The command line sets this, so that advice names its flags and not Python's arguments."""


def advice(for_python: str, for_terminal: str) -> str:
    return for_terminal if in_terminal else for_python


def argument(function: str, name: str, value: object = ...) -> str:
    """As in `Quota(usd=...)`, which in a terminal is `--usd`."""
    flag = f"--{name.replace('_', '-')}"
    if value is ...:
        return advice(f"{function}({name}=...)", flag)
    return advice(f"{function}({name}={value!r})", f"{flag} {value!r}")


def setting(name: str, value: str = "...") -> str:
    in_file = f"`{name}` in the `settings` of a workflow's agent"
    return advice(f'settings={{"{name}": {value}}}', in_file)


def new_id(length: int = 12) -> str:
    """Random letters and digits that no `random.seed` in the user's notebook can repeat."""
    return os.urandom(length).translate(_TO_ALPHABET).decode()


def clip(text: str, limit: int) -> str:
    """Keep about `limit` characters, from both ends, and say how many were left out."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    head = limit - tail
    return f"{text[:head]}\n[… {len(text) - limit:,} characters cut …]\n{text[len(text) - tail :]}"


def one_line(text: str, limit: int = 300) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def is_blank(text: str) -> bool:
    return not text.strip().strip("\u200b\ufeff")


def uncoloured(text: str) -> str:
    return _COLOUR_CODES.sub("", text)


def storable(text: str) -> str:
    """SQLite refuses the lone surrogates that stand for undecodable bytes in a file's name."""
    return text.encode(errors="backslashreplace").decode()


def caseless(text: str) -> str:
    """For file names: cameras write .JPG, and a Mac writes é as two characters."""
    return unicodedata.normalize("NFC", text).lower()


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listed(names: Sequence[str], most: int, between: str = ", ") -> str:
    """The first few, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + rest


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many characters, lines or items are the same at the start."""
    pairs = zip(one, other, strict=False)
    differing = (place for place, (a, b) in enumerate(pairs) if a is not b and a != b)
    return next(differing, min(len(one), len(other)))


def line_changes(
    old: Sequence[str], new: Sequence[str], context: int | None
) -> Iterator[tuple[str, range]]:
    """Runs of lines, by sign: "-" of the old text, and "+" or " " of the new.

    With `context`, unchanged lines that are further than that from any change have "…".
    """
    start = shared_start(old, new)
    same = shared_start(old[start:][::-1], new[start:][::-1])
    was, now = old[start : len(old) - same], new[start : len(new) - same]
    blocks: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(was), 0, len(now))]
    if len(was) * len(now) <= _MOST_LINE_PAIRS:
        blocks = difflib.SequenceMatcher(None, was, now).get_opcodes()

    def unchanged(first: int, end: int) -> list[tuple[str, range]]:
        if context is None or end - first <= 3 * context:
            return [(" ", range(first, end))]
        hidden = range(first and first + context, end if end == len(new) else end - context)
        return [(" ", range(first, hidden.start)), ("…", hidden), (" ", range(hidden.stop, end))]

    runs, done = [], 0
    for kind, *places in blocks:
        if kind != "equal":
            a, b, c, d = (start + each for each in places)
            runs += [*unchanged(done, c), ("-", range(a, b)), ("+", range(c, d))]
            done = d
    return (run for run in (*runs, *unchanged(done, len(new))) if run[1])


def dollars(amount: float) -> str:
    """Cents where they are enough, and more places for the small sums that requests cost."""
    if amount >= 0.1 or amount == round(amount, 2):
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.001 else f"${amount:.6f}"
