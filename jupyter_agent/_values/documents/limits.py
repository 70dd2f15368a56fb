"""How large a document may be."""

import io
import zipfile

from ..._core.errors import ConfigError

MAX_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_PDF_PAGES = 1000
MAX_PAGE_LETTERS = 500_000
MAX_CELLS = 500_000


class UnreadableDocument(ConfigError):
    """The message names the file, the cause and the fix."""


class Refused(Exception):
    """The message goes on from the file's name."""


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise Refused(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. Split it.")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise Refused(
            f"has more than the limit of {MAX_CELLS:,} cells. Load it with code, as with "
            "pandas.read_excel."
        )


def open_archive(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive
