"""Builds the tools for the notebook that a page has open."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core.errors import ConfigError
from ..._core.model import ToolSpec
from ..._core.tool import Tool, Toolset
from ..._runtime.calls.functions import make_tool
from ..._runtime.document import open_document
from . import editing, running
from .arguments import validate_list
from .reading import LIST, READ, Reader
from .visit import Visit

NAMES = ("list_cells", "read_cell", "edit_cells", "run_cells")


def notebook(*, outputs: bool = True) -> Toolset:
    """Tools that list, search, read, edit and run the cells of the open notebook.

    A change is shown as a diff to accept or reject, and running a cell needs approval. The tools
    are offered only while the notebook is open in a page that has the extension.

    Args:
        outputs: Whether the model may see the cells' outputs and errors. It never does in an agent
            whose `python` tool has `values=False` or `variables`.
    """
    if not isinstance(outputs, bool):
        raise ConfigError(f"outputs={outputs!r} is not valid. Give True or False.")
    return NotebookTools(outputs)


@dataclass(frozen=True)
class NotebookTools:
    outputs: bool = True
    errors: bool = True

    async def list_tools(self) -> Sequence[Tool]:
        """New tools for each run, since they keep to its page."""
        if (document := open_document()) is None:
            return ()
        visit = Visit(document, outputs=self.outputs, errors=self.errors)
        reader, editor, runner = Reader(visit), editing.Editor(visit), running.Runner(visit)
        # A read must see what the call before it wrote.
        common: dict[str, Any] = {"of_page": True, "ordered": True, "clarify": False}
        acting: dict[str, Any] = {**common, "needs_approval": True, "lasting": True}
        return [
            _reading_tool(LIST, reader.list_cells, **common),
            _reading_tool(READ, reader.read_cell, **common),
            _list_tool(
                editing.SPEC,
                editor.edit_cells,
                preview=editor.preview,
                restores_secrets=True,
                **acting,
            ),
            _list_tool(
                running.SPEC,
                runner.run_cells,
                preview=runner.preview,
                fingerprint=runner.fingerprint,
                tells_outputs=lambda: visit.tells_outputs,
                on_its_thread=document.call_when_free,
                **acting,
            ),
        ]

    def __repr__(self) -> str:
        return "<notebook>" if self.outputs else "<notebook, without outputs>"


def _reading_tool(spec: ToolSpec, function: Callable[..., Any], **fields: Any) -> Tool:
    def validate(given: Mapping[str, Any]) -> dict[str, Any]:
        return make_tool(function).validate(given)

    return Tool(spec=spec, function=function, validate=validate, idempotent=True, **fields)


def _list_tool(spec: ToolSpec, function: Callable[..., Any], **fields: Any) -> Tool:
    """Its one argument is a list, whose items a person can approve singly."""
    validate = functools.partial(validate_list, spec)
    return Tool(spec=spec, function=function, validate=validate, **fields)
