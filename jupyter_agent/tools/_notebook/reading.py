"""The tools that list, search and read cells."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..._core.model import ToolSpec
from ..._core.text import clip, counted, one_line, uncoloured
from ..._core.tool import RESULT_CHARACTERS, Displayed, RichResult, ToolError, ToolResult
from ..._runtime.model.reproducible import reproducible
from ..._values.notebooks import NotebookCell
from ..._values.secrets import scrub_error
from ..._values.source import names_a_password, scrub_source
from .._python.transcript import Transcript, images_for_model
from .hiding import shown
from .visit import Cells, Visit

ROOM = RESULT_CHARACTERS - 500
_SOURCE_CHARACTERS = 5000
_TRACEBACK_CHARACTERS = 2000
_LINE_CHARACTERS = 100
_MATCHES = 3
_COUNT = re.compile(r"\bCell In ?\[\d+\]")

OUTPUT = "\n\nIts output:\n"
WITHHELD = "The user keeps outputs from you."


def _spec(name: str, description: str, fields: dict[str, Any], **more: Any) -> ToolSpec:
    schema = {"additionalProperties": False, "properties": fields, **more, "type": "object"}
    return ToolSpec(name, description, schema)


def _field(kind: str, description: str, **default: Any) -> dict[str, Any]:
    return {**default, "description": description, "type": kind}


# Written out, since making them from the methods would add some 5 ms to each turn.
LIST = _spec(
    "list_cells",
    "List the cells of the user's notebook in their order, each with its id and its start.",
    {
        "search": _field("string", "Only the cells that contain this text.", default=""),
        "after": _field("string", "Only the cells below the one with this id.", default=""),
    },
)
READ = _spec(
    "read_cell",
    "Read one cell of the user's notebook, with its outputs, errors and plots.",
    {
        "cell": _field("string", "The cell's id."),
        "offset": _field("integer", "For a long cell, the character to go on from.", default=0),
    },
    required=["cell"],
)


class Reader:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit

    def list_cells(self, search: str = "", after: str = "") -> ToolResult:
        cells = Cells(self._visit.document.read())
        first = cells.all.index(cells.find(after)) + 1 if after else 0
        lines: list[str] = []
        room, last, seen = ROOM, "", self._visit.seen
        for cell in cells.all[first:]:
            if (excerpt := _excerpt(cell, search)) is None:
                continue
            lines.append(f"{cells.name(cell)} ({self._about(cell)}): {excerpt}")
            if (room := room - len(lines[-1]) - 1) < 0:
                lines[-1] = f'There are more. Go on with after="{last}".'
                break
            last = cells.name(cell)
            seen.setdefault(cell.id, cell.source)
        found = f"{'Found' if search else 'Listed'} {counted(len(lines) - (room < 0), 'cell')}."
        return ToolResult(model="\n".join(lines) or "There is no such cell.", display=found)

    def read_cell(self, cell: str, offset: int = 0) -> RichResult:
        visit = self._visit
        cells = Cells(visit.document.read())
        whole = visit.document.read_cell(cells.find(cell).id)
        if whole is None:
            raise ToolError("That cell has just been deleted.")
        visit.seen[whole.id] = whole.source
        source, start = shown(whole), max(offset, 0)
        end = start + _SOURCE_CHARACTERS
        text = f"Cell {cells.name(whole)} ({self._about(whole)}):\n{source[start:end]}"
        if end < len(source):
            text += f"\n\n[It has more. Go on with offset={end}.]"
        read = f"Read {cells.title(whole)}"
        if not whole.outputs or start or visit.is_asking(whole):
            return RichResult(model=text, display=f"{read}.")
        if not visit.tells_outputs:
            return RichResult(model=f"{text}\n\n{WITHHELD}", display=f"{read}, not its output.")
        outputs = [o for o in whole.outputs if visit.tells_errors or o["output_type"] != "error"]
        told, bundles = read_outputs(outputs, whole.source, cells.passwords, ROOM - len(text))
        text += f"{OUTPUT}{told}" if told else ""
        return RichResult(
            model=text, display=f"{read} and its output.", images=images_for_model(bundles)
        )

    def _about(self, cell: NotebookCell) -> str:
        if self._visit.is_asking(cell):
            return "the request that you are answering"
        failed = any(output["output_type"] == "error" for output in cell.outputs)
        return f"{cell.kind}, failed" if failed else cell.kind


def _excerpt(cell: NotebookCell, search: str) -> str | None:
    """The search is of the text without its secrets, or it could spell one out."""
    wanted = search.casefold()
    if wanted not in cell.source.casefold():
        return None
    source = shown(cell)
    if not wanted:
        return one_line(source.strip().replace("\n", " ⏎ "), _LINE_CHARACTERS)
    lines = [line for line in source.split("\n") if wanted.split("\n")[0] in line.casefold()]
    found = " … ".join(one_line(line, _LINE_CHARACTERS) for line in lines[:_MATCHES])
    return found if wanted in source.casefold() else None


def read_outputs(
    outputs: Sequence[Mapping[str, Any]], source: str, passwords: Sequence[str], room: int
) -> tuple[str, list[Displayed]]:
    """Their text for the model, and their bundles."""
    transcript, bundles, errors = Transcript(), [], []
    for output in outputs:
        if output["output_type"] == "stream":
            transcript.write(output["name"], output["text"])
        elif output["output_type"] == "error":
            lines = "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
            # YAML can write a text in lines only if none ends in a space.
            lines = "\n".join(line.rstrip() for line in uncoloured(lines).split("\n"))
            errors.append(_COUNT.sub("Cell", reproducible(lines)).strip("-\n"))
        else:
            bundles.append(Displayed(output["data"]))
            transcript.show(bundles[-1])
    transcript.close()
    error, quoted = scrub_source("\n".join(errors))  # a traceback quotes code
    pasted = [*passwords, *(each for each in quoted if len(each) > 3)]
    error = clip(scrub_error(error, pasted), min(_TRACEBACK_CHARACTERS, room))
    printed = scrub_error(scrub_source(transcript.text(room * 4), is_prose=True)[0], pasted)
    if printed and names_a_password(source):  # what `print(password)` shows has no telling form
        printed = "[The output is hidden, since it may hold a secret.]"
    return "\n".join(filter(None, [clip(printed, max(room - len(error), 200)), error])), bundles
