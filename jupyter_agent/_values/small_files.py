"""Files that are read or written whole, and never read past a limit."""

import json
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from urllib.parse import quote

from .._core.errors import ConfigError
from .._core.text import new_id

_JSON_HINTS = {
    **dict.fromkeys("/#", "JSON allows no comments."),
    **dict.fromkeys("}],", "Remove the spare comma."),
    **dict.fromkeys("'‘“”", 'JSON needs straight double quotes: ".'),  # noqa: RUF001
    "`": "Remove the Markdown fence around the JSON.",
    "\\": "Write each backslash twice, or use / in paths.",
    "\xa0": "Replace the non-breaking space with a plain one.",
}


def read_up_to(path: Path, most: int, fix: str) -> bytes:
    """One byte more than `most` means that the file is too large."""
    try:
        if not path.is_file():
            raise ConfigError(f"{path} is not a file. {fix}")
        with path.open("rb") as file:
            return file.read(most + 1)
    except OSError as error:
        problem = f"{path} cannot be read: {error.strerror}."
        raise ConfigError(problem, fix="Check its path and permissions.") from None


def sqlite_uri(path: PurePath) -> str:
    """`as_uri` puts a network share's server in the host's place, where SQLite refuses it."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), safe='/:')}"


def json_hint(error: json.JSONDecodeError) -> str:
    return _JSON_HINTS.get(error.doc[error.pos : error.pos + 1], "Correct it there.")


def replace_file(target: Path, data: bytes, new_mode: int = 0o666) -> None:
    """Wholly or not at all. A file that exists keeps its rights."""
    draft = target.with_name(f".{new_id()}.tmp")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=new_mode)) as file:
            if target.exists():
                _copy_rights(target, draft)  # first, so that a private file is never exposed
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_rights(target: Path, draft: Path) -> None:
    """In a shared folder, it is a file's group that lets colleagues in."""
    if hasattr(os, "chown"):
        status = target.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):  # only root may give a file away
                os.chown(draft, *owner)
    shutil.copymode(target, draft)


def working_folder() -> list[Path]:
    """It follows a folder that is renamed. Empty if it was deleted."""
    try:
        return [Path.cwd()]
    except OSError:
        return []
