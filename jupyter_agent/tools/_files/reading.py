"""The tools that list, search and read. Their docstrings are what the model is told."""

import bisect
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._core.tool import ToolError
from ..._runtime.run.scope import count_file, progress
from ..._values.documents import MAX_BYTES, read_text
from ..._values.secrets import scrub
from .folder import Folder, printable
from .walk import Found, Walk

PAGE_CHARACTERS = 6000
MAX_LISTED = 100
MAX_MATCHING_FILES = 10
MAX_MATCHES_PER_FILE = 5
MAX_SEARCHED_FILES = 500
MAX_SEARCHED_BYTES = 50_000_000
MAX_QUERY = 200

_AROUND_MATCH = 80
_WORKBOOK = re.compile(r"\.(xls[xm]?|ods) \(", re.IGNORECASE)
# Raised, lowered and circled digits and fractions, which as plain digits would join a number.
_NUMBER_FORMS = re.compile("([ª²³¹º¼-¾\u2070-\u209f\u2150-\u215f\u2460-\u24ff]+)")


class Reader:
    """Serves one run, in which a file counts once: when its text first goes to the model."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._counted: set[Path] = set()
        # So that a long PDF is not parsed again for each of its parts.
        # Scrubbed whole: a part's end could split a key, and a search could spell one out.
        self._cached = functools.lru_cache(maxsize=2)(lambda path, version: scrub(read_text(path)))

    def list_files(self, folder: str = "", pattern: str = "", cursor: int = 0) -> str:
        """List the user's files, with their sizes.

        Args:
            folder: A subfolder to list. Leave out for all.
            pattern: Only names like this, such as *.pdf.
            cursor: To continue, from the previous result.
        """
        walk = Walk(self._folder, folder, pattern, max(cursor, 0))
        lines: list[str] = []
        for found in walk:
            line = f"{found.name}/" if found.size is None else f"{found.name} ({found.size:,} B)"
            if len(lines) >= MAX_LISTED or not _fits(lines, [line]):
                break
            lines.append(line)
        # Here, since a change to a tool's description outdates every recording that has the tool.
        if any(_WORKBOOK.search(line) for line in lines):
            lines.append("[Workbooks can be read and searched like the other files.]")
        return _page(lines or ["No files found."], walk)

    def search_files(self, text: str, folder: str = "", pattern: str = "", cursor: int = 0) -> str:
        """Find a word or an exact phrase inside the user's files, ignoring case.

        Args:
            text: The word or phrase. Not a regular expression.
            folder: A subfolder to search. Leave out for all.
            pattern: Only files with names like this, such as *.pdf.
            cursor: To continue, from the previous result.
        """
        if not text.strip() or len(text) > MAX_QUERY:
            raise ToolError(f"Give a word or a phrase of up to {MAX_QUERY} characters.")
        # Any space matches any other, since a PDF breaks its lines inside phrases.
        phrase = re.compile(r"\s+".join(map(re.escape, _plain(text).split())), re.IGNORECASE)
        walk = Walk(self._folder, folder, pattern, max(cursor, 0))
        lines: list[str] = []
        searched = size = matching = 0
        for found in walk:
            if found.size is None:
                continue
            if (
                searched >= MAX_SEARCHED_FILES
                or size >= MAX_SEARCHED_BYTES
                or matching >= MAX_MATCHING_FILES
            ):
                break
            searched += 1
            size += found.size if found.size <= MAX_BYTES else 0  # a larger one is not opened
            progress(None, None, found.name)
            try:
                hits = _hits(found, self._text(found.path), phrase)
            except ToolError as error:
                walk.unreadable.append(str(error))
                continue
            if hits:
                if not _fits(lines, hits):
                    break
                self._count(found.path)
                matching += 1
                lines += hits
        return _page(lines or [f"No match in the {searched:,} files tried."], walk)

    def read_file(self, path: str, part: int = 1) -> str:
        """Read one of the user's text, PDF or Word files. A long one comes in parts.

        Args:
            path: As list_files shows it.
            part: Which part to read, from 1.
        """
        real = self._folder.locate(path)
        text = self._text(real)
        starts = _part_starts(text)
        if not 1 <= part <= len(starts):
            raise ToolError(f"{path!r} has no part {part}. Ask for one from 1 to {len(starts)}.")
        self._count(real)
        if len(starts) == 1:
            return printable(text) or "[The file is empty.]"
        shown = text[starts[part - 1] : [*starts, len(text)][part]]
        onward = f" Read on with part={part + 1}." if part < len(starts) else ""
        return f"{printable(shown)}\n[Part {part} of {len(starts)}.{onward}]"

    def _text(self, path: Path) -> str:
        name = one_line(self._folder.relative(path))
        try:
            status = path.stat()
            if path.is_dir():
                raise ToolError(f"{name!r} is a folder. Use list_files to see what is in it.")
            return self._cached(path, (status.st_ino, status.st_mtime_ns, status.st_size))
        except OSError as error:
            raise ToolError(
                f"{name!r} cannot be read: {error.strerror}. Use list_files to see what there is."
            ) from error
        except ConfigError as error:
            raise ToolError(printable(str(error))) from error

    def _count(self, path: Path) -> None:
        if path not in self._counted:
            count_file()
            self._counted.add(path)


def _fits(lines: list[str], more: list[str]) -> bool:
    """The first entry always does, so that every page makes headway."""
    return not lines or sum(len(line) + 1 for line in [*lines, *more]) <= PAGE_CHARACTERS


def _page(lines: list[str], walk: Walk) -> str:
    if walk.unreadable:
        reasons = " ".join(one_line(reason) for reason in walk.unreadable[:3])
        lines.append(f"[Skipped {len(walk.unreadable):,} that could not be read: {reasons}]")
    if not walk.finished:
        lines.append(f"[There may be more. Repeat this call with cursor={walk.cursor}.]")
    return "\n".join(lines)


def _part_starts(text: str) -> list[int]:
    """Parts end with a line, unless that would leave them less than half full."""
    starts = [0]
    while (end := starts[-1] + PAGE_CHARACTERS) < len(text):
        starts.append(text.rfind("\n", end - PAGE_CHARACTERS // 2, end) + 1 or end)
    return starts


def _plain(text: str) -> str:
    """One spelling for what looks the same: ligatures, accents, fixed spaces and curly quotes."""
    pieces = _NUMBER_FORMS.split(text)
    pieces[::2] = [unicodedata.normalize("NFKC", piece) for piece in pieces[::2]]
    text = "".join(pieces)
    for curly, straight in zip("\u2018\u2019\u201c\u201d", "''\"\"", strict=True):
        text = text.replace(curly, straight)
    return text


def _hits(found: Found, text: str, phrase: re.Pattern[str]) -> list[str]:
    # Part by part, so that a match can be traced to its part although lengths change.
    edges = itertools.pairwise([*_part_starts(text), len(text)])
    parts = [_plain(text[start:end]) for start, end in edges]
    starts = list(itertools.accumulate(map(len, parts), initial=0))
    plain = "".join(parts)
    lines: list[str] = []
    for match in _one_per_excerpt(plain, phrase):
        part = bisect.bisect_right(starts, match.start())
        if len(lines) == MAX_MATCHES_PER_FILE:
            lines.append(f"[{found.name} has more matches, from part {part} on.]")
            break
        number = plain.count("\n", 0, match.start()) + 1
        place = f"part {part}, line {number}" if len(parts) > 1 else f"line {number}"
        lines.append(f"{found.name} ({place}): {_excerpt(plain, match)}")
    return lines


def _one_per_excerpt(text: str, phrase: re.Pattern[str]) -> Iterator[re.Match[str]]:
    position = 0
    while match := phrase.search(text, position):
        yield match
        position = match.end() + len(_after(text, match))


def _after(text: str, match: re.Match[str]) -> str:
    return text[match.end() : match.end() + _AROUND_MATCH].partition("\n")[0]


def _excerpt(text: str, match: re.Match[str]) -> str:
    before = text[max(0, match.start() - _AROUND_MATCH) : match.start()].rpartition("\n")[2]
    after = _after(text, match)
    opening, closing = ("…" * (len(side) == _AROUND_MATCH) for side in (before, after))
    return printable(" ".join(f"{opening}{before}{match[0]}{after}{closing}".split()))
