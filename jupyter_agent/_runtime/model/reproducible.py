"""Takes out of a text what differs between kernels and machines, and tells the model nothing.

A stored reply is served only while the tools' results are the same.
"""

import os
import re
import sysconfig
import tempfile
from pathlib import Path

_CELL_FILE = re.compile(
    r"""(?<![^\s"'(])(?:[A-Za-z]:)?[\\/](?:[^\n"'\\/:]++[\\/]++){0,16}?ipykernel_\d+[\\/]+\d+\.py"""
    r"|<ipython-input-\d+-[0-9a-f]+>"
)
# A comment moves the lines of a cell, and may end the one that is quoted.
_CELL_FRAME = re.compile(r'(File "<cell>"), line \d+(.*)(\n    .*)?')
_CODE = re.compile(r"""(?:[^"'#]|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')*+(?=#)""")
# In a traceback, a module's repr and an ImportError. A path that code prints is its result.
_SOURCE_FILE = re.compile(r"""(File "|' from '|' \()([^\n"'<>]{1,400}?\.(?:py|pyd|so))(?=["')])""")
_IPYTHON_FRAME = re.compile(r"^(File )([^\n\"]{1,400}?\.py)(?=:\d)", re.MULTILINE)
_INSTALLED = re.compile(r".*[\\/](?:site|dist)-packages[\\/]+")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}(?=[>;,])|(?<=\)) at 0x[0-9a-fA-F]{6,16}\b")
_PROGRESS_TIMES = re.compile(r" \[[\d:]+(?:<[\d:?]+)?, +[\d.?]+\w* ?(?:\w+/s|s/\w+)\]")

_ATOM = r"""(?:b?'(?:\\.|[^'\\\n])*+'|"[^"\n']*+'[^"\n]*+"|-?\d[\d.e+-]*+|None|True|False|nan)"""
_MEMBER = re.compile(rf"{_ATOM}|\({_ATOM}(?:, {_ATOM})*+,?\)")
_SET = re.compile(rf"\{{(?:{_MEMBER.pattern})(?:, (?:{_MEMBER.pattern}))++\}}")


def reproducible(text: str) -> str:
    if "ipykernel_" in text or "<ipython-input-" in text:
        text = _CELL_FRAME.sub(_frame, _CELL_FILE.sub("<cell>", text))
    for file in (_SOURCE_FILE, _IPYTHON_FRAME):
        text = file.sub(lambda found: found[1] + _short_path(found[2]), text)
    text = _PROGRESS_TIMES.sub("", _ADDRESS.sub("", text))
    return _SET.sub(_in_order, text)


def without_temporary_names(text: str) -> str:
    """For errors, warnings and descriptions. Where code prints such a path, someone may need it."""
    folder = re.escape(tempfile.gettempdir())
    return re.sub(rf"(?<![\w/\\]){folder}[\\/]tmp[a-z0-9_]{{8}}(?!\w)", "<temporary>", text)


def _frame(found: re.Match[str]) -> str:
    line = found[3] or ""
    code = _CODE.match(line)
    return found[1] + found[2] + (code[0].rstrip() if code else line)


def _short_path(path: str) -> str:
    if installed := _INSTALLED.match(path):
        return path[installed.end() :].replace("\\", "/")
    try:
        here = str(Path.cwd())
    except OSError:  # it was deleted
        here = ""
    for folder in filter(None, (sysconfig.get_path("stdlib"), here)):
        if path.startswith(folder + os.sep):
            return path[len(folder) + 1 :].replace("\\", "/")
    return path


def _in_order(found: re.Match[str]) -> str:
    """Each process hashes text in its own way. A set of numbers alone has one order anywhere."""
    if not re.search(r"'|None|nan", found[0]):
        return found[0]
    return "{" + ", ".join(sorted(_MEMBER.findall(found[0]))) + "}"
