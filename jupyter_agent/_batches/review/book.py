"""A notebook's corrections, as this process knows them, and as its store and its folder do."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

from ..._reach.digests import digest
from ..._runs.authors import Author
from ..._runs.host import current_host
from ..._runtime import forks
from ..._store.recorded_corrections import SUFFIX, RecordedTopic, topics_in
from ..._store.recording_files import file_words
from ..._store.scopes import corrections
from ..._store.scopes.corrections import Correction, Topic
from ..._store.scopes.notebooks import ID_LENGTH
from ..._store.store import SqliteStore

_books: dict[tuple[object, str], "Book"] = forks.own({})


class Reader(Protocol):
    def update(self) -> None: ...


def newer(
    known: Mapping[str, Correction], found: Mapping[str, Correction]
) -> dict[str, Correction]:
    """A tie goes to what is found, so that an edit to a recording counts."""
    return {
        key: each
        for key, each in found.items()
        if key not in known or (known[key].at <= each.at and known[key] != each)
    }


class Book:
    def __init__(self, store: SqliteStore | None, scope: str) -> None:
        self._store, self.scope = store, scope
        self.topics: dict[str, Topic] = {}
        self.readers: WeakSet[Reader] = WeakSet()
        self.lock = threading.RLock()

    @staticmethod
    def of(store: SqliteStore | None, scope: str) -> "Book":
        """With what other kernels have added."""
        book = _books.setdefault((store, scope), Book(store, scope))
        if store:
            # A run with papermill's parameters has a scope of its own, below the notebook's.
            scopes = [scope, scope[:ID_LENGTH]] if scope[ID_LENGTH:].startswith("/") else [scope]
            with book.lock:
                for found in store.read(lambda db: corrections.read(db, scopes)):
                    topic = book.topic(found)
                    topic.same |= found.same
                    topic.corrections |= newer(topic.corrections, found.corrections)
        return book

    def topic(self, like: Topic) -> Topic:
        return self.topics.setdefault(like.id, replace(like, same={}, corrections={}))

    def add(self, topic: Topic, new: Mapping[str, Correction], *, wait: bool = False) -> None:
        """With `wait`, they are on disk when this returns, or it raises and nothing has changed."""
        if store := self._store:
            about = replace(topic, same=dict(topic.same))
            keep = store.call if wait else store.write
            keep(lambda db: corrections.add(db, self.scope, about, new))
        topic.corrections |= new

    def tell_readers(self) -> None:
        for reader in list(self.readers):
            reader.update()


class Folder:
    """The one that `%agent record` names, as one job sees it."""

    def __init__(self, path: Path, own: Topic) -> None:
        self._path, self._own, self._author = path, own, Author(current_host())

    def read_into(self, book: Book, *, is_new_here: bool) -> None:
        """A notebook that has run the job goes its own way, whatever a copy beside it does."""
        files = topics_in(self._path)
        for file in self._serving(files) if is_new_here else filter(self._is_own, files):
            topic = book.topic(file.topic)
            if new := newer(topic.corrections, file.topic.corrections):
                book.add(topic, new)

    def write(self, shown: Callable[[], Mapping[str, str]]) -> None:
        """Only if the folder lacks something, so that a replay leaves git with nothing to show."""
        own, notebook = self._own, self._author.name
        files = [each for each in topics_in(self._path) if each.topic.id == own.id]
        last = next(reversed(self._serving(files)), None)
        if not newer(last.topic.corrections if last else {}, own.corrections):
            return
        name = f"{file_words(own.name or own.prompt)}-{digest([notebook, own.id])[:8]}"
        path = last.path if last and self._is_own(last) else self._path / f"{name}{SUFFIX}"
        rows = {**(last.rows if last else {}), **shown()}
        RecordedTopic(path, notebook, own, rows).write()

    def _serving(self, files: Iterable[RecordedTopic]) -> list[RecordedTopic]:
        """The one that counts most comes last."""
        alike = [f for f in files if self._is_own(f) or f.topic.wording == self._own.wording]
        own = [each for each in alike if self._is_own(each)]
        if any(each.topic.id == self._own.id for each in own):
            alike = own
        return sorted(alike, key=lambda each: each.notebook == self._author.name)

    def _is_own(self, file: RecordedTopic) -> bool:
        is_alike = file.topic.wording == self._own.wording
        author = self._author
        return file.notebook == author.name or (is_alike and author.takes_over(file.notebook))
