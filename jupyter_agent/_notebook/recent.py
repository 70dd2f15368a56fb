"""What the user has just been doing, for the model: their last few cells and their last error."""

import re
import sys
from typing import Any

from .._core.text import clip
from .._runtime.tracebacks import short_traceback
from ..tools._python.secrets import HIDDEN, is_secret_name, without_secrets

_CELLS_KEPT = 200
_CELL_CHARACTERS = 800
_ERROR_CHARACTERS = 1200
_ASSIGNED = re.compile(r"""\b(\w+)(["']?\]?\s*[=:]\s*[a-z]?)(["']).*?\3""")
_WORD = re.compile(r"""[^\s"']+""")


class RecentWork:
    def __init__(self, shell: Any) -> None:
        inputs = shell.history_manager.input_hist_raw[-_CELLS_KEPT:]
        self._cells: dict[str, str] = {cell: cell for cell in inputs if not _is_ours(cell)}
        """Each cell as it last ran, oldest first. Earlier drafts would spoil a later replay."""
        earlier = getattr(sys, "last_value", None)
        self._error = short_traceback(earlier) if earlier else ""
        self._error_cell: str | None = None

    def note_cell(self, result: Any) -> None:
        """IPython's `post_run_cell` hook."""
        info = getattr(result, "info", None)
        if info is None or not info.store_history:
            return
        text = info.raw_cell.rstrip("\n")  # as the history has it
        for key in (text, info.cell_id):
            self._cells.pop(key, None)
        if _is_ours(text):
            return
        self._cells[info.cell_id or text] = text
        if len(self._cells) > _CELLS_KEPT:
            del self._cells[next(iter(self._cells))]
        error = result.error_before_exec or result.error_in_exec
        if isinstance(error, Exception):
            self._error, self._error_cell = short_traceback(error), info.cell_id
        elif error is None and info.cell_id is not None and info.cell_id == self._error_cell:
            self._error = ""  # they have mended it

    def context(self, cells: int, error: bool) -> dict[str, str]:
        latest = list(reversed(self._cells.values()))[:cells]
        shown = [_shown(cell, _CELL_CHARACTERS) for cell in reversed(latest)]
        context = {}
        if shown:
            context["cells"] = "The user's latest cells, already run:\n" + "\n".join(shown)
        if error and self._error:
            context["error"] = f"The user's last error:\n{_shown(self._error, _ERROR_CHARACTERS)}"
        return context


def _is_ours(cell: str) -> bool:
    lines = [line.strip() for line in cell.strip().splitlines()]
    ours = ("%agent", "%load_ext jupyter_agent", "%config JupyterAgent")
    return cell.lstrip().startswith("%%agent") or all(line.startswith(ours) for line in lines)


def _shown(text: str, limit: int) -> str:
    return f"```\n{clip(_scrubbed(clip(text.strip(), 20 * limit)), limit)}\n```"


def _scrubbed(code: str) -> str:
    """People paste keys into cells. Code such as `sorted(key=len)` must stay as it is."""

    def by_name(match: re.Match[str]) -> str:
        return f'{match[1]}{match[2]}"{HIDDEN}"' if is_secret_name(match[1]) else match[0]

    def by_form(match: re.Match[str]) -> str:
        clean = without_secrets(match[0])
        setting = "://" in match[0] or ";" in match[0] or match[0].split("=")[0].isupper()
        return HIDDEN if clean is None else clean if setting else match[0]

    return _WORD.sub(by_form, _ASSIGNED.sub(by_name, code))
