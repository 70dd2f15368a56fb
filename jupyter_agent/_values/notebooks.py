"""A notebook's cells, as its file or its page has them."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core.errors import ConfigError
from .small_files import read_up_to

MAX_BYTES = 200_000_000
_SHORT_ID = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class NotebookCell:
    id: str
    """Empty in a file from before nbformat 4.5."""
    kind: str
    """"code", "markdown" or "raw"."""
    source: str
    outputs: Sequence[Mapping[str, Any]] = ()
    """As in the file."""
    execution_count: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Notebook:
    cells: Sequence[NotebookCell]
    path: Path | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    is_live: bool = False
    """It came from a page, and so has what is not saved yet."""


def short_ids(notebook: Notebook) -> dict[str, str]:
    """By id, what a model is to call each cell: the start of a long id, if that tells it apart."""
    starts = Counter(cell.id[:_SHORT_ID] for cell in notebook.cells)
    ids = (cell.id for cell in notebook.cells)
    return {each: each[:_SHORT_ID] if starts[each[:_SHORT_ID]] == 1 else each for each in ids}


def read_notebook(path: Path) -> Notebook:
    data = read_up_to(path, MAX_BYTES, "Name a notebook.")
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is over {MAX_BYTES:,} bytes. Clear its outputs.")
    try:
        file = json.loads(data)
        cells = tuple(map(read_cell, file["cells"]))
        return Notebook(cells=cells, path=path, metadata=dict(file.get("metadata", {})))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ConfigError(f"{path} is not a notebook of format 4. Save it again.") from None


def read_cell(cell: Mapping[str, Any]) -> NotebookCell:
    return NotebookCell(
        id=str(cell.get("id") or ""),
        kind=str(cell["cell_type"]),
        source="".join(cell["source"]),  # one string, or its lines
        outputs=tuple(map(dict, cell.get("outputs", ()))),
        execution_count=cell.get("execution_count"),
    )


def fingerprint(source: str) -> str:
    """Of a cell's text, whatever its line ends and the space around it."""
    text = "\n".join(source.strip().splitlines()).encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=8).hexdigest()


def is_unique_id(cell_id: str) -> bool:
    """Whether it can tell a notebook. nbstripout numbers cells, and VS Code sends addresses."""
    return bool(cell_id) and ":" not in cell_id and not (cell_id.isdecimal() and len(cell_id) < 6)
