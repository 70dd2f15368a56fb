"""A run's first line: its state, its model, and what it has used of its quota."""

from collections.abc import Callable

from markupsafe import Markup

from ..._core.commands import Stop
from ..._core.record import RunRecord
from ..._core.states import State
from ..._core.text import counted, dollars, one_line
from ..._core.usage import Usage, spend_in_words
from ..html.controls import bar, button, clock, duration
from ..html.markup import icon, spaced, tag
from ..html.nodes import Node, box

STATES = {
    State.QUEUED: ("Queued", "pending"),
    State.RUNNING: ("Running", "spinner"),
    State.WAITING: ("Waiting", "waiting"),
    State.CANCELLING: ("Stopping", "spinner"),
    State.SUCCEEDED: ("Done", "check"),
    State.FAILED: ("Failed", "cross"),
    State.CANCELLED: ("Stopped", "stop"),
    State.EXHAUSTED: ("Out of quota", "gauge"),
    State.ABANDONED: ("Abandoned", "warning"),
}
_NEARLY = 0.8
Words = Callable[[float, float], str]
_OF = "{:,} of {:,}".format


def draw_header(record: RunRecord, state: State, *, stoppable: bool) -> Node:
    label, symbol = STATES[state]
    if state is State.WAITING and record.asks:
        label = "Waiting for you"
    created = record.created
    who = " · ".join(
        filter(None, ["" if created.agent == "agent" else created.agent, record.model])
    )
    can_stop = stoppable and not state.final and state is not State.CANCELLING
    badge, meters = _replayed(record), _meters(record, state)
    return header_line(label, symbol, badge, one_line(who, 200), one_line(who), meters, can_stop)


def header_line(
    label: str,
    symbol: str,
    badge: Node | None,
    who: str,
    title: str,
    meters: list[Markup],
    stop: bool,
) -> Node:
    return box(
        "header",
        "header",
        Node("state", tag("strong", "state", icon(symbol), f"{label} ", role="status")),
        badge,
        Node("who", tag("span", "who", f"{who} ", title=title)),
        Node("meters", tag("span", "meters", spaced(*meters))),
        Node("stop", button("Stop", Stop(), "stop"), only="live") if stop else None,
    )


def _replayed(record: RunRecord) -> Node | None:
    usage = record.usage
    if not usage.replayed:
        return None
    words = "partly replayed" if usage.requests else "replayed"
    replies = f"{usage.replayed:,} of {usage.replayed + usage.requests:,} replies"
    about = f"{replies} came from the store, at no cost. The tools ran again."
    return Node("replayed", tag("span", "badge", f"{words} ", title=about))


def count(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1e3:.3g}k" if number < 999_500 else f"{number / 1e6:.3g}M"


def _meters(record: RunRecord, state: State) -> list[Markup]:
    usage, limits = record.usage, record.created.limits
    taken = usage.requests + usage.replayed
    split = f": {usage.input_tokens:,} in, {usage.output_tokens:,} out"
    most_tokens = limits.most_tokens(unpriced=usage.unpriced)
    meters = [
        meter("Steps", counted(taken, "step"), taken, limits.steps),
        meter("Tokens", tokens_in_words(usage), usage.tokens, most_tokens, split),
    ]
    if record.created.kind == "workflow" and not taken:  # most nodes use no model
        meters = []
    # These two seldom matter, so they show only once they do.
    for name, used, limit in (
        ("Tool calls", usage.tool_calls, limits.tool_calls),
        ("Files", usage.files, limits.files),
    ):
        if limit and used >= limit / 2:
            meters.append(meter(name, f"{used:,} {name.lower()}", used, limit))
    if usage.unpriced and not usage.usd:
        meters.append(tag("span", "meter", "no price", title="This model's price is not known"))
    else:
        cost = spend_in_words(usage)
        cap = tag("span", "cap", f" of {dollars(limits.usd)}") if limits.usd and usage.usd else ""
        meters.append(cost_meter(tag("span", "", cost, cap), usage, limits.usd))
    is_going, seconds = state is State.RUNNING, record.seconds
    time = clock(record.state_since - seconds) if is_going else duration(seconds)
    spent = 0 if is_going else seconds
    return [*meters, meter("Time", time, spent, limits.seconds, words=_time_limit)]


def _time_limit(used: float, limit: float) -> str:
    return f"limit {duration(limit)}"


def cost_meter(text: str, usage: Usage, limit: float | None) -> Markup:
    more = f". {up_to_in_words(usage)}" if usage.usd_up_to else ""
    return meter("Cost", text, usage.usd, limit, more, lambda *usd: " of ".join(map(dollars, usd)))


def tokens_in_words(usage: Usage) -> str:
    return f"{'~' if usage.estimated else ''}{count(usage.tokens)} tokens"


def up_to_in_words(usage: Usage) -> str:
    return (
        "Some requests reported no usage or have no exact price. "
        f"They cost at most {dollars(round(usage.usd_up_to, 9))}."
    )


def meter(
    name: str, text: str, used: float, limit: float | None, more: str = "", words: Words = _OF
) -> Markup:
    if limit is None:
        return tag("span", "meter", text, title=f"{name}: no limit{more}")
    said = words(used, limit)
    share = used / limit if limit else 1
    track = bar(share, role="meter", aria_label=name, aria_valuetext=said)
    classes = "meter nearly" if share >= _NEARLY else "meter"
    return tag("span", classes, text, track, title=f"{name}: {said}{more}", data_limit=limit)
