"""The present state of each path in a watched folder. One thread uses it.

A path has at most one present version. Those that it had before stay in the store as `replaced`,
with what they spent, and count for nothing else.
"""

import time
from collections import Counter
from itertools import islice
from typing import Any

from ..._store import arrivals
from ..._store.arrivals import Arrival, FileState
from ..._store.store import SqliteStore

Group = list[Arrival]
"""The files of one run."""


class Account:
    def __init__(self, store: SqliteStore, watcher_id: int) -> None:
        self.store, self.id = store, watcher_id
        self.present: dict[str, Arrival] = {}
        self.done_as: dict[str, str] = {}
        """By digest, the first path that was done with that content."""
        self.parted: set[str | None] = set()
        """The runs that a file has left. They cannot go on, since their trigger still names it."""
        self.gone: Counter[str] = Counter()
        """By state, how many files have left the folder."""
        self._by_state: dict[str, dict[str, Arrival]] = {name: {} for name in arrivals.STATES}
        for each in store.call(lambda db: arrivals.read_arrivals(db, watcher_id)):
            self._enter(each)

    def count(self, state: FileState) -> int:
        return len(self._by_state[state])

    def having(self, state: FileState) -> list[Arrival]:
        return list(self._by_state[state].values())

    def latest(self, state: FileState, most: int) -> list[Arrival]:
        """Newest first."""
        return list(islice(reversed(self._by_state[state].values()), most))

    def new_version(self, path: str, mark: str, digest: str, **fields: Any) -> Arrival:
        """It is queued, unless `fields` say otherwise."""
        new = Arrival(path=path, mark=mark, digest=digest, arrived=time.time(), **fields)
        if (old := self.present.get(path)) and not old.run_id:  # so its row holds no spend
            self._leave(old)
            old.replaced, new.id = True, old.id
        elif old:
            self.retire(old, "The file changed before its run had finished.")
        self._enter(new)
        self._keep([new])
        return new

    def retire(self, arrival: Arrival, why: str = "The file was removed.") -> None:
        """`why` is for a version that had not come to an end."""
        if arrival.state in ("queued", "running"):
            self.skip(arrival, why)
        self.change([arrival], replaced=True)

    def skip(self, arrival: Arrival, why: str) -> None:
        self.change([arrival], state="skipped", ended=arrival.ended or time.time(), error=why)

    def change(self, group: Group, **fields: Any) -> None:
        """On disk before anything that is handed to the store after it, such as a node's start."""
        for each in group:
            self._leave(each, keeps_place=fields.keys().isdisjoint(("state", "replaced")))
            for name, value in fields.items():
                setattr(each, name, value)
            self._enter(each)
        self._keep(group)

    def _enter(self, arrival: Arrival) -> None:
        if arrival.state == "done":
            self.done_as.setdefault(arrival.digest, arrival.path)
        if arrival.run_id and (arrival.replaced or arrival.state == "skipped"):
            self.parted.add(arrival.run_id)
        if not arrival.replaced:
            self.present[arrival.path] = self._by_state[arrival.state][arrival.path] = arrival
            self.gone[arrival.state] += arrival.gone

    def _leave(self, arrival: Arrival, *, keeps_place: bool = False) -> None:
        if not arrival.replaced:
            self.gone[arrival.state] -= arrival.gone
            if not keeps_place:
                del self.present[arrival.path], self._by_state[arrival.state][arrival.path]

    def _keep(self, group: Group) -> None:
        rows = [arrivals.as_row(each) for each in group]
        self.store.write(lambda db: arrivals.keep(db, self.id, rows))
