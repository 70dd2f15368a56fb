"""Asks the person: to approve a call, or to fill in a form."""

from markupsafe import Markup

from .._core.commands import Approve, Deny, Question, Submit
from .._core.text import clip, one_line
from .controls import button, encoded
from .forms import form_fields
from .markup import icon, quiet, tag, worded
from .nodes import Node, box

_MESSAGE_CHARACTERS = 4000


def draw_question(question: Question, *, clickable: bool) -> Node:
    is_approval = question.kind == "approval"
    asked = question.message or (
        f"Allow `{question.tool}` to run?" if is_approval else f"`{question.tool}` needs more."
    )
    words = tag("div", "asked", worded(clip(asked, _MESSAGE_CHARACTERS)), role="alert", dir="auto")
    why = tag("span", "", worded(one_line(question.problem, 1000)))
    problem = tag("div", "problem", icon("warning"), why, role="alert")
    if not clickable:
        controls = quiet("Answer in the input box under this cell.")
    else:
        controls = _approval(question) if is_approval else _form(question)
    # A new question is a new node, so nothing typed for an old one can answer it.
    return box(
        f"question {question.id}",
        "question",
        Node("words", words),
        Node("problem", problem) if question.problem else None,
        Node("controls", controls, only="live"),
        role="group",
        aria_label=f"{'Approval' if is_approval else 'Question'} for {one_line(question.tool)}",
    )


def _approval(question: Question) -> Markup:
    always = Approve(question_id=question.id, always=True)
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
    choices = tag(
        "div",
        "actions when-reading",
        button("Approve", Approve(question_id=question.id), "primary"),
        _toggle("Edit") if question.values else None,
        button("Always allow", always, title=about_always) if question.may_always else None,
        tag("form", "deny", reason, _submit("Deny", ""), data_command=_deny(question)),
    )
    editor = tag(
        "form",
        "when-editing",
        form_fields(question.schema, question.values, question.id),
        tag("div", "actions", _submit("Run edited"), _toggle("Cancel")),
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
        tag("div", "actions", _submit("Submit"), decline),
        data_command=encoded(Submit(question_id=question.id, values={})),
        data_into="values",
    )


def _deny(question: Question) -> str:
    return encoded(Deny(question_id=question.id))


def _submit(label: str, classes: str = "primary") -> Markup:
    return tag("button", f"button {classes}", label, type="submit")


def _toggle(label: str) -> Markup:
    return tag("button", "button", label, type="button", data_toggle=True)
