"""Chooses a file's reader, and says why one cannot be read."""

import contextlib
import stat
from pathlib import Path, PurePath

from ..._core.errors import missing_extra
from ..._core.model import Extent
from ..._core.text import one_line
from ..text_files import NOT_TEXT, decode
from . import pdf, word, workbooks
from .limits import MAX_BYTES, MAX_PDF_PAGES, Refused, UnreadableDocument

_LEAST_PAGE_BYTES = 100

_READERS = {
    ".pdf": ("PDF", pdf.text_of),
    **dict.fromkeys([".docx", ".docm"], ("Word", word.text_of)),
    **dict.fromkeys([".xlsx", ".xlsm", ".xltx"], ("spreadsheet", workbooks.text_of)),
    **dict.fromkeys([".xls", ".ods"], ("spreadsheet", workbooks.values_of)),
}
_SAVE_AS = {
    **dict.fromkeys([".doc", ".odt", ".pages", ".rtf"], ".docx or PDF"),
    **dict.fromkeys([".numbers", ".xlsb"], ".xlsx or CSV"),
    **dict.fromkeys([".ppt", ".pptx", ".odp"], "PDF"),
}


def read_text(path: Path) -> str:
    """Raises `UnreadableDocument`, or `ConfigError` if the `documents` extra is missing."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would block for ever
            raise UnreadableDocument(f"{path.name} is not a regular file. Name a document.")
        if status.st_size > MAX_BYTES:
            raise UnreadableDocument(
                f"{path.name} has {status.st_size:,} bytes, and the limit is {MAX_BYTES:,}. "
                "Split it, or load it with code."
            )
        data = path.read_bytes()
    except OSError as error:
        raise UnreadableDocument(
            f"{path.name} cannot be read: {error.strerror}. Check its path and permissions."
        ) from error
    return text_of(path.name, data)


def text_of(name: str, data: bytes) -> str:
    """The name's suffix gives the format."""
    suffix = PurePath(name).suffix.lower()
    if suffix in _SAVE_AS:
        raise UnreadableDocument(
            f"{name} is in a format that is not read. Save it as {_SAVE_AS[suffix]}."
        )
    if suffix not in _READERS:
        try:
            return decode(data).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeError as error:
            raise UnreadableDocument(f"{name} {NOT_TEXT}") from error
    kind, reader = _READERS[suffix]
    try:
        return reader(data)
    except ImportError as error:
        raise missing_extra(f"Reading {kind} files", "documents") from error
    except Refused as error:
        raise UnreadableDocument(f"{name} {error}") from None
    except Exception as error:  # the parsers raise every kind of error on a broken file
        raise UnreadableDocument(
            f"{name} is damaged, has a password or is not a {kind} file "
            f"({one_line(str(error), 100)}). Open it and save a copy with no password."
        ) from error


def measure_pdf(data: bytes) -> Extent:
    """What we cannot read, a vendor still may, so that part is guessed high from the size."""
    pages, text_bytes = min(MAX_PDF_PAGES, len(data) // _LEAST_PAGE_BYTES), len(data)
    with contextlib.suppress(Exception):
        pages = pdf.count_pages(data)
        text_bytes = len(pdf.text_if_any(data).encode(errors="replace"))
    return Extent(pages=max(1, pages), text_bytes=text_bytes)
