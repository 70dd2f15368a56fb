"""What a sandbox's calls add up to: the code to apply, and what that changes."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...._core.events import Offer
from ...._core.items import Change
from ...._core.text import one_line
from ..rewriting import parse
from ..undo.reach import Reach, reach_of
from ..undo.survey import Survey
from .wire import Reply

_DETAIL_CHARACTERS = 200


def with_step(offer: Offer, code: str, reply: Reply) -> Offer:
    if not (worked := code if reply.failed_at is None else _before(code, reply.failed_at)):
        return offer
    return replace(
        offer,
        steps=(*offer.steps, worked),
        changes=net([*offer.changes, *reply.changes]),
        was_refused=offer.was_refused or bool(reply.caught),
    )


def joined(offers: Sequence[Offer]) -> Offer:
    """One that is open, and does what they do one after another."""
    return Offer(
        key=offers[0].key,
        steps=tuple(step for each in offers for step in each.steps),
        call_ids=tuple(call_id for each in offers for call_id in each.call_ids),
        changes=net(change for each in offers for change in each.changes),
        was_refused=any(each.was_refused for each in offers),
        before={name: was for each in reversed(offers) for name, was in each.before.items()},
        after={name: now for each in offers for name, now in each.after.items()},
    )


def _before(code: str, place: tuple[int, int]) -> str:
    """The statements of a failed call that had finished. Later calls often build on them."""
    try:
        source, tree = parse(code)
    except (SyntaxError, ValueError):
        return ""
    ends = [(each.end_lineno or 0, each.end_col_offset or 0) for each in tree.body]
    if not (finished := [end for end in ends if end <= place]):
        return ""
    line, column = finished[-1]
    *whole, last = source.split("\n")[:line]
    return "\n".join([*whole, last.encode()[:column].decode()])


def net(changes: Iterable[Change]) -> tuple[Change, ...]:
    found: dict[str, Change] = {}
    for each in changes:
        first = found.get(each.name)
        if first and (first.kind, each.kind) == ("created", "deleted"):
            del found[each.name]
        elif first and each.kind != "deleted":
            details = ", then ".join(dict.fromkeys([first.detail, each.detail]))
            kind: Any = "created" if first.kind == "created" else "changed"
            found[each.name] = Change(each.name, kind, one_line(details, _DETAIL_CHARACTERS))
        else:
            found[each.name] = each
        if first and each.name in found and not (first.restorable and each.restorable):
            found[each.name] = replace(found[each.name], restorable=False)
    return tuple(found.values())


def depends_on(code: str, offer: Offer, namespace: dict[str, Any]) -> bool:
    """Whether it matters that the code runs after the offer's steps, and not before them."""
    later, earlier = reach_of_code(code), [reach_of_code(each) for each in offer.steps]
    Survey(namespace, later)  # which adds what the user's functions use
    made = {each.name.partition(".")[0] for each in offer.changes}
    made |= {name for each in earlier for name in each.imported} - namespace.keys() - later.imported
    replaced = later.named - later.needed - later.imported
    is_input = any(not replaced.isdisjoint(each.needed) for each in earlier)
    return bool(earlier) and (
        later.roams or is_input or not made.isdisjoint(later.named | later.needed)
    )


def reach_of_code(code: str) -> Reach:
    try:
        tree = parse(code)[1]
    except (SyntaxError, ValueError):
        tree = ast.Module([], [])
    return reach_of(tree)
