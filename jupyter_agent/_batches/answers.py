"""What each prompt of a job has come to, and the table that people get."""

import copy
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .._core.usage import Usage

if TYPE_CHECKING:
    import pandas as pd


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

    @property
    def price(self) -> float:
        return self.usd if self.saved_usd is None else self.saved_usd

    def taken(self, before: "Answer") -> "Answer":
        """As the answer of a job that did not pay for it, and had got as far as `before`."""
        return self._replace(saved_usd=self.price).paid(before, Usage())

    def paid(self, before: "Answer", spent: Usage) -> "Answer":
        """With the cost of the earlier attempts and of this one."""
        return self._replace(
            usd=before.usd + spent.usd, usd_up_to=before.usd_up_to + spent.usd_up_to
        )

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str) -> "Answer":
        fields = json.loads(text)
        return cls(**fields | {"items": fields["items"] or ()})


PENDING = Answer()


def as_frame(
    index: "pd.Index[Any]",
    keys: Sequence[str],
    answers: Mapping[str, Answer],
    fields: Sequence[str] | None,
) -> "pd.DataFrame":
    """`fields` is None where an answer is one value."""
    import pandas as pd

    found = [answers.get(key, PENDING) for key in keys]
    outputs = [answer.output for answer in found]
    columns: dict[str, Any] = {"output": _column(outputs)} if fields is None else {}
    for name in fields or ():
        columns[name] = _column([each.get(name) if each else None for each in outputs])
    # Rows that share a prompt were paid for once, so the column sums to what was spent.
    repeats = pd.Index(keys).duplicated()
    table = pd.DataFrame(
        columns
        | {
            "_status": pd.Series([answer.status for answer in found], dtype=str),
            "_error": pd.Series([answer.error for answer in found], dtype=object),
            "_usd": pd.Series([answer.usd for answer in found], dtype=float).mask(repeats, 0.0),
        }
    )
    if any(bounds := [min(answer.usd_up_to, answer.usd) for answer in found]):
        table["_usd_up_to"] = pd.Series(bounds, dtype=float).mask(repeats, 0.0)
    return table.set_axis(index)


def _column(values: list[Any]) -> "pd.Series[Any]":
    """A missing row must not turn whole numbers into floats, or booleans into objects."""
    import pandas as pd

    kinds = set(map(type, values))
    if kinds == {bool, type(None)}:
        return pd.Series(values, dtype="boolean")
    if kinds == {int, type(None)}:
        fits = all(value is None or abs(value) < 2**63 for value in values)
        return pd.Series(values, dtype="Int64" if fits else object)
    if kinds & {list, dict}:  # an edit to one cell must reach no other, and no later read
        return pd.Series([copy.deepcopy(value) for value in values], dtype=object)
    return pd.Series(values, dtype=None if values else object)
