"""Follows a renamed folder, so that a resumed run hands no node a path that is gone."""

import os
from pathlib import Path
from typing import Any

from .engine.values import with_texts


class Moves:
    def __init__(self) -> None:
        self.folders: dict[Path, Path] = {}
        """From the old name to the new."""

    def add(self, old: Path, new: Path, *, is_known: bool = False) -> None:
        """A folder that is still there has not moved, unless that `is_known`.

        If its own name is the same, it moved with a folder above it, and so did what lay beside it.
        """
        while old != new and (is_known or not os.path.lexists(old)):
            self.folders.setdefault(old, new)
            if old.name != new.name or old == old.parent:
                return
            old, new, is_known = old.parent, new.parent, False

    def follow(self, value: Any) -> Any:
        """The same value, unless it holds a path that has moved."""
        return with_texts(value, self._text) if self.folders else value

    def _text(self, text: str) -> str:
        """A path, or a list of them with one to a line. Other text is data, and stays as it is."""
        lines = text.splitlines()
        if not (lines and all(map(os.path.isabs, lines))):
            return text
        return "".join(map(self._line, text.splitlines(keepends=True)))

    def _line(self, line: str) -> str:
        for old in sorted(self.folders, reverse=True):  # the deepest first
            for spelling in (str, Path.as_posix):
                rest = line.removeprefix(spelling(old))
                if rest != line and rest[:1] in ("", "/", os.sep, "\r", "\n"):
                    return spelling(self.folders[old]) + rest
        return line
