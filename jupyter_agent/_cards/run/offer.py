"""What a run's sandbox changed, with Apply and Discard."""

from markupsafe import Markup

from ..._core.events import APPLYING, Offer
from ..._core.record import RunRecord
from ..._core.text import clip, counted, listed, one_line
from ..html.controls import actions, button, progress_bar
from ..html.highlight import code_block
from ..html.markup import alert, folded, quiet, spaced, tag, worded
from ..html.nodes import Node, box
from ..wire import Settle

_ROWS = 20
_OPEN_LINES = 30
_CODE_CHARACTERS = 200_000
_REFUSED = "The sandbox refused part of this code. In your kernel, that part will run."


def draw_offer(offer: Offer, record: RunRecord, part: str) -> Node | None:
    """`part` is the id of the footer, which takes the clicks."""
    if not (offer.is_open or offer.files or offer.report or offer.kept):
        return None
    busy = record.progress.get(APPLYING)
    return box(
        f"offer {offer.key}",
        "question" if offer.is_open or offer.files else "notes",
        *(_changes(offer) if offer.is_open else ()),
        _files(offer) if offer.files else None,
        _report(offer),
        Node("kept", tag("div", "", _kept(offer), role="status")) if offer.kept else None,
        progress_bar(busy),
        actions(button("Stop", Settle(part=part, action="stop"), "stop"))
        if busy
        else _buttons(offer, part),
        role="group",
        aria_label="Sandbox",
    )


def offer_lines(offer: Offer) -> list[str]:
    """As plain text."""
    names = listed([each.name for each in offer.changes], _ROWS)
    due = [f"Changed in the sandbox, and not applied: {names}"] if offer.is_open else []
    return due + offer.report.splitlines()


def _changes(offer: Offer) -> list[Node | None]:
    rows = [_row(each.kind, each.name, each.detail) for each in offer.changes]
    words = "These changes were made in the sandbox, and not yet in your kernel."
    code = code_block(clip(offer.code, _CODE_CHARACTERS), "python")
    about = "Apply runs this code in your kernel, with your rights"
    is_short = offer.code.count("\n") < _OPEN_LINES
    return [
        Node("words", tag("div", "asked", words)),
        Node("changes", _list(rows, "Changes in the sandbox")),
        Node(
            "code",
            tag("div", "parts", quiet(f"{about}:"), code) if is_short else folded(about, code),
        ),
        Node("refused", alert(_REFUSED)) if offer.was_refused else None,
    ]


def _files(offer: Offer) -> Node:
    rows = [_row("created", name, _size(size)) for name, size in offer.files.items()]
    made = counted(len(rows), "file")
    words = f"The sandbox made {made}. What you do not keep is deleted when the kernel ends."
    style = "" if offer.is_open else "asked"
    return Node("files", tag("div", "", tag("div", style, words), _list(rows, "Files")))


def _size(size: int) -> str:
    return counted(size, "byte") if size < 10**5 else f"{size / 1e6:,.1f} MB"


def _kept(offer: Offer) -> Markup:
    return worded(f"Kept {listed([f'`{one_line(each)}`' for each in offer.kept], _ROWS)}.")


def _row(kind: str, name: str, about: str) -> Markup:
    parts = spaced(
        tag("span", "verb", kind.capitalize()),
        tag("code", "word", one_line(name)),
        tag("span", "", one_line(about)),
    )
    return tag("div", f"change {kind}", parts, role="listitem")


def _list(rows: list[Markup], label: str) -> Markup:
    more = quiet(f"and {len(rows) - _ROWS:,} more") if len(rows) > _ROWS else None
    return tag("div", "", *rows[:_ROWS], more, role="list", aria_label=label)


def _report(offer: Offer) -> Node | None:
    if not (text := " ".join(clip(offer.report, 4000).splitlines())):
        return None
    is_warning = offer.is_off or offer.is_open
    return Node(
        "report", alert(text) if is_warning else tag("div", "", worded(text), role="status")
    )


def _buttons(offer: Offer, part: str) -> Node | None:
    apply = button("Apply", Settle(part=part, action="apply"), "primary")
    if offer.needs_force:
        apply = button("Apply anyway", Settle(part=part, action="force"), "primary")
    about = "Copy them to the working folder, where nothing is overwritten"
    keep = button("Keep files", Settle(part=part, action="keep"), title=about)
    words = "Discard" if offer.is_open else "Discard files"
    discard = button(words, Settle(part=part, action="discard"))
    return actions(
        # What is too long to show cannot be approved here.
        apply if offer.is_open and len(offer.code) <= _CODE_CHARACTERS else None,
        keep if offer.files else None,
        discard if offer.is_open or offer.files else None,
    )
