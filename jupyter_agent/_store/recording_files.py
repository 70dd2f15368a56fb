"""What the files in a folder of recordings share: their names, their checks, and lines of JSON.

A file may have come from anyone. So it is read within limits, and whole or not at all.
"""

import codecs
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from .._core.errors import ConfigError
from .._values.copies import scrub_data
from .._values.formats.limits import MOST_LEVELS, TOO_DEEP, Unreadable
from .._values.secrets import scrub
from .._values.small_files import read_up_to, replace_file

T = TypeVar("T")

FORMAT = 1
MOST_BYTES = 200_000_000
MOST_FILES = 10_000

_MOST_HEADER_BYTES = 100_000
_FIX = "Restore the file, or delete it and run its cell again."


def file_words(text: str, otherwise: str = "batch") -> str:
    return "-".join(re.findall(r"[a-z0-9]+", scrub(text).lower()))[:40].strip("-") or otherwise


def read_start(path: Path, most: int) -> bytes:
    if path.is_symlink():
        raise unreadable(path, "It is a link, which is not followed.")
    return read_up_to(path, most, _FIX)


def check_format(found: object, path: Path | str) -> None:
    if type(found) is not int:
        raise Unreadable("It does not say which format it has.")
    if found != FORMAT:
        raise ConfigError(
            f"The recording {path} has format {found}, and this version reads {FORMAT}. "
            "Upgrade jupyter-agent-runtime."
        )


def check_key(key: str) -> None:
    if not re.fullmatch(r"[0-9a-f]{32}", key):
        raise Unreadable("`key` is not a digest.")


def files_in(folder: Path, suffix: str) -> list[Path]:
    paths = sorted(folder.glob(f"[!.]*{suffix}"))  # a Mac's archives add hidden twins
    if len(paths) > MOST_FILES:
        raise ConfigError(f"{folder} has over {MOST_FILES:,} recordings. Use another.")
    return paths


def read_rows(path: Path, read: Callable[[dict[str, Any]], tuple[str, T]]) -> dict[str, T]:
    """The lines after the first, by the key that `read` finds in each."""
    data = read_up_to(path, MOST_BYTES, _FIX)
    if len(data) > MOST_BYTES:
        raise unreadable(path, f"It is over the limit of {MOST_BYTES:,} bytes.")
    found: dict[str, T] = {}
    for number, line in enumerate(data.split(b"\n")[1:], 2):
        try:
            if line.strip():
                key, row = read(_object(line))
                if found.setdefault(key, row) is not row:
                    raise Unreadable("An earlier line has the same key. Keep one.")
        except Unreadable as error:
            raise unreadable(path, f"Line {number}: {error}") from None
    return found


def write_lines(path: Path, lines: Sequence[Mapping[str, Any]]) -> None:
    text = "".join(json.dumps(scrub_data(line), ensure_ascii=False) + "\n" for line in lines)
    data = text.encode(errors="backslashreplace")  # which is JSON's way to write half an emoji
    if len(data) > MOST_BYTES:
        raise ConfigError(
            f"This job's answers are over the {MOST_BYTES:,} bytes that a recording holds. "
            "Split it into jobs with names of their own."
        )
    write_file(path, data)


def write_file(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        raise ConfigError(f"{path.parent} cannot be written: {error.strerror}.") from None


def unreadable(path: Path | str, problem: str) -> ConfigError:
    return ConfigError(f"The recording {path} cannot be read. {problem} {_FIX}")


def read_header(path: Path, kinds: Mapping[str, Any]) -> dict[str, Any]:
    start = read_start(path, _MOST_HEADER_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        fields = _object(start.partition(b"\n")[0])
        check_format(fields.pop("format", None), path)
        check_fields(fields, kinds)
        if outline := fields.get("outline"):
            check_fields(outline, dict.fromkeys(outline, str))
        if not re.fullmatch(r"[^/\0]{0,255}", fields["notebook"]):
            raise Unreadable("`notebook` is not the name of a file.")
    except Unreadable as error:
        raise unreadable(path, f"Line 1: {error}") from None
    return fields


def check_depth(output: Any) -> None:
    level = [output]
    for _ in range(MOST_LEVELS):
        nested = (each for each in level if isinstance(each, list | dict))
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise Unreadable(TOO_DEEP)


def _object(line: bytes) -> dict[str, Any]:
    try:
        fields = _decode(line.decode())
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    except ValueError:
        raise Unreadable("This is not a line of JSON in UTF-8.") from None
    if not isinstance(fields, dict):
        raise Unreadable("This is not a JSON object.")
    return fields


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise Unreadable("A name is twice in one object.")
    return fields


_decode = json.JSONDecoder(object_pairs_hook=_once_each).decode


def check_fields(fields: Mapping[str, Any], kinds: Mapping[str, Any]) -> None:
    for name in {**kinds, **fields}:
        if name not in kinds:
            raise Unreadable(f"`{name:.40}` does not belong here.")
        if name not in fields or not isinstance(fields[name], kinds[name]):
            raise Unreadable(f"`{name:.40}` is missing, or of the wrong type.")
