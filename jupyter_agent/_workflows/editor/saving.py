"""Writes a draft to its file, and says first what that would lose."""

import contextlib
import hashlib
import itertools
import json
import re
import shutil
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ..._core.errors import ConfigError
from ..._core.graph import Loss
from ..._core.text import counted, one_line
from ..._values.formats.limits import MOST_BYTES, Unreadable
from ..._values.formats.rewriting import is_same, rewritten
from ..._values.formats.spans import comments_in
from ..._values.small_files import read_up_to
from ..._values.text_files import decode, encoding_of
from ..format import files

_LINE_END = re.compile(r"(\r\n?|\n)")


def content_for(
    document: dict[str, Any], path: Path, model: Path | None, former: Mapping[str, str]
) -> tuple[bytes, str]:
    """The file's bytes, laid out as `model` is, and what of that they lack.

    `former` has the ids that the nodes have in `model`.
    """
    is_json = files.is_json(path)
    if is_json:
        plain = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    else:
        plain = rewritten("", None, document, {}, is_json=False)
    anew = plain.encode("utf-8", "backslashreplace")
    if not (model and model.is_file() and files.is_json(model) == is_json):
        return anew, ""
    # A layout that is too unusual to follow shows in the check, or as any of these.
    with contextlib.suppress(ConfigError, Unreadable, ValueError, LookupError, yaml.YAMLError):
        data = read_up_to(model, MOST_BYTES, "")
        typed, old = decode(data), files.plain_copy(files.parse(data, model), [])
        before = _LINE_END.sub("\n", typed)
        text = rewritten(before, old, document, former, is_json=is_json)
        data = _encoded(_with_line_ends(text, typed), encoding_of(data))
        if is_same(files.plain_copy(files.parse(data, path), []), document):
            return data, "" if is_json else _comments_lost(before, text)
    return anew, "its comments and layout, which the editor cannot follow."


def _with_line_ends(text: str, typed: str) -> str:
    """Each line ends as it did, and a new one as most do."""
    parts, ends = _LINE_END.split(typed), defaultdict[str, deque[str]](deque)
    for line, end in zip(parts[::2], parts[1::2], strict=False):
        ends[line].append(end)
    usual = Counter(parts[1::2] or "\n").most_common(1)[0][0]
    *lines, last = text.split("\n")
    return "".join(line + (ends[line].popleft() if ends[line] else usual) for line in lines) + last


def _encoded(text: str, encoding: str) -> bytes:
    with contextlib.suppress(UnicodeError):
        if decode(data := text.encode(encoding)) == text:
            return data
    return text.encode("utf-8", "backslashreplace")


def _comments_lost(before: str, after: str) -> str:
    lost = list((Counter(comments_in(before)) - Counter(comments_in(after))).elements())
    shown = one_line(" ".join(lost), 300)
    return f"{counted(len(lost), 'comment')} on what you removed: {shown}" if lost else ""


def loss_at(path: Path, known: Any, dropped: str) -> Loss | None:
    """`known` is the document that the file is believed to hold, or None if it should not exist."""
    try:
        with path.open("rb") as file:
            token = hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    if known is None:
        return Loss(f"`{path.name}` already exists.", token)
    found = None
    with contextlib.suppress(ConfigError, Unreadable):
        found = files.plain_copy(files.read(path), [])
    if not is_same(found, known):
        return Loss(f"`{path.name}` has changed on disk since you began these edits.", token)
    return Loss(f"`{path.name}` would lose {dropped}", token) if dropped else None


def keep_copy(path: Path) -> Path:
    suffixes = (f".{number}.bak" if number > 1 else ".bak" for number in itertools.count(1))
    names = (path.with_name(path.name + suffix) for suffix in suffixes)
    copy = next(name for name in names if not (name.exists() or name.is_symlink()))
    try:
        shutil.copy(path, copy)
    except OSError as error:
        raise ConfigError(f"{copy} cannot be written: {error.strerror}.") from None
    return copy
