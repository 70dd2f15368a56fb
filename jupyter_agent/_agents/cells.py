"""What each cell has started before in this kernel, for the cell that is run again."""

from dataclasses import dataclass, field

from .._runs.host import Cell, current_host
from .._runs.open_store import open_store
from .._runs.registry import runs
from .._runs.run import Run
from .._runs.work import Start, Work, work_of
from .._runtime.model.recorder import only_replays
from .._runtime.run.inherited import ReplayState


@dataclass
class _CellAttempt:
    """One execution of a cell."""

    execution: str = ""
    asks_anew: bool = False
    runs: list[ReplayState] = field(default_factory=list)
    replaced: list[ReplayState] = field(default_factory=list)
    """The runs of its earlier executions, until one of this one's takes their place."""


_latest: dict[str, _CellAttempt] = {}


def _attempt_at(cell: Cell | None) -> _CellAttempt:
    if cell is None:
        return _CellAttempt()
    last = _latest.get(cell.id)
    if last is None:
        _latest[cell.id] = _CellAttempt(cell.execution)
    elif last.execution != cell.execution:
        # Whoever was given a recording must not overwrite it just by running a cell twice.
        anew = not current_host().recordings or any(each.has_asked for each in last.runs)
        _latest[cell.id] = _CellAttempt(cell.execution, anew, [], last.replaced + last.runs)
    return _latest[cell.id]


def last_attempt(start: Start, replaces: Run | None) -> list[Run]:
    """The runs of the cell's last execution, if this is the first of a new one."""
    if replaces:
        return [replaces]
    cell = start.cell
    last = _latest.get(cell.id) if cell else None
    if cell is None or last is None or last.execution == cell.execution or start.by != "code":
        return []
    before = Cell(cell.id, last.execution)
    return [r for r in runs() if work_of(r, Work).start.cell == before and not r._successor]


def _is_recorded(start: Start, before: Run | None) -> bool:
    """A recording has all that Run All asks. A batch records its own answers."""
    if not (current_host().recordings or only_replays()):
        return False
    if start.caller:
        return start.caller.run.record.created.kind == "workflow"
    return start.by != "click" or bool(before and before._execution.inherited.replay)


def replay_state(
    is_wanted: bool | None, start: Start, earlier: Run | None, replaces: Run | None
) -> ReplayState | None:
    """With `is_wanted` None, a child does as its parent does."""
    inherited = start.caller.run.inherited.replay if start.caller else None
    attempt = _CellAttempt() if start.caller else _attempt_at(start.cell)
    if is_wanted is None:
        is_wanted = bool(inherited) or _is_recorded(start, earlier or replaces)
    if inherited or not is_wanted:
        return inherited if is_wanted else None
    from .._runs.recordings import Library  # which loads the store

    state = ReplayState(Library(open_store()), start.cell.id if start.cell else "")
    if replaces:
        replaced = replaces._execution.inherited.replay
        state.asks_anew, state.replaces = True, [replaced] if replaced else []
    else:  # a run that has asked the model goes on asking it
        state.asks_anew = bool(earlier.usage.requests) if earlier else attempt.asks_anew
        state.replaces = [] if earlier else attempt.replaced
    attempt.runs.append(state)
    return state
