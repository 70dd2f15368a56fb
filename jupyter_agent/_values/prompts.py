"""From what a user passes as a prompt to text and attachments."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.errors import ConfigError
from .._core.items import Attachment
from .._core.text import advice, counted
from .attachments import attach, fitted, image_attachment
from .databases import as_database
from .documents import MAX_BYTES, read_text
from .secrets import scrub
from .small_files import read_up_to
from .tables import Table, as_table
from .tables.text import csv_pages

# More than any model's window holds. Whether less fits is seen once the model is known.
_MOST_CELLS = 1_000_000
_MOST_CHARACTERS = 10_000_000

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp"}


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    attachments: tuple[Attachment, ...] = ()
    files: int = 0


def send_less() -> str:
    return advice(
        "Give the agent tools=[python()] or files() and only name the data. Or ask about each row "
        "with agent.batch(), or send a slice, such as df.head(100).",
        "Save the data as a file and name that in the prompt, or send a part of it.",
    )


def read_prompt(prompt: Any) -> Prompt:
    """Called on the user's thread, so that a bad prompt fails before anything starts."""
    parts = prompt if isinstance(prompt, list | tuple) else [prompt]
    read = [_read_part(part) for part in parts]
    text = "\n\n".join(part for part in read if isinstance(part, str))
    attachments = tuple(part for part in read if isinstance(part, Attachment))
    if not text.strip() and not attachments:
        raise ConfigError("The prompt is empty. Say what the agent should do.")
    return Prompt(text, attachments, sum(isinstance(part, os.PathLike) for part in parts))


def _read_part(part: Any) -> str | Attachment:
    if isinstance(part, str):
        return part
    if isinstance(part, os.PathLike):
        return _read_file(Path(part).expanduser())
    if table := as_table(part):
        return _table(table)
    if image := image_attachment(part):
        return fitted(image)
    if as_database(part):
        raise ConfigError(
            "A prompt cannot hold a connection.",
            fix="Give the agent tools=[python()], through which it can query the database, or "
            "put a query's result in the prompt.",
        )
    raise ConfigError(
        f"A prompt cannot hold {type(part).__name__}. Give text, or a list of text, images, "
        "DataFrames and the pathlib.Path of each document."
    )


def _read_file(path: Path) -> str | Attachment:
    suffix = path.suffix.lower()
    if suffix != ".pdf" and suffix not in _IMAGE_SUFFIXES:
        if len(text := read_text(path)) > _MOST_CHARACTERS:
            raise _too_large(path.name, _MOST_CHARACTERS, "characters")
        return f"Document {path.name}:\n{scrub(text)}"
    data = read_up_to(path, MAX_BYTES, "Check its path.")
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Make it smaller.")
    if suffix == ".pdf":
        return attach("application/pdf", data, path.name)
    if image := image_attachment(data, path.name):
        return fitted(image)
    raise ConfigError(f"{path} is not a PNG, JPEG, GIF or WebP image. Save it as one of them.")


def _table(given: Table) -> str:
    width = len(given.names)
    most_rows = _MOST_CELLS // max(1, width)
    table = given.fetch(most_rows + 1) if given.lazy else given
    rows = table.length or 0
    if rows > most_rows:
        size = f"more than {most_rows:,}" if given.lazy else f"{rows:,}"
        what = f"The table of {size} rows and {counted(width, 'column')}"
        raise _too_large(what, _MOST_CELLS, "cells")
    title, pages, size_so_far = f"{rows:,} rows and {width:,} columns", [], 0
    for page in csv_pages(table):
        pages.append(page)
        if (size_so_far := size_so_far + len(page)) > _MOST_CHARACTERS:
            raise _too_large(f"The table of {title}", _MOST_CHARACTERS, "characters")
    return f"Table of {title}:\n{scrub(''.join(pages))}"


def _too_large(what: str, most: int, unit: str) -> ConfigError:
    return ConfigError(f"{what} is over a prompt's limit of {most:,} {unit}.", fix=send_less())
