"""Asks the person: to approve a call, to choose, or to fill in a form."""

from urllib.parse import urlsplit

from markupsafe import Markup

from ..._core.commands import Approve, Deny, Question, Submit
from ..._core.text import clip, one_line
from ..._core.tool import Diffs
from ..html.arguments import APPROVED_CHARACTERS, draw_arguments
from ..html.controls import button, encoded
from ..html.diffs import draw_diff
from ..html.forms import form_fields
from ..html.markup import alert, quiet, tag, worded
from ..html.nodes import Node, box

_MESSAGE_CHARACTERS = 4000


def draw_question(question: Question, *, clickable: bool) -> Node:
    is_approval = question.kind == "approval"
    asked = question.message or (
        f"Allow `{question.tool}` to run?" if is_approval else f"`{question.tool}` needs more."
    )
    diffs = question.preview if isinstance(question.preview, Diffs) else None
    in_parts = bool(clickable and diffs and diffs.argument)
    if diffs:
        asked = f"{question.message} {diffs.question}".strip()
    words = tag("div", "asked", worded(clip(asked, _MESSAGE_CHARACTERS)), role="alert", dir="auto")
    if not clickable:
        controls = quiet("Answer in the input box under this cell.")
    elif diffs and in_parts:
        controls = _review(question, diffs)
    elif question.kind == "choice":
        controls = _choices(question)
    else:
        controls = _approval(question) if is_approval else _form(question)
    about = f" for {one_line(question.tool)}" if question.tool else ""
    # A new question is a new node, so nothing typed for an old one can answer it.
    return box(
        f"question {question.id}",
        "question",
        Node("words", words),
        Node("link", _link(question.link), only="live") if question.link else None,
        Node("diffs", tag("div", "diffs", *map(draw_diff, diffs.parts)))
        if diffs and not in_parts
        else None,
        None if in_parts else _upcoming(question),
        Node("problem", alert(one_line(question.problem, 1000))) if question.problem else None,
        Node("controls", controls, only="live"),
        role="group",
        aria_label=f"{'Approval' if is_approval else 'Question'}{about}",
    )


def _link(url: str) -> Markup:
    new_tab = {"href": url, "target": "_blank", "rel": "noopener noreferrer"}
    return tag(
        "div",
        "actions",
        tag("a", "button primary", f"Sign in at {urlsplit(url).hostname}", **new_tab),
    )


def _upcoming(question: Question) -> Node | None:
    if not (count := len(question.upcoming)):
        return None
    calls = "call that needs" if count == 1 else "calls that need"
    words = (
        f"This replay has {count} more {calls} approval. Approving all covers only what is shown "
        "here, and ends if the run differs from last time."
    )
    shown = (
        tag(
            "div",
            "call",
            tag("div", "", tag("strong", "name", one_line(call.name, 100))),
            draw_arguments(call.arguments, None, APPROVED_CHARACTERS),
        )
        for call in question.upcoming
    )
    nodes = (Node(str(place), html) for place, html in enumerate(shown))
    return box("upcoming", "parts upcoming", Node("words", quiet(words)), *nodes)


def _choices(question: Question) -> Markup:
    buttons = (
        button(
            one_line(choice, 200),
            Submit(question_id=question.id, values={"choice": index}),
            "" if index else "primary",
        )
        for index, choice in enumerate(question.choices)
    )
    return tag("div", "actions", *buttons)


def _review(question: Question, diffs: Diffs) -> Markup:
    """With several parts, each has a box to tick, and the form sends which were."""
    (yes, no), is_one, form = diffs.answers, len(diffs.parts) == 1, f"ja-parts-{question.id}"
    tick = {"type": "checkbox", "checked": True}
    drawn = (
        draw_diff(each, None if is_one else tag("input", "", data_field=number, **tick))
        for number, each in enumerate(diffs.parts)
    )
    approve = button(yes if is_one else f"{yes} all", Approve(question_id=question.id), "primary")
    selected = tag(
        "button", "button primary when-some", f"{yes} selected", type="submit", form=form
    )
    command = encoded(Approve(question_id=question.id))
    return tag(
        "div",
        "review",
        tag("form", "diffs", *drawn, id=form, data_command=command, data_into="parts"),
        tag("div", "actions", approve, None if is_one else selected, *_others(question, no)),
    )


def _others(question: Question, refuse: str) -> tuple[Markup | None, ...]:
    always, deny = Approve(question_id=question.id, always=True), Deny(question_id=question.id)
    about_always = f"Stop asking about {one_line(question.tool)} until the kernel restarts"
    reason = tag(
        "input",
        "input",
        type="text",
        data_field="reason",
        placeholder="Reason (optional)",
        aria_label="Reason for denying, which the model gets",
        maxlength=2000,
    )
    for_run, sandbox = (
        Approve(question_id=question.id, for_run=True),
        Approve(question_id=question.id, sandbox=True),
    )
    about_run = f"Stop asking about {one_line(question.tool)} until this run ends"
    about_sandbox = "Run this call and the later ones unasked, on a copy of your variables"
    return (
        button("Use the sandbox", sandbox, title=about_sandbox) if question.may_sandbox else None,
        button("Allow for this run", for_run, title=about_run) if question.may_always else None,
        button("Always allow", always, title=about_always) if question.may_always else None,
        tag("form", "deny", reason, _submit(refuse, ""), data_command=encoded(deny)),
    )


def _approval(question: Question) -> Markup:
    approve = button("Approve", Approve(question_id=question.id), "primary")
    if question.upcoming:
        every = Approve(question_id=question.id, upcoming=True)
        approve = button(f"Approve all {len(question.upcoming) + 1}", every, "primary")
        approve += button("Only this one", Approve(question_id=question.id))
    edit = _toggle("Edit") if question.values else None
    choices = tag("div", "actions when-reading", approve, edit, *_others(question, "Deny"))
    editor = tag(
        "form",
        "when-editing",
        form_fields(question.schema, question.values, question.id),
        tag(
            "div",
            "actions",
            _submit("Run edited" if question.preview is None else "Preview edit"),
            _toggle("Cancel"),
        ),
        data_command=encoded(Approve(question_id=question.id)),
        data_into="arguments",
    )
    # A problem means that an edit was refused, so the person is still editing.
    return tag("div", "", choices, editor, data_editing=bool(question.problem))


def _form(question: Question) -> Markup:
    decline = button("Decline", Deny(question_id=question.id))
    return tag(
        "form",
        "",
        form_fields(question.schema, question.values, question.id),
        tag("div", "actions", _submit("Submit", "" if question.link else "primary"), decline),
        data_command=encoded(Submit(question_id=question.id, values={})),
        data_into="values",
    )


def _submit(label: str, classes: str = "primary") -> Markup:
    return tag("button", f"button {classes}", label, type="submit")


def _toggle(label: str) -> Markup:
    return tag("button", "button", label, type="button", data_toggle=True)
