"""Why a run did not succeed, and what to do next."""

from collections.abc import Callable
from typing import NamedTuple

from ..._core.commands import Compact, FollowUp, NewChat, Resume
from ..._core.events import Ending
from ..._core.states import State
from ..._core.text import clip
from ..html.controls import actions, button
from ..html.markup import icon, quiet, tag, worded
from ..html.nodes import Node, box


class Offer(NamedTuple):
    label: str
    command: FollowUp
    meaning: str = ""


class Look(NamedTuple):
    title: str
    """Empty where the message is short enough to be the title."""
    icon: str
    tone: str
    advice: str = ""
    offers: tuple[Offer, ...] = (Offer("Retry", Resume()),)


_CONTINUE = (Offer("Continue", Resume()),)
_STOPPED = Look("Stopped", "stop", "calm", "The work so far is kept.", _CONTINUE)
_BY_KIND = {
    "RunCancelled": _STOPPED._replace(title=""),
    "RunInterrupted": _STOPPED._replace(title="Interrupted"),
    "QuotaExceeded": Look(
        "Quota reached",
        "gauge",
        "warn",
        offers=(Offer("Continue", Resume(), "Continue allows the same amount again."),),
    ),
    "ConfigError": Look("Set-up needed", "sliders", "warn", "Fix it, then run the cell again.", ()),
    "StoreError": Look("History cannot be stored", "store", "warn", "Fix it, then retry."),
    "Refused": Look(
        "Refused by middleware",
        "denied",
        "warn",
        "Change the request or the agent's middleware, then run the cell again.",
        (),
    ),
    "AgentError": Look("Could not go on", "warning", "warn", "", ()),
    "NetworkError": Look("Connection problem", "offline", "error", "The work so far is kept."),
    "RateLimited": Look("Rate limited", "clock", "warn", "Wait a little, then retry."),
    "AuthenticationError": Look("Key not accepted", "key", "error", "Set a valid key, then retry."),
    "CreditExhausted": Look(
        "Out of credit", "card", "error", "Add credit with the provider, then retry."
    ),
    "ContextOverflow": Look(
        "Conversation too long",
        "layers",
        "warn",
        offers=(
            Offer("Compact", Compact(), "Compact summarises the conversation and goes on."),
            Offer("New chat", NewChat(), "New chat discards the earlier turns, and asks again."),
        ),
    ),
    "OutputError": Look(
        "Answer in the wrong form", "braces", "error", "Retry, or simplify the output type."
    ),
    "NodeFailed": Look(
        "A node failed", "cross", "error", "Fix the cause, then retry. The finished nodes are kept."
    ),
    "ModelError": Look("No usable reply", "cross", "error"),
}
_REPEATS = Look("Going in circles", "repeat", "warn", "A clearer prompt may help.", _CONTINUE)
_TOO_LONG = Look("Prompt too long", "layers", "warn", "", ())
_UNREADABLE = Look("A file cannot be read", "warning", "warn", "", ())
_ABANDONED = Look(
    "Something may still be running",
    "warning",
    "error",
    "Restart the kernel to be sure.",
    _CONTINUE,
)
_UNEXPECTED = Look("Unexpected error", "cross", "error")


def look_of(state: State, ending: Ending) -> Look:
    if state is State.ABANDONED:
        return _ABANDONED
    if ending.limit == "repeats":
        return _REPEATS
    if ending.code == "large_prompt" and not ending.limit:
        return _TOO_LONG
    if ending.code == "bad_attachment":
        return _UNREADABLE
    return _BY_KIND.get(ending.kind, _STOPPED if state is State.CANCELLED else _UNEXPECTED)


def draw_ending(state: State, ending: Ending, can_follow: Callable[[FollowUp], bool]) -> Node:
    look = look_of(state, ending)
    offers = [offer for offer in look.offers if can_follow(offer.command)]
    buttons = (
        button(offer.label, offer.command, "" if index else "primary")
        for index, offer in enumerate(offers)
    )
    message = clip(ending.message, 2000)
    if look is _UNEXPECTED:
        message = f"{ending.kind}: {message}"
    words = tag(
        "div",
        "ending-words",
        tag("strong", "", icon(look.icon), look.title or message.removesuffix(".")),
        tag("div", "", worded(message)) if look.title else None,
        role="alert",
    )
    next_step = " ".join(filter(None, [look.advice, *(offer.meaning for offer in offers)]))
    is_current = offers or not look.offers  # otherwise the conversation has moved on
    advice = Node("advice", quiet(next_step), only="live") if next_step and is_current else None
    return box(
        "ending",
        f"ending {look.tone}",
        box("text", "", Node("words", words), advice),
        actions(*buttons),
    )
