"""Decides which paths the model may reach."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from ..._core.text import caseless, one_line
from ..._core.tool import ToolError

_LONGEST_PATH = 4096
_OUTSIDE = "leads outside the folder. Give a path as list_files shows it"
_DEVICE_OR_STREAM = re.compile(
    r"(?is)(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\..*)?|.*:.*"
)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))  # the second is Word's lock on an open document


def matches(relative: PurePath, patterns: Sequence[str]) -> bool:
    """A pattern with either slash is for the whole path, any other for the name, in any case."""
    path, name = caseless(relative.as_posix()), caseless(relative.name)
    for pattern in (caseless(each).replace("\\", "/") for each in patterns):
        # "**/" also stands for no folder at all.
        for form in {pattern, pattern.replace("**/", "")}:
            if fnmatch.fnmatchcase(path if "/" in form else name, form):
                return True
    return False


def printable(text: str) -> str:
    """A name that is not valid Unicode could not be sent to a model."""
    return text.encode(errors="replace").decode()


@dataclass(frozen=True)
class Folder:
    root: Path
    """Absolute, with no links in it."""
    depth: int | None
    patterns: tuple[str, ...]

    def locate(self, path: str, *, folder: bool = False) -> Path:
        """Where `path` really is, whether or not it exists. Raises `ToolError` if out of bounds."""
        if len(path) > _LONGEST_PATH:
            raise ToolError(f"The path is longer than the limit of {_LONGEST_PATH:,} characters.")
        if self._is_elsewhere(PurePath(path)):
            raise ToolError(f"{one_line(path)!r} {_OUTSIDE}.")
        try:
            given = self._as_stored(path)
            real = Path(os.path.realpath(given))
        except ValueError as error:  # a null character, or half a surrogate pair
            raise ToolError(f"{one_line(path)!r} is not a valid path.") from error
        if ".." in PurePath(path).parts:
            problem = "has '..' in it. Give a path inside the folder"
        else:
            # Both count: a link must not give a second name to what is refused, or hide behind one.
            spelled = given if given.is_relative_to(self.root) else real
            problem = self._problem(spelled, folder) or self._problem(real, folder)
        if problem:
            raise ToolError(f"{one_line(path)!r} {problem}.")
        return real

    def relative(self, path: Path) -> str:
        return printable(path.relative_to(self.root).as_posix())

    def may_enter(self, relative: PurePath) -> bool:
        return self.depth is None or len(relative.parts) < self.depth

    def _is_elsewhere(self, path: PurePath) -> bool:
        """By its spelling alone: to look at another machine's share, Windows signs in there."""
        if path.drive and path.drive.lower() != self.root.drive.lower():
            return True
        names = path.parts[bool(path.anchor) :]
        return os.name == "nt" and any(map(_DEVICE_OR_STREAM.fullmatch, names))

    def _as_stored(self, path: str) -> Path:
        """A Mac stores "é" as two characters, and a model types it as one."""
        stored = self.root
        for part in PurePath(path).parts:
            forms = (part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part))
            stored /= next((form for form in forms if os.path.lexists(stored / form)), part)
        return stored

    def _problem(self, path: Path, folder: bool) -> str:
        if not path.is_relative_to(self.root):
            return _OUTSIDE
        relative = path.relative_to(self.root)
        if any(map(is_hidden, relative.parts)):
            return "is hidden, and hidden files are not shared"
        if not self.may_enter(relative if folder else relative.parent):
            return f"is too deep: the user shared this folder with depth={self.depth}"
        if not folder and not matches(relative, self.patterns):
            return f"is not shared: the user allowed only {', '.join(self.patterns)}"
        return ""
