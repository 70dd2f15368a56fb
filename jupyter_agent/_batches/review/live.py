"""The review of an attempt that this process has run, and so has the table of."""

import asyncio
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..._core.commands import Question
from ..._core.errors import ConfigError, RunCancelled
from ..._core.text import counted, one_line
from ..._reach.digests import digest
from ..._runs.host import current_host
from ..._runtime.model.output import OutputType
from ..._runtime.run.execution import Execution
from ..._store.scopes.corrections import Topic
from ..._values.secrets import scrub
from ..answers import PENDING, Answer
from ..job import Job
from ..layout import Layout
from ..output import Form
from ..rows import Rows
from .checks import Checks
from .corrections import Corrections
from .held import Held
from .results import Results, key_of

_MOST_OFFERED = 4


def topic_of(name: str | None, template: str, outline: Mapping[str, str]) -> Topic:
    wording = digest([outline["prompt"], outline["instructions"]])
    return Topic(name or "", wording, outline["output schema"], one_line(scrub(template), 300))


class Review(Results):
    def __init__(
        self,
        job: Job,
        topic: Topic,
        kind: OutputType | None,
        form: Form,
        rows: Rows,
        whole: Layout,
        sample: tuple[Layout, Sequence[int]],
        choice: bool | None,
    ) -> None:
        """`sample` has the attempt's rows and their places. `choice` is that of `corrections=`."""
        super().__init__(form, sample[0], job.answers, {}, is_sample=sample[0] is not whole)
        self._job, self._topic, self._rows, self._whole = job, topic, rows, whole
        self._places, self._checks = sample[1], Checks(kind)
        self._listeners: dict[Callable[[], object], None] = {}
        self._held = Held()
        self._was_clicked = self._has_ended = False
        self._next: Review | None = None
        self._corrections: Corrections | None = None
        self.doubts: list[tuple[Topic, list[str]]] = []
        if choice is not False:
            known = (job.store, topic, rows, whole.keys, self._checks)
            self._corrections = found = Corrections(*known, is_new_here=not job.first_id)
            self.applied, found.on_change = found.applied, self._changed
            self.doubts = found.in_doubt()
            if choice and self.doubts:
                found.decide([self.doubts[0][0]], are_same=True)
                self.doubts = []
        rows.identities.release_table()

    # The attempt's life

    def begin(self, clicked: "Review | None") -> None:
        """`clicked` is that of the run which a click has taken on, and which people still hold."""
        if clicked:
            clicked._next, self._held, clicked._held = self, clicked._held, Held()
        self._keep()
        self.record()
        self._was_clicked = clicked is not None

    async def end(self) -> None:
        self._has_ended = True
        if self._was_clicked:
            await asyncio.to_thread(self._refresh)

    def record(self) -> None:
        if self._corrections:
            self._corrections.adopt()

    async def settle(self, run: Execution) -> bool:
        """An edited prompt and another question look alike. Says whether answers have changed."""
        before = self.revision
        if self._corrections and self.doubts:
            await self._ask(run, self._corrections, self.doubts[:_MOST_OFFERED])
        for note in self._notes():
            run.note(note)
            if not current_host().shows_cards:
                print(note, file=sys.stderr)
        self.doubts = []
        return self.revision != before

    async def _ask(
        self, run: Execution, found: Corrections, doubts: list[tuple[Topic, list[str]]]
    ) -> None:
        if not run.inherited.can_ask:
            topic, keys = doubts[0]
            if self._topic.name or all(self.answer(key).status == "succeeded" for key in keys):
                return
            raise ConfigError(
                f"{_made_under(topic, keys)}, which may or may not be the same question.",
                fix="Give batch(..., corrections=True) if it is, or a name= if it is not.",
            )
        if len(doubts) == 1:
            message = f"{_made_under(*doubts[0])}. Is this job the same question?"
            choices = ["Yes, use the corrections", "No, it is another question"]
        else:
            message = "You corrected these rows for other jobs. Is one the same question as this?"
            offers = (f"{_called(t, 60)} ({counted(len(k), 'correction')})" for t, k in doubts)
            choices = [*offers, "None of them"]
        asked = Question(call_id="", tool="", kind="choice", message=message, choices=(*choices,))
        if (choice := asked.chosen(await run.ask(asked))) is None:
            raise RunCancelled("Stopped, since the corrections were neither used nor left.")

        def decide() -> None:
            found.decide([topic for topic, _ in doubts[choice : choice + 1]], are_same=True)
            found.decide([topic for topic, _ in found.in_doubt()], are_same=False)

        await asyncio.to_thread(decide)
        self.doubts = []

    def _notes(self) -> Iterable[str]:
        if self.doubts and not self._topic.name:
            yield f"{_made_under(*self.doubts[0])}. Give corrections=True to use them here."
        if unfit := self._corrections and self._corrections.unfit:
            yield (
                f"The output type no longer takes the correction of {counted(unfit, 'row')}. It "
                "stays stored, and the model's answer is shown."
            )

    def done(self) -> Mapping[str, Answer]:
        """A pilot measures the model, and would flatter it if it left the corrected rows out."""
        return self._models if self._is_sample else self.answers()

    def done_with(self, key: str) -> Answer:
        return self._models.get(key, PENDING) if self._is_sample else self.answer(key)

    def output(self, attrs: Mapping[str, Any]) -> Any:
        return self._next.output(attrs) if self._next else self._held.give(self.render(attrs))

    def _refresh(self) -> None:
        self._held.refresh(self.render({}))

    def _changed(self) -> None:
        assert self._corrections
        self.applied = self._corrections.applied
        self.revision += 1
        self._keep()
        self._refresh()
        for listener in list(self._listeners):
            listener()

    def _keep(self) -> None:
        applied = self.applied
        self._job.write(key_of(self._whole.id), lambda: json.dumps(applied))

    # From code, by the labels of the whole table

    def correct_rows(self, values: Any) -> None:
        if hasattr(values, "columns") or not hasattr(values, "items"):
            raise ConfigError(
                'correct() takes a dict from rows to answers, as in {7: "bad"}, or a Series. For '
                'a DataFrame, give table.to_dict("index").'
            )
        self._correct({self._place_of(label): value for label, value in values.items()})

    def uncorrect_rows(self, labels: Iterable[Any]) -> None:
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise ConfigError(f"uncorrect() takes a list of rows, as in [{labels!r}].")
        self._take_back([self._place_of(label) for label in labels])

    def _place_of(self, label: Any) -> int:
        places = self._rows.identities.labelled(label)
        if not places:
            by = "its position from 0" if isinstance(self._rows.index, range) else "its index label"
            raise ConfigError(f"The table has no row {one_line(repr(label), 60)}. Give {by}.")
        if len({self._whole.keys[place] for place in places}) > 1:
            raise ConfigError(
                f"{len(places):,} rows have the label {label!r}. Correct it on the card, or run "
                "the job on table.reset_index(), which costs nothing."
            )
        return places[0]

    def _correct(self, values: Mapping[int, Any]) -> None:
        outputs: dict[int, Any] = {}
        first: dict[str, int] = {}
        for place, value in values.items():
            key, label = self._whole.keys[place], one_line(str(self._rows.label(place)), 60)
            before = self.applied.get(key) if self.fields else None
            outputs[place] = self._checks.cells(value, self.answer(key).output or before, label)
            if outputs[other := first.setdefault(key, place)] != outputs[place]:
                raise ConfigError(
                    f"Rows {self._rows.label(other)} and {label} have the same prompt, and so "
                    "share one answer. Give them the same correction. Nothing was changed."
                )
        self._open().make(outputs)

    def _take_back(self, places: Sequence[int]) -> None:
        keys, applied = self._whole.keys, self.applied
        made = {place: applied[keys[place]] for place in places if keys[place] in applied}
        self._open().make(made, take_back=True)

    def _open(self) -> Corrections:
        if self._corrections is None:
            raise ConfigError("This job has corrections=False. Leave that out to correct it.")
        return self._corrections

    # For the card, by places in the attempt's output

    @property
    def schema(self) -> Mapping[str, Any] | None:
        return self._checks.schema if self._corrections else None

    def _cells(self, place: int) -> str:
        return self._rows.in_full(self._places[place])

    def correct(self, place: int, value: Any) -> None:
        self._key(place)
        self._correct({self._places[place]: value})

    def take_back(self, place: int) -> None:
        self._key(place)
        self._take_back([self._places[place]])

    def listen(self, callback: Callable[[], object]) -> Callable[[], None]:
        self._listeners[callback] = None
        return lambda: self._listeners.pop(callback, None)


def _called(topic: Topic, most: int) -> str:
    return f"the job “{topic.name}”" if topic.name else f"“{one_line(topic.prompt, most)}”"


def _made_under(topic: Topic, keys: Sequence[str]) -> str:
    return f"You corrected {counted(len(keys), 'row')} of this table for {_called(topic, 200)}"
