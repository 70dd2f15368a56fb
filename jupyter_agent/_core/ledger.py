"""Reserve, then spend.

Each run has an account, linked to its parent's. A request reserves its worst case in the whole
chain or in none of it, so that `spent + held` never passes a limit. Not thread-safe: the runtime
calls it from one thread.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast

from .errors import QuotaExceeded
from .quota import UNPRICED_TOKENS, Allowance, Limits, Quota, given
from .record import RunRecord
from .text import argument, counted, dollars
from .usage import FREE, Price, Usage, worst_cost

MIN_OUTPUT_TOKENS = 256
"""A reply clipped to less than this is rarely worth paying for."""
SHARES = 4
"""A request gets more than enough only if there is room for so many, since it may need retries."""
_UNLIMITED_CONCURRENCY = 32


def exceeded(limit: str, problem: str, needed: float = 0) -> QuotaExceeded:
    fix = f"To go on from where it stopped, resume with a larger {argument('Quota', limit)}."
    return QuotaExceeded(problem, limit, needed=needed, fix=fix)


def used_up(most: float, limit: str) -> str:
    noun = limit.replace("_", " ").removesuffix("s" * (most == 1))
    meaning = " Each request to the model is a step." * (limit == "steps")
    return f"The limit of {most:,.10g} {noun} was reached.{meaning}"


def cut_short(limit: str, what: str) -> QuotaExceeded:
    short_of = {"usd": "money", "budget": "money in the budget"}.get(limit, limit)
    return exceeded(limit, f"There was not enough {short_of} left for the model to finish {what}.")


class Need:
    """The output tokens that a request asks for.

    It gets `most` where there is plenty of room, and otherwise waits until there is `enough`. With
    nothing to wait for it takes what is left, if that is at least `least`.
    """

    __slots__ = ("enough", "least", "most")

    def __init__(self, most: int, enough: int | None = None, least: int = MIN_OUTPUT_TOKENS):
        self.most = most
        self.enough = min(enough or most, most)
        self.least = min(least, self.enough)


@dataclass(frozen=True, slots=True, eq=False)
class Hold:
    """The worst case of one request in flight."""

    input_tokens: int
    output_tokens: int
    usd: float
    clipped_by: str = ""
    """The limit that lowered the output cap, if one did."""


class Account:
    def __init__(self, quota: Quota, parent: "Account | None" = None) -> None:
        self.chain: tuple[Account, ...] = (self, *(parent.chain if parent else ()))
        self.spent = Usage()
        self._holds: set[Hold] = set()
        self.limit_to(quota)

    def limit_to(self, quota: Quota) -> None:
        asked = given(quota)
        self._budget: Allowance | None = asked.pop("budget", None)
        self.limits = Limits(
            **asked, unpriced_tokens=None if "tokens" in asked else UNPRICED_TOKENS
        )
        self._sets_usd = asked.get("usd") is not None

    def draw_on(self, other: "Account") -> None:
        """Before any spending: share limits with runs outside this one's own tree."""
        if other not in self.chain:
            self.chain += other.chain

    @property
    def budgets(self) -> tuple[Allowance, ...]:
        """Those that this run and its ancestors draw on."""
        return tuple(each._budget for each in reversed(self.chain) if each._budget)

    @property
    def needs_price(self) -> bool:
        """Whether the user set a dollar limit here or above, which a guess must not satisfy."""
        return bool(self.budgets) or any(account._sets_usd for account in self.chain)

    @property
    def default_usd(self) -> float | None:
        """The dollar limit that applies here or above because the user set none."""
        return next(
            (each.limits.usd for each in self.chain if not each._sets_usd and each.limits.usd), None
        )

    @property
    def held(self) -> Usage:
        """The worst case of the requests in flight, here and below."""
        inputs, outputs, usd = 0, 0, 0.0
        for hold in self._holds:
            inputs += hold.input_tokens
            outputs += hold.output_tokens
            usd += hold.usd
        return Usage(
            input_tokens=inputs,
            output_tokens=outputs,
            usd=usd,
            usd_up_to=usd,
            estimated=bool(self._holds),
        )

    def count_replay(self) -> None:
        self._charge(Usage(replayed=1))

    def check_depth(self) -> None:
        for below, account in enumerate(self.chain):
            depth = account.limits.depth
            if depth is not None and below > depth:
                raise exceeded(
                    "depth", f"The limit of {counted(depth, 'level')} of sub-agents was reached."
                )

    def take(self, limit: Literal["tool_calls", "files"]) -> None:
        """Count one tool call or file, or raise if none is left."""
        for account in self.chain:
            most = getattr(account.limits, limit)
            if most is not None and getattr(account.spent, limit) >= most:
                raise account._exceeded(limit, used_up(most, limit))
        self._charge(Usage(files=1) if limit == "files" else Usage(tool_calls=1))

    def reserve(self, input_tokens: int, need: Need, price: Price | None) -> Hold | None:
        """Hold a request's worst case, or return None if it must wait for others to settle."""
        granted, clipped_by = need.most, ""
        must_wait = False
        for account in self.chain:
            account._check_room(input_tokens, need.least, price)
            at_once = 0 if account is self else account.limits.concurrency or _UNLIMITED_CONCURRENCY
            for limit, room in account._output_room(input_tokens, price):
                if room < max(SHARES, 2 * at_once) * need.most:
                    granted = min(granted, need.enough)
                if room < need.enough and account._holds:
                    must_wait = True
                if room < granted:
                    granted, clipped_by = int(room), limit
        if must_wait:
            return None
        granted = max(granted, need.least)  # only rounding can put it below
        usd = worst_cost(price or FREE, input_tokens, granted)
        hold = Hold(input_tokens, granted, usd, clipped_by)
        for account in self.chain:
            account._holds.add(hold)
        self._charge(Usage(requests=1))
        return hold

    def settle(self, hold: Hold, used: Usage) -> None:
        """Swap a hold for what was really used, in full even if that is more."""
        for account in self.chain:
            account._holds.remove(hold)
        self._charge(used)

    def overdrawn(self, *, unpriced: bool) -> QuotaExceeded | None:
        """The error for a server that reported more than a request's worst case allowed."""
        limits, spent = self.limits, self.spent
        cause = "The server counted more than the request allowed, and so passed the limit"
        most = limits.most_tokens(unpriced=unpriced)
        if most is not None and spent.tokens > most:
            return exceeded("tokens", f"{cause}: {spent.tokens:,} of {most:,} tokens.")
        if limits.usd is not None and spent.usd > limits.usd + 1e-12:
            return exceeded("usd", f"{cause}: {dollars(spent.usd)} of {dollars(limits.usd)}.")
        return None

    def _exceeded(self, limit: str, problem: str, needed: float = 0) -> QuotaExceeded:
        error = exceeded(limit, problem, needed)
        if needed:
            spent, most = getattr(self.spent, limit), getattr(self.limits, limit)
            error._is_beyond = not spent or (most is not None and needed - spent > most)
        return error

    def _charge(self, used: Usage) -> None:
        for account in self.chain:
            account.spent += used

    def _check_room(self, input_tokens: int, output_tokens: int, price: Price | None) -> None:
        """Raise if the request would not fit even if every hold settled at nothing."""
        limits, spent = self.limits, self.spent
        # With replayed steps, or a runaway would pay for as many again on every Run All.
        if limits.steps is not None and spent.requests + spent.replayed >= limits.steps:
            raise self._exceeded("steps", used_up(limits.steps, "steps"))
        tokens = input_tokens + output_tokens
        most = limits.most_tokens(unpriced=price is None)
        if most is not None and spent.tokens + tokens > most:
            raise self._exceeded(
                "tokens",
                f"The next request could take {tokens:,} tokens, and "
                f"{max(0, most - spent.tokens):,} of the {most:,} allowed are left.",
                spent.tokens + tokens,
            )
        usd = worst_cost(price or FREE, input_tokens, output_tokens)
        if limits.usd is not None and spent.usd + usd > limits.usd:
            # Or a failing server would look like expensive work.
            bound = round(spent.usd_up_to, 9)
            why = (
                f" The spend includes {dollars(bound)} that your bill may not: a request that is "
                "stopped, breaks off or has no exact price counts at the most that it could cost."
            )
            raise self._exceeded(
                "usd",
                f"The next request could cost {dollars(usd)}, and "
                f"{dollars(max(0, limits.usd - spent.usd))} of the {dollars(limits.usd)} allowed "
                f"is left.{why if bound else ''}",
                spent.usd + usd,
            )

    def _output_room(self, input_tokens: int, price: Price | None) -> Iterator[tuple[str, float]]:
        """By limit, how many output tokens fit beside what is spent and held."""
        if (most := self.limits.most_tokens(unpriced=price is None)) is not None:
            held = sum(hold.input_tokens + hold.output_tokens for hold in self._holds)
            yield "tokens", most - self.spent.tokens - held - input_tokens
        if self.limits.usd is not None and price:
            left = self.limits.usd - self.spent.usd - sum(hold.usd for hold in self._holds)
            left -= worst_cost(price, input_tokens, 0)
            if price.output:
                yield "usd", left * 1e6 / price.output
            elif left < 0 < price.input:
                yield "usd", 0


def limit_above(child: RunRecord, above: Account) -> QuotaExceeded | None:
    """The run's error, if what ran out was not its own limit but one of `above` or beyond."""
    error = child.ending and child.ending.error()
    if not isinstance(error, QuotaExceeded):
        return None
    limit = error.limit
    if limit == "budget":
        return error if above.budgets else None
    field = {"steps": "requests"}.get(limit, limit)
    if not hasattr(child.usage, field):
        return None

    def of(limits: Limits) -> float | None:
        if limit == "tokens":
            return limits.most_tokens(unpriced=child.usage.unpriced)
        return cast(float | None, getattr(limits, limit))

    own = of(child.created.limits)
    for account in above.chain:
        if (most := of(account.limits)) is not None:
            left = most - getattr(account.spent, field)
            if own is None or left <= own - getattr(child.usage, field):
                return error
    return None
