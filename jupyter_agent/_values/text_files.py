"""A text file's bytes as text, in whichever encoding it was saved."""

import locale

NOT_TEXT = "is not text, or is in an unknown encoding. Save it as UTF-8."

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)),
    *("gb18030", "big5hkscs"),
)
# A table of numbers has no words to tell code pages apart by, and its £ must not be read as Ł.
_HEAD_START = 0.02


def encoding_of(data: bytes) -> str:
    import chardet

    usual = (locale.getencoding().lower(), "cp1252")
    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=(*_ENCODINGS, *usual),
        compat_names=False,
    )
    best = max(guesses, key=lambda g: g["confidence"] + _HEAD_START * (g["encoding"] in usual))
    return best["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """Without a byte-order mark. Raises `UnicodeError` for what is no text."""
    text = data.decode(encoding_of(data))
    if "\0" in text:
        raise UnicodeError("it holds a null character")
    return text


def program_text(data: bytes, errors: str = "replace") -> str:
    """What a program wrote to a pipe. On Windows, many write the system's code page."""
    try:
        return data.decode()
    except UnicodeError:
        return data.decode(locale.getencoding(), errors)
