"""The code that worked, as a cell."""

import ast
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from .._core.items import ToolCall, ToolCallResult
from .._core.record import RunRecord
from .._core.states import CallStatus
from .._core.text import one_line
from .._values.as_source import as_source
from ..tools._python import rewriting
from ..tools._python.undo.reach import Reach, reach_of

_PLOTS = re.compile(r"\b(plt|sns|matplotlib|seaborn|plot|hist|boxplot)\b")
# Each call had figures of its own, so the next must not draw on this one's.
_END_PLOT = "import matplotlib.pyplot as plt\n\nplt.show()\nplt.close()"


@dataclass
class _Step:
    call: ToolCall
    result: ToolCallResult
    undone: bool = False

    @cached_property
    def code(self) -> str | None:
        """As it ran, with the person's edits."""
        code = self.call.arguments.get("code")
        return code if self.call.name == "python" and isinstance(code, str) else None

    @cached_property
    def tree(self) -> ast.Module | None:
        try:
            return None if self.code is None else rewriting.parse(self.code)[1]
        except (SyntaxError, ValueError):
            return None

    @cached_property
    def reach(self) -> Reach:
        return reach_of(self.tree) if self.tree else Reach()

    @property
    def worked(self) -> bool:
        return self.call.status is CallStatus.SUCCESS and not self.undone and bool(self.tree)


def code_of(records: Sequence[RunRecord]) -> str:
    steps = _steps(records)
    if all(step.code is None for step in steps):
        return ""
    kept = [step for step in steps if step.worked]
    blocks: list[str] = []
    later = kept
    for place, step in enumerate(steps):
        later = later[1:] if step.worked else later
        if step.worked:
            blocks.append(_kept(step, is_last=not later))
        elif step.code is not None:
            blocks += [*_warning(step, later), *_needed_imports(step, kept, later)]
        else:
            blocks += _bound_result(step, steps[place + 1 :], later)
    blocks = [*_preamble(kept, blocks), *blocks]
    return "\n\n".join(filter(None, blocks))


def _steps(records: Iterable[RunRecord]) -> list[_Step]:
    """In the order in which they ended. A resumed run repeats the items of the one before."""
    steps: dict[str, _Step] = {}
    undone: set[str] = set()

    def gather(record: RunRecord) -> None:
        undone.update(record.undone)
        calls = {item.call_id: item for item in record.items if isinstance(item, ToolCall)}
        for call_id, result in list(record.results.items()):
            step = _Step(calls[call_id], result)
            if not step.worked:  # code that started a run will start it again
                for child in list(record.children.get(call_id, ())):
                    gather(child)
            steps.setdefault(result.id, step)
        for call_id in calls.keys() - record.results.keys():
            for child in list(record.children.get(call_id, ())):
                gather(child)

    for record in records:
        gather(record)
    for step in steps.values():
        step.undone = step.call.call_id in undone or _undone_at(step) is not None
    return sorted(steps.values(), key=lambda step: step.result.timestamp)


def _undone_at(step: _Step) -> float | None:
    return getattr(step.result.undo, "undone_at", None)


def _preamble(kept: Sequence[_Step], blocks: Sequence[str]) -> Iterator[str]:
    trees = [step.tree for step in kept if step.tree]
    needs = {
        "top-level await": any(map(rewriting.awaits, trees)),
        "IPython's commands": any("get_ipython" in step.reach.read for step in kept),
    }
    if used := [name for name, is_used in needs.items() if is_used]:
        yield f"# Run this in a notebook or in IPython: it uses {' and '.join(used)}."
    yield from dict.fromkeys(line for tree in trees for line in rewriting.futures(tree))
    if any("display" in step.reach.read - step.reach.imported for step in kept):
        yield "from IPython.display import display"
    if any("_run_async(" in block for block in blocks):
        yield rewriting.RUN_ASYNC


def _kept(step: _Step, *, is_last: bool) -> str:
    assert step.code is not None
    plotted = bool(step.result.attachments and _PLOTS.search(step.code))
    code = rewriting.standalone(
        step.code, print_value=not (is_last or plotted) and _has_value(step)
    )
    return f"{code}\n\n{_END_PLOT}" if plotted and not is_last else code


def _has_value(step: _Step) -> bool:
    """Early store formats knew a None only where nothing was printed, so the code may tell."""
    if step.result.returned_none or step.result.output is not None:
        return not step.result.returned_none
    match step.tree.body[-1:] if step.tree else []:
        case [ast.Expr(ast.Call(func=ast.Name("print" | "display") | ast.Attribute(attr="info")))]:
            return False
        case [ast.Expr(ast.Call(keywords=keywords))] if any(k.arg == "inplace" for k in keywords):
            return False
    return True


def _warning(step: _Step, later: Sequence[_Step]) -> Iterator[str]:
    """For an attempt that is left out, if its changes may have shaped the result."""
    changes = step.result.changes
    if step.undone:
        # What ran before the undo saw the changes. So did whatever uses a variable that it made.
        when = _undone_at(step) or 0
        seen = {name for each in later if each.result.timestamp < when for name in each.reach.read}
        made = {change.name for change in changes if change.kind == "created"}
        remade = {c.name for each in later for c in each.result.changes if c.kind == "created"}
        seen |= made & {name for each in later for name in each.reach.read} - remade
        changes = tuple(each for each in changes if each.name in seen or not each.restorable)
    files = [each for each in step.result.effects if each.kind != "used"]
    said = [f"{each.kind} {each.name}" for each in changes]
    what = ", ".join(said + [f"{each.kind} {each.name}" for each in files])
    if not what and step.call.status is CallStatus.UNKNOWN and not step.undone:
        what = "may have changed variables"
    if what:
        ended = "failed" if step.call.status == "error" else "did not finish"
        attempt = "was undone" if step.undone else ended
        yield (
            f"# Warning: an attempt that {attempt} is left out here. It {one_line(what, 1000)},\n"
            "# so this code may not give the same result."
        )


def _needed_imports(step: _Step, kept: Sequence[_Step], later: Sequence[_Step]) -> Iterator[str]:
    """An attempt's imports outlive it, and later code may lean on them."""
    own = {name for each in kept for name in each.reach.imported}
    own |= {
        change.name for each in kept for change in each.result.changes if change.kind == "created"
    }
    used = {name for each in later for name in each.reach.read} - own
    lines = (
        [line for name, line in rewriting.imports(step.tree) if name in used] if step.tree else []
    )
    if lines:
        yield "\n".join(lines)


def _bound_result(step: _Step, rest: Sequence[_Step], later: Sequence[_Step]) -> Iterator[str]:
    """Another tool's large result, which later code found in a variable."""
    name, tool = step.result.variable, step.call.name
    if not name or not any(name in each.reach.read for each in later):
        return
    # The result is the very object that the code had, so an edit to one is an edit to both.
    edited = any(change.name == name for each in rest for change in each.result.changes)
    origin = f"`{name}` is what the tool `{one_line(tool)}` returned"
    if (
        not edited
        and step.result.output is not None
        and (source := as_source(name, step.result.output))
    ):
        yield f"# {origin}.\n{source}"
        return
    arguments = step.call.arguments
    if not all(word.isidentifier() and not keyword.iskeyword(word) for word in [tool, *arguments]):
        yield f"# Warning: {origin} for {one_line(repr(dict(arguments)), 1000)}. Define it first."
        return
    again = f"{name} = {tool}({', '.join(f'{key}={each!r}' for key, each in arguments.items())})"
    yield f"# Warning: {origin}, and could not be written out. This calls it again.\n" + (
        again if edited else f"if {name!r} not in globals():\n    {again}"
    )
