"""An attempt's rows with their corrections, for its card and its output."""

import functools
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..._core.errors import ConfigError
from ..._core.ports import ResultRow
from ..._core.text import clip, one_line
from ..._store.scopes import jobs
from ..._store.store import SqliteStore
from ..._values.copies import scrub_data
from ..._values.secrets import scrub
from ..answers import PENDING, Answer, Corrected
from ..layout import Layout
from ..output import Form, as_frame


def key_of(layout_id: str) -> str:
    """Under which a job keeps the corrections of a table, for `load_run`, which has no cells."""
    return f"rows:corrected.{layout_id}"


def read_applied(store: SqliteStore, first_id: str, layout_id: str) -> dict[str, Any]:
    text = store.read(lambda db: jobs.read_one(db, first_id, key_of(layout_id)))
    return dict(json.loads(text or "{}"))


class Results:
    """Implements the port of that name, for a run that can only be read."""

    revision = 0
    _has_ended = True
    _places_at: tuple[int, Mapping[str, Sequence[int]]] = (-1, {})
    """With its revision. Once the attempt has ended, only a correction changes them."""

    def __init__(
        self,
        form: Form,
        layout: Layout,
        answers: Mapping[str, Answer],
        applied: Mapping[str, Any],
        *,
        is_sample: bool,
    ) -> None:
        self._form, self._layout, self._models, self.applied = form, layout, answers, applied
        self.fields, self._is_sample = form.fields, is_sample

    @property
    def schema(self) -> Mapping[str, Any] | None:
        return None

    def answer(self, key: str) -> Answer:
        answer = self._models.get(key, PENDING)
        if key not in (applied := self.applied):
            return answer
        output = applied[key]
        if self.fields and len(output) < len(self.fields):  # the type has gained a field
            if answer.status != "succeeded":
                return answer
            output = answer.output | output
        return Corrected(*answer._replace(status="succeeded", output=output, error=None))

    def answers(self) -> dict[str, Answer]:
        """As they are now."""
        return {**self._models} | {key: self.answer(key) for key in self.applied}

    def render(self, attrs: Mapping[str, Any]) -> Callable[[], Any]:
        """What makes the output as it is now, whenever it is called."""
        table = (self._form, self._layout, self.answers())
        return functools.partial(as_frame, *table, is_sample=self._is_sample, attrs=attrs)

    def output(self, attrs: Mapping[str, Any]) -> Any:
        return self.render(attrs)()

    def has_rows_left(self) -> bool:
        return bool(self.places()["failed"] or self.places()["pending"])

    def places(self) -> Mapping[str, Sequence[int]]:
        revision, keys = self.revision, self._layout.keys
        if self._places_at[0] == revision and self._has_ended:
            return self._places_at[1]
        has_ended, answers = self._has_ended, self.answers()
        found: dict[str, Any] = {
            each: [] for each in ("pending", "succeeded", "failed", "corrected")
        }
        for place, key in enumerate(keys):
            answer = answers.get(key, PENDING)
            found["corrected" if type(answer) is Corrected else answer.status].append(place)
        found["all"] = range(len(keys))
        self._places_at = (revision if has_ended else -1, found)
        return found

    def reasons(self, most: int) -> Sequence[tuple[str, int]]:
        keys = self._layout.keys
        errors = Counter(self._models[keys[place]].error or "" for place in self.places()["failed"])
        return [(one_line(scrub(error)), count) for error, count in errors.most_common(most)]

    def row(self, place: int, characters: int) -> ResultRow:
        key = self._key(place)
        answer, model = self.answer(key), self._models.get(key, PENDING)
        is_corrected = isinstance(answer, Corrected)
        return ResultRow(
            place=place,
            label=scrub(self._label(place)),
            cells=clip(scrub(self._cells(place)), characters),
            status="corrected" if is_corrected else answer.status,
            output=scrub_data(answer.output),
            error=scrub(model.error or "") if model.status == "failed" else "",
            replaced=(scrub_data(model.output),) * (is_corrected and model.status == "succeeded"),
        )

    def _key(self, place: int) -> str:
        if not 0 <= place < len(self._layout.keys):
            raise ConfigError("The table has no such row.")
        return self._layout.keys[place]

    def _label(self, place: int) -> str:
        index = self._layout.index
        return str(index[[place]].tolist()[0] if hasattr(index, "tolist") else index[place])

    def _cells(self, place: int) -> str:
        return ""

    def correct(self, place: int, value: Any) -> None:
        raise ConfigError("This run is from the store. Run its job again to correct it.")

    def take_back(self, place: int) -> None:
        self.correct(place, None)

    def listen(self, callback: Callable[[], object]) -> Callable[[], None]:
        return lambda: None
