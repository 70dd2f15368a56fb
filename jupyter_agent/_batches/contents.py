"""What of a file or a table in a row goes into the row's key.

Up to store format 3, long ones were cut and Word's marks were dropped. Those get new keys, so that
the model is asked again. All others keep their keys, and so their stored answers.
"""

import contextlib
import hashlib
import os
import re
from pathlib import Path

from .._core.errors import ConfigError
from .._values.documents import MAX_BYTES, read_text
from .._values.prompts import read_prompt
from .._values.tables import Table
from .._values.text_files import decode

_ROWS, _COLUMNS, _CHARACTERS = 200, 100, 200_000
_WORD_MARKS = re.compile(
    r"[\^_]\{|~~|\[(\^|merged|inserted|deleted|moved|hidden|equation)|[☐☒≤≥±\u0370-\u03ff]"
    r"|\$\S[^$\n]*(?<=\S)\$"  # an equation
    r"|^ *\(?\w{1,4}(\.\d+)*[.)] ",  # a list's number
    re.MULTILINE,
)


def of_file(path: Path) -> bytes:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return os.fsencode(path.name) + digest + b"whole" * _was_misread(path)


def of_table(table: Table) -> str:
    if table.library == "pandas" and len(table.plain) <= _ROWS and len(table.names) <= _COLUMNS:
        csv: str = table.native.to_csv()
        if len(csv) <= _CHARACTERS:
            return csv
    try:
        return read_prompt(table.native).text
    except ConfigError as error:  # that row will fail with it
        return str(error)


def _was_misread(path: Path) -> bool:
    with contextlib.suppress(ConfigError, UnicodeError):
        if (suffix := path.suffix.lower()) == ".docx":
            text = read_text(path)
            return len(text) > _CHARACTERS or bool(_WORD_MARKS.search(text))
        if suffix != ".pdf" and _CHARACTERS < path.stat().st_size <= MAX_BYTES:
            return len(decode(path.read_bytes())) > _CHARACTERS
    return False
