"""A stored allowance."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._core.errors import check_rules
from .._core.quota import Allowance, Quota, given
from .._values.secrets import refuse_key
from .open_store import require_store


@dataclass(frozen=True)
class Budget(Allowance):
    """Dollars that many runs, kernels and processes draw on: `Quota(budget=Budget("team", 5))`.

    Args:
        name: Budgets of one name, in one store, share their spend.
        usd: The most that may be spent in a period.
        per: "day", "week" (from Monday) or "month", all in UTC, or None for no renewal.
    """

    def __post_init__(self) -> None:
        is_number = isinstance(self.usd, numbers.Real) and not isinstance(self.usd, bool)
        rules = {
            "name": (isinstance(self.name, str) and self.name.isprintable() and self.name, "text"),
            "usd": (is_number and 0 <= self.usd < math.inf, "dollars, as a number of at least 0"),
            "per": (self.per in ("day", "week", "month", None), '"day", "week", "month" or None'),
        }
        check_rules(rules, lambda name: f"Budget({name}={getattr(self, name)!r})")
        refuse_key(self.name, "budget")
        object.__setattr__(self, "usd", float(self.usd))

    @property
    def spent(self) -> float:
        """Dollars so far in this period, without the requests in flight."""
        from .._store.budgets import spent

        return require_store("A Budget").read(lambda db: spent(db, self))

    @property
    def left(self) -> float:
        """Dollars that remain in this period."""
        return max(0.0, self.usd - self.spent)


def quota_to_json(quota: Quota) -> dict[str, Any]:
    fields = given(quota)
    return (
        fields | {"budget": dataclasses.asdict(fields["budget"])}
        if fields.get("budget")
        else fields
    )


def quota_from_json(fields: Mapping[str, Any]) -> Quota:
    budget = {"budget": Budget(**fields["budget"])} if fields.get("budget") else {}
    return Quota(**{**fields, **budget})
