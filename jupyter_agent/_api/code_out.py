"""The code that worked, as a cell."""

from collections.abc import Sequence

from .._core.record import RunRecord


def code_of(records: Sequence[RunRecord]) -> str:
    raise NotImplementedError
