"""A job's attempts: finding the last, and keeping the answers of the next."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.errors import ConfigError, StoreError
from .._reach.digests import digest
from .._runs.history import load_run
from .._runs.registry import RUNS
from .._runs.run import Run
from .._runtime import forks
from .._store.journal import RunJournal
from .._store.scopes import jobs
from .._store.store import SqliteStore
from .answers import Answer
from .definition import changed_parts
from .grounds.basis import Basis, Drift
from .layout import Layout

DERIVED = "unnamed-"
_BASIS, _DRIFT = "rows:basis", "rows:drift"

_unstored: dict[tuple[object, str, str], Run] = forks.own({})
"""The last attempt of each job that is going, or that the store does not hold."""


def variant(question: str, number: int) -> str:
    """The key of one of a question's answers. It gets another when their grounds have changed."""
    return f"{question}.{number}" if number else question


def question_of(key: str) -> str:
    return key.partition(".")[0]


@dataclass
class Job:
    store: SqliteStore | None
    scope: str
    name: str
    source: str | None = None
    """Who answers it, if other jobs may take its answers."""
    answers: dict[str, Answer] = field(default_factory=dict)
    first_id: str = ""
    """Of its first attempt, under which the answers are stored."""
    bases: dict[str, Basis] = field(default_factory=dict)
    drift: Drift = field(default_factory=dict)
    _is_stored: bool = False
    _stored_bases: set[str] = field(default_factory=set)

    def last_attempt(self) -> Run | None:
        run = _unstored.get((self.store, self.scope, self.name))
        if run and RUNS.get(run.id):
            return run
        first_id = self.store and self.store.read(lambda db: jobs.find(db, self.scope, self.name))
        return load_run(first_id) if first_id else None

    def nearest_outline(self, outline: Mapping[str, str]) -> Mapping[str, str] | None:
        """That of the unnamed job which this one looks like an edit of."""
        if not (self.store and self.name.startswith(DERIVED)):
            return None
        others = self.store.read(lambda db: jobs.latest_setups(db, self.scope, DERIVED))
        alike = (setup["outline"] for setup in others)
        edits = ((changed_parts(old, outline), old) for old in alike)
        return next((old for parts, old in edits if "prompt" not in parts or len(parts) == 1), None)

    def inherit(self, first_id: str, before: "Job | None") -> None:
        """`before` is the last attempt's, if that was in this process."""
        self.first_id = first_id
        if self.store:
            self.answers = read_answers(self.store, first_id)
            self._read_grounds(self.store, first_id)
        if before:  # the store may not have taken them all yet
            self.answers |= before.answers
            self.bases |= before.bases
            self.drift = {**self.drift, **before.drift}

    def answers_of(self, first_id: str, questions: Sequence[str]) -> Mapping[str, Answer]:
        """This job's or another's, whose bases it then knows."""
        if first_id == self.first_id or not self.store:
            return self.answers
        if texts := self.store.read(lambda db: jobs.read_some(db, first_id, questions)):
            self._read_grounds(self.store, first_id)
        return {key: Answer.from_json(text) for key, text in texts.items()}

    def _read_grounds(self, store: SqliteStore, first_id: str) -> None:
        texts = store.read(lambda db: jobs.read_some(db, first_id, [_BASIS, _DRIFT]))
        self.drift = {**json.loads(texts.pop(_DRIFT, "{}")), **self.drift}
        self.bases |= {key.partition(".")[2]: json.loads(text) for key, text in texts.items()}

    def resting_on(self, basis: Basis) -> str:
        """Its id, for an answer."""
        self.bases.setdefault(basis_id := digest(basis), basis)
        return basis_id

    def find_elsewhere(self, keys: Sequence[str]) -> list[tuple[str, Answer]]:
        """What other jobs have paid for."""
        if not (self.store and (source := self.source) and keys):
            return []
        own = {question_of(key): key for key in keys}
        texts = self.store.read(lambda db: jobs.read_shared(db, list(own), source, self.scope))
        return [(own[question], Answer.from_json(text)) for question, text in texts.items()]

    def claim(self, run: Run) -> None:
        """From now on, the name leads to this run."""
        is_new, self.first_id = not self.first_id, self.first_id or run.id
        if self.store and isinstance(journal := run._execution.journal, RunJournal):
            journal.open()
            claim = (self.scope, self.name, self.first_id, is_new)
            if not self.store.call(lambda db: jobs.claim(db, *claim)):
                raise ConfigError("Another kernel has just started this job. Leave it to it.")
            self._is_stored = True
        _unstored[self.store, self.scope, self.name] = run

    def release(self) -> None:
        if self._is_stored:
            _unstored.pop((self.store, self.scope, self.name), None)

    def forget(self) -> None:
        self._is_stored = False

    def keep(self, key: str, answer: Answer) -> None:
        self.answers[key] = answer
        if self.store and self._is_stored:
            self._keep_basis(answer.basis)
            has_paid = answer.status == "succeeded" and answer.saved_usd is None
            text, source = answer.to_json(), self.source if has_paid else None
            self.store.write(lambda db: jobs.keep(db, self.first_id, key, text, source))

    def keep_unpaid(self, answers: Mapping[str, Answer]) -> None:
        """Only whoever paid passes an answer on, so deleting that job ends its reuse."""
        self.answers |= answers
        if self.store and self._is_stored and answers:
            for answer in answers.values():
                self._keep_basis(answer.basis)
            texts = [(key, answer.to_json()) for key, answer in answers.items()]
            self.store.write(lambda db: jobs.keep_all(db, self.first_id, texts))

    def keep_layout(self, layout: Layout) -> None:
        self.write(layout.id, layout.to_json)

    def keep_drift(self, drift: Drift) -> None:
        self.drift = drift
        if drift:
            self.write(_DRIFT, lambda: json.dumps(drift))

    def _keep_basis(self, basis_id: str) -> None:
        if basis_id in self.bases and basis_id not in self._stored_bases:
            self._stored_bases.add(basis_id)
            self.write(f"{_BASIS}.{basis_id}", lambda: json.dumps(self.bases[basis_id]))

    def write(self, key: str, text: Callable[[], str]) -> None:
        if self.store and self._is_stored:
            self.store.write(lambda db: jobs.keep(db, self.first_id, key, text()))


def read_answers(store: SqliteStore, first_id: str) -> dict[str, Answer]:
    try:
        return store.read(
            lambda db: {key: Answer.from_json(text) for key, text in jobs.read_all(db, first_id)}
        )
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(
            f"The answers of job {first_id} are damaged in the store ({error}). Give the job "
            f"another name, or delete it with delete_run({first_id!r})."
        ) from error
