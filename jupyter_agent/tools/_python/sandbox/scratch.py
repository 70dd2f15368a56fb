"""The one folder that the copy can write to, and keeping what was made in it."""

import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

_LIBRARIES_OWN = (".", "__pycache__", "matplotlib-", "joblib_", "pymp-")


class Scratch:
    """Its folder goes when this is collected, or when Python exits."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(
            prefix="jupyter-agent-sandbox-", ignore_cleanup_errors=True
        )
        self.path = self._folder.name

    def remove(self) -> None:
        self._folder.cleanup()

    def files(self) -> dict[str, tuple[int, int]]:
        """The size and time of each, by its relative path."""
        found = {}
        for folder, inner, names in os.walk(self.path):
            inner[:] = [each for each in inner if not each.startswith(_LIBRARIES_OWN)]
            for path in (Path(folder, n) for n in names if not n.startswith(_LIBRARIES_OWN)):
                if stat.S_ISREG((status := path.lstat()).st_mode):
                    found[str(path.relative_to(self.path))] = status.st_size, status.st_mtime_ns
        return dict(sorted(found.items()))

    def copy(self, name: str, folder: Path) -> Path:
        """It overwrites nothing, and leaves no part of a file behind."""
        wanted = folder / name
        wanted.parent.mkdir(parents=True, exist_ok=True)
        path = next(each for each in _numbered(wanted) if not os.path.lexists(each))
        with Path(self.path, name).open("rb") as source, path.open("xb") as target:
            try:
                shutil.copyfileobj(source, target)
                target.flush()
            except BaseException:
                path.unlink()
                raise
        return path


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    stem, dot, suffixes = path.name.partition(".")
    yield from (path.with_name(f"{stem}-{n}{dot}{suffixes}") for n in itertools.count(2))
