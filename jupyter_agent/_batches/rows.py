"""A table and a template as prompts, each with a key that changes when the prompt does."""

import contextlib
import difflib
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._core.errors import ConfigError
from .._core.text import one_line
from .._values.attachments import image_attachment
from .._values.literals import is_a
from .._values.prompts import Prompt, read_prompt
from .._values.tables import Table, as_table
from .._values.tables.text import exact_column
from . import contents
from .review.identities import Identities

MISSING = "(missing)"

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_ITEM = ("", "0", "item", "value")
_MEDIA = (
    ("PIL.Image", "Image"),
    ("IPython.display", "Image"),
    ("matplotlib.figure", "Figure"),
)


Known = Mapping[str, Sequence[Any]]
"""By the answer's field, each row's known label or None."""


class _Field(NamedTuple):
    column: list[Any]
    format: str
    name: str


class Rows:
    """Holds the cells that the template names, so later edits to the table do not reach it."""

    def __init__(
        self, data: Any, template: str, known: Callable[[Table], Known] = lambda table: {}
    ) -> None:
        given = read_table(data)
        pieces = parse(template, given)
        table = given.whole()
        self.known = known(table)
        self.library = table.library
        """Of the output."""
        self.query = table if given.lazy else None
        """What a lazy table's query gave."""
        self.index = range(table.length or 0) if table.index is None else table.index
        self._pieces: list[str | _Field] = []
        for piece in pieces:
            if isinstance(piece, str):
                self._pieces.append(piece)
            else:
                self._pieces.append(_Field(exact_column(table, piece[0]), *piece[1:]))
        self._fields = {each.name: each for each in self._pieces if isinstance(each, _Field)}
        self.names = list(self._fields)
        self.template = "".join(p if isinstance(p, str) else f"{{{p.name}}}" for p in self._pieces)
        """For a model, so its literal braces are single."""
        used = {p[0]: self._fields[p[2]].column for p in pieces if not isinstance(p, str)}
        self.identities = Identities(table, used, _cell_content)
        # Now, since reading many files is slow, and can still be interrupted.
        self._digests = list(map(self._digest, range(len(self))))

    def __len__(self) -> int:
        return len(self.index)

    def labels(self, places: list[int]) -> Any:
        return places if isinstance(self.index, range) else self.index[places]

    def label(self, place: int) -> Any:
        return place if isinstance(self.index, range) else self.index[[place]].tolist()[0]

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

    def prompt(self, place: int, instead: Mapping[str, str]) -> Prompt:
        """`instead` has text to put in the place of some fields."""
        return _read(_parts(self._pieces, place, instead))

    def tagged(self, place: int, instead: Mapping[str, str]) -> Prompt:
        """The row's cells alone, for a model that has the template."""
        tags = ((f"<{name}>\n", each, f"\n</{name}>\n") for name, each in self._fields.items())
        return _read(_parts([piece for tag in tags for piece in tag], place, instead))

    def formatted(self, place: int) -> dict[str, str]:
        """Of a row that is all text."""
        return {name: _parts([each], place, {})[0] for name, each in self._fields.items()}

    def texts(self, place: int) -> dict[str, str]:
        """The cells that are text, or documents that are sent as text. It reads those."""
        found = {}
        for name, each in self._fields.items():
            text, *media = _parts([each], place, {})
            if not media:
                found[name] = text
            elif all(isinstance(part, str | os.PathLike) for part in media):
                with contextlib.suppress(ConfigError):  # the file has gone since
                    if not (read := _read(media)).attachments:
                        found[name] = read.text
        return found

    def shown(self, place: int, most: int = 120) -> str:
        """The row's cells, for people."""
        cells = (piece[0][place] for piece in self._pieces if not isinstance(piece, str))
        return one_line(" · ".join(map(_label, cells)), most)

    def in_full(self, place: int) -> str:
        """The same with their lines, and with their columns' names if there are several."""
        used = self.identities.used
        texts = {name: _label(cells[place], None) for name, cells in used.items()}
        return "\n".join(f"{name}: " * (len(used) > 1) + text for name, text in texts.items())

    def _parts(self, place: int) -> list[Any]:
        return _parts(self._pieces, place, {})


def _parts(pieces: Sequence[str | _Field], place: int, instead: Mapping[str, str]) -> list[Any]:
    parts: list[Any] = [""]
    for piece in pieces:
        if isinstance(piece, str):
            parts[-1] += piece
        elif piece.name in instead:
            parts[-1] += instead[piece.name]
        elif media := _media_in(cell := piece.column[place]):
            parts += [*media, ""]
        else:
            parts[-1] += _formatted(cell, piece.format)
    return parts


def _read(parts: Sequence[Any]) -> Prompt:
    return read_prompt([part for part in parts if not _is_blank(part)])


def read_table(data: Any) -> Table:
    if table := as_table(data):
        return table
    kind = type(data).__name__
    if is_a(data, "duckdb", "DuckDBPyConnection"):
        raise ConfigError(
            'A batch runs over rows, not a connection. Give a relation, as con.table("reviews") or '
            'con.sql("select …") returns.'
        )
    if is_a(data, "sqlite3", "Connection") or is_a(data, "sqlalchemy", "Engine", "Connection"):
        raise ConfigError(
            "A batch runs over rows, not a connection. Give a table, as "
            'pandas.read_sql("select …", con) or polars.read_database("select …", con) returns.'
        )
    is_other_table = hasattr(data, "columns") or hasattr(data, "read_next_batch")
    is_one_value = isinstance(data, str | bytes | Mapping | set | frozenset)
    if is_other_table or is_one_value or not isinstance(data, Iterable):
        raise ConfigError(
            f"A batch cannot run over {kind}. Give a DataFrame or a Series of pandas or polars, an "
            "Arrow table, a DuckDB relation or a list."
        )
    import pandas as pd

    items = list(data)
    is_records = items and all(isinstance(item, Mapping) for item in items)
    return read_table((pd.DataFrame if is_records else pd.Series)(items, dtype=object))


def parse(template: str, table: Table) -> list[str | tuple[int, str, str]]:
    """Literal text, and for each field the place of its column, its format and its name."""
    if not isinstance(template, str):
        raise ConfigError('A batch\'s prompt is text that names columns, as in "Label: {text}".')
    fields = [match[1] for match in _FIELD.finditer(template) if match[1] is not None]
    names = _names(table, fields)
    pieces: list[str | tuple[int, str, str]] = []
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


def _names(table: Table, fields: Sequence[str]) -> dict[str, list[int]]:
    names: dict[str, list[int]] = {}
    if not table.is_series:
        for place, name in enumerate(table.names):
            names.setdefault(str(name), []).append(place)
        return names
    # Items with no name go by whatever the prompt calls them first.
    first = [field.partition(":")[0] for field in fields[:1] if re.fullmatch(r"\w+(:.*)?", field)]
    (own,) = table.names
    return {name: [0] for name in (*(first if own is None else [str(own)]), *_ITEM)}


def _field(text: str, names: Mapping[str, list[int]]) -> tuple[int, str, str]:
    # A name and a format may both hold colons.
    name = max((n for n in names if f"{text}:".startswith(f"{n}:")), key=len, default=None)
    if name is None:
        nearest = difflib.get_close_matches(text, filter(None, names), n=8, cutoff=0)
        raise ConfigError(
            f"The prompt names {{{one_line(text, 60)}}}, and there is no such column. The nearest "
            f"are {', '.join(map(repr, nearest)) or 'none'}. For a literal brace, double it."
        )
    if len(names[name]) > 1:
        raise ConfigError(f"Several columns are named {name!r}. Rename all but one.")
    return names[name][0], text[len(name) + 1 :], text or "value"


def _formatted(cell: Any, spec: str) -> str:
    if cell is None:
        return MISSING
    # One null turns a column of whole numbers into floats, which must not change the other rows.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 and spec[-1:] in "d":
        cell = int(cell)
    if is_a(cell, "numpy", "ndarray"):  # its own text leaves the middle out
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
    is_image = any(is_a(cell, *kind) for kind in _MEDIA)
    return isinstance(cell, bytes | os.PathLike) or is_image or as_table(cell) is not None


def _is_blank(part: Any) -> bool:
    return isinstance(part, str) and not part.strip()


def _content(part: Any) -> bytes:
    if isinstance(part, str):
        return part.encode(errors="surrogatepass")
    if isinstance(part, bytes):
        return part
    try:
        if isinstance(part, os.PathLike):
            return contents.of_file(Path(part).expanduser())
        if is_a(part, "PIL.Image", "Image"):
            return bytes(repr((part.mode, part.size, part.getpalette())).encode() + part.tobytes())
    except (OSError, ValueError):  # that row will fail, and say why
        return repr(part).encode(errors="replace")
    if table := as_table(part):
        return _content(contents.of_table(table))
    image = image_attachment(part)
    return _content(image.data if image else "")


def _cell_content(cell: Any) -> bytes:
    return b"\0".join(map(_content, _media_in(cell) or [_formatted(cell, "")]))


def _label(cell: Any, most: int | None = 500) -> str:
    if isinstance(cell, os.PathLike):
        return Path(cell).name
    return f"[{type(cell).__name__}]" if _media_in(cell) else _formatted(cell, "")[:most]
