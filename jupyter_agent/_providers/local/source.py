"""Which weights a `local` model string means, and where they are on this machine."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..._core.errors import ConfigError

DEMO_REPO = "ibm-granite/granite-4.0-350m"
DEMO_REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"

_FORMS = '"local:PATH.gguf" for a file, or "local:OWNER/REPO/FILE.gguf" for one on huggingface.co'


@dataclass(frozen=True, slots=True)
class Source:
    """A file at `path`, a `file` in a hub `repo`, or a `repo` to convert into `path`."""

    path: str = ""
    repo: str = ""
    file: str = ""
    revision: str | None = None


def find_source(name: str | None) -> Source:
    if name is None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        path = cache / "jupyter_agent" / f"granite-4.0-350m-{DEMO_REVISION[:8]}-q8_0.gguf"
        return Source(str(path), DEMO_REPO, revision=DEMO_REVISION)
    if not name.lower().endswith(".gguf"):
        raise ConfigError(f"{'local:' + name!r} names no GGUF file. Write {_FORMS}.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - pathlib's raises on an unknown user
    if path.is_file():
        return Source(str(path.absolute()))
    hub = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)/(.+)", name)
    if hub and not path.parent.is_dir():
        return Source(repo=hub[1], file=hub[2])
    raise ConfigError(f"There is no file {str(path)!r}. Write {_FORMS}.")
