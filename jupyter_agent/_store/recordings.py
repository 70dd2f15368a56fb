"""A folder of recordings beside a notebook, with one file of YAML for each prompt."""

import dataclasses
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.errors import ConfigError
from .._runtime.run.recording import Recording
from .._values.copies import scrub_data
from .._values.formats import yaml_text
from .._values.formats.limits import MOST_BYTES, Unreadable
from .._values.schemas import adapter, explain
from .recording_files import (
    FORMAT,
    check_format,
    file_words,
    files_in,
    read_start,
    unreadable,
    write_file,
)

SUFFIX = ".agent.yaml"

_NAME_BYTES = 255


@dataclass(frozen=True)
class Entry:
    path: Path
    notebook: str
    """The file name of the notebook that made it."""
    recording: Recording


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._read: dict[Path, tuple[tuple[int, int], Entry]] = {}

    def entries(self) -> list[Entry]:
        """Raises `ConfigError`."""
        found = {}
        for path in files_in(self.path, SUFFIX):
            try:
                status = path.lstat()
            except FileNotFoundError:  # another kernel has just replaced it
                continue
            mark, known = (status.st_size, status.st_mtime_ns), self._read.get(path)
            if not known or known[0] != mark:
                known = mark, _parse(read_start(path, MOST_BYTES), path)
            found[path] = known
        self._read = found
        return [entry for _, entry in found.values()]

    def write(self, recording: Recording, notebook: str, replaced: Sequence[Entry]) -> None:
        """Raises `ConfigError`."""
        whose = f"{notebook}/{recording.key}/{recording.number}".encode(errors="replace")
        words = file_words(recording.prompt, "prompt")
        name = f"{words}-{hashlib.sha256(whose).hexdigest()[:8]}{SUFFIX}"
        fields = {"format": FORMAT, "notebook": notebook, **_plain(recording)}
        data = yaml_text.dump(scrub_data(fields)).encode()
        if any(_plain(each.recording) == _plain(_parse(data, name).recording) for each in replaced):
            return  # so that a replay leaves git with nothing to show
        _parse(data, name)  # never write what could not be read
        write_file(self.path / name, data)
        self.delete([each for each in replaced if each.path.name != name])

    def delete(self, entries: Sequence[Entry]) -> None:
        for each in entries:
            try:
                each.path.unlink(missing_ok=True)
            except OSError as error:
                raise ConfigError(f"{each.path} cannot be deleted: {error.strerror}.") from None


def _plain(value: Any) -> Any:
    """Without what is usual, and without the providers' signatures, which no person can review."""
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if not dataclasses.is_dataclass(value):
        return value
    fields = {}
    for each in dataclasses.fields(value):
        given = getattr(value, each.name)
        usual = {} if each.default_factory is dict else each.default
        is_local = each.name == "opaque" or (each.name == "id" and type(value) is not Recording)
        if given != usual and not is_local:
            fields[each.name] = _plain(given)
    return fields


def _parse(data: bytes, path: Path | str) -> Entry:
    import pydantic

    try:
        if len(data) > MOST_BYTES:
            raise Unreadable(f"It is over the limit of {MOST_BYTES:,} bytes.")
        fields = yaml_text.parse(data)[0]
        check_format(fields.pop("format", None) if isinstance(fields, dict) else None, path)
        notebook = Path(str(fields.pop("notebook", ""))).name
        if len(os.fsencode(notebook)) > _NAME_BYTES:
            raise Unreadable("`notebook` is not the name of a file.")
        recording = adapter(Recording).validate_python(fields)
    except Unreadable as error:
        problem = f"Line {error.line}: {error}" if error.line else str(error)
    except pydantic.ValidationError as error:
        problem = f"{explain(error)}."
    else:
        # Once more, so that nothing goes to a provider or a run that was not there to review.
        return Entry(Path(path), notebook, adapter(Recording).validate_python(_plain(recording)))
    raise unreadable(path, problem)
