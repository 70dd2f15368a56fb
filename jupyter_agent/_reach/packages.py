"""The installed packages that a tool uses: their versions, and whether a job can see their work.

Python says when its own code opens a file. Native code says nothing, and no one can tell what a
server or another program would answer today.
"""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Container, Iterable, Mapping
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from typing import NamedTuple

REMOTE = "://"
"""Among a tool's names, it stands for an address such as `s3://bucket`."""

_NEVER, _ALWAYS = "(?!)", ".*"
_KNOWN = {
    **dict.fromkeys(
        ("socket", "_socket", "ssl", "ftplib", "imaplib", "poplib", "smtplib", "xmlrpc"), _ALWAYS
    ),
    **dict.fromkeys(("subprocess", "multiprocessing", "ctypes", "dbm", "shelve"), _ALWAYS),
    "asyncio": r"streams|subprocess|(open|create)_\w*(connection|subprocess)\w*",
    "concurrent": "ProcessPoolExecutor",
    "http": "client",
    "urllib": "request",
    **dict.fromkeys(
        (
            *("numpy", "scipy", "sklearn", "statsmodels", "matplotlib", "PIL", "pydantic"),
            *("pydantic_core", "regex", "rapidfuzz", "orjson", "yaml", "markupsafe", "xxhash"),
            *("charset_normalizer", "click", "colorama", "tqdm", "dateutil"),
        ),
        _NEVER,
    ),
    "pandas": rf"read_(?!(csv|json|excel|table|fwf|pickle|text|bytes)$)\w+|HDFStore|{REMOTE}",
    "polars": r"(read|scan)_\w+|sql|SQLContext|LazyFrame",
    "pyarrow": r"(read|open)_\w+|\w*File\w*|dataset|parquet|flight|fs|memory_map|input_stream",
    "IPython": "get_ipython|InteractiveShell",
    "jupyter_agent": "Agent|Batch|Chat|Workflow",
}
"""The names by which each goes out of sight. Without them it only computes."""
_CONNECTS = re.compile(rb"(?m)^\s*(import|from) (socket|ssl|ctypes)\b|(open|create)_connection\(")


class Packages(NamedTuple):
    versions: dict[str, str]
    """With the packages that they require."""
    unseen: list[str]


def packages_of(modules: Iterable[str], names: Iterable[str]) -> Packages:
    """`modules` are the dotted names of what some code uses, and `names` are all that it has."""
    found, modules = Packages({}, []), sorted(modules)
    names = {*names, *(part for each in modules for part in each.split("."))}
    for top in dict.fromkeys(each.partition(".")[0] for each in modules):
        is_seen = top in sys.stdlib_module_names
        if not (is_seen or top == "jupyter_agent"):
            installed = _installed(_last_install())
            is_seen = installed.is_plain(top)
            for name in installed.owners.get(top, ()):
                found.versions.update(
                    (each, version_of(each)) for each in installed.needed_by(name)
                )
        pattern = _KNOWN.get(top, _NEVER if is_seen else _ALWAYS)
        if any(map(re.compile(pattern).fullmatch, names)):
            found.unseen.append(top)
    return found


def version_of(name: str) -> str:
    """With that of the loaded module, since a kernel runs the old code until it is restarted."""
    try:
        version = _installed(_last_install()).read(name)[0]
    except metadata.PackageNotFoundError:
        return ""
    loaded = getattr(sys.modules.get(name.replace("-", "_")), "__dict__", {}).get("__version__")
    numbers = [list(map(int, re.findall(r"\d+", str(each)))) for each in (version, loaded)]
    return (
        f"{version} {loaded}" if isinstance(loaded, str) and numbers[0] != numbers[1] else version
    )


class _Installed:
    def __init__(self) -> None:
        self.owners: Mapping[str, list[str]] = {
            top: [_normal(name) for name in names if name]
            for top, names in metadata.packages_distributions().items()
        }
        """The distributions of each top-level module."""
        self._known = {name for top in _KNOWN for name in self.owners.get(top, ())}
        self.read = functools.cache(_read)
        self._is_plain = functools.cache(_is_plain)

    def needed_by(self, name: str, ending_at: Container[str] = ()) -> set[str]:
        found, left = set[str](), [name]
        while left:
            if (name := left.pop()) not in found and name not in ending_at:
                with contextlib.suppress(metadata.PackageNotFoundError):  # for another platform
                    left += self.read(name)[1]
                    found.add(name)
        return found

    def is_plain(self, top: str) -> bool:
        """Whether it and all that it requires are Python that keeps no connection."""
        owners = () if top in _KNOWN else self.owners.get(top, ())
        needed = (each for name in owners for each in self.needed_by(name, self._known))
        return bool(owners) and all(map(self._is_plain, needed))


@functools.lru_cache(1)
def _installed(when: object) -> _Installed:
    return _Installed()


def _last_install() -> tuple[float, ...]:
    folders = (each for each in sys.path if each.endswith("-packages") and os.path.isdir(each))  # noqa: PTH112
    return tuple(map(os.path.getmtime, folders))


def _read(name: str) -> tuple[str, list[str]]:
    found = metadata.metadata(name)
    required = (each for each in found.get_all("Requires-Dist", ()) if "extra ==" not in each)
    return found["Version"], [_normal(re.split(r"[^\w.-]", each)[0]) for each in required]


def _is_plain(name: str) -> bool:
    """A connection that was opened before the job is not heard, so its source must show none."""
    files = metadata.files(name)
    if not files or any(each.name.endswith((*EXTENSION_SUFFIXES, ".dll")) for each in files):
        return False
    try:
        return not any(_CONNECTS.search(f.read_binary()) for f in files if f.suffix == ".py")
    except OSError:
        return False


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
