"""A batch's rows a page at a time, and the form that corrects one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from ..._core.commands import Resume
from ..._core.errors import AgentError
from ..._core.events import Standing
from ..._core.ports import ResultRow, Results
from ..._core.text import clip, counted, new_id, one_line
from ..html.controls import actions, button, encoded, pager
from ..html.forms import form_fields, resolved
from ..html.markup import alert, icon, quiet, tag, worded
from ..html.nodes import Memo, Node, box
from ..incoming import Rejected
from ..renderers.values import Canvas
from ..wire import Correct, ShowRows

ROWS = 10
_WRAPS = "white-space:normal;min-width:13em;overflow-wrap:anywhere"
_TOP = "vertical-align:top"
_FIELDS = 12
_OPEN_CHARACTERS = 5000
_EDITED_CHARACTERS = 100_000
_ONE = "output"
"""The form's field for an answer that is one value."""
_NOUNS = {"all": "Rows", "failed": "Failed rows", "corrected": "Corrected rows"}

Places = Mapping[str, Sequence[int]]


class Review:
    def __init__(self, canvas: Canvas, results: Results) -> None:
        self.id, self._results = new_id(), results
        self._at = ShowRows(part=self.id, only="latest", page=0, row=None)
        self._problem = ""
        self._places: Memo[Places] = Memo()
        self._drawn: Memo[list[Node | None]] = Memo()
        self._form: Memo[Node] = Memo()
        canvas.parts[self.id] = self

    def act(self, command: ShowRows | Correct) -> None:
        self._problem = ""
        if isinstance(command, ShowRows):
            if command.row is not None:
                self._results.row(command.row, 0)  # which refuses one that the table lacks
            self._at = command
            return
        if command.row != self._at.row:
            raise Rejected("That row is no longer open.")
        try:
            if command.values is None:
                self._results.take_back(command.row)
            else:
                self._results.correct(command.row, self._value(command.values))
        except AgentError as error:
            self._problem = error.problem
        else:
            self._at = replace(self._at, row=None)

    def _value(self, values: Mapping[str, Any]) -> Any:
        if self._results.fields is None:
            return values.get(_ONE)
        # A field that was emptied must not keep what it had.
        fields = (self._results.schema or {}).get("properties", {})
        return {name: each.get("default") for name, each in fields.items()} | dict(values)

    def places(self, standing: Standing) -> Places:
        return self._places.get((standing, self._results.revision), self._results.places)

    def draw(
        self, standing: Standing, latest: Node | None, *, has_ended: bool, can_retry: bool
    ) -> list[Node | None]:
        """Until it ends, or somebody chooses, a job shows its `latest` rows."""
        if self._at.only == "latest" and not has_ended:
            return [self._bar("latest", {}, has_ended, None), latest] if latest else []
        inputs = (standing, self._results.revision, self._at, self._problem, has_ended, can_retry)
        return self._drawn.get(inputs, lambda: self._draw(standing, has_ended, can_retry))

    def _draw(self, standing: Standing, has_ended: bool, can_retry: bool) -> list[Node | None]:
        places = self.places(standing)
        only = self._at.only if places.get(self._at.only) or not has_ended else "all"
        last = max(len(places[only]) - 1, 0) // ROWS
        at = replace(self._at, only=only, page=min(max(self._at.page, 0), last))
        start = at.page * ROWS
        rows = [self._results.row(place, 1200) for place in places[only][start : start + ROWS]]
        words = f"{_NOUNS[only]} {start + 1:,}–{start + len(rows):,} of {len(places[only]):,}"
        buttons = pager("page", at.page, last, lambda page: replace(at, page=page, row=None))
        words = words if rows else f"No {_NOUNS[only].lower()}"
        # Above the rows, whose height differs from page to page, so that Next stays where it is.
        head = box(
            "head",
            "table-foot table-head",
            self._bar(only, places, has_ended, _retry(places) if can_retry else None),
            Node("size", tag("span", "size", words)) if last or only != "all" else None,
            Node("pager", buttons, only="live") if last else None,
        )
        table = self._table(rows, at) if rows else None
        return [
            box("results", "table job", head if head.children else None, table),
            None if at.row is None else self._opened(at, at.row),
        ]

    def _bar(self, only: str, places: Places, has_ended: bool, retry: Markup | None) -> Node | None:
        def choice(name: Any) -> Markup:
            count = f" ({len(places[name]):,})" if has_ended else ""
            command = ShowRows(part=self.id, only=name, page=0, row=None)
            pressed = "true" if name == only else "false"
            return button(f"{name.capitalize()}{count}", command, "filter", aria_pressed=pressed)

        names = [name for name in _NOUNS if not has_ended or places[name]]
        names = names if has_ended else ["latest", *names]
        return actions(*map(choice, names if len(names) > 1 else ()), retry)

    def _table(self, rows: list[ResultRow], at: ShowRows) -> Node:
        names = (self._results.fields or [_ONE])[:_FIELDS]
        if at.only == "failed":
            names = ["Reason"]
        has_cells = any(row.cells for row in rows)
        has_marks = any(row.status == "corrected" for row in rows)
        titles = ("", *["Row"] * has_cells, *names, *[""] * has_marks)
        head = tag("tr", "", *(tag("th", "", one_line(name, 100), scope="col") for name in titles))
        lines = []
        for row in rows:
            cells = [tag("th", "", one_line(row.label, 40), scope="row", style=_TOP)]
            if has_cells:
                cells.append(_cell(row.cells))
            cells += self._answer_cells(row, names)
            if has_marks:
                cells.append(tag("td", "", _mark(row)))
            lines.append((row, cells))
        # The saved form has no buttons, and so lacks their column.
        saved = _framed(head, [tag("tr", "", *cells) for _, cells in lines])
        if self._results.schema is None:
            return Node("rows", saved)
        live = [
            tag("tr", "opened" * (row.place == at.row), _opener(row, at), *cells)
            for row, cells in lines
        ]
        head = head.replace(Markup("<tr>"), Markup("<tr><td></td>"), 1)
        forms = (
            Node("editable", _framed(head, live), only="live"),
            Node("saved", saved, only="saved"),
        )
        return box("rows", "", *forms)

    def _answer_cells(self, row: ResultRow, names: Sequence[str]) -> list[Markup]:
        if row.status == "pending":
            return [tag("td", "missing", "no answer yet", colspan=len(names))]
        if row.status == "failed":
            why = tag("div", "mark", icon("warning"), tag("span", "", worded(one_line(row.error))))
            return [tag("td", "", why, colspan=len(names), style=_WRAPS)]
        values = self._values(row.output)
        return [_cell(_text(values.get(name))) for name in names]

    def _values(self, output: Any) -> Mapping[str, Any]:
        return {_ONE: output} if self._results.fields is None else output

    def _opened(self, at: ShowRows, place: int) -> Node:
        row = self._results.row(place, _OPEN_CHARACTERS)
        # Drawn once for each answer, so that neither a refusal nor a new frame loses what is typed.
        form = self._form.get((at, row.status, row.output), lambda: self._draw_form(at, row))
        said = _model_said(row, 2000)
        parts = (
            Node("title", tag("strong", "", f"Row {one_line(row.label, 100)}")),
            Node("cells", tag("div", "row-cells", row.cells, dir="auto", tabindex=0)),
            Node("model", tag("div", "quiet", worded(said))) if said else None,
            Node("problem", alert(one_line(self._problem, 1000))) if self._problem else None,
            form,
        )
        html = tag("div", "question correction", role="group", aria_label="Correction")
        return Node(f"row {place}", html, tuple(filter(None, parts)), only="live")

    def _draw_form(self, at: ShowRows, row: ResultRow) -> Node:
        schema = dict(self._results.schema or {})
        close = button("Cancel", replace(at, row=None))
        if len(_text(row.output)) > _EDITED_CHARACTERS:
            words = quiet("This answer is too long to edit here. Use job.correct().")
            return Node("form", tag("div", "", words, close))
        if self._results.fields is None:
            inner = schema | {"title": "Answer"}
            schema = {"properties": {_ONE: inner}, "required": [_ONE], **_definitions(schema)}
        values = self._values(row.output) if row.status in ("succeeded", "corrected") else {}
        fields = {name: _as_choice(each, schema) for name, each in schema["properties"].items()}
        values = {name: each for name, each in values.items() if name in fields}
        save = tag("button", "button primary", "Save correction", type="submit")
        back = button("Take back", Correct(part=self.id, row=row.place, values=None))
        form = tag(
            "form",
            "",
            form_fields(schema | {"properties": fields}, values, self.id),
            tag("div", "actions", save, back if row.status == "corrected" else None, close),
            data_command=encoded(Correct(part=self.id, row=row.place, values={})),
            data_into="values",
        )
        return Node("form", form)


def _definitions(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"$defs": schema.get("$defs", {})}


def _as_choice(field: Mapping[str, Any], root: Mapping[str, Any]) -> Mapping[str, Any]:
    """A box that is ticked or not would save "no" for a failed row that nobody has judged."""
    is_flag = resolved(field, root).get("type") == "boolean"
    return {**field, "enum": [True, False]} if is_flag else field


def _cell(text: str) -> Markup:
    return tag("td", "", one_line(text, 200), style=len(text) > 24 and _WRAPS, dir="auto")


def _framed(head: Markup, rows: list[Markup]) -> Markup:
    return tag("div", "scroll", tag("table", "", tag("thead", "", head), tag("tbody", "", *rows)))


def _opener(row: ResultRow, at: ShowRows) -> Markup:
    is_open, name = row.place == at.row, f"Correct row {one_line(row.label, 40)}"
    command = replace(at, row=None if is_open else row.place)
    state = {"aria_label": name, "title": name, "aria_expanded": "true" if is_open else "false"}
    return tag("td", "opener", button("", command, "tool icon-edit", **state))


def _mark(row: ResultRow) -> Markup | None:
    if row.status != "corrected":
        return None
    return tag("span", "badge", "corrected", title=_model_said(row, 300) or None)


def _model_said(row: ResultRow, most: int) -> str:
    if row.replaced:
        return f"The model answered: {one_line(_text(row.replaced[0]), most)}"
    return row.error and f"It failed: {clip(row.error, most)}"


def _retry(places: Places) -> Markup | None:
    failed, pending = len(places["failed"]), len(places["pending"])
    if pending:
        return button(f"Ask for {counted(failed + pending, 'row')}", Resume(), "retry")
    return button(f"Retry {counted(failed, 'failed row')}", Resume(), "retry") if failed else None


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
