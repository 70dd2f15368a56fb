"""The tool that writes a text file: all of it or none, and only as the diff showed."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._core.tool import Diff, Diffs, ToolError, ToolResult
from ..._runtime import forks
from ..._values.secrets import HIDDEN, restore
from ..._values.small_files import replace_file
from ..._values.text_files import decode, encoding_of
from .folder import Folder

MAX_FILE_BYTES = 1_000_000
MAX_RUN_BYTES = 10_000_000

_NOT_TEXT = {".pdf", ".doc", ".docx", ".docm", ".xls", ".xlsx", ".xlsm", ".ods", ".ppt", ".pptx"}
_CONTEXT_LINES = 3

_writing = forks.lock()


@dataclass(frozen=True)
class _Change:
    target: Path
    name: str
    old: bytes | None
    new: bytes
    text: str


class Writer:
    """Serves one run, and counts its bytes."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._written = 0
        self._previewed: dict[str, int] = {}

    def write_file(self, path: str, content: str) -> ToolResult:
        """Create a text file in the user's folder, or replace all of an existing one.

        Args:
            path: Relative to the folder.
            content: The whole text of the file.
        """
        with _writing:
            previewed = self._previewed.pop(path, None)
            change = self._plan(path, content)
            if previewed not in (None, hash((change.target, change.old))):
                raise ToolError(
                    f"{change.name!r} changed while the write awaited approval, so nothing was "
                    "written. Read it again."
                )
            try:
                change.target.parent.mkdir(parents=True, exist_ok=True)
                replace_file(change.target, change.new)
            except OSError as error:
                raise ToolError(
                    f"{change.name!r} cannot be written: {error.strerror}. It is as it was."
                ) from error
            self._written += len(change.new)
        verb = "Created" if change.old is None else "Replaced"
        return ToolResult(
            model=f"{verb} {change.name} ({len(change.new):,} B).", display=_diff(change)
        )

    def preview(self, arguments: dict[str, Any]) -> Diffs:
        """Raises `ToolError` for a write that would be refused."""
        path, content = arguments["path"], arguments["content"]
        change = self._plan(path, content)
        self._previewed[path] = hash((change.target, change.old))
        return _diff(change)

    def _plan(self, path: str, content: str) -> _Change:
        target = self._folder.locate(path)
        name = self._folder.relative(target)
        if path.endswith("/"):
            raise ToolError(f"{name!r} names a folder. Write a file in it, which also makes it.")
        if target.suffix.lower() in _NOT_TEXT:
            raise ToolError(
                f"Only text can be written. Name a .md, .txt or .csv file, not {name!r}."
            )
        old = _present_content(target, name)
        if old and HIDDEN in content:
            content = _with_its_secrets(content, old, name)
        try:
            new = _in_the_style_of(old or b"", content)
        except UnicodeEncodeError as error:
            if error.encoding.startswith("utf"):
                raise ToolError(f"The content is not valid Unicode: {error.reason}.") from error
            raise ToolError(
                f"{name!r} is saved as {encoding_of(old or b'')}, which has no "
                f"{error.object[error.start]!r}. Leave that out, or write to another name."
            ) from error
        if len(new) > MAX_FILE_BYTES:
            raise ToolError(
                f"The content has {len(new):,} bytes, and the limit for one file is "
                f"{MAX_FILE_BYTES:,}. Split it."
            )
        if len(new) > MAX_RUN_BYTES - self._written:
            raise ToolError(
                f"This run has written {self._written:,} bytes, and {len(new):,} more would pass "
                f"its limit of {MAX_RUN_BYTES:,}. Write the rest in a new run."
            )
        return _Change(target, name, old, new, content.removeprefix("\ufeff"))


def _present_content(target: Path, name: str) -> bytes | None:
    """Only a file whose loss the diff can show in full may be replaced."""
    try:
        status = target.stat()
        if not stat.S_ISREG(status.st_mode):
            problem = "is not a regular file"
        elif not status.st_mode & 0o222 or not os.access(target, os.W_OK):
            problem = "is read-only"  # a rename over it would succeed all the same
        elif status.st_size > MAX_FILE_BYTES:
            problem = f"has more than {MAX_FILE_BYTES:,} bytes, the limit for a file to replace"
        else:
            decode(content := target.read_bytes())
            return content
    except FileNotFoundError:
        return None
    except UnicodeError:
        problem = "is not text"
    except OSError as error:
        problem = f"cannot be written: {error.strerror}"
    raise ToolError(f"{name!r} {problem}. Write to another name.")


def _with_its_secrets(content: str, old: bytes, name: str) -> str:
    """The model read the file with its secrets hidden, and writes it back that way."""
    present = decode(old).replace("\r\n", "\n")
    restored = restore(content.replace("\r\n", "\n"), present)
    if restored.count(HIDDEN) > present.count(HIDDEN):
        raise ToolError(
            f"{HIDDEN} stands for a secret, and would replace it in {name!r}, so nothing was "
            f"written. Keep each line that holds {HIDDEN} exactly as you read it."
        )
    return restored


def _in_the_style_of(old: bytes, content: str) -> bytes:
    """Reading hides the encoding and Windows line ends, so writing must put them back."""
    present = decode(old)
    if present.count("\r\n") * 2 > present.count("\n"):
        content = content.replace("\r\n", "\n").replace("\n", "\r\n")
    return content.removeprefix("\ufeff" if old else "").encode(encoding_of(old))


def _diff(change: _Change) -> Diffs:
    old, new = (text.replace("\r\n", "\n") for text in (decode(change.old or b""), change.text))
    if old and new and old.endswith("\n") != new.endswith("\n"):
        old, new = (
            t if t.endswith("\n") else f"{t}\n\\ No newline at end of file" for t in (old, new)
        )
    old, new = old.removesuffix("\n"), new.removesuffix("\n")
    title = change.name + (" (new file)" if change.old is None else " (no change)" * (old == new))
    question = f"{'Create' if change.old is None else 'Replace'} `{change.name}`?"
    return Diffs(
        (Diff(title, old, new, change.target.suffix[1:].lower(), _CONTEXT_LINES),), question
    )
