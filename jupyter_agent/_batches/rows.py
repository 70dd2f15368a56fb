"""A table and a template as prompts, each with a key that changes when the prompt does."""

import difflib
import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core.errors import ConfigError
from .._core.text import one_line
from .._values.attachments import image_attachment, is_instance
from .._values.prompts import Prompt, read_prompt

if TYPE_CHECKING:
    import pandas as pd

MISSING = "(missing)"

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_ITEM = ("", "0", "item", "value")
_MEDIA = (
    ("PIL.Image", "Image"),
    ("IPython.display", "Image"),
    ("matplotlib.figure", "Figure"),
    ("pandas", "DataFrame"),
    ("pandas", "Series"),
)


class Rows:
    """Holds the cells that the template names, so later edits to the table do not reach it."""

    def __init__(self, data: Any, template: str) -> None:
        import pandas as pd

        table = as_table(data)
        self.index: pd.Index[Any] = table.index
        self._pieces: list[str | tuple[list[Any], str]] = []
        """Literal text, and for each field its column and format."""
        for piece in parse(template, table):
            if isinstance(piece, str):
                self._pieces.append(piece)
                continue
            column = table if isinstance(table, pd.Series) else table.iloc[:, piece[0]]
            # Through text, or a float32 of 0.1 would be shown as 0.10000000149.
            narrow = str(column.dtype).lower() in ("float16", "float32")
            cells: list[Any] = (column.astype(str).astype(float) if narrow else column).tolist()
            for place in column.isna().to_numpy().nonzero()[0].tolist():
                cells[place] = None
            self._pieces.append((cells, piece[1]))
        # Now, since reading many files is slow, and can still be interrupted.
        self._digests = list(map(self._digest, range(len(self))))

    def __len__(self) -> int:
        return len(self.index)

    def keys(self, salt: str) -> list[str]:
        start = salt.encode()
        return [hashlib.blake2b(start + each, digest_size=12).hexdigest() for each in self._digests]

    def digests(self) -> list[str]:
        """Of each prompt alone."""
        return [each.hex() for each in self._digests]

    def _digest(self, place: int) -> bytes:
        digest = hashlib.blake2b(digest_size=16)
        for part in self._parts(place):
            digest.update(_content(part) + b"\0")
        return digest.digest()

    def is_text(self, place: int) -> bool:
        return len(self._parts(place)) == 1

    def prompt(self, place: int) -> Prompt:
        return read_prompt([part for part in self._parts(place) if not _is_blank(part)])

    def shown(self, place: int, most: int = 120) -> str:
        """The row's cells, for people."""
        cells = (piece[0][place] for piece in self._pieces if not isinstance(piece, str))
        return one_line(" · ".join(map(_label, cells)), most)

    def _parts(self, place: int) -> list[Any]:
        parts: list[Any] = [""]
        for piece in self._pieces:
            if isinstance(piece, str):
                parts[-1] += piece
            elif media := _media_in(cell := piece[0][place]):
                parts += [*media, ""]
            else:
                parts[-1] += _formatted(cell, piece[1])
        return parts


def as_table(data: Any) -> "pd.DataFrame | pd.Series[Any]":
    import pandas as pd

    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if not isinstance(data, Iterable) or isinstance(data, str | bytes | Mapping | set | frozenset):
        raise ConfigError(
            f"A batch cannot run over {type(data).__name__}. Give a DataFrame, a Series or a list."
        )
    if hasattr(data, "columns"):
        raise ConfigError("A batch needs a pandas DataFrame. Convert it, as with to_pandas().")
    items = list(data)
    if items and all(isinstance(item, Mapping) for item in items):
        return pd.DataFrame(items, dtype=object)
    return pd.Series(items, dtype=object)


def parse(template: str, table: "pd.DataFrame | pd.Series[Any]") -> list[str | tuple[int, str]]:
    """Literal text, and for each field the place of its column and its format."""
    if not isinstance(template, str):
        raise ConfigError('A batch\'s prompt is text that names columns, as in "Label: {text}".')
    fields = [match[1] for match in _FIELD.finditer(template) if match[1] is not None]
    names = _names(table, fields)
    pieces: list[str | tuple[int, str]] = []
    end = 0
    for match in _FIELD.finditer(template):
        pieces.append(template[end : match.start()])
        pieces.append(match[0][0] if match[1] is None else _field(match[1], names))
        end = match.end()
    if not fields:
        example = next((name for name in names if name), "value")
        raise ConfigError(
            "The prompt names no column, so every row would get the same answer. Add one, as in "
            f"{{{example}}}, and do not make the prompt an f-string."
        )
    return [*pieces, template[end:]]


def _names(table: "pd.DataFrame | pd.Series[Any]", fields: Sequence[str]) -> dict[str, list[int]]:
    names: dict[str, list[int]] = {}
    if table.ndim == 2:
        for place, name in enumerate(table.columns):
            names.setdefault(str(name), []).append(place)
        return names
    # Items with no name go by whatever the prompt calls them first.
    first = [field.partition(":")[0] for field in fields[:1] if re.fullmatch(r"\w+(:.*)?", field)]
    return {name: [0] for name in (*(first if table.name is None else [str(table.name)]), *_ITEM)}


def _field(text: str, names: Mapping[str, list[int]]) -> tuple[int, str]:
    name, _, spec = (text, "", "") if text in names else text.rpartition(":")
    if text not in names and (":" not in text or name not in names):
        nearest = difflib.get_close_matches(text, filter(None, names), n=8, cutoff=0)
        raise ConfigError(
            f"The prompt names {{{one_line(text, 60)}}}, and there is no such column. The nearest "
            f"are {', '.join(map(repr, nearest)) or 'none'}. For a literal brace, double it."
        )
    if len(names[name]) > 1:
        raise ConfigError(f"Several columns are named {name!r}. Rename all but one.")
    return names[name][0], spec


def _formatted(cell: Any, spec: str) -> str:
    if cell is None:
        return MISSING
    # One null turns a column of whole numbers into floats, which must not change the other rows.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 and spec[-1:] in "d":
        cell = int(cell)
    if is_instance(cell, "numpy", "ndarray"):  # its own text leaves the middle out
        cell = cell.tolist()
    try:
        return format(cell, spec)
    except (ValueError, TypeError) as error:
        raise ConfigError(
            f"The format {spec!r} in the prompt does not fit {one_line(repr(cell), 60)} ({error}). "
            "Change it, or leave it out."
        ) from None


def _media_in(cell: Any) -> Sequence[Any]:
    if isinstance(cell, str | int | float | None):
        return ()
    cells = cell if isinstance(cell, list | tuple) else [cell]
    return cells if all(map(_is_media, cells)) else ()


def _is_media(cell: Any) -> bool:
    return isinstance(cell, bytes | os.PathLike) or any(is_instance(cell, *k) for k in _MEDIA)


def _is_blank(part: Any) -> bool:
    return isinstance(part, str) and not part.strip()


def _content(part: Any) -> bytes:
    if isinstance(part, str):
        return part.encode(errors="surrogatepass")
    if isinstance(part, bytes):
        return part
    try:
        if isinstance(part, os.PathLike):
            path = Path(part).expanduser()
            with path.open("rb") as file:
                return os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest()
        if is_instance(part, "PIL.Image", "Image"):
            return bytes(repr((part.mode, part.size, part.getpalette())).encode() + part.tobytes())
    except (OSError, ValueError):  # that row will fail, and say why
        return repr(part).encode(errors="replace")
    image = image_attachment(part)
    return _content(image.data if image else part.to_csv() if hasattr(part, "to_csv") else "")


def _label(cell: Any) -> str:
    if isinstance(cell, os.PathLike):
        return Path(cell).name
    return f"[{type(cell).__name__}]" if _media_in(cell) else _formatted(cell, "")[:500]
