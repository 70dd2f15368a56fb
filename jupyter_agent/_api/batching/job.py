"""A job's attempts: finding the last, and keeping the answers of the next."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..._core.errors import ConfigError, StoreError
from ..run import KNOWN, Run
from ..stored import load_run
from .answers import Answer
from .definition import changed_parts, digest

if TYPE_CHECKING:
    import pandas as pd

    from ..._store.store import SqliteStore

DERIVED = "unnamed-"

_unstored: dict[tuple[object, str, str], Run] = {}
"""The last attempt of each job that the store may not hold in full."""


@dataclass
class Job:
    store: "SqliteStore | None"
    scope: str
    name: str
    answers: dict[str, Answer] = field(default_factory=dict)
    problem: str = ""
    """Why some answer is not in the store."""
    _family: str = ""
    _unsaved: set[str] = field(default_factory=set)

    def last_attempt(self) -> Run | None:
        from ..._store import jobs

        run = _unstored.get((self.store, self.scope, self.name))
        if run and run.id in KNOWN:
            return run
        family = self.store and self.store.read(lambda db: jobs.find(db, self.scope, self.name))
        return load_run(family) if family else None

    def nearest_outline(self, outline: Mapping[str, str]) -> Mapping[str, str] | None:
        """That of the unnamed job which this one looks like an edit of."""
        from ..._store import jobs

        if not (self.store and self.name.startswith(DERIVED)):
            return None
        others = self.store.call(lambda db: jobs.latest_setups(db, self.scope, DERIVED))
        alike = (setup["outline"] for setup in others)
        edits = ((changed_parts(old, outline), old) for old in alike)
        return next((old for parts, old in edits if "prompt" not in parts or len(parts) == 1), None)

    def inherit(self, earlier: Run) -> None:
        if self.store:
            self.answers = read_answers(self.store, earlier._family)
        before: Job | None = getattr(earlier._origin, "job", None)
        if before:
            self._unsaved = set(before._unsaved)
            self.answers |= {key: before.answers[key] for key in self._unsaved}

    def claim(self, run: Run) -> None:
        """From now on, the name leads to this run."""
        from ..._store import jobs
        from ..._store.journal import RunJournal

        self._family = family = run._family
        if self.store and isinstance(journal := run._execution.journal, RunJournal):
            journal.open()
            first = family == run.id
            if not self.store.call(lambda db: jobs.claim(db, self.scope, self.name, family, first)):
                raise ConfigError("Another kernel has just started this job. Leave it to it.")
        else:
            self.store = None
        _unstored[self.store, self.scope, self.name] = run

    def release(self) -> None:
        if self.store and not self._unsaved:
            _unstored.pop((self.store, self.scope, self.name), None)

    def keep(self, key: str, answer: Answer) -> "asyncio.Future[None]":
        """Done once it is on disk. One that could not be written goes again with the next."""
        from ..._store import jobs

        self.answers[key] = answer
        self._unsaved.add(key)
        loop = asyncio.get_running_loop()
        saved: asyncio.Future[None] = loop.create_future()
        if self.store is None:
            saved.set_result(None)
            return saved
        again = [
            each for each, _ in zip(self._unsaved, range(100 * bool(self.problem)), strict=False)
        ]
        kept = {each: self.answers[each] for each in (key, *again)}
        texts = {each: value.to_json() for each, value in kept.items()}

        def written(error: BaseException | None) -> None:
            if error:
                self.problem = f"Answers are not being saved. {error}"
            else:
                self._unsaved -= {each for each in kept if self.answers[each] is kept[each]}
                self.problem = self.problem if self._unsaved else ""
            if not saved.done():
                saved.set_result(None)

        asked = self.store.submit(lambda db: jobs.keep(db, self._family, texts))
        asked.add_done_callback(lambda done: loop.call_soon_threadsafe(written, done.exception()))
        return saved

    def keep_layout(self, layout: "Layout") -> None:
        from ..._store import jobs

        if self.store:
            self.store.submit(lambda db: jobs.keep(db, self._family, {layout.id: layout.to_json()}))


@dataclass(frozen=True)
class Layout:
    """Which prompt each row of an attempt's table had."""

    id: str
    index: "pd.Index[Any]"
    keys: Sequence[str]

    @classmethod
    def of(cls, index: "pd.Index[Any]", keys: Sequence[str]) -> "Layout":
        return cls(f"rows:{digest([index.tolist(), keys])}", index, keys)

    def to_json(self) -> str:
        index = self.index
        fields = {"labels": index.tolist(), "names": index.names, "dtype": str(index.dtype)}
        return json.dumps(fields | {"keys": self.keys}, default=str)

    @classmethod
    def read(cls, store: "SqliteStore", family: str, layout_id: str) -> "Layout":
        import pandas as pd

        from ..._store import jobs

        text = store.call(lambda db: jobs.read_one(db, family, layout_id))
        if text is None:
            return cls(layout_id, pd.RangeIndex(0), [])
        fields = json.loads(text)
        labels, names = fields["labels"], fields["names"]
        if len(names) > 1:
            index: pd.Index[Any] = pd.MultiIndex.from_tuples(map(tuple, labels), names=names)
        else:
            dtype = fields["dtype"] if fields["dtype"].startswith("datetime") else None
            index = pd.Index(labels, name=names[0], dtype=dtype)
        return cls(layout_id, index, fields["keys"])


def read_answers(store: "SqliteStore", family: str) -> dict[str, Answer]:
    from ..._store import jobs

    try:
        return store.call(
            lambda db: {key: Answer.from_json(text) for key, text in jobs.read_all(db, family)}
        )
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(
            f"The answers of job {family} are damaged in the store ({error}). Give the job "
            f"another name, or delete it with delete_run({family!r})."
        ) from error
