"""The files that nodes use, each with a stamp by which a retry sees that it has changed."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..._reach.hearing import Use
from ..._reach.on_disk import database_stamps, named_path, of_stamp
from ..._runtime.model.digests import digest
from ..._runtime.run.execution import Execution

Stamps = Mapping[str, str]
"""By absolute path."""

_MOST_FILES, _MOST_VALUES = 10_000, 1000


class Files:
    """Of one attempt. Any thread."""

    def __init__(self, minded: Iterable[str], databases: Iterable[Path]) -> None:
        """A watcher compares the files that it has `minded` itself, and by their content.

        SQLite's writes are not heard, so any during the attempt count as its own.
        """
        self._minded = {each for path in minded for each in (path, str(Path(path).parent))}
        self._read = defaultdict[str, dict[str, str]](dict)
        self._made = defaultdict[str, set[str]](set)
        self._written = set(map(str, databases))

    def hear(self, child: Execution | None, name: str, use: Use) -> None:
        if use.kind == "outside":
            return
        node = child.caller.call.name if child and child.caller else name
        path, read = use.target, self._read[node]
        if use.replaces or use.flags & os.O_RDWR or use.kind == "database":
            self._written.update((path, str(Path(path).parent)))
        if use.replaces:
            self._made[node].add(path)
        elif path not in read and len(read) < _MOST_FILES and self._counts(node, use):
            read[path] = ""  # since taking a folder's stamp is heard too
            read[path] = _stamp(path)

    def of(self, node: str, named: Iterable[str], arguments: Any) -> Stamps:
        """A program or a native library is not heard, so the files that are only named count."""
        paths = filter(None, map(named_path, (*named, *_texts_in(arguments))))
        uses = (Use("file", os.path.abspath(each)) for each in paths if each.is_file())  # noqa: PTH100
        found = {use.target: _stamp(use.target) for use in uses if self._counts(node, use)}
        return self.with_own_writes(found | self._read.pop(node, {}))

    def with_own_writes(self, stamps: Stamps) -> Stamps:
        return {**stamps, **restamped({p: s for p, s in stamps.items() if p in self._written})}

    def _counts(self, node: str, use: Use) -> bool:
        return not (use.target in self._made[node] or use.target in self._minded or use.is_private)


def restamped(stamps: Stamps) -> Stamps:
    """What has gone, as a file that a later node has moved, has no newer state."""
    return {path: _stamp(path) or old for path, old in stamps.items()}


def changed(stamps: Stamps) -> list[str]:
    return [Path(path).name for path, new in restamped(stamps).items() if new != stamps[path]]


def _stamp(text: str) -> str:
    if (path := named_path(text)) is None:
        return ""
    return of_stamp(path) if path.is_dir() else digest(database_stamps(path))


def _texts_in(arguments: Any) -> Iterator[str]:
    values = [arguments]
    for value in values:  # which grows
        if isinstance(value, str | os.PathLike):
            yield str(value)
        elif type(value) in (dict, list, tuple):
            inner = value.values() if type(value) is dict else value
            values += itertools.islice(inner, _MOST_VALUES - len(values))
