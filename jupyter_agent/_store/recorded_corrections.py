"""The corrections in a folder of recordings: a file for each topic, a line of JSON for each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
from .scopes.corrections import Correction, Topic

SUFFIX = ".corrections.jsonl"

_ABOUT = ("name", "prompt", "wording", "type")
_HEADER = dict.fromkeys(("notebook", *_ABOUT), str)
_LATEST = 2**37
"""Later times lack the precision to be followed by another."""


@dataclass(frozen=True)
class RecordedTopic:
    path: Path
    notebook: str
    """The file name of the notebook that made it."""
    topic: Topic
    rows: Mapping[str, str]
    """By key, the start of each row's cells, for people."""

    def write(self) -> None:
        """Raises `ConfigError`."""
        about = {name: getattr(self.topic, name) for name in _ABOUT}
        lines = [
            {
                "row": self.rows.get(key, ""),
                "taken_back" if each.is_taken_back else "output": each.output,
                "at": each.at,
                "columns": each.columns,
                "key": key,
            }
            for key, each in self.topic.corrections.items()
        ]
        lines.sort(key=lambda line: (line["row"], line["key"]))
        write_lines(self.path, [{"format": FORMAT, "notebook": self.notebook, **about}, *lines])


def topics_in(folder: Path) -> list[RecordedTopic]:
    """Raises `ConfigError`."""
    found = []
    for path in files_in(folder, SUFFIX):
        about, lines = read_header(path, _HEADER), read_rows(path, _row)
        notebook = about.pop("notebook")
        topic = Topic(**about, corrections={key: each for key, (_, each) in lines.items()})
        found.append(RecordedTopic(path, notebook, topic, {k: r for k, (r, _) in lines.items()}))
    return found


def _row(fields: dict[str, Any]) -> tuple[str, tuple[str, Correction]]:
    said = "taken_back" if "taken_back" in fields else "output"
    kinds = {"row": str, said: object, "at": (int, float), "columns": list, "key": str}
    check_fields(fields, kinds)
    check_key(fields["key"])
    if isinstance(fields["at"], bool) or not 0 <= fields["at"] < _LATEST:
        raise Unreadable("`at` is not a time.")
    if set(map(type, fields["columns"])) != {str}:
        raise Unreadable("`columns` is not a list of names.")
    check_depth(fields[said])
    correction = Correction(fields["columns"], fields[said], fields["at"], said == "taken_back")
    return fields["key"], (fields["row"], correction)
