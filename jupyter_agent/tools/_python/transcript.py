"""What one call showed, in order, in bounded memory."""

import itertools
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..._core.items import Attachment
from ..._core.text import uncoloured
from ..._core.tool import Displayed, Printed
from ..._runtime.model.reproducible import reproducible
from ..._values.attachments import MOST_IMAGES, too_large
from ..._values.secrets import Stream, scrub

HEAD_CHARACTERS = 30_000
TAIL_CHARACTERS = 10_000
MAX_DISPLAYS = 50
MAX_DISPLAY_CHARACTERS = 10_000_000

IMAGE_SHOWN = "[An image was shown to the user.]"
_IMAGE_UNSENT = "[An image was shown to the user. It is too large to send to you.]"
_IMAGE_TYPES = ("image/png", "image/jpeg")


@dataclass(eq=False)
class _Display:
    bundle: Displayed
    display_id: str | None


class Transcript:
    """Keeps the start and the end of the printed text, and the first displays."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a finalizer may print in the middle of a write
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self._head: list[Printed | _Display] = []
            self._tail: deque[Printed | _Display] = deque()
            self._head_room = HEAD_CHARACTERS
            self._tail_room = TAIL_CHARACTERS
            self._characters_cut = 0
            self._displays: list[_Display] = []
            self._display_room = MAX_DISPLAY_CHARACTERS
            self._displays_cut = 0
            # Text is scrubbed as it comes, since a cut could later split a key.
            self._streams = {"stdout": Stream(), "stderr": Stream()}

    def write(self, stream: str, text: str) -> str:
        """Returns what is safe to show so far."""
        with self._lock:
            text = self._streams[stream].feed(text)
            self._add(stream, text)
            return text

    def close(self) -> None:
        """Add the ends that were held back."""
        with self._lock:
            for name, stream in self._streams.items():
                self._add(name, stream.close())

    def is_empty(self) -> bool:
        self.close()
        return not self.parts()

    def _add(self, stream: str, text: str) -> None:
        with self._lock:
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
        with self._lock:
            self.close()
            size = _size(bundle)
            if len(self._displays) >= MAX_DISPLAYS or size > self._display_room:
                self._displays_cut += 1
                return
            self._display_room -= size
            display = _Display(bundle, display_id)
            self._displays.append(display)
            (self._head if self._head_room else self._tail).append(display)

    def update(self, bundle: Displayed, display_id: str) -> bool:
        """False if the display is not this call's."""
        with self._lock:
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
        with self._lock:
            cut = [Printed("stdout", _cut_mark(self._characters_cut))] * bool(self._characters_cut)
            return list(_merged([*self._head, *cut, *self._tail, *self._displays_mark()]))

    def text(self, limit: int) -> str:
        """For the model: about `limit` characters, from both ends."""
        with self._lock:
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
    return tuple(each for each in found if each and not too_large(each))[:MOST_IMAGES]


def _image_in(bundle: Displayed) -> Attachment | None:
    kind = next((kind for kind in _IMAGE_TYPES if kind in bundle.data), None)
    return None if kind is None else Attachment(kind, str(bundle.data[kind]).strip())


def _as_text(part: Printed | Displayed) -> str:
    if isinstance(part, Printed):
        return as_seen(part.text).rstrip("\n")
    if image := _image_in(part):
        return _IMAGE_UNSENT if too_large(image) else IMAGE_SHOWN
    text = str(part.data.get("text/plain", ""))
    if not text or text.startswith("<IPython."):  # the wrapper's repr says nothing of its content
        kinds = ("text/markdown", "text/latex", "application/json", "text/html")
        text = next((str(part.data[kind]) for kind in kinds if kind in part.data), text)
    return text


def as_seen(text: str) -> str:
    """As a terminal leaves it: no colour codes, and only the last state of a progress bar."""
    lines = uncoloured(text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
