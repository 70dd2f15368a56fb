"""A text file's bytes as text, in whichever encoding it was saved."""

import locale

NOT_TEXT = "is not text, or is in an unknown encoding. Save it as UTF-8."

# Of the one-byte code pages, only the Western one and this system's own: on a table of numbers
# they cannot be told apart, and £ would be read as Ł.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "gb18030", "cp949", "big5hkscs"),
)


def encoding_of(data: bytes) -> str:
    import chardet

    known = (*_ENCODINGS, locale.getencoding())
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=known, compat_names=False
    )
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """Without a byte-order mark. Raises `UnicodeError` for what is no text."""
    text = data.decode(encoding_of(data))
    if "\0" in text:
        raise UnicodeError("it holds a null character")
    return text
