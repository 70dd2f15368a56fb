"""The batch answers in a folder of recordings: a file for each job, a line of JSON for each row.

As with any recording, a file may have come from anyone, and is read whole or not at all.
"""

import codecs
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .._core.errors import ConfigError
from .._values.copies import scrub_data
from .._values.formats.limits import MOST_LEVELS, TOO_DEEP, Unreadable
from .._values.small_files import read_up_to, replace_file

T = TypeVar("T")

FORMAT = 1
SUFFIX = ".batch.jsonl"
MOST_BYTES = 200_000_000
MOST_FILES = 10_000

_MOST_HEADER_BYTES = 100_000
_FIX = "Restore the file, or delete it and run its cell again."
_KEY = re.compile(r"[0-9a-f]{32}")


class RecordedRow(NamedTuple):
    row: str
    """The start of its cells, for people."""
    output: Any
    error: str | None
    usd: float
    pack: int = 1
    parts: int = 0
    rests_on: Mapping[str, str] = {}
    """Digests of what its tools and middleware could reach."""
    trials: Mapping[str, "RecordedRow"] = {}
    """By the size of pack, the answers that pilots got to compare."""
    pack_usd: float = 0.0
    """Of such an answer, what its pack would have cost with no rows."""


@dataclass(frozen=True)
class RecordedJob:
    path: Path
    notebook: str
    """The file name of the notebook that made it."""
    name: str
    """Empty if it has none."""
    prompt: str
    model: str
    reuse: bool
    outline: Mapping[str, str]

    def rows(self) -> dict[str, RecordedRow]:
        """By the digest of each one's prompt. Raises `ConfigError`."""
        return read_rows(self.path, _row)

    def write(self, rows: Mapping[str, RecordedRow]) -> None:
        """In an order that does not depend on the table's. Raises `ConfigError`."""
        header = {"format": FORMAT, **{name: getattr(self, name) for name in _HEADER}}
        lines = [header]
        for key, row in sorted(rows.items(), key=lambda each: (each[1].row, each[0])):
            lines.append({"row": row.row, **_said(row), "key": key})
        write_lines(self.path, lines)


_HEADER = {
    "notebook": str,
    "name": str,
    "prompt": str,
    "model": str,
    "reuse": bool,
    "outline": dict,
}


def jobs_in(folder: Path) -> list[RecordedJob]:
    """From their first lines alone. Raises `ConfigError`."""
    return [RecordedJob(path, **read_header(path, _HEADER)) for path in files_in(folder, SUFFIX)]


def files_in(folder: Path, suffix: str) -> list[Path]:
    paths = sorted(folder.glob(f"[!.]*{suffix}"))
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
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        raise ConfigError(f"{path.parent} cannot be written: {error.strerror}.") from None


def unreadable(path: Path, problem: str) -> ConfigError:
    return ConfigError(f"The recording {path} cannot be read. {problem} {_FIX}")


def read_header(path: Path, kinds: Mapping[str, Any]) -> dict[str, Any]:
    if path.is_symlink():
        raise unreadable(path, "It is a link, which is not followed.")
    start = read_up_to(path, _MOST_HEADER_BYTES, _FIX).removeprefix(codecs.BOM_UTF8)
    try:
        fields = _object(start.partition(b"\n")[0])
        if type(found := fields.pop("format", None)) is not int:
            raise Unreadable("It does not say which format it has.")
        if found != FORMAT:
            raise ConfigError(
                f"The recording {path} has format {found}, and this version reads {FORMAT}. "
                "Upgrade jupyter-agent-runtime."
            )
        check_fields(fields, kinds)
        if outline := fields.get("outline"):
            check_fields(outline, dict.fromkeys(outline, str))
        if not re.fullmatch(r"[^/\0]{0,255}", fields["notebook"]):
            raise Unreadable("`notebook` is not the name of a file.")
    except Unreadable as error:
        raise unreadable(path, f"Line 1: {error}") from None
    return fields


def _said(row: RecordedRow) -> dict[str, Any]:
    said = {"output": row.output} if row.error is None else {"error": row.error}
    usual = RecordedRow._field_defaults
    more = {name: getattr(row, name) for name in usual if getattr(row, name) != usual[name]}
    if row.trials:
        more["trials"] = {pack: _said(each) for pack, each in row.trials.items()}
    return {**said, "usd": round(row.usd, 10), **more}


def _row(fields: dict[str, Any]) -> tuple[str, RecordedRow]:
    named: dict[str, Any] = {name: fields.pop(name) for name in ("row", "key") if name in fields}
    check_fields(named, {"row": str, "key": str})
    if not _KEY.fullmatch(named["key"]):
        raise Unreadable("`key` is not a digest.")
    row = _answer(named["row"], fields, {"parts": int, "rests_on": dict, "trials": dict})
    check_fields(row.rests_on, dict.fromkeys(row.rests_on, str))
    check_fields(row.trials, dict.fromkeys(row.trials, dict))
    trials = {
        pack: _answer(row.row, each, {"pack_usd": float})
        for pack, each in fields.get("trials", {}).items()
    }
    return named["key"], row._replace(trials=trials)


def _answer(row: str, fields: dict[str, Any], optional: Mapping[str, type]) -> RecordedRow:
    said = {"error": str} if "error" in fields else {"output": object}
    given = {name: kind for name, kind in {"pack": int, **optional}.items() if name in fields}
    check_fields(fields, {**said, "usd": (int, float), **given})
    for name in ("usd", "pack_usd"):
        if isinstance(usd := fields.get(name, 0), bool) or not 0 <= usd < math.ldexp(1, 32):
            raise Unreadable(f"`{name}` is not a cost.")
    if not all(0 <= fields.get(name, 0) < 2**32 for name in ("pack", "parts")):
        raise Unreadable("`pack` or `parts` is not a count.")
    check_depth(fields.get("output"))
    return RecordedRow(row, fields.pop("output", None), fields.pop("error", None), **fields)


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
