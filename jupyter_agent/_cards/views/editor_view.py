"""The workflow editor. The kernel draws it and holds the draft; its script only adds dragging."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from markupsafe import Markup

from ..._core.errors import ConfigError
from ..._core.graph import Field, Loss, Sketch
from ..._core.ports import DraftHandle, Frontend, RunHandle
from ..._core.text import one_line
from ..html.controls import button, encoded
from ..html.markup import icon, quiet, tag, worded
from ..html.nodes import Node, box
from ..incoming import Rejected
from ..renderers.values import Canvas
from ..run.graph import Picture, draw_workflow, face, node_count, position, workflow_text
from ..widget.channel import EditorWidget
from ..widget.scenes import root_of
from ..widget.surface import Keeper, Surface
from ..wire import Edit, Request

_KEPT_EDITORS = 10
_FAULTS = 10
_HELP = "Drag an agent in to add a node, and one node onto another to connect them."
_RESTORED = (
    "These are your unsaved edits from before. To go back to the saved version, discard them."
)
_EMPTY = "There are no nodes yet. Click an agent above, or drag it here."
_NO_AGENTS = "There are no agents yet. Declare some below, or give `agents=` to `Workflow.load`."
_SAVED = (
    "New runs and Retry use this version. A watcher takes it up when you retry its failed files "
    "or watch again."
)

_editors = Keeper(_KEPT_EDITORS)


class EditorScene:
    noun, ended = "workflow", True

    def __init__(self, draft: DraftHandle) -> None:
        self.canvas = Canvas()
        self.runs: list[RunHandle] = []
        self.selected = ""
        self.said: tuple[str, bool] = (_RESTORED * draft.look().has_edits, False)
        """The outcome of the last edit, and whether that was a refusal."""
        self.loss: Loss | None = None
        self._draft = draft
        self._saved = (draft.saved, draw_workflow(draft.saved))

    def draw(self) -> Node:
        sketch = self._draft.look()
        if self.selected not in sketch.keys:
            self.selected = ""
        if self._saved[0] is not self._draft.saved:
            self._saved = (self._draft.saved, draw_workflow(self._draft.saved))
        editor = box(
            "editor",
            "run flow editor",
            _toolbar(sketch),
            self._status(),
            self._palette(sketch),
            box("canvas", "canvas", self._graph(sketch) if sketch.keys else _empty(sketch)),
            self._panel(sketch),
            _faults(sketch),
            role="group",
            aria_label=f"Editor of {one_line(sketch.graph.name, 100)}",
        )
        # The notebook keeps the workflow as it was last saved.
        return root_of(replace(editor, only="live"), replace(self._saved[1], only="saved"))

    def text(self) -> str:
        return workflow_text(self._draft.saved)

    def _status(self) -> Node:
        if loss := self.loss:
            words = tag("div", "problem", icon("warning"), tag("span", "", worded(loss.message)))
            choices = tag(
                "div",
                "actions",
                _button("Save and keep a copy", "save_with_copy", "primary", text=loss.token),
                _button("Overwrite", "save", text=loss.token),
                _button("Cancel", "select", node=self.selected),
            )
            return Node("loss", tag("div", "ending warn", words, choices, role="alert"))
        said, is_refusal = self.said
        symbol = icon("warning") if is_refusal else None
        line = tag("span", "", worded(one_line(said or _HELP, 600)))
        classes = "notes outcome problem" if is_refusal else "notes outcome"
        return Node("status", tag("div", classes, symbol, line, role="status"))

    def _palette(self, sketch: Sketch) -> Node:
        steps = [
            k for k, s in zip(sketch.keys, sketch.graph.steps, strict=True) if s.role == "step"
        ]
        after = self.selected or (steps[-1] if steps else "")
        chips = (
            button(
                one_line(name, 40),
                Edit(action="add", node=after, text=name),
                "chip",
                data_agent=name,
                aria_label=f"Add {one_line(name, 40)}",
            )
            for name in sketch.agents
        )
        label = tag("span", "label", "Agents")
        bin_ = tag("span", "bin", "Drop here to delete", aria_hidden="true")
        return Node("palette", tag("div", "palette", label, *chips, bin_))

    def _graph(self, sketch: Sketch) -> Node:
        picture, keys, steps = Picture(sketch.graph), sketch.keys, sketch.graph.steps
        faulty = {fault.key for fault in sketch.faults}
        nodes = []
        for index, (key, step) in enumerate(zip(keys, steps, strict=True)):
            is_selected = key == self.selected
            shell = tag(
                "button",
                f"node {step.role} {'error' * (key in faulty)}",
                type="button",
                style=picture.place(index),
                data_node=key,
                data_command=encoded(Edit(action="select", node="" if is_selected else key)),
                aria_expanded=str(is_selected).lower(),
                aria_invalid=key in faulty and "true",
            )
            inside = face(step, icon("warning") if key in faulty else None)
            nodes.append(Node(key, shell, (Node("face", inside),)))
        layout = picture.layout
        for edge in layout.edges if layout else ():
            first, second = keys[edge.source], keys[edge.target]
            if layout and edge.kind == "needs" and self.selected in (first, second):
                half = len(edge.points) // 2
                (x, y), (next_x, next_y) = edge.points[half - 1 : half + 1]
                words = f"Disconnect {steps[edge.source].id} from {steps[edge.target].id}"
                cut = button(
                    "×",
                    Edit(action="disconnect", node=first, other=second),
                    "cut",
                    style=position(layout, ((x + next_x) / 2, (y + next_y) / 2)),
                    title=words,
                    aria_label=words,
                    tabindex=-1,  # the panel has the same for the keyboard
                )
                nodes.append(Node(f"cut {first} {second}", cut))
        return picture.frame(nodes)

    def _panel(self, sketch: Sketch) -> Node:
        key = self.selected
        fields = [_field(key, each) for each in self._draft.fields(key)]
        if not key:
            return box("panel", "panel", box("fields", "form-fields", *fields))
        step = sketch.graph.steps[sketch.keys.index(key)]
        delete = _button("Delete node", "delete", node=key)
        needs = _needs(sketch, key) if step.role == "step" else None
        top = Node("top", tag("div", "needs", needs, delete))
        return box(f"panel {key}", "panel", top, box("fields", "form-fields", *fields))


def _button(label: str, action: Any, classes: str = "", **fields: Any) -> Markup:
    return button(label, Edit(action=action, **fields), classes)


def _empty(sketch: Sketch) -> Node:
    return Node("empty", tag("div", "notes", worded(_EMPTY if sketch.agents else _NO_AGENTS)))


def _toolbar(sketch: Sketch) -> Node:
    def tool(label: str, action: Any, is_on: bool, classes: str = "") -> Node:
        html = button(label, Edit(action=action), classes, aria_disabled=not is_on and "true")
        return Node(action, html)

    state = "saved" if sketch.is_saved else "not saved"
    name = tag(
        "input",
        "input file-name",
        type="text",
        value=sketch.file_name,
        aria_label="File name",
        spellcheck="false",
        data_edit=encoded(Edit(action="name_file")),
    )
    return box(
        "header",
        "header",
        Node("name", tag("strong", "state", icon("graph"), one_line(sketch.graph.name, 100))),
        Node("about", tag("span", "who", f"{node_count(sketch.graph)} · {state}")),
        tool("Undo", "undo", sketch.can_undo),
        tool("Redo", "redo", sketch.can_redo),
        tool("Discard edits", "discard", sketch.has_edits),
        Node("file", name),
        tool("Save", "save", True, "" if sketch.is_saved else "primary"),
    )


def _needs(sketch: Sketch, key: str) -> Markup:
    steps = dict(zip(sketch.keys, sketch.graph.steps, strict=True))
    needs = steps[key].needs
    chips = [
        button(
            f"{step.id} ×",
            Edit(action="disconnect", node=other, other=key),
            "chip",
            aria_label=f"Stop waiting for {step.id}",
        )
        for other, step in steps.items()
        if step.id in needs
    ]
    options = [
        tag("option", "", step.id, value=other)
        for other, step in steps.items()
        if step.role == "step" and other != key and step.id not in needs
    ]
    # A form, since arrow keys change a closed list's value at each step.
    more = tag(
        "form",
        "",
        tag("select", "input", *options, data_field="node", aria_label="A node to wait for"),
        tag("button", "button", "Connect", type="submit"),
        data_command=encoded(Edit(action="connect", other=key)),
    )
    label = tag("span", "label", "Waits for" if needs else "Waits for nothing")
    return Markup().join([label, *chips, *([more] if options else [])])


def _field(key: str, field: Field) -> Node:
    common = {
        "data_edit": encoded(Edit(action="set", node=key, other=field.key)),
        "aria_label": field.label,
    }
    if field.kind == "choice":
        options = (
            tag("option", "", each or "Choose…", value=each, selected=each == field.text)
            for each in field.choices
        )
        control = tag("select", "input", *options, **common)
    elif field.kind == "line" and "\n" not in field.text:
        text = {"value": field.text, "placeholder": field.hint, "spellcheck": "false"}
        control = tag("input", "input", type="text", **text, **common)
    else:
        rows = min(max(field.text.count("\n") + 1, field.hint.count("\n") + 1, 2), 12)
        text = {"placeholder": field.hint, "spellcheck": "false"}
        classes = "input mono" if field.kind == "yaml" else "input"
        # HTML drops one newline at the start.
        control = tag("textarea", classes, "\n" + field.text, rows=rows, **text, **common)
    label = tag(
        "span", "label", field.label, tag("span", "optional", " YAML" * (field.kind == "yaml"))
    )
    why = tag("span", "", worded(one_line(field.problem, 600)))
    problem = Node("problem", tag("span", "problem", icon("warning"), why))
    # Apart, so that a problem's coming or going leaves what is being typed alone.
    parts = (Node("label", label), Node("control", control), *[problem] * bool(field.problem))
    return Node(field.key, tag("label", "field"), parts)


def _faults(sketch: Sketch) -> Node:
    if not sketch.faults:
        return Node("faults", tag("div", "notes faults success", icon("check"), " No problems."))
    names = {key: step.id for key, step in zip(sketch.keys, sketch.graph.steps, strict=True)}
    lines = [
        tag(
            "div",
            "fault",
            _button(names.get(fault.key, "Workflow"), "select", "chip", node=fault.key),
            tag("span", "", worded(one_line(fault.message, 600))),
        )
        for fault in sketch.faults[:_FAULTS]
    ]
    if more := len(sketch.faults) - len(lines):
        lines.append(quiet(f"and {more:,} more"))
    html = tag("div", "ending error faults", *lines, role="alert", aria_label="Problems")
    return Node("faults", html)


class EditorView(Surface):
    widget_class = EditorWidget

    def __init__(self, draft: DraftHandle, frontend: Frontend, *, interactive: bool) -> None:
        self._draft, self._shown = draft, EditorScene(draft)
        super().__init__(self._shown, frontend, interactive=interactive)
        self._open()
        _editors.keep(self)

    def _needs_widget(self, root: Node) -> bool:
        return True

    def _act(self, request: Request) -> None:
        if not isinstance(edit := request.command, Edit):
            raise Rejected("That does not apply to the editor.")
        scene = self._shown
        scene.loss = None
        try:
            scene.said = (self._apply(edit) or "", False)
        except ConfigError as error:
            scene.said = (str(error), True)
        _editors.keep(self)

    def _apply(self, edit: Edit) -> str | None:
        draft, scene = self._draft, self._shown
        if edit.action == "select":
            scene.selected = edit.node
        elif edit.action == "add":
            scene.selected = draft.add(edit.text, edit.node)
        elif edit.action == "discard":
            if draft.look().has_edits:
                draft.discard()
                return "Your edits were discarded. Undo brings them back."
        elif edit.action in ("save", "save_with_copy"):
            outcome = draft.save(edit.text, keep=edit.action == "save_with_copy")
            if isinstance(outcome, str):
                return f"{outcome} {_SAVED}"
            scene.loss = outcome
        else:
            changes: dict[str, Callable[[], None]] = {
                "delete": lambda: draft.delete(edit.node),
                "connect": lambda: draft.connect(edit.node, edit.other),
                "disconnect": lambda: draft.disconnect(edit.node, edit.other),
                "set": lambda: draft.set(edit.node, edit.other, edit.text),
                "name_file": lambda: draft.name_file(edit.text),
                "undo": draft.undo,
                "redo": draft.redo,
            }
            changes[edit.action]()
        return None


_latest: WeakValueDictionary[str, EditorView] = WeakValueDictionary()


def show_editor(draft: DraftHandle, frontend: Frontend, *, interactive: bool) -> None:
    """A workflow has one editor, so that none shows it as it no longer is."""
    if earlier := _latest.get(draft.key):
        _editors.release(earlier)
        earlier.close()
    _latest[draft.key] = EditorView(draft, frontend, interactive=interactive)
