"""A folder of recordings beside a notebook, with one file of YAML for each prompt.

It may have come from anyone. So a file is read within limits, and whole or not at all.
"""

import dataclasses
import hashlib
import os
import re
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
from .._values.small_files import read_up_to, replace_file

FORMAT = 1
SUFFIX = ".agent.yaml"
MOST_FILES = 10_000

_NAME_BYTES = 255
_FIX = "Restore the file, or delete it and run its cell again."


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
        paths = sorted(self.path.glob(f"[!.]*{SUFFIX}"))  # a Mac's archives add hidden twins
        if len(paths) > MOST_FILES:
            raise ConfigError(f"{self.path} has over {MOST_FILES:,} recordings. Use another.")
        found = {}
        for path in paths:
            try:
                status = path.lstat()
            except FileNotFoundError:  # another kernel has just replaced it
                continue
            mark, known = (status.st_size, status.st_mtime_ns), self._read.get(path)
            found[path] = known if known and known[0] == mark else (mark, _read(path))
        self._read = found
        return [entry for _, entry in found.values()]

    def write(self, recording: Recording, notebook: str, replaced: Sequence[Entry]) -> None:
        """Raises `ConfigError`."""
        words = "-".join(re.findall(r"[a-z0-9]+", recording.prompt.lower()))[:40].strip("-")
        whose = f"{notebook}/{recording.key}/{recording.number}".encode(errors="replace")
        name = f"{words or 'prompt'}-{hashlib.sha256(whose).hexdigest()[:8]}{SUFFIX}"
        fields = {"format": FORMAT, "notebook": notebook, **_plain(recording)}
        data = yaml_text.dump(scrub_data(fields)).encode()
        if any(_plain(each.recording) == _plain(_parse(data, name).recording) for each in replaced):
            return  # so that a replay leaves git with nothing to show
        _parse(data, name)  # never write what could not be read
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            replace_file(self.path / name, data)
        except OSError as error:
            raise ConfigError(f"{self.path} cannot be written: {error.strerror}.") from None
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


def _read(path: Path) -> Entry:
    if path.is_symlink():
        raise ConfigError(f"The recording {path} is a link, which is not followed. {_FIX}")
    return _parse(read_up_to(path, MOST_BYTES, _FIX), path)


def _parse(data: bytes, path: Path | str) -> Entry:
    import pydantic

    try:
        if len(data) > MOST_BYTES:
            raise Unreadable(f"It is over the limit of {MOST_BYTES:,} bytes.")
        fields = yaml_text.parse(data)[0]
        if not isinstance(fields, dict) or type(found := fields.pop("format", None)) is not int:
            raise Unreadable("It does not say which format it has.")
        if found != FORMAT:
            raise ConfigError(
                f"The recording {path} has format {found}, and this version reads {FORMAT}. "
                "Upgrade jupyter-agent-runtime."
            )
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
    raise ConfigError(f"The recording {path} cannot be read. {problem} {_FIX}")
