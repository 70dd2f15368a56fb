"""What each prompt of a job has come to."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from .._core.usage import Usage


class Answer(NamedTuple):
    status: Literal["pending", "succeeded", "failed"] = "pending"
    output: Any = None
    """JSON data, so that a row reads the same before and after a restart."""
    error: str | None = None
    usd: float = 0.0
    """Over all attempts."""
    seconds: float = 0.0
    items: Sequence[Any] = ()
    """Of an unfinished row whose tools have run, which goes on from them."""
    usd_up_to: float = 0.0
    saved_usd: float | None = None
    """What it cost whoever paid, if this job took it from another or from a recording."""
    basis: str = ""
    """The id of what it rests on outside the job's definition. Up to store format 3, none."""
    pack: int = 1
    """How many rows were in the request that answered it."""
    parts: int = 0
    """In how many its documents were read, if they did not fit whole."""
    notes: Mapping[str, str] = {}
    """Of an unfinished row, on the parts that have been read."""
    trials: Mapping[str, Mapping[str, Any]] = {}
    """By the size of pack, the answers that pilots got to compare. `usd` includes their cost."""
    pack_usd: float = 0.0
    """What the request that answered it would have cost with no rows, if that was a pack."""

    @property
    def has_work(self) -> bool:
        """Whether asking afresh would pay for something again."""
        return self.status == "succeeded" or bool(self.items or self.notes)

    @property
    def price(self) -> float:
        if self.saved_usd is not None:
            return self.saved_usd
        return max(0.0, self.usd - float(sum(each["usd"] for each in self.trials.values())))

    def taken(self, before: "Answer") -> "Answer":
        """As the answer of a job that did not pay for it, and had got as far as `before`."""
        return self._replace(saved_usd=self.price).paid(before, Usage())

    def paid(self, before: "Answer", spent: Usage) -> "Answer":
        """With the cost of the earlier attempts and of this one."""
        return self._replace(
            usd=before.usd + spent.usd,
            usd_up_to=before.usd_up_to + spent.usd_up_to,
            trials=self.trials or before.trials,
        )

    def as_trial(self) -> dict[str, Any]:
        names = ("status", "output", "error", "usd", "seconds", "pack", "pack_usd")
        return {name: getattr(self, name) for name in names}

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str) -> "Answer":
        fields = json.loads(text)
        return cls(**fields | {"items": fields["items"] or ()})


class Corrected(Answer):
    """A person's answer in place of the model's. It is never stored as the model's."""

    __slots__ = ()


PENDING = Answer()
