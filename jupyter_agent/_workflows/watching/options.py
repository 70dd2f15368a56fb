"""What a watcher was asked to do, and which files that covers."""

import fnmatch
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..._core.errors import ConfigError, check_rules
from ..._core.text import advice, argument, caseless

_TEMPORARY = (
    *("~", ".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download"),
    *(".opdownload", ".swp", ".swx", ".lock", ".!qb"),
)
_SYSTEM = ("thumbs.db", "desktop.ini", "__pycache__", "__macosx", "$recycle.bin")


@dataclass(frozen=True, kw_only=True)
class Options:
    folder: Path
    patterns: Sequence[str]
    depth: int
    settle: float
    existing: bool
    batch: int | None
    duration: float | None
    failed: Path | None
    polling: bool
    skip_duplicates: bool
    excluded: tuple[Path, ...]
    """Folders that we write to ourselves."""

    @classmethod
    def read(cls, home: Path, **given: Any) -> Self:
        pattern = given["pattern"]
        patterns = [pattern] if isinstance(pattern, str) else pattern
        are_texts = isinstance(patterns, list | tuple) and all(
            isinstance(each, str) and each for each in patterns
        )
        rules = {
            "folder": (_is_path(given["folder"]), "the path of a folder"),
            "pattern": (are_texts and patterns, 'a pattern such as "*.jpg", or a list of them'),
            "depth": (_is_whole(given["depth"], 0), "a whole number, 0 for no subfolders"),
            "settle": (_is_seconds(given["settle"]), "a number of seconds"),
            "existing": (isinstance(given["existing"], bool), "True or False"),
            "batch": (given["batch"] is None or _is_whole(given["batch"], 1), "a number of files"),
            "duration": (given["duration"] is None or _is_seconds(given["duration"]), "seconds"),
            "failed": (given["failed"] is None or _is_path(given["failed"]), "a folder's path"),
            "polling": (isinstance(given["polling"], bool), "True or False"),
            "skip_duplicates": (isinstance(given["skip_duplicates"], bool), "True or False"),
        }
        check_rules(rules, lambda name: argument("watch", name, given[name]))
        for name in ("folder", "failed"):
            given[name] = given[name] and Path(given[name]).expanduser().resolve()
        folder, failed = given["folder"], given["failed"]
        if failed == folder:
            raise ConfigError(
                f"{advice('failed=', '--failed')} is the watched folder itself. Give a subfolder, "
                "or a folder somewhere else."
            )
        del given["pattern"]
        excluded = tuple(each for each in (failed, home) if each and folder in each.parents)
        patterns = [caseless(each).replace(os.sep, "/") for each in patterns]
        return cls(**given, patterns=patterns, excluded=excluded)

    def make_folders(self) -> None:
        for folder in filter(None, (self.folder, self.failed)):
            try:
                folder.mkdir(parents=True, exist_ok=True)
                os.scandir(folder).close()
            except OSError as error:
                raise ConfigError(
                    f"The folder {folder} cannot be made or opened: {error.strerror}."
                ) from None

    def missing_folder(self) -> ConfigError | None:
        """Its files have not left it one by one, so the account must stay as it is."""
        if os.path.isdir(self.folder):  # noqa: PTH112  (which never raises)
            return None
        return ConfigError(
            f"The folder {self.folder} is no longer there.",
            fix="Put it back, or watch it under its new name. The queue and the counts are kept.",
        )

    def enters(self, folder: str) -> bool:
        """Paths are relative, with / between their parts."""
        parts = folder.split("/") if folder else []
        if len(parts) > self.depth or any(map(_is_ignored, parts)):
            return False
        return not any((self.folder / folder).is_relative_to(each) for each in self.excluded)

    def wants(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return not _is_ignored(name) and self._matches(path, name) and self.enters(folder)

    def _matches(self, path: str, name: str) -> bool:
        names = (each.removeprefix("**/") for each in self.patterns)
        return any(
            fnmatch.fnmatchcase(caseless(path if "/" in each else name), each) for each in names
        )


def _is_ignored(name: str) -> bool:
    name = name.lower()
    is_autosave = name.startswith("#") and name.endswith("#")
    return (
        name.startswith((".", "~$")) or name.endswith(_TEMPORARY) or name in _SYSTEM or is_autosave
    )


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and str(value) != "" and "\0" not in str(value)


def _is_whole(value: Any, least: int) -> bool:
    return type(value) is int and value >= least


def _is_seconds(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf
