"""Takes back what a run's code did to the user's variables, and its changes to cells."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from .._core.commands import Question, Submit
from .._core.errors import AgentError
from .._core.items import Effect, ToolCall, ToolCallResult
from .._core.record import RunRecord
from .._core.text import counted, listed
from .._core.tool import ToolError
from .._runtime.run.execution import Execution
from .._runtime.run.waiting import call_on_lane
from .._runtime.threads import event_loops
from ..tools._notebook.editing import CellEdits
from ..tools._notebook.toolset import NAMES
from ..tools._python.sandbox.applying import Application
from ..tools._python.sandbox.settling import reopen
from ..tools._python.undo.journal import LOCK, Journal, combined

_NAMED = 10
_STAYS = {
    "created": "Did not remove {}, which the run created on disk.",
    "changed": "Could not restore {}, which the run changed on disk.",
    "deleted": "Could not restore {}, which the run deleted from disk.",
    "used": "The run used {}. Any changes made that way were not undone.",
}


@dataclass(frozen=True, repr=False)
class UndoReport:
    """What was restored, and what could not be."""

    restored: tuple[str, ...] = ()
    """The variables that were checked and are as before the run. Those that it created are gone."""
    not_restored: Mapping[str, str] = field(default_factory=dict)
    """The reason, by variable, by cell or by the path of a file."""
    unchecked: tuple[str, ...] = ()
    """What the run used and undo cannot look into, such as a connection, a program or a host."""
    cells: int = 0
    """How many of the notebook's cells are as before the run."""
    _in_part: tuple[str, ...] = ()
    """Those of `unchecked` in which the changes that were seen have been taken back."""
    _effects: tuple[Effect, ...] = ()

    def __repr__(self) -> str:
        restored = _with_cells(self.restored, self.cells)
        lines = [f"Restored {restored}."] if restored else []
        outside = {each.name for each in self._effects}
        files = {each.name for each in self._effects if each.kind != "used"}
        lost = {name: why for name, why in self.not_restored.items() if name not in files}
        lines += [f"Could not restore `{name}`: {why}." for name, why in lost.items()]
        for kind, sentence in _STAYS.items():
            if names := [each.name for each in self._effects if each.kind == kind]:
                lines.append(sentence.format(_listed(names)))
        if self._in_part:
            lines.append(
                f"Restored part of {_listed(self._in_part)}. "
                "The rest could not be checked, so changes may remain."
            )
        if rest := [name for name in self.unchecked if name not in {*self._in_part, *outside}]:
            lines.append(f"Could not check {_listed(rest)}, so changes may remain.")
        return "\n".join(lines) or "Nothing to undo."


def undo(run: Execution, force: bool) -> UndoReport:
    if not run.record.state.final:
        raise _refusal(run, f"Run {run.id} is still {run.record.state}. Wait for it, or cancel it.")
    return _undo([run], force)


def can_undo(run: Execution) -> bool:
    """Quick, and reads none of the user's data. So `undo` may still refuse."""
    if not run.record.state.final:
        return False
    return bool(_cell_edits([run])) or any(each.names for each in _journals([run]))


async def offer_undo(
    execution: Execution, earlier: Sequence[Execution], clicked: bool = False
) -> None:
    """Ask whether to undo a cell's last attempt before the next begins."""
    runs = list(filter(can_undo, earlier))
    is_unattended = execution.inherited.auto_approve and not clicked
    if not runs or not execution.inherited.can_ask or is_unattended:
        return
    changed = await call_on_lane(execution, lambda: _restorable(runs))
    if not changed:
        return
    answer = await execution.ask(
        Question(
            call_id="",
            tool="",
            kind="choice",
            message=f"This cell's last attempt changed {changed}. Undo that first?",
            choices=("Undo, then run", "Keep and run"),
        )
    )
    if isinstance(answer, Submit) and answer.values.get("choice") == 0:
        # A refusal fails the run: the person did not choose to run on these variables.
        report = await call_on_lane(execution, lambda: _undo(runs, False), stoppable=False)
        execution.note(" ".join(repr(report).splitlines()))


def _restorable(runs: Sequence[Execution]) -> str:
    with LOCK:
        whole = combined(_journals(runs))
        cells = {cell for each in _cell_edits(runs) for cell in each.names}
        return "" if whole.conflicts() else _with_cells(sorted(whole.names), len(cells))


def _undo(runs: Sequence[Execution], force: bool) -> UndoReport:
    with LOCK:
        pending = {run: list(_pending(run.record, run.record.undone)) for run in runs}
        journals = _journals(runs)
        whole = combined(journals)
        if not force and (names := whole.conflicts()):
            raise _refusal(
                runs[-1],
                f"Nothing was undone: {_listed(names)} changed after the run did its work.",
                "Undo any later run first, or overwrite those changes with undo(force=True).",
            )
        cells, kept_cells = _restore_cells(runs)
        whole.restore(force=force)
        if whole.names:
            for journal in journals:
                journal.mark_undone()
    results = sorted(chain(*pending.values()), key=lambda each: each.timestamp)
    applied = [effect for each in _applications(runs) for effect in each.effects]
    for sandbox in (each for run in runs for each in run.record.sandboxes.values()):
        reopen(sandbox)
    stored = (change.name for each in results if each.undo is None for change in each.changes)
    lost = dict.fromkeys(stored, "it was changed in another kernel") | whole.lost
    if whole.names or cells or kept_cells:
        for run, own in pending.items():
            ids = tuple(each.call_id for each in own if _came_back(each, lost, kept_cells))
            event_loops.call(functools.partial(run.mark_undone, ids))
    unchecked = whole.unchecked - lost.keys()
    tools = {name for run in runs for name in _other_tools(run.record)}
    effects = _net([*(each for result in results for each in result.effects), *applied])
    used = {each.name for each in effects if each.kind == "used"} - whole.names - lost.keys()
    files = {e.name: f"{e.kind} on disk by the run" for e in effects if e.kind != "used"}
    return UndoReport(
        restored=tuple(sorted(whole.names - lost.keys() - unchecked)),
        not_restored=lost | kept_cells | files,
        unchecked=(*sorted(unchecked), *sorted(tools | used - unchecked)),
        cells=cells,
        _in_part=tuple(sorted(unchecked & whole.names)),
        _effects=effects,
    )


def _net(effects: Iterable[Effect]) -> tuple[Effect, ...]:
    """What they add up to: a file that one call made and another deleted is as it was."""
    net: dict[str, Effect] = {}
    for each in effects:
        first = net.setdefault(each.name, each)
        if (first.kind, each.kind) == ("created", "deleted"):
            del net[each.name]
        elif first.kind not in (each.kind, "created"):
            net[each.name] = each if each.kind == "deleted" else replace(each, kind="changed")
    return tuple(net.values())


def _restore_cells(runs: Sequence[Execution]) -> tuple[int, dict[str, str]]:
    """How many came back, and why the others did not. Not even force overwrites an edit."""
    names: dict[str, str] = {}
    kept: dict[str, str] = {}
    for edits in reversed(_cell_edits(runs)):
        try:
            kept |= edits.restore()
        except ToolError as error:
            raise _refusal(runs[-1], str(error), "Open the notebook, and undo again.") from None
        names |= edits.names
    return len(names.keys() - kept), {names[cell]: why for cell, why in kept.items()}


def _came_back(result: ToolCallResult, lost: Mapping[str, str], cells: Mapping[str, str]) -> bool:
    if isinstance(result.undo, CellEdits):
        return not any(name in cells for name in result.undo.names.values())
    if not (result.undo and result.undo.undone_at):
        return False
    if not result.changes:
        return not result.effects
    return any(change.name not in lost for change in result.changes)


def _other_tools(record: RunRecord) -> Iterator[str]:
    """Only the `python` tool is watched, though any function can edit a variable."""
    for item in record.items:
        if not isinstance(item, ToolCall) or item.started is None:
            continue
        if item.name not in ("python", *NAMES) and item.call_id not in record.children:
            yield f"{item.name}()"
    for child in record.child_runs:
        yield from _other_tools(child)


def _pending(record: RunRecord, undone: set[str]) -> Iterator[ToolCallResult]:
    """The results, with those of sub-agents, that have not been undone."""
    undone = undone | record.undone
    for result in list(record.results.values()):
        is_undone = result.call_id in undone or (result.undo and result.undo.undone_at)
        if not (is_undone or result.sandboxed):
            yield result
    for child in record.child_runs:
        yield from _pending(child, undone)


def _journals(runs: Sequence[Execution]) -> set[Journal]:
    results = (each for run in runs for each in _pending(run.record, set()))
    applied = {journal for each in _applications(runs) for journal in each.journals}
    return applied | {each.undo for each in results if isinstance(each.undo, Journal)}


def _applications(runs: Sequence[Execution]) -> list[Application]:
    return [a for run in runs for each in run.record.sandboxes.values() for a in each.applications]


def _cell_edits(runs: Sequence[Execution]) -> list[CellEdits]:
    """Oldest first. A resumed run repeats the results of the one before."""
    results = (each for run in runs for each in _pending(run.record, set()))
    undos = (each.undo for each in sorted(results, key=lambda each: each.timestamp))
    return list(dict.fromkeys(each for each in undos if isinstance(each, CellEdits)))


def _refusal(run: Execution, problem: str, fix: str = "") -> AgentError:
    error = AgentError(problem, fix=fix)
    run.hooks.attach(error)
    return error


def _listed(names: Sequence[str]) -> str:
    return listed([f"`{name}`" for name in names], _NAMED)


def _with_cells(names: Sequence[str], cells: int) -> str:
    return " and ".join(filter(None, [_listed(names), counted(cells, "cell") * bool(cells)]))
