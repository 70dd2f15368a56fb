"""Which of a notebook's corrections answer a job's rows.

A correction belongs to a row's cells and to a topic, and not to a model or to a place in a table.
Two topics are one question if they have the same name or wording, or if a person says so.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._runs.host import current_host
from ..._runtime.model.recorder import only_replays
from ..._store.scopes.corrections import Correction, Topic
from ..._store.store import SqliteStore
from ..._values.secrets import scrub
from ..rows import Rows
from .book import Book, Folder, newer
from .checks import Checks


def _are_same(one: Topic, other: Topic) -> bool | None:
    """None if only a person can say."""
    if one.wording == other.wording or (one.name and one.name == other.name):
        return True
    return one.same.get(other.id) or other.same.get(one.id, one.same.get(other.id))


class Corrections:
    def __init__(
        self,
        store: SqliteStore | None,
        topic: Topic,
        rows: Rows,
        keys: Sequence[str],
        checks: Checks,
        *,
        is_new_here: bool,
    ) -> None:
        self._store, self._rows, self._keys, self._checks = store, rows, keys, checks
        self.applied: dict[str, Any] = {}
        """By the key of a row's answer. One may lack the fields that the type has gained."""
        self.unfit = 0
        self.on_change: Callable[[], object] = lambda: None
        self._latest: dict[str, Correction] = {}
        self._open(topic)
        with self._book.lock:
            if folder := self._folder():
                folder.read_into(self._book, is_new_here=is_new_here or only_replays())
            self._book.tell_readers()

    def _open(self, topic: Topic) -> None:
        host = current_host()
        # A check of the folder must not pass on what only this machine has.
        is_check = only_replays() and host.recordings
        self._book = Book(None, host.scope()) if is_check else Book.of(self._store, host.scope())
        with self._book.lock:
            self._own = self._book.topic(topic)
            self._book.readers.add(self)

    def _folder(self) -> Folder | None:
        recordings = current_host().recordings
        return Folder(recordings.path, self._own) if recordings else None

    def update(self) -> None:
        found = self._matched(filter(self._is_same, self._book.topics.values()))
        latest: dict[str, Correction] = {}
        unfit: dict[str, bool] = {}
        for key, each in found:
            if fitted := self._checks.fitted(each.output):
                latest[key] = each._replace(output=fitted[0])
            unfit[key] = not (fitted or each.is_taken_back)
        self._latest, self.unfit = latest, sum(unfit.values())
        applied = {key: each.output for key, each in latest.items() if not each.is_taken_back}
        if applied != self.applied:
            self.applied = applied
            self.on_change()

    def _is_same(self, other: Topic) -> bool:
        return _are_same(self._own, other) is True

    def _matched(self, topics: Iterable[Topic]) -> list[tuple[str, Correction]]:
        """Each with the key of an answer that it is for, oldest first."""
        found = [
            (self._keys[place], each)
            for topic in topics
            for key, each in topic.corrections.items()
            for place in self._rows.identities.places(each.columns).get(key, ())
        ]
        return sorted(found, key=lambda pair: pair[1].at)

    def in_doubt(self) -> list[tuple[Topic, list[str]]]:
        """Other wordings whose corrections would change answers, with the keys, latest first."""
        own, found = self._own, []
        with self._book.lock:
            topics = self._book.topics.values()
            settled = [each for each in topics if _are_same(own, each) is False]
            for other in topics:
                if self._is_same(other) or any(_are_same(other, each) for each in settled):
                    continue
                last = {k: e for k, e in self._matched([other]) if self._is_like(other, e)}
                news = {k: e for k, e in newer(self._latest, last).items() if self._differs(k, e)}
                if news:
                    found.append((max(each.at for each in news.values()), other, list(news)))
        # Of a topic and a later one that took its corrections, the later one.
        return [(t, keys) for _, t, keys in sorted(found, key=lambda each: each[0])[::-1]]

    def _is_like(self, other: Topic, correction: Correction) -> bool:
        """Any label is valid as text, which makes no two questions alike."""
        is_text = self._checks.schema == {"type": "string"}
        fits = bool(self._checks.fitted(correction.output))
        return fits and (other.type == self._own.type or not is_text)

    def _differs(self, key: str, other: Correction) -> bool:
        if other.is_taken_back:
            return key in self.applied
        return key not in self.applied or self.applied[key] != other.output

    def decide(self, others: Iterable[Topic], *, are_same: bool) -> None:
        with self._book.lock:
            self._own.same |= {other.id: are_same for other in others}
            self._book.add(self._own, {})
            self.adopt()
            self._book.tell_readers()

    def adopt(self) -> None:
        """Copy those of the other topics, so that they last through the next change as well."""
        with self._book.lock:
            own = self._own
            for other in filter(self._is_same, self._book.topics.values()):
                found = newer(own.corrections, other.corrections).items()
                if new := {key: each for key, each in found if self._checks.fitted(each.output)}:
                    self._book.add(own, new)
            if (folder := self._folder()) and not only_replays():
                folder.write(self._shown)

    def make(self, outputs: Mapping[int, Any], *, take_back: bool = False) -> None:
        """By place in the table. All are stored, or it raises and none is."""
        if current_host().scope() != self._book.scope:  # as after Save As
            self._book.readers.discard(self)
            self._open(self._own)
        with self._book.lock:
            if folder := self._folder():
                folder.read_into(self._book, is_new_here=False)
            self.update()
            new, known = {}, self._rows.identities
            for place, output in outputs.items():
                before = self._latest.get(self._keys[place])
                if before and (before.output, before.is_taken_back) == (output, take_back):
                    continue  # as when a cell that corrects is run again
                # A colleague's clock may be ahead of ours.
                at = round(max(time.time(), before.at if before else 0) + 0.001, 3)
                new[known.key(place)] = Correction(list(known.used), output, at, take_back)
            if new:
                self._book.add(self._own, new, wait=True)
            self._book.tell_readers()
            try:
                self.adopt()
            except ConfigError as error:
                raise ConfigError(f"The correction is stored, but not recorded. {error}") from None

    def _shown(self) -> dict[str, str]:
        return {
            key: one_line(scrub(self._rows.shown(places[0], 2000)), 120)
            for key, each in self._own.corrections.items()
            if (places := self._rows.identities.places(each.columns).get(key))
        }
