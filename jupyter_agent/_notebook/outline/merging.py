"""One list of cells, from the document and from what the kernel has run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._runtime.model.digests import digest
from ..._values.notebooks import Notebook, NotebookCell, short_ids
from .executed import Executed, is_ours


@dataclass(slots=True, kw_only=True, eq=False)  # a frozen one takes thrice as long to make
class Entry:
    id: str
    source: str
    is_note: bool = False
    outputs: Sequence[Mapping[str, Any]] = ()
    ran: int | None = None
    """Its place in the order of running, if this kernel has run it as it is written."""
    run: Executed | None = None
    """Its last run, also if it has been edited since."""
    has_all_outputs: bool = True
    """Not if they are only the part that IPython keeps."""
    is_below: bool = False
    """Than the question's cell. Run All has not reached it then, so no replay could check it."""
    after: str = ""
    """The id of the entry above."""


@dataclass(frozen=True)
class Layout:
    entries: Sequence[Entry]
    """Without empty cells and our own."""
    here: int
    """How many of them are above the question."""
    asking_id: str
    """Empty unless the question is in a cell of the document."""


def merge(
    notebook: Notebook | None, executed: Sequence[Executed], asking: Executed | None
) -> Layout:
    """A page knows best. A saved file yields to the kernel, and with neither the kernel serves."""
    cells = list(notebook.cells) if notebook else []
    is_live, saved = bool(notebook and notebook.is_live), _saved_at(notebook)
    runs, elsewhere = _match(cells, executed)
    here = _find(cells, asking)
    if not is_live:
        # One that the file lacks is new, unless the file was saved since: then it was deleted.
        new = [order for order in elsewhere if not notebook or executed[order].ended > saved]
        at = len(cells) if here is None else here
        cells[at:at] = [NotebookCell(id=executed[n].id, kind="code", source="") for n in new]
        runs[at:at] = new
        here = here if here is None else here + len(new)
    in_part = set()
    for place, order in enumerate(runs):
        if order is None or is_live or _was_saved_with(cells[place], run := executed[order], saved):
            continue
        cells[place] = replace(cells[place], source=run.source, outputs=run.outputs)
        if not run.is_whole:
            in_part.add(place)
    ids = list(_ids(cells))
    entries: list[Entry] = []
    above = None
    for place, (cell, order) in enumerate(zip(cells, runs, strict=True)):
        source = cell.source.rstrip("\n")
        if place == here:
            above = len(entries)
        elif not (is_ours(source) if cell.kind == "code" else not source.strip()):
            entry = Entry(
                id=ids[place],
                source=source,
                is_note=cell.kind != "code",
                outputs=cell.outputs,
                ran=order if order is not None and executed[order].source == source else None,
                run=None if order is None else executed[order],
                has_all_outputs=place not in in_part,
                is_below=above is not None,
                after=entries[-1].id if entries else "",
            )
            entries.append(entry)
    if above is None:
        above = len(entries) if asking else _below_latest(entries)
    return Layout(entries, above, "" if here is None else ids[here])


def _saved_at(notebook: Notebook | None) -> float:
    try:
        return notebook.path.stat().st_mtime if notebook and notebook.path else 0.0
    except OSError:  # renamed a moment ago
        return 0.0


def _match(
    cells: Sequence[NotebookCell], executed: Sequence[Executed]
) -> tuple[list[int | None], list[int]]:
    """Each cell's last run, and the runs of no cell. Some front ends send no id, or their own."""
    ids = {cell.id for cell in cells if cell.id}
    by_id = {each.id: order for order, each in enumerate(executed) if each.id in ids}
    by_text = {each.source: order for order, each in enumerate(executed) if each.id not in ids}
    runs = [
        by_id.get(cell.id, by_text.get(cell.source.rstrip("\n"))) if cell.kind == "code" else None
        for cell in cells
    ]
    return runs, sorted(set(by_text.values()).difference(runs))


def _find(cells: Sequence[NotebookCell], asking: Executed | None) -> int | None:
    if asking is None:
        return None
    places = [place for place, cell in enumerate(cells) if asking.id and cell.id == asking.id]
    places += [n for n, cell in enumerate(cells) if cell.source.rstrip("\n") == asking.source]
    return places[0] if places else None


def _was_saved_with(cell: NotebookCell, run: Executed, saved: float) -> bool:
    """Whether the file has that run's outputs, of which the kernel has only a part."""
    is_same = cell.source.rstrip("\n") == run.source and run.count == cell.execution_count
    return is_same and run.ended < saved and not run.is_whole


def _ids(cells: Sequence[NotebookCell]) -> Iterator[str]:
    """A cell without an id of its own goes by its text, which an insertion does not change."""
    short = short_ids(Notebook(cells=cells))
    seen: Counter[str] = Counter()
    for cell in cells:
        name = short.get(cell.id) or digest(cell.source, 8)
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"


def _below_latest(entries: Sequence[Entry]) -> int:
    """A question from no cell is likeliest to be about the one that was run last."""
    ran = [(entry.ran, place + 1) for place, entry in enumerate(entries) if entry.ran is not None]
    return max(ran)[1] if ran else len(entries)
