"""Builds the tools for one folder."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._core.errors import ConfigError
from ..._core.tool import Tool, Toolset
from ..._runtime.calls.functions import make_tool
from .folder import Folder
from .reading import Reader
from .writing import Writer


def files(
    root: str | os.PathLike[str],
    depth: int | None = 2,
    patterns: str | Iterable[str] = "*",
    write: bool = False,
    *,
    name: str | None = None,
) -> Toolset:
    """Tools that list, search and read the text, PDF, Word and Excel files under one folder.

    Hidden files, `..` and links that lead outside the folder are refused.

    Args:
        root: The folder.
        depth: 1 shares the folder's own files, 2 also those of its subfolders, and so on.
            `None` shares every level.
        patterns: The files to share, such as `["*.pdf", "notes/*"]`. Case is ignored.
        write: Adds a tool that writes text files, after showing the diff for approval.
        name: Goes before each tool's name, so that one agent can have several folders.
    """
    if not isinstance(root, str | os.PathLike):
        raise ConfigError(f"files() takes the path of one folder, not a {type(root).__name__}.")
    path = Path(root).expanduser().resolve()
    if not path.is_dir():
        raise ConfigError(f"{path} is not a folder. Give files() one that exists.")
    if depth is not None and (type(depth) is not int or depth < 1):
        raise ConfigError(
            f"depth={depth!r} is not valid. Give 1 for the folder's own files, more to include "
            "subfolders, or None for every level."
        )
    if not isinstance(write, bool):
        raise ConfigError(f"write={write!r} is not valid. Give True or False.")
    if name is not None and not (
        isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name)
    ):
        raise ConfigError(f"name={name!r} is not valid. Give up to 40 letters, digits, _ and -.")
    return _Files(Folder(path, depth, _patterns(patterns)), write, f"{name}_" if name else "")


def _patterns(patterns: str | Iterable[str]) -> tuple[str, ...]:
    several = isinstance(patterns, Iterable) and not isinstance(patterns, str)
    given = tuple(patterns) if several else (patterns,)
    # ".pdf" could only match a hidden file, and so would share nothing.
    valid = tuple(each for each in given if isinstance(each, str) and each[:1] not in "./\\")
    if not given or len(valid) < len(given):
        raise ConfigError(
            f'patterns={patterns!r} is not valid. Give patterns such as ["*.pdf", "notes/*"].'
        )
    return valid


@dataclass(frozen=True)
class _Files:
    folder: Folder
    write: bool
    prefix: str

    @property
    def rests_on(self) -> tuple[object, ...]:
        return self.folder.root, self.folder.depth, self.folder.patterns

    async def list_tools(self) -> Sequence[Tool]:
        """New tools for each run, since they keep count of its files and bytes."""
        reader = Reader(self.folder)
        tools = [
            self._tool(function, idempotent=True)
            for function in (reader.list_files, reader.search_files, reader.read_file)
        ]
        if self.write:
            writer = Writer(self.folder)

            @functools.wraps(writer.write_file)
            def write_file(**arguments: Any) -> Any:
                return writer.write_file(**arguments)

            # "Always allow" goes by this name, and must not reach another folder.
            write_file.__qualname__ = f"{self.folder}.write_file"
            tools.append(
                self._tool(
                    write_file, needs_approval=True, preview=writer.preview, restores_secrets=True
                )
            )
        return tools

    def _tool(self, function: Callable[..., Any], **fields: Any) -> Tool:
        # With writes about, a read must see what the call before it wrote.
        return make_tool(
            function, name=self.prefix + function.__name__, ordered=self.write, **fields
        )

    def __repr__(self) -> str:
        return f"<files in {self.folder.root}{', writable' if self.write else ''}>"
