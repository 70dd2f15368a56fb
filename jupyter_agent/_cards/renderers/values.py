"""Draws a value by asking renderers. One that fails spoils only its own part of the card."""

import os
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from weakref import WeakValueDictionary

from ..._core.text import one_line
from ..._core.tool import Displayed, Outputs, Printed
from ..._values.copies import scrub_data
from ..._values.tables import as_table
from ..html.markup import icon, quiet, tag
from ..html.nodes import Node, Part, box, numbered
from ..html.plain import plain
from ..wire import WIDGET_MIME, CallData, ScriptEmbed
from . import plugins, registry
from .aside import Aside
from .bundles import Withheld, draw_bundle, text_block
from .registry import Call, JavaScriptCard, Renderer
from .table import Table

_PARTS = 50
_PARTS_CHARACTERS = 150_000
_IMAGE_DISCOUNT = 100
"""A page takes in an image's characters far more cheaply than text's."""
_QUICK = (type(None), bool, int, float, str, Printed)
_NESTING = 12
_SCRIPT_DATA_CHARACTERS = 100_000

Fallback = Callable[[], list[Part]]


class Canvas:
    """What the views of one output share."""

    def __init__(self) -> None:
        plugins.load()
        self.parts: WeakValueDictionary[str, object] = WeakValueDictionary()
        """What a click can change, by id."""
        self.revision = 0
        """Goes up with each such click, and when something that was slow to draw is there."""
        self.aside = Aside()
        self.browser_renderers: frozenset[str] = frozenset()

    def may_be_slow(self, call: Call) -> bool:
        """False for what our own renderers draw at once, which spares most calls a thread."""
        values = call.result.parts if isinstance(call.result, Outputs) else (call.result,)
        return call.name in registry.by_key or any(
            type(each) not in _QUICK or registry.ahead_of_built_in(each) for each in values
        )

    def draw_call(self, call: Call, default: Fallback) -> tuple[list[Part], bool]:
        """What the tool's own renderer makes of a call, and whether it took the call on."""
        problems: list[Part] = []
        if function := registry.by_key.get(call.name):
            parts = self._try(function, call, default, (), problems)
            if parts is not None:
                return [*problems, *parts], True
        if call.name in self.browser_renderers:
            return [*problems, _script(None, call, default)], True
        return [*problems, *default()], False

    def draw_value(self, value: object, call: Call, used: tuple[Renderer, ...] = ()) -> list[Part]:
        """`used` are the renderers that led to this value, none of which is asked again."""
        problems: list[Part] = []
        drawn = self._draw(value, call, used, problems)
        return [*problems, *([text_block(reprlib.repr(value))] if drawn is None else drawn)]

    def _draw(
        self, value: object, call: Call, used: tuple[Renderer, ...], problems: list[Part]
    ) -> list[Part] | None:
        """None if every renderer failed."""
        if len(used) > _NESTING:
            return [Node("", quiet("Nested too deeply to draw."))]
        if isinstance(value, Node):
            return [value]
        if isinstance(value, Table | Withheld):
            self.parts[value.id] = value
            return [value]
        if isinstance(value, Displayed):
            return self._displayed(value, call, used, problems)
        if isinstance(value, Outputs):
            return self._outputs(value, call, used)
        return self._ask(registry.for_value(value), value, call, used, problems)

    def _ask(
        self,
        functions: Iterable[Renderer],
        value: object,
        call: Call,
        used: tuple[Renderer, ...],
        problems: list[Part],
    ) -> list[Part] | None:
        call = replace(call, result=value)
        for function in functions:
            if function not in used:
                default = lambda f=function: self.draw_value(value, call, (*used, f))  # noqa: E731
                drawn = self._try(function, call, default, used, problems)
                if drawn is not None:
                    return drawn
        return None

    def _displayed(
        self, shown: Displayed, call: Call, used: tuple[Renderer, ...], problems: list[Part]
    ) -> list[Part]:
        source = shown.source
        if source is not None and registry.ahead_of_built_in(source):
            clean = scrub_data(source)
            drawn = self._ask(registry.ahead_of_built_in(clean), clean, call, used, problems)
            if drawn is not None:
                return drawn
        try:
            table = None if "text/html" in shown.data else as_table(source)
            if table is None:
                return self.draw_value(draw_bundle(shown), call)
            # The model was given a relation's first rows, and people should see those too.
            read = [draw_bundle(shown)] if table.library == "duckdb" else []
            return [*read, *self.draw_value(Table(table), call)]
        except Exception as error:  # a bundle can hold anything under any name
            return [_problem("display", error)]

    def _outputs(self, outputs: Outputs, call: Call, used: tuple[Renderer, ...]) -> list[Part]:
        parts: list[Part] = []
        size = 0
        for done, each in enumerate(outputs.parts):
            if done == _PARTS or size > _PARTS_CHARACTERS:
                return [*parts, Node("", quiet(f"… {len(outputs.parts) - done:,} more outputs"))]
            drawn = self.draw_value(each, call, used)
            size += sum(map(_weight, numbered(drawn)))
            parts += drawn
        return parts

    def _try(
        self,
        function: Renderer,
        call: Call,
        default: Fallback,
        used: tuple[Renderer, ...],
        problems: list[Part],
    ) -> list[Part] | None:
        try:
            made = function(call)
            if made is None:
                return None
            if isinstance(made, JavaScriptCard):
                module = made.module
                source = (
                    Path(module).read_text("utf-8") if isinstance(module, os.PathLike) else module
                )
                return [_script(source, call, default)]
            if made is not call.result and _is_widget(made):
                view = Displayed({WIDGET_MIME: {"model_id": made.model_id}})
                return [draw_bundle(view, _static_form(default))]
            return self._draw(made, call, (*used, function), problems)
        except (Exception, SystemExit) as error:
            problems.append(_problem(getattr(function, "__name__", "renderer"), error))
            return None


def _weight(node: Node) -> int:
    is_rich = node.embed or node.html.startswith('<div class="ja-image"')
    size = len(node.html) + sum(map(_weight, node.children))
    return size // _IMAGE_DISCOUNT if is_rich else size


def _is_widget(value: object) -> bool:
    return hasattr(type(value), "model_id") and hasattr(type(value), "_view_name")


def _static_form(default: Fallback) -> Node:
    return box("default", "parts", *numbered(default()))


def _script(source: str | None, call: Call, default: Fallback) -> Node:
    data = CallData(
        name=call.name,
        arguments=plain(call.arguments, _SCRIPT_DATA_CHARACTERS),
        status=call.status.value,
        progress=plain(asdict(call.progress)) if call.progress else None,
        result=plain(call.result, _SCRIPT_DATA_CHARACTERS),
        error=call.error and plain(call.error),
    )
    embed = ScriptEmbed(source=source, call=data)
    return Node("", tag("div", "embed"), (_static_form(default),), embed=embed)


def _problem(name: str, error: BaseException) -> Node:
    why = one_line(f"The renderer {name} failed. {type(error).__name__}: {error}")
    return Node("", tag("div", "problem", icon("warning"), tag("span", "", why)))
