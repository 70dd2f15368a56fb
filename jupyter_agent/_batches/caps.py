"""A job's limits count all its attempts, so one that was raised has to stay raised."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._core.quota import Limits, Quota, given, overlay

_SPENT = ("usd", "tokens", "steps", "tool_calls", "seconds", "files")

Amounts = Mapping[str, Any]


@dataclass(frozen=True)
class Caps:
    of_job: Amounts = field(default_factory=dict)
    """As `batch(quota=)` has them."""
    of_call: Amounts = field(default_factory=dict)
    """As `run(quota=)` has them."""
    in_force: Amounts = field(default_factory=dict)


def amounts(quota: Quota | None) -> Amounts:
    return {name: each for name, each in given(quota or Quota()).items() if name in _SPENT}


def still_raised(asked: Quota, now: Caps, last: Caps) -> Quota:
    """A number that the code did not have last time counts, also if it is lower."""
    raised = {}
    for name, before in last.in_force.items():
        new, old = (now.of_call, last.of_call) if name in now.of_call else (now.of_job, last.of_job)
        is_restated = new.get(name, "unset") == old.get(name, "unset")
        limit = given(asked).get(name, Limits().usd if name == "usd" else None)
        if is_restated and before is not None and limit is not None and before > limit:
            raised[name] = before
    return overlay(asked, Quota(**raised))
