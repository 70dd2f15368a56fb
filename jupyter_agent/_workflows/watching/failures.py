"""Moves a file that failed aside, and back."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path


def free_name(failed: Path, path: str) -> Path:
    """Nothing there is ever overwritten."""
    wanted = failed / path
    numbered = (wanted.with_stem(f"{wanted.stem} ({number})") for number in itertools.count(2))
    names = itertools.chain([wanted], numbered)
    return next(name for name in names if not any(map(os.path.lexists, (name, _reason(name)))))


def move_aside(source: Path, target: Path, reason: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(OSError):  # a name too long for more: `results` has the reason
        _reason(target).write_text(f"{reason}\n", "utf-8", "backslashreplace")
    shutil.move(source, target)


def move_back(aside: Path, source: Path) -> None:
    source.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(aside, source)
    with contextlib.suppress(OSError):
        _reason(aside).unlink()


def _reason(aside: Path) -> Path:
    return aside.with_name(f"{aside.name}.error.txt")
