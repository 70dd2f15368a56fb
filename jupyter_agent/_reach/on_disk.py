"""Digests of the files and folders that a tool names."""

import contextlib
import functools
import itertools
import os
import site
import sqlite3
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import xxhash

from .._values.databases.sqlite import pages
from .._values.small_files import sqlite_uri
from ..tools._files.folder import is_hidden
from ..tools._python.fingerprints import ABSENT
from .digests import UNSURE, digest

LIBRARIES = (
    *site.getsitepackages(),
    site.getusersitepackages(),
    sysconfig.get_path("stdlib") + os.sep,
    str(Path(__file__).parents[1]) + os.sep,
)

_DATABASES = (".db", ".sqlite", ".sqlite3")
_MOST_FILES, _MOST_BYTES, _LONGEST_PATH = 10_000, 10**9, 1000
_MOST_DATABASE_BYTES = 256 * 2**20


def named_path(text: str, folder: str | Path = "") -> Path | None:
    """The ordinary file or the folder that some text names, if it does."""
    if not 0 < len(text) < _LONGEST_PATH:
        return None
    path = os.path.join(folder, os.path.expanduser(text))  # noqa: PTH111, PTH118
    return Path(path) if os.path.isfile(path) or os.path.isdir(path) else None  # noqa: PTH112, PTH113


def of_path(path: Path) -> str:
    try:
        if path.is_dir():
            files = itertools.islice(files_in(path), _MOST_FILES)
            return digest([[str(each.relative_to(path)), of_path(each)] for each in files])
        if path.suffix in _DATABASES:
            return of_database(path)
        stat = path.stat()
        if not path.is_file() or stat.st_size > _MOST_BYTES:
            return UNSURE + digest([stat.st_size, stat.st_mtime_ns])
        return _of_content(path.absolute(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    except OSError:
        return ABSENT


def of_database(path: Path) -> str:
    """Only SQLite opens it, since closing a file drops the locks that this process has on it."""
    stamps = database_stamps(path)
    if stamps and stamps[0] <= _MOST_DATABASE_BYTES:
        with contextlib.suppress(sqlite3.Error):  # it is locked, or is not SQLite's
            uri = f"{sqlite_uri(path.absolute())}?mode=ro"
            with contextlib.closing(sqlite3.connect(uri, timeout=1, uri=True)) as connection:
                return UNSURE + xxhash.xxh3_64_hexdigest(pages(connection, "main"))
    return UNSURE + digest(stamps)


def database_stamps(path: Path) -> list[int]:
    """The size and time of a file, and of SQLite's or DuckDB's log beside it."""
    stamps = []
    for suffix in ("", "-wal", ".wal"):  # writes go to the log first, and readers leave one empty
        with contextlib.suppress(OSError):
            stat = Path(f"{path}{suffix}").stat()
            stamps += [stat.st_size, stat.st_mtime_ns] * bool(stat.st_size)
    return stamps


def of_stamp(path: Path) -> str:
    """The names in a folder, or a file's size and time, for one that may hold a key."""
    try:
        if path.is_dir():
            names = (each.name for each in path.iterdir() if not is_hidden(each.name))
            return UNSURE + digest(sorted(n for n in names if not n.endswith(".ipynb")))
        return UNSURE + digest([path.stat().st_size, path.stat().st_mtime_ns])
    except OSError:
        return ABSENT


def files_in(folder: Path) -> Iterator[Path]:
    """Without notebooks, which change whenever they run."""
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(n for n in folders if not (is_hidden(n) or n == "__pycache__"))
        shown = (name for name in sorted(names) if not (is_hidden(name) or name.endswith(".ipynb")))
        yield from (Path(root, name) for name in shown)


@functools.lru_cache(_MOST_FILES)
def _of_content(path: Path, *stamp: int) -> str:
    """A workbook that is saved again has other bytes for the same content."""
    hashed, is_binary = xxhash.xxh3_64(), False
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
            is_binary = is_binary or b"\0" in block
    return UNSURE * is_binary + hashed.hexdigest()
