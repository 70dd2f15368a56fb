"""The limits that a user asks for, and the ones that a run gets."""

import enum
import math
import numbers
from dataclasses import dataclass
from typing import Any, Literal

from .errors import ConfigError
from .text import advice, argument


class _Unset(enum.Enum):
    UNSET = enum.auto()

    def __repr__(self) -> str:
        return "<default>"


UNSET = _Unset.UNSET
UNPRICED_TOKENS = 500_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """A quota with its defaults filled in. `None` is no limit."""

    steps: int | None = 25
    tool_calls: int | None = 100
    tokens: int | None = None
    usd: float | None = 1.0
    seconds: float | None = 900.0
    concurrency: int | None = 4
    depth: int | None = 3
    files: int | None = 100
    unpriced_tokens: int | None = None
    """Where `tokens` is not set, this stands in for dollars that cannot be counted."""

    def most_tokens(self, *, unpriced: bool) -> int | None:
        return self.unpriced_tokens if unpriced and self.tokens is None else self.tokens


@dataclass(frozen=True)
class Allowance:
    """The terms of a `Budget`."""

    name: str
    usd: float
    per: Literal["day", "week", "month"] | None = "day"


@dataclass(frozen=True, kw_only=True, repr=False)
class Quota:
    """Limits on one run with all its descendants.

    An unset field takes its default when the run starts, and `None` lifts a limit.

    Args:
        steps: Model requests, retries included (25).
        tool_calls: Tool calls (100).
        tokens: Input and output tokens together (no limit, or 500,000 if the price is unknown).
        usd: Dollars (1).
        seconds: Time, without the time spent waiting for a person (900).
        concurrency: Model requests and tools that execute at once (4).
        depth: Levels of sub-agents (3).
        files: Files read (100).
        budget: A `Budget` that the run draws on as well (none).
    """

    steps: int | _Unset | None = UNSET
    tool_calls: int | _Unset | None = UNSET
    tokens: int | _Unset | None = UNSET
    usd: float | _Unset | None = UNSET
    seconds: float | _Unset | None = UNSET
    concurrency: int | _Unset | None = UNSET
    depth: int | _Unset | None = UNSET
    files: int | _Unset | None = UNSET
    budget: Allowance | _Unset | None = UNSET

    def __post_init__(self) -> None:
        for name, value in given(self).items():
            if value is not None:
                object.__setattr__(self, name, _checked(name, value))

    def __repr__(self) -> str:
        return f"Quota({', '.join(f'{name}={value!r}' for name, value in given(self).items())})"


def _checked(name: str, value: Any) -> Any:
    if name == "budget":
        if not isinstance(value, Allowance):
            raise ConfigError(f'Quota(budget={value!r}) needs a Budget, as in Budget("team", 5).')
        return value
    whole = name not in ("usd", "seconds")
    least = 1 if name == "concurrency" else 0
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not least <= value < math.inf or (whole and value != int(value)):
        kind = "a whole number" if whole else "a number"
        raise ConfigError(
            f"{argument('Quota', name, value)} is not a limit. "
            f"Give {kind} of at least {least}, or {advice('None', 'none')} for no limit."
        )
    return int(value) if whole else float(value)


def given(quota: Quota) -> dict[str, Any]:
    """The fields that the user set."""
    values = ((name, getattr(quota, name)) for name in quota.__dataclass_fields__)
    return {name: value for name, value in values if value is not UNSET}


def overlay(base: Quota, top: Quota | None) -> Quota:
    return base if top is None else Quota(**given(base) | given(top))
