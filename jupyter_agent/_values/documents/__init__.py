"""The text of one document: plain text, PDF, Word or a workbook."""

from .limits import MAX_BYTES, UnreadableDocument
from .reading import measure_pdf, read_text, text_of

__all__ = ["MAX_BYTES", "UnreadableDocument", "measure_pdf", "read_text", "text_of"]
