"""What one call showed, in order, in bounded memory."""

import itertools
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..._core.items import Attachment
from ..._core.text import counted, uncoloured
from ..._core.tool import Displayed, Printed
from ..._runtime import forks
from ..._runtime.model.reproducible import reproducible
from ..._values.attachments import MOST_IMAGES, fitted, too_large
from ..._values.charts import chart_kind, with_image
from ..._values.secrets import Stream, scrub
from .redraws import Redraws, Row

HEAD_CHARACTERS = 30_000
TAIL_CHARACTERS = 10_000
MAX_BARS = 10
MAX_DISPLAYS = 50
MAX_DISPLAY_CHARACTERS = 10_000_000

IMAGE_SHOWN = "[An image was shown to the user.]"
_IMAGE_UNSENT = "[An image was shown to the user. It is too large to send to you.]"
_IMAGE_TYPES = ("image/png", "image/jpeg")

LOCK = forks.lock()
"""One for all output, and reentrant, since a finalizer may print in the middle of a write."""


@dataclass(frozen=True, slots=True)
class Plot(Displayed):
    """Code often shows one and then ends on it, so it is shown again only once it has changed."""


@dataclass(eq=False)
class _Display:
    bundle: Displayed
    display_id: str | None


@dataclass(eq=False)
class _Source:
    stream: str
    is_thread: bool
    secrets: Stream = field(default_factory=Stream)
    """Text is scrubbed as it comes, since a cut could later split a key."""
    rows: Redraws = field(default_factory=Redraws)


class Transcript:
    """Keeps the start and the end of the printed text, and the first displays."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        with LOCK:
            self._head: list[Printed | _Display] = []
            self._tail: deque[Printed | _Display] = deque()
            self._head_room = HEAD_CHARACTERS
            self._tail_room = TAIL_CHARACTERS
            self._characters_cut = 0
            self._displays: list[_Display] = []
            self._display_room = MAX_DISPLAY_CHARACTERS
            self._displays_cut = 0
            self._sources: dict[Hashable, _Source] = {}
            self._last: _Source | None = None
            self._last_line = ""
            self._bars = 0
            self._last_bar = ""

    def write(self, stream: str, text: str, writer: Hashable = None) -> None:
        """Each `writer` has bars of its own. A thread, named by its id, keeps its lines whole."""
        with LOCK:
            source = self._sources.get((stream, writer))
            if source is None:
                source = self._sources[stream, writer] = _Source(stream, isinstance(writer, int))
            if (last := self._last) and last is not source:
                waits = last.is_thread and source.is_thread
                self._add_rows(last, last.rows.finished() if waits else last.rows.interrupted())
            self._last = source
            self._add_rows(source, source.rows.feed(source.secrets.feed(text)))

    def close(self, *, bars: bool = True) -> None:
        """Add the ends that were held back, and with `bars` those that are still being drawn."""
        with LOCK:
            for source in list(self._sources.values()):
                self._add_rows(source, source.rows.feed(source.secrets.close()))
                self._add_rows(source, source.rows.close() if bars else source.rows.interrupted())
            if bars and self._bars > MAX_BARS:
                more = counted(self._bars - MAX_BARS, "more progress bar")
                self._add("stderr", f"[… {more}, ending with …]\n{self._last_bar}\n")
                self._bars = MAX_BARS

    def latest(self) -> Row:
        """What tells best how far the code has come: a bar that is going, or the last line."""
        with LOCK:
            sources = reversed(self._sources.values())
            rows = [row for source in sources if (row := source.rows.current)]
            best = max(rows, key=lambda row: row.redrawn, default=Row(self._last_line))
            return Row(uncoloured(best.text[-300:]), best.redrawn)

    def _add_rows(self, source: _Source, rows: list[Row]) -> None:
        for row in rows:
            self._bars += row.is_bar
            if row.is_bar and self._bars > MAX_BARS:
                self._last_bar = row.text
                continue
            self._last_line = row.text[-300:].rstrip().rpartition("\n")[2] or self._last_line
            self._add(source.stream, row.text + "\n" * (row.ended or row.redrawn))

    def is_empty(self) -> bool:
        self.close()
        return not self.parts()

    def _add(self, stream: str, text: str) -> None:
        with LOCK:
            if text and self._head_room:
                start, text = text[: self._head_room], text[self._head_room :]
                self._head.append(Printed(stream, start))
                self._head_room -= len(start)
            if text:
                self._tail.append(Printed(stream, text))
                self._tail_room -= len(text)
                self._trim_tail()

    def _trim_tail(self) -> None:
        while self._tail_room < 0:
            oldest = self._tail.popleft()
            if isinstance(oldest, _Display):
                self._head.append(oldest)
                continue
            cut = min(len(oldest.text), -self._tail_room)
            self._tail_room += cut
            self._characters_cut += cut
            if cut < len(oldest.text):
                self._tail.appendleft(Printed(oldest.stream, oldest.text[cut:]))

    def show(self, bundle: Displayed, display_id: str | None = None) -> None:
        with LOCK:
            self.close(bars=False)
            if isinstance(bundle, Plot) and not display_id and self._has(bundle):
                return
            size = _size(bundle)
            if len(self._displays) >= MAX_DISPLAYS or size > self._display_room:
                self._displays_cut += 1
                return
            self._display_room -= size
            display = _Display(bundle, display_id)
            self._displays.append(display)
            (self._head if self._head_room else self._tail).append(display)

    def _has(self, plot: Plot) -> bool:
        return any(each.bundle.data == plot.data for each in self._displays)

    def add_images(self) -> None:
        """Of as many charts as the model can be sent. It may take seconds."""
        charts = [each for each in self._displays if chart_kind(each.bundle.data)]
        for display in charts[:MOST_IMAGES]:
            display.bundle = with_image(display.bundle)

    def update(self, bundle: Displayed, display_id: str) -> bool:
        """False if the display is not this call's."""
        with LOCK:
            matches = [each for each in self._displays if each.display_id == display_id]
            for display in matches:
                growth = _size(bundle) - _size(display.bundle)
                if growth > self._display_room:
                    self._displays_cut += 1
                else:
                    self._display_room -= growth
                    display.bundle = bundle
            return bool(matches)

    def parts(self) -> list[Printed | Displayed]:
        """For people."""
        with LOCK:
            cut = [Printed("stdout", _cut_mark(self._characters_cut))] * bool(self._characters_cut)
            return list(_merged([*self._head, *cut, *self._tail, *self._displays_mark()]))

    def text(self, limit: int) -> str:
        """For the model: about `limit` characters, from both ends."""
        with LOCK:
            parts = _merged([*self._head, *self._tail, *self._displays_mark()])
            text = reproducible(scrub("\n".join(filter(None, map(_as_text, parts)))))
            if len(text) <= limit and not self._characters_cut:
                return text
            kept = min(limit, len(text))
            mark = _cut_mark(self._characters_cut + len(text) - kept)
            return text[: kept - kept // 4] + mark + text[len(text) - kept // 4 :]

    def _displays_mark(self) -> list[Printed]:
        mark = f"[… {self._displays_cut:,} displays cut: too many or too large …]\n"
        return [Printed("stdout", mark)] if self._displays_cut else []


def _cut_mark(count: int) -> str:
    return f"\n[… {count:,} characters cut …]\n"


def _size(bundle: Displayed) -> int:
    return sum(len(str(value)) for value in bundle.data.values())


def _merged(entries: list[Any]) -> Iterator[Printed | Displayed]:
    for stream, group in itertools.groupby(entries, lambda each: getattr(each, "stream", None)):
        if stream is None:
            yield from (display.bundle for display in group)
        else:
            yield Printed(stream, "".join(printed.text for printed in group))


def images_for_model(parts: list[Any]) -> tuple[Attachment, ...]:
    found = (_image_in(part) for part in parts if isinstance(part, Displayed))
    small = (each for each in map(fitted, filter(None, found)) if not too_large(each))
    return tuple(itertools.islice(small, MOST_IMAGES))


def _image_in(bundle: Displayed) -> Attachment | None:
    kind = next((kind for kind in _IMAGE_TYPES if kind in bundle.data), None)
    return None if kind is None else Attachment(kind, str(bundle.data[kind]).strip())


def _as_text(part: Printed | Displayed) -> str:
    if isinstance(part, Printed):
        return as_seen(part.text).rstrip("\n")
    if chart_kind(part.data):
        return f"[Shown to the user: {part.data.get('text/plain', 'A chart.')}]"
    if image := _image_in(part):
        return _IMAGE_UNSENT if too_large(fitted(image)) else IMAGE_SHOWN
    text = str(part.data.get("text/plain", ""))
    if not text or text.startswith("<IPython."):  # the wrapper's repr says nothing of its content
        kinds = ("text/markdown", "text/latex", "application/json", "text/html")
        text = next((str(part.data[kind]) for kind in kinds if kind in part.data), text)
    return text


def as_seen(text: str) -> str:
    """As a terminal leaves it: no colour codes, and only the last state of a progress bar."""
    lines = uncoloured(text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
