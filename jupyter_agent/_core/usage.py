"""What was used, and what it costs."""

import math
from dataclasses import dataclass

from .errors import ConfigError
from .text import dollars


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Totals for a run and its descendants. `input_tokens` includes the cached ones."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    tool_calls: int = 0
    files: int = 0
    replayed: int = 0
    """Replies that came from the store, which are no requests and cost nothing."""
    estimated: bool = False
    """Some reply came with no usage, and was charged its whole reservation."""
    unpriced: bool = False
    """Some model had no known price, so `usd` leaves it out."""
    usd_up_to: float = 0.0
    """The part of `usd` that is only an upper bound, since the usage or the price was not known."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            usd=self.usd + other.usd,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            tool_calls=self.tool_calls + other.tool_calls,
            files=self.files + other.files,
            replayed=self.replayed + other.replayed,
            estimated=self.estimated or other.estimated,
            unpriced=self.unpriced or other.unpriced,
            usd_up_to=self.usd_up_to + other.usd_up_to,
        )


def spend_in_words(usage: Usage) -> str:
    """As in "$0.11 + up to $0.41"."""
    # Rounded, since sums of floats leave crumbs.
    known, bound = round(usage.usd - usage.usd_up_to, 9), round(usage.usd_up_to, 9)
    part = "+" * usage.unpriced  # where a model has no known price, the sum is only a part
    if not bound:
        return "no price" if usage.unpriced and not known else f"{dollars(known)}{part}"
    up_to = f"up to {dollars(bound)}{part}"
    return f"{dollars(known)} + {up_to}" if known > 0 else up_to


@dataclass(frozen=True, slots=True)
class Price:
    """USD per million tokens.

    Unless given, cached tokens cost as much as other input, and Claude's cache writes 25% more.
    """

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        for rate in (self.input, self.output, self.cache_read or 0, self.cache_write or 0):
            if not isinstance(rate, int | float) or not 0 <= rate < math.inf:
                raise ConfigError(
                    f"Price got {rate!r}. Give dollars per million tokens, as in Price(3, 15)."
                )


@dataclass(frozen=True, slots=True)
class Ceiling(Price):
    """Rates that the real ones, which are not known, should not pass."""

    why: str = ""
    """A line for the card."""


FREE = Price(0, 0)


def cost(price: Price, input_tokens: int, output_tokens: int, read: int, written: int) -> float:
    return (
        max(0, input_tokens - read - written) * price.input
        + read * (price.input if price.cache_read is None else price.cache_read)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + output_tokens * price.output
    ) / 1e6


def worst_cost(price: Price, input_tokens: int, output_tokens: int) -> float:
    rate = max(price.input, price.cache_read or 0, price.cache_write or 0)
    return (input_tokens * rate + output_tokens * price.output) / 1e6
