"""What an attempt shows of its job, whether it is live or has been read from the store."""

import functools
from collections.abc import Mapping
from typing import Any

from .._runs.budget import quota_from_json
from .._runs.work import Work
from .._runtime.run.execution import Execution
from .._store.runs import Stored
from .._store.store import SqliteStore
from .answers import Answer
from .caps import Caps, amounts
from .job import read_answers
from .layout import Layout
from .output import Form
from .pilot.sample import as_attrs
from .review.results import Results, read_applied


class TableWork(Work):
    """What a live attempt and a stored one have in common."""

    kind = "batch"
    first_id: str
    answers: Mapping[str, Answer]
    outline: Mapping[str, str]
    form: Form
    layout: Layout
    whole: Layout
    """The same as `layout`, unless this is a pilot."""
    is_pilot: bool
    caps: Caps
    review: Results

    def output(self, run: Execution) -> Any:
        standing = run.record.standing
        return self.review.output(as_attrs(standing.pilot if standing else None))


class StoredBatchWork(TableWork):
    """Its table has the job's answers as they are now."""

    def __init__(self, stored: Stored, store: SqliteStore) -> None:
        self._store, self._setup, self.first_id = store, stored.setup, stored.setup["first"]
        setup = stored.setup
        self.outline, self.is_pilot = setup["outline"], setup.get("pilot", False)
        self.caps = Caps(
            **setup.get("caps", {"in_force": amounts(quota_from_json(setup["asked"]))})
        )
        self.form = Form(setup["fields"], setup.get("library", "pandas"), setup.get("schema", {}))

    @property
    def answers(self) -> Mapping[str, Answer]:  # type: ignore[override]
        return read_answers(self._store, self.first_id)

    @property
    def review(self) -> Results:  # type: ignore[override]
        return Results(
            self.form, self.layout, self.answers, self._applied(), is_sample=self.is_pilot
        )

    @property
    def row_results(self) -> Results | None:
        """Without corrections, the card's own last rows are right, and have their cells too."""
        return self.review if self._applied() else None

    def _applied(self) -> Mapping[str, Any]:
        return read_applied(self._store, self.first_id, self._setup["whole"])

    @functools.cached_property
    def layout(self) -> Layout:  # type: ignore[override]
        return Layout.read(self._store, self.first_id, self._setup["layout"], self.form.library)

    @functools.cached_property
    def whole(self) -> Layout:  # type: ignore[override]
        return Layout.read(self._store, self.first_id, self._setup["whole"], self.form.library)
