"""What happens to the watched folder during one run: what the run reads and writes there.

Python's audit events tell what a node's own code writes. A program or a native library is not
heard. Its file counts as the run's own only if it changed during the run, a node names it, its name
is made from that of the run's file, and no node has listed the folder.
"""

import functools
import math
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..._runs.run import Run
from ..._runtime import forks
from ..._runtime.run.execution import Execution
from ..._runtime.run.scope import CallScope, current_call
from ..marks import changed_at, mark_of
from .account import Group
from .options import Options
from .versions import Versions

CLOCK_SECONDS = 0.02
"""File times come from a coarse clock, which lags."""
_NAMES = 2_000
_EVENTS = {"open", "os.rename", "os.link", "os.remove", "os.listdir", "os.scandir"}

_listening: dict[str, "Span"] = forks.own({})
"""By top-level run."""


class FileChanged(OSError):
    """Keeps a node from reading, overwriting or removing a version that is not its run's."""


class Span:
    def __init__(self, options: Options, run: Run, group: Group, *, by_content: bool) -> None:
        self.group, self.start = group, time.time()
        self.versions = Versions(options.folder, group, by_content=by_content)
        self._options, self._run = options, run
        self._written: dict[str, CallScope] = {}
        self._has_listed = False
        _add_hook()
        _listening[run.id] = self

    def close(self) -> None:
        del _listening[self._run.id]

    def wrote(self, path: str, mark: str) -> bool:
        if self._was_heard(path, mark):
            return True
        return changed_at(mark) >= self.start - CLOCK_SECONDS and path in self._named()

    def own_files(self) -> Iterator[tuple[str, str]]:
        """The paths and marks of the other files that it wrote."""
        for path in {*self._written, *self._named()}.difference(self.versions.known):
            mark = self._options.wants(path) and mark_of(self._options.folder / path)
            if mark and self.wrote(path, mark):
                yield path, mark

    def _was_heard(self, path: str, mark: str) -> bool:
        if (call := self._written.get(path)) is None:
            return False
        result = call.run.record.results.get(call.call.call_id)
        # A file server has its own clock.
        until = result.timestamp if result and not self._options.polling else math.inf
        return changed_at(mark) <= until

    def _named(self) -> set[str]:
        if self._has_listed:
            return set()
        values = [*self._run.output.values(), *(c.arguments for c in self._run._record.calls)]
        texts = zip(range(_NAMES), _texts(values), strict=False)
        named: dict[int, set[str]] = {}
        for _, (text, holder) in texts:
            if path := self._inside(text):
                named.setdefault(holder, set()).add(path)
        own = self.versions.known.keys()
        if any(holder and paths & own and paths - own for holder, paths in named.items()):
            return set()  # a program has listed the folder
        if not (others := set().union(*named.values()) - own):
            return others
        stems = "|".join(re.escape(Path(each).stem) for each in own)
        made_from = re.compile(rf"(?<![^\W_])({stems})(?![^\W_])")
        return {path for path in others if made_from.search(path)}

    def _inside(self, name: Any) -> str | None:
        """Its path in the watched folder, or "." for that folder."""
        if not isinstance(name, str | bytes | os.PathLike):
            return None
        path, folder = Path(os.path.realpath(os.fsdecode(name))), self._options.folder
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else None

    def hear(self, call: CallScope, event: str, arguments: tuple[Any, ...]) -> None:
        """Just before it happens, which is the last chance to look at a file that is to go."""
        if event in ("os.listdir", "os.scandir"):
            self._has_listed |= self._inside(arguments[0] or ".") is not None
            return
        paths = [self._inside(each) for each in arguments[: 1 if event == "open" else 2]]
        makes = event != "open" or arguments[2] & (os.O_CREAT | os.O_TRUNC)
        # Opening another's file for update may be no more than a test for a lock.
        writes = makes or arguments[2] & (os.O_RDWR | os.O_WRONLY)
        for path in filter(None, paths):
            is_target = bool(writes) and path is paths[-1]
            if path in self.versions.known and not self.versions.before_use(path, writes=is_target):
                raise FileChanged(f"{path} changed during this run, and will run from the start.")
        if makes and paths[-1]:
            self._written[paths[-1]] = call


def span_of(run: Execution) -> Span:
    return _listening[run.id]


def _texts(value: Any, holder: int = 0, depth: int = 0) -> Iterator[tuple[str, int]]:
    """What may be paths, each with the id of the innermost list that holds it."""
    if isinstance(value, str | os.PathLike):
        if "." in (text := str(value)) and len(text) < 1000 and text.isprintable():
            yield text, holder
    elif isinstance(value, Mapping | list | tuple) and depth < 7:
        inside = value.values() if isinstance(value, Mapping) else value
        holder = id(value) if depth and not isinstance(value, Mapping) else holder
        for _, each in zip(range(_NAMES), inside, strict=False):
            yield from _texts(each, holder, depth + 1)
    elif hasattr(type(value), "model_fields") or hasattr(value, "__dataclass_fields__"):
        yield from _texts(getattr(value, "__dict__", {}), holder, depth + 1)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _listening and event in _EVENTS:
        try:
            if (call := current_call()) and (span := _listening.get(call.run.root.id)):
                span.hear(call, event, arguments)
        except FileChanged:
            raise
        except Exception:  # any other would fail the node's own operation for nothing
            return


@functools.cache
def _add_hook() -> None:
    """At the first run, and for good: Python has no way to remove one."""
    sys.addaudithook(_hear)
