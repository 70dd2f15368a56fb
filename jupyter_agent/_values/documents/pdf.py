"""A PDF's text. pypdf checks its size and reads its form, and pdfminer reads its pages."""

import contextlib
import io
import logging
from collections.abc import Iterator
from typing import Any

from . import limits
from .limits import Refused
from .pdf_layout import laid_out

_NO_TEXT = "[no text on this page]\n"
_QUIET = logging.NullHandler()


def text_of(data: bytes) -> str:
    if text := text_if_any(data):
        return text
    raise Refused("holds no text, so it may be a scan. Run text recognition (OCR) on it.")


def count_pages(data: bytes) -> int:
    return len(_open(data).pages)


def text_if_any(data: bytes) -> str:
    from .pdf_pages import read_pages  # which loads pdfminer

    reader = _open(data)
    _check_size(reader)
    pages = laid_out(read_pages(data))
    fields = [
        f"{label}: {', '.join(map(str, value)) if isinstance(value, list) else value}\n"
        for label, field in (reader.get_fields() or {}).items()
        if (value := field.get("/V")) and isinstance(value, str | list)
    ]
    if not fields and not any(has_text for _, has_text in pages):
        return ""
    parts = [
        f"[page {number}]\n{'' if has_text else _NO_TEXT}{text}"
        for number, (text, has_text) in enumerate(pages, 1)
    ]
    return "".join([*parts, "[form fields]\n", *fields] if fields else parts)


def _open(data: bytes) -> Any:
    import pypdf

    # With no handler, a warning about each flaw that they mend would be printed in the notebook.
    for library in ("pypdf", "pdfminer"):
        logging.getLogger(library).addHandler(_QUIET)
    return pypdf.PdfReader(io.BytesIO(data))


def _check_size(reader: Any) -> None:
    """pdfminer would unpack a stream of any size."""
    if (pages := len(reader.pages)) > limits.MAX_PDF_PAGES:
        raise Refused(f"has {pages:,} pages, and the limit is {limits.MAX_PDF_PAGES:,}. Split it.")
    unpacked = 0
    for size in _stream_sizes(reader):
        limits.check_unpacked(unpacked := unpacked + size)


def _stream_sizes(reader: Any) -> Iterator[int]:
    from pypdf.errors import LimitReachedError
    from pypdf.generic import IndirectObject, StreamObject

    for generation, offsets in list(reader.xref.items()):
        for number in list(offsets):
            with contextlib.suppress(Exception):  # a broken object that no page may need
                try:
                    each = IndirectObject(number, generation, reader).get_object()
                    if isinstance(each, StreamObject) and each.get("/Subtype") != "/Image":
                        yield len(each.get_data())
                except LimitReachedError:
                    yield limits.MAX_UNPACKED_BYTES + 1
