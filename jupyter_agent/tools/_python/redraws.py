"""Text as a terminal leaves it, so that a progress bar is one line however often it is drawn."""

import re
from dataclasses import dataclass

_CONTROLS = re.compile(r"(\n|\r|\x08+|\x1b\[1?A)")
_BEGUN = re.compile(r"\x1b(?:\[1?)?\Z")
_BAR = re.compile(
    r"(?P<label>.{0,200}?):? {0,3}(?P<percent>\d{1,3})%\s?\|[^|]*\|(?: (?P<count>\d+/\d+))?"
)
_OPEN_ROWS = 12
_LONGEST_ROW = 10_000


@dataclass
class Row:
    text: str = ""
    redrawn: bool = False
    ended: bool = False

    @property
    def is_bar(self) -> bool:
        return self.redrawn and _BAR.match(self.text) is not None

    def progress(self) -> tuple[float | None, float | None, str]:
        """How far, of how much, and of what."""
        if not (bar := self.redrawn and _BAR.match(self.text)):
            return None, None, self.text
        done, total = bar["count"].split("/") if bar["count"] else (int(bar["percent"]) / 100, 1)
        return float(done), float(total), bar["label"]


class Redraws:
    """Holds one writer's rows while it may still draw over them. Methods return the rest."""

    def __init__(self) -> None:
        self._rows = [Row()]
        self._at = 0
        self._returned = False
        self._begun = ""  # of a control that a pipe or the scrubber has split

    @property
    def current(self) -> Row | None:
        """The outermost bar, or else the line that is being written."""
        return next((row for row in self._rows[self._at :] if row.text.strip()), None)

    def feed(self, text: str) -> list[Row]:
        done: list[Row] = []
        text = self._begun + text
        begun = _BEGUN.search(text, max(len(text) - 3, 0))
        text, self._begun = (text[: begun.start()], begun[0]) if begun else (text, "")
        is_redrawing = self._returned or len(self._rows) > 1 or self._rows[0].redrawn
        if not (is_redrawing or _redraws(text)):
            # The usual case, at a cost that does not grow with the number of lines.
            lines, end, text = text.rpartition("\n")
            if end:
                done.append(Row(self._rows[0].text + lines, ended=True))
                self._rows[0].text = ""
        for piece in filter(None, _CONTROLS.split(text)):
            row = self._rows[self._at]
            if piece == "\n":
                row.ended, self._returned = True, False
                self._at += 1
                self._rows += [Row()] * (self._at == len(self._rows))
                if row.text and not row.redrawn:
                    done += self.finished()
                elif self._at > _OPEN_ROWS:
                    done += self._give(1)
            elif piece == "\r":
                self._returned = True
            elif piece[0] == "\x08":
                row.text, row.redrawn = row.text[: -len(piece)], True
            elif piece in ("\x1b[A", "\x1b[1A"):
                self._at = max(self._at - 1, 0)
            elif self._returned:
                row.text, row.redrawn, self._returned = piece, True, False
            else:
                row.text += piece
                if len(row.text) > _LONGEST_ROW:
                    done += self.close()
        return done

    def finished(self) -> list[Row]:
        """What must come before anything that is written elsewhere from now on."""
        return self._give(self._at)

    def interrupted(self) -> list[Row]:
        """The same, with a line that has begun, unless it is being redrawn."""
        row = self._rows[self._at]
        return self._give(self._at + bool(row.text and not (row.redrawn or self._returned)))

    def close(self) -> list[Row]:
        return self._give(self._at) + [row for row in self._give(len(self._rows)) if row.text]

    def _give(self, count: int) -> list[Row]:
        given, self._rows = self._rows[:count], self._rows[count:] or [Row()]
        self._at = max(self._at - count, 0)
        return [row for row in given if row.text.strip() or not row.redrawn]


def _redraws(text: str) -> bool:
    return "\r" in text or "\x08" in text or "\x1b[A" in text or "\x1b[1A" in text
