"""The batch answers in a folder of recordings: a file for each job, a line of JSON for each row."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .._values.formats.limits import Unreadable
from .recording_files import (
    FORMAT,
    check_depth,
    check_fields,
    check_key,
    files_in,
    read_header,
    read_rows,
    write_lines,
)

SUFFIX = ".batch.jsonl"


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
    check_key(named["key"])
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
