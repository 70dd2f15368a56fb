"""In the copy: runs each piece of code as the kernel would, and sends back what came of it."""

import dataclasses
import queue
import sys
import threading
import traceback
from types import SimpleNamespace
from typing import Any, NoReturn

from ...._core.errors import ConfigError
from ...._runtime.processes.fork.process import Parent
from ...._runtime.run.scope import serve_only
from ..capture import CODE_FILE
from ..execute import execute
from ..fingerprints import of_variables
from ..undo.watch import Tracker
from .adapting import adapt
from .offers import reach_of_code
from .reasons import Reasons
from .wire import THREADS, part_of

_SCRATCH_NAME = "$TMPDIR"
"""In place of the folder's path, which a replay would find changed."""


class _Run:
    """What running code asks of its run."""

    def __init__(self) -> None:
        self.root, self.ended = self, threading.Event()
        self.record, self.lane = SimpleNamespace(id=""), SimpleNamespace(foreground=True)

    def __getattr__(self, name: str) -> NoReturn:
        raise ConfigError("A run cannot start in the sandbox, which has no network.")


class _Call:
    def __init__(self, parent: Parent) -> None:
        self.run, self._parent = _Run(), parent

    def report(self, done: float | None, total: float | None, message: str) -> None:
        self._parent.send({"news": [done, total, message]})

    def on_cancel(self, callback: object) -> None:
        """A stop ends the whole copy."""


def serve(parent: Parent, namespace: dict[str, Any], scratch: str) -> None:
    serve_only(_Call(parent))  # type: ignore[arg-type]
    adapt(scratch)
    reasons = Reasons(scratch)
    for request in parent:
        if "names" in request:
            parent.send({"reply": of_variables(namespace, request["names"])})
        else:
            reply = _run(request["code"], namespace, reasons, echo=request["echo"])
            parent.send({"reply": reply | {"told": reply["told"].replace(scratch, _SCRATCH_NAME)}})


def _run(code: str, namespace: dict[str, Any], reasons: Reasons, *, echo: bool) -> dict[str, Any]:
    tracker, failures = Tracker(namespace, for_undo=False), list[BaseException]()
    names = set(namespace)
    modules = reach_of_code(code).modules if "import" in code else set()
    missing = [name for name in modules if name not in sys.modules]
    reasons.begin(code)
    result = execute(code, namespace, echo=echo, tracker=tracker, on_failure=failures.append)
    caught, journal, told = reasons.caught, result.undo, result.model
    if failures and _SCRATCH_NAME in code:
        told += f"\n[{_SCRATCH_NAME} is not a path. It stands for tempfile.gettempdir().]"
    if failures and isinstance(failures[0], TimeoutError | queue.Empty):
        told += f"\n[{THREADS}]"
    refusal = reasons.of_failure(failures[0]) if failures else ""
    new = namespace.keys() - names - {"__builtins__"}
    felt = {each.name for each in result.changes}
    if journal:
        felt |= {*journal.names, *journal.unchecked, *journal.lost}
    # DuckDB has a database that no variable stands for, and `import a.b` may bind no new name.
    felt |= {each.name for each in result.effects if each.what == "database"}
    new |= {name for name in missing if name in sys.modules}
    for name in new if refusal else ():  # if that is all it did, this copy can go on
        namespace.pop(name, None)
    is_felt = felt - new or (journal and journal.settings) or (new and not refusal)
    return {
        "told": told,
        "parts": list(map(part_of, result.display.parts)),
        "has_value": result.output is not None,
        "images": [(each.media_type, each.data) for each in result.images],
        "error": result.error,
        "details": result.details,
        "changes": list(map(dataclasses.asdict, result.changes)),
        "is_inert": not is_felt,
        "failed_at": _place(failures[0]) if failures else None,
        "refusal": refusal,
        "caught": caught,
    }


def _place(failure: BaseException) -> tuple[int, int]:
    frames = traceback.extract_tb(failure.__traceback__)
    own = next((each for each in frames if each.filename.startswith(CODE_FILE)), None)
    return (own.lineno or 0, own.colno or 0) if own else (0, 0)
