"""The one folder that the copy can write to, and keeping what was made in it."""

import contextlib
import itertools
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MATPLOTLIB = ".matplotlib"
"""With no folder to write to, its first import warns and searches for all fonts again."""

_LIBRARIES_OWN = (".", "__pycache__", "joblib_", "pymp-")


class Scratch:
    """Its folder goes when this is collected, or when Python exits."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(
            prefix="jupyter-agent-sandbox-", ignore_cleanup_errors=True
        )
        self.path = self._folder.name
        if "matplotlib.font_manager" not in sys.modules:
            _copy_matplotlibs_files(Path(self.path, MATPLOTLIB))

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


def _copy_matplotlibs_files(target: Path) -> None:
    for name, usual in (("XDG_CONFIG_HOME", "~/.config"), ("XDG_CACHE_HOME", "~/.cache")):
        own = os.environ.get("MPLCONFIGDIR") or f"{os.environ.get(name) or usual}/matplotlib"
        with contextlib.suppress(OSError, RuntimeError):  # as when there is no home folder
            source = Path(own).expanduser()
            for pattern in ("fontlist-*.json", "matplotlibrc", "stylelib/*.mplstyle"):
                for path in source.glob(pattern):
                    copy = target / path.relative_to(source)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, copy)


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    stem, dot, suffixes = path.name.partition(".")
    yield from (path.with_name(f"{stem}-{n}{dot}{suffixes}") for n in itertools.count(2))
