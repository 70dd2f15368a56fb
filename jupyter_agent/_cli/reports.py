"""`history` and `doctor`."""

import os
from argparse import Namespace
from datetime import UTC, datetime
from typing import Any

from .._api.agent import Agent
from .._core.text import one_line
from .._core.usage import Usage, spend_in_words
from .._doctor.report import Diagnosis, Row
from .._doctor.setup import setup_rows
from .._runs.history import COLUMNS
from .._runs.open_store import require_store
from .._store.runs import list_runs
from .screen import harmless
from .terminal import FAILED, Terminal


def history(terminal: Terminal, options: Namespace) -> int:
    rows = require_store("The history").read(list_runs)[-options.last :]
    screen = terminal.screen
    if terminal.as_json:
        terminal.write_json([_as_json(row) for row in rows])
    elif not rows:
        screen.say("No runs are stored yet.")
    else:
        width = screen.out.is_terminal and os.get_terminal_size(screen.out.descriptor).columns
        table = [("ID", "STARTED", "KIND", "STATE", "COST", "WHAT"), *map(_cells, rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for *cells, what in table:
            start = "".join(f"{cell:<{n}}  " for cell, n in zip(cells, widths, strict=False))
            room = max(20, width - len(start) - 1) if width else 200
            screen.answer(f"{start}{one_line(harmless(what), room)}\n")
    return 0


def _as_json(row: dict[str, Any]) -> dict[str, Any]:
    started = datetime.fromtimestamp(row["started"], UTC).isoformat(timespec="milliseconds")
    return {name: row[name] for name in COLUMNS} | {"started": started}


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    started = f"{datetime.fromtimestamp(row['started']):%Y-%m-%d %H:%M}"
    what = (row["kind"] == "agent" and row["prompt"]) or row["agent"]
    what = f"[{row['chat']}] {what}" if row["chat"] else what
    cost = spend_in_words(Usage(**{name: row[name] for name in ("usd", "usd_up_to", "unpriced")}))
    return row["id"], started, row["kind"], row["state"], cost, what


class _SetUp(Diagnosis):
    """A process that has only just started has no runaway to look for."""

    def _sections(self) -> list[tuple[str, list[Row]]]:
        return super()._sections()[:1]


def doctor(terminal: Terminal, options: Namespace) -> int:
    rows = [row for row in setup_rows(Agent()) if "clicks" not in row.data]
    found = _SetUp(setup=rows, signs=[], runs=[])
    if terminal.as_json:
        terminal.write_json({"ok": found.ok, "setup": found.to_dict()["setup"]})
    else:
        terminal.screen.answer(f"{found!r}\n")
    return 0 if found.ok else FAILED
