"""Which stored watcher a new one goes on from, after its workflow or its folder has changed.

To start afresh by mistake pays for each file again, and to go on from another workflow's watcher
leaves files out. So where neither is known to be right, the watch is refused.
"""

import functools
import hashlib
import itertools
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..._core.errors import ConfigError
from ..._core.text import counted, one_line
from ..._store import watchers
from ..._store.store import SqliteStore
from ..._store.watchers import StoredWatcher
from ..flow import Flow
from ..marks import mark_of, stamp

Place = tuple[str, str]
"""A watcher's key and its folder."""
Presence = Literal["replaced", "beside", "going"]
"""Of a watcher in this process: an earlier run of this cell began it, this run, or another cell."""

_SAMPLE = 200


@dataclass(frozen=True)
class Claim:
    key: str
    earlier: StoredWatcher | None = None
    """The watcher that it goes on from."""

    def take_over(self, store: SqliteStore, folder: str) -> None:
        if (old := self.earlier) and (old.key, old.folder) != (self.key, folder):
            store.call(lambda db: watchers.move(db, old, self.key, folder))


def likeness_of(flow: Flow) -> dict[str, Any]:
    """`exact` is the same for the same workflow, and most `nodes` are after an edit."""
    nodes = sorted(
        f"{node.id} {getattr(flow.agents.get(node.agent), '__name__', node.agent)}"
        for node in flow.definition.nodes.values()
    )
    whole = json.dumps(str(flow.path) if flow.path else [flow.definition.document, nodes])
    return {
        "exact": hashlib.sha256(whole.encode()).hexdigest(),
        "nodes": nodes,
        "path": flow.path and str(flow.path),
        "name": flow.definition.document.get("name"),
    }


def claim_for(
    flow: Flow, store: SqliteStore, folder: str, present: Mapping[Place, Presence]
) -> Claim:
    name, own = flow.definition.name, likeness_of(flow)
    stored = store.call(lambda db: watchers.read_all(db, store.owners))
    here = [each for each in stored if each.folder == folder]
    taken = {each.key for each in here}
    if own["name"] and name in taken:
        return Claim(name)

    def presence(other: StoredWatcher) -> Presence | None:
        return "going" if other.is_held else present.get((other.key, other.folder))

    verdicts = {each: _compare(name, own, each, presence(each)) for each in stored}
    near = [each for each in here if verdicts[each] != "other"]
    if all(verdicts[each] != "same" for each in near):
        far = (each for each in stored if each.folder != folder and verdicts[each] != "other")
        near += (each for each in far if not each.is_held and _has_moved(store, each, folder))
    near.sort(key=lambda each: _closeness(own, each), reverse=True)
    earlier = next((each for each in near if verdicts[each] == "same"), None)
    for other in () if earlier else near:
        if count := store.call(functools.partial(watchers.count_begun, watcher=other.id)):
            raise _cannot_tell(other, count, folder)
    if earlier and earlier.folder == folder and not own["name"]:
        return Claim(earlier.key, earlier)
    keys = itertools.chain([name], (f"{name} #{number}" for number in itertools.count(2)))
    return Claim(next(key for key in keys if key not in taken), earlier)


def _compare(
    name: str, own: dict[str, Any], other: StoredWatcher, presence: Presence | None
) -> Literal["same", "other", "unknown"]:
    if other.likeness is None:  # from a release that went by the name alone
        return "same" if other.key == name else "other"
    is_exact, shared = _closeness(own, other)
    is_alike, path = shared > 0.5, other.likeness.get("path")
    is_named = other.likeness.get("name") == other.key
    if own["name"] and (other.key == name or is_named):
        return "same" if other.key == name else "other"
    if is_exact:
        return "same"
    if presence == "beside" or (other.name != name and path and os.path.lexists(path)):
        return "other"
    if own["name"]:  # it may just have been given its name
        return "same" if is_alike and presence != "going" else "other"
    if presence == "going" or is_named:
        return "unknown" if is_alike else "other"
    is_edit = presence == "replaced" and _words(own) & _words(other.likeness)
    return "same" if is_alike or is_edit else "unknown"


def _closeness(own: dict[str, Any], other: StoredWatcher) -> tuple[bool, float]:
    likeness = other.likeness or own | {"exact": None}
    mine, theirs = set(own["nodes"]), set(likeness["nodes"])
    shared = len(mine & theirs) / max(1, min(len(mine), len(theirs)))
    return likeness["exact"] == own["exact"], shared


def _words(likeness: dict[str, Any]) -> set[str]:
    """The ids of its nodes, and the names of their functions."""
    return {word for node in likeness["nodes"] for word in node.split(" ", 1)}


def _has_moved(store: SqliteStore, other: StoredWatcher, folder: str) -> bool:
    """Whether `folder` is its folder under a new name, and not one that its files were put in.

    A file's whole mark outlasts a rename of its folder. To another drive it takes only its stamp.
    """
    is_gone, found = not os.path.lexists(other.folder), False
    for path, mark in store.call(lambda db: watchers.latest_files(db, other.id, _SAMPLE)):
        there, now = (mark_of(Path(each, path)) for each in (other.folder, folder))
        if there and stamp(there) == stamp(mark):
            return False
        found |= now == mark or bool(is_gone and now and stamp(now) == stamp(mark))
    return found


def _cannot_tell(other: StoredWatcher, count: int, folder: str) -> ConfigError:
    nodes = one_line(", ".join(each.split(" ")[0] for each in other.likeness["nodes"]), 200)
    key = json.dumps(other.key, ensure_ascii=False)
    return ConfigError(
        f"This workflow has no name, so it may or may not be the one that has already run "
        f"{counted(count, 'file')} of {folder}. That one had the nodes {nodes}. Nothing was "
        "started.",
        fix=f'If it is the same workflow, add `"name": {key}` '
        "to it, and those files will not run again. If it is another, give it a name of its own.",
    )
