"""The files that some texts lead to, for programs and native libraries, which are not heard."""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..._reach.on_disk import files_in, named_path

MOST_FILES = 10_000
_MOST_VALUES, _MOST_FOLDERS, _LONGEST_TEXT = 1000, 20, 20_000
_QUOTES = re.compile(r"""['"\n]""")
_ENDING = re.compile(r"([_-][\w-]*)?\.[a-z]\w{1,7}")
_PATTERN = re.compile(r"\S*\*\S*\.\w+|\S+/\*+")
_FILE_NAME = re.compile(r"[\w ./\\:-]+\.[a-z]\w{1,7}")


def texts_among(value: Any) -> Iterator[str]:
    values = [value]
    for each in values:  # which grows
        if isinstance(each, str | os.PathLike):
            yield str(each)
        elif type(each) in (dict, list, tuple):
            inner = each.values() if type(each) is dict else each
            values += itertools.islice(inner, _MOST_VALUES - len(values))


def whole_paths(texts: Iterable[str]) -> list[Path]:
    return [path for path in map(named_path, texts) if path and path.is_file()]


def missing_paths(texts: Iterable[str]) -> list[Path]:
    short = (Path(text) for text in texts if len(text) < 200 and _FILE_NAME.fullmatch(text))
    return [path for path in short if path.parent.is_dir() and not path.exists()]


def guessed_paths(texts: Sequence[str]) -> list[Path]:
    """As in `folder / "a.csv"`, `"data/*.csv"` and SQL. A folder alone stands for all its files."""
    pieces = [each for each in dict.fromkeys(_pieces(texts)) if each.strip("./\\~ ")]
    del pieces[_MOST_VALUES:]
    found: list[Path] = []
    folders = [Path()]
    for folder in itertools.islice(folders, _MOST_FOLDERS):  # which grows
        for piece in pieces:
            text = piece if folder == Path() else piece.lstrip("/\\")
            if _PATTERN.fullmatch(text):
                matches = _matches(folder, text)
                found += [*matches, *{each.parent for each in matches}]  # so that a new one shows
            elif _ENDING.fullmatch(text) and not named_path(text, folder):
                found += _matches(folder, f"*{text}")
            elif (path := named_path(text, folder)) and path not in folders:
                (folders if path.is_dir() else found).append(path)
    # All that the notebook writes lands in its own folder.
    apart = [each for each in folders if not Path.cwd().is_relative_to(each.resolve())]
    holders = {holder for path in (*found, *apart) for holder in path.parents}
    for folder in apart[:_MOST_FOLDERS]:
        if folder not in holders:
            inside = list(itertools.islice(files_in(folder), max(MOST_FILES - len(found), 0)))
            found += [folder, *inside, *{each.parent for each in inside}]
    return found


def _pieces(texts: Sequence[str]) -> Iterator[str]:
    """Of `f"data/sales_{month}.csv"`, the code has only the start and the ending."""
    quoted = (each for text in texts for each in _QUOTES.split(text[:_LONGEST_TEXT]))
    for text in (*texts, *quoted):
        yield text
        if not (named_path(text) or "*" in text):
            yield os.path.dirname(text)  # noqa: PTH120


def _matches(folder: Path, pattern: str) -> list[Path]:
    names = glob.iglob(os.path.expanduser(pattern), root_dir=folder, recursive=True)  # noqa: PTH111, PTH207
    return [folder / name for name in itertools.islice(names, MOST_FILES)]
