"""Which of a folder's stored watchers belongs to a workflow that has no name of its own."""

import hashlib
import itertools
import json
from collections.abc import Collection
from typing import Any

from ..._store import arrivals
from ..._store.store import SqliteStore
from ..flow import Flow


def likeness_of(flow: Flow) -> dict[str, Any]:
    """`exact` is the same for the same workflow, and most `nodes` are after an edit."""
    nodes = sorted(
        f"{node.id} {getattr(flow.agents.get(node.agent), '__name__', node.agent)}"
        for node in flow.definition.nodes.values()
    )
    whole = json.dumps(str(flow.path) if flow.path else [flow.definition.document, nodes])
    return {"exact": hashlib.sha256(whole.encode()).hexdigest(), "nodes": nodes}


def key_of(
    flow: Flow, store: SqliteStore, folder: str, going: Collection[str], replaced: Collection[str]
) -> str:
    """`going` are the keys of this process's watchers, and `replaced` those that this cell had."""
    name, own = flow.definition.name, likeness_of(flow)
    if "name" in flow.definition.document:
        return name
    stored = store.call(lambda db: arrivals.namesakes(db, store.owners, name, folder))
    edited: dict[str, float] = {}
    for key, other, is_held in stored:
        other = other or own | {"exact": None}  # it was stored before there were any
        if other["exact"] == own["exact"]:
            return key
        mine, theirs = set(own["nodes"]), set(other["nodes"])
        shared = len(mine & theirs) / max(1, min(len(mine), len(theirs)))
        if not (is_held or key in going) and (shared > 0.5 or key in replaced):
            edited[key] = shared
    taken = {key for key, *_ in stored}
    keys = itertools.chain([name], (f"{name} #{number}" for number in itertools.count(2)))
    return (
        max(edited, key=edited.__getitem__) if edited else next(k for k in keys if k not in taken)
    )
