"""Files that are read whole but never past a limit."""

from pathlib import Path

from .._core.errors import ConfigError


def read_up_to(path: Path, most: int, fix: str) -> bytes:
    """One byte more than `most` means that the file is too large."""
    try:
        if not path.is_file():
            raise ConfigError(f"{path} is not a file. {fix}")
        with path.open("rb") as file:
            return file.read(most + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
