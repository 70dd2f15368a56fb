"""What can be done with a run that has ended: undo it, take its code, see what it sent."""

import time

from IPython.core.getipython import get_ipython
from markupsafe import Markup

from ..._core.commands import AskAgain, Settlement
from ..._core.errors import AgentError
from ..._core.ports import Commands, RunHandle
from ..._core.record import RunRecord
from ..._core.text import clip, new_id
from ..html.controls import button
from ..html.highlight import code_block
from ..html.markup import alert, folded, tag, worded
from ..html.nodes import Memo, Node, box
from ..incoming import Rejected
from ..renderers.values import Canvas
from ..wire import ShowRequest, Undo
from .offer import draw_offer
from .sent import draw_sent

FOOTER_KEYS = ("refusal", "undone", "footer", "code", "sent")
_CODE_CHARACTERS = 100_000
_FREEZE = "Replace this cell by the code that worked"
_CELL_END_SECONDS = 0.5
"""A card ends a moment before its cell does."""


class Footer:
    def __init__(self, canvas: Canvas, record: RunRecord, run: RunHandle | None) -> None:
        """A sub-agent has no `run`: its work is undone and exported with its root's."""
        self.id = new_id()
        self._record, self._run = record, run
        self._code: Memo[tuple[Node, ...]] = Memo()
        self._sent: Memo[Node] = Memo()
        self._request: int | None = None
        self._report = self._refusal = ""
        canvas.parts[self.id] = self

    def undo(self, commands: Commands, *, force: bool) -> None:
        if self._run is None:
            raise Rejected("That no longer applies to this run.")
        if not _cell_ends():
            raise Rejected("A cell is running and may be using those variables. Undo when it ends.")
        if commands.is_working():  # after a click, with no cell
            raise Rejected("A run is going and may be using those variables. Undo when it ends.")
        try:
            self._report, self._refusal = commands.undo(self._record.id, force=force), ""
        except AgentError as error:
            self._refusal = error.problem  # its fix is for code

    def settle(self, commands: Commands, action: Settlement) -> None:
        if not (self._run and self._run.offers):
            raise Rejected("That no longer applies to this run.")
        self._report = self._refusal = ""
        commands.settle(self._record.id, action)

    def show_request(self, index: int | None) -> None:
        if index is not None and not 0 <= index < len(self._record.requests):
            raise Rejected("The run has no such request.")
        self._request = index

    def draw(self) -> list[Node | None]:
        run, record, request = self._run, self._record, self._request
        can_undo = run is not None and run.can_undo
        code = self._code.get((record.undone,), self._draw_code)
        buttons = []
        if run and record.usage.replayed and run.can_follow(AskAgain()):
            about = "Put the question to the model, in place of its stored replies"
            buttons.append(_button("Ask again", AskAgain(), "repeat", title=about))
        if can_undo:
            about = "Restore the variables and cells that this run changed"
            buttons.append(_button("Undo", Undo(part=self.id, force=False), "undo", title=about))
        # Only "actions" are worth keeping a widget for, where there is no extension.
        row = [Node("actions", tag("span", "", *buttons))] if buttons else []
        row += code[:1]
        if record.requests:
            index = len(record.requests) - 1 if request is None else None
            toggle = ShowRequest(part=self.id, index=index)
            expanded = "false" if request is None else "true"
            row.append(
                Node("sent", _button("What was sent", toggle, "sent", aria_expanded=expanded))
            )
        offers = (draw_offer(each, record, self.id) for each in (run.offers if run else ()))
        return [
            *offers,
            self._outcome(can_undo),
            Node("footer", tag("div", "footer"), tuple(row), only="live") if row else None,
            *code[1:],
            None
            if request is None
            else self._sent.get((request,), lambda: draw_sent(record, request, self.id)),
        ]

    def _outcome(self, can_undo: bool) -> Node | None:
        if self._refusal and can_undo:
            why = f"{self._refusal} Undo any later run first, or overwrite those changes."
            force = button("Undo anyway", Undo(part=self.id, force=True))
            return Node("refusal", tag("div", "ending warn", alert(why), force), only="live")
        if not self._report:
            return None
        lines = (tag("div", "", worded(line)) for line in clip(self._report, 4000).splitlines())
        return box("undone", "notes", Node("words", tag("div", "", *lines, role="status")))

    def _draw_code(self) -> tuple[Node, ...]:
        """The buttons, with the code that they take, and the saved form."""
        code = self._run.code if self._run else ""
        if not code or len(code) > _CODE_CHARACTERS:
            return ()
        live = tag(
            "span",
            "worked",
            tag("button", "button flat icon-insert insert", "Insert as cell", type="button"),
            # Only the extension can tell whether the card's cell may be frozen, and shows it then.
            tag("button", "button flat icon-freeze freeze", "Freeze", type="button", title=_FREEZE),
            tag("button", "button flat icon-copy copy-all", "Copy code", type="button"),
            tag("pre", "text", "\n" + code, hidden=True),  # HTML drops one newline at the start
        )
        saved = tag("div", "notes worked", folded("Code that worked", code_block(code, "python")))
        return Node("code", live), Node("code", saved, only="saved")


def _button(label: str, command: AskAgain | Undo | ShowRequest, symbol: str, **more: str) -> Markup:
    return button(label, command, f"flat icon-{symbol}", **more)


def _cell_ends() -> bool:
    """Clicks arrive while cells run, and a cell's variables must not change under it."""
    hook = getattr(get_ipython(), "displayhook", None)
    deadline = time.monotonic() + _CELL_END_SECONDS
    while getattr(hook, "exec_result", None) is not None:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
