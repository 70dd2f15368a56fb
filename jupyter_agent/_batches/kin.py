"""The stored attempts that asked what a job asks, perhaps under another `max_tokens` or Python."""

import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._store.scopes import jobs
from .._store.store import SqliteStore
from .definition import PYTHON, changed_parts, digest, of_settings
from .job import DERIVED, question_of

_ROUND = (None, *range(1, 1000), *range(1000, 200_001, 50), *range(1024, 262_145, 64))
"""Up to store format 3, an attempt kept only a digest of its `max_tokens`."""


class Attempt(NamedTuple):
    name: str
    first_id: str
    salt: str
    """Of its rows' keys."""
    layout: str


def find_kin(
    store: SqliteStore | None,
    scope: str,
    name: str | None,
    outline: Mapping[str, str],
    settings: Mapping[str, Any],
    tools: str,
) -> list[Attempt]:
    """Those of the named job, and of this notebook's unnamed ones. The latest comes first.

    `tools` is a digest of their source.
    """

    def with_limit(limit: int | None) -> str:
        others = {key: each for key, each in settings.items() if key != "max_tokens"}
        return digest(of_settings(others | ({"max_tokens": limit} if limit else {})))

    @functools.cache
    def with_any_limit() -> set[str]:
        return set(map(with_limit, _ROUND))

    def is_kin(setup: Mapping[str, Any]) -> bool:
        parts = changed_parts(setup["outline"], outline)
        if setup.get("tools") == tools and setup["python"] != PYTHON:
            parts = [part for part in parts if part != "tools"]
        if parts != ["settings"]:
            return not parts
        if "max_tokens" in setup:
            return bool(setup["outline"]["settings"] == with_limit(setup["max_tokens"]))
        return setup["outline"]["settings"] in with_any_limit()

    found = store.read(lambda db: jobs.attempts(db, scope, name or "", DERIVED)) if store else []
    return [
        Attempt(job, setup["first"], digest(setup["outline"]), setup["whole"])
        for job, setup in found
        if is_kin(setup)
    ]


def derived_name(
    store: SqliteStore | None, kin: Sequence[Attempt], salt: str, keys: Sequence[str], resumed: str
) -> str:
    """An unnamed job is known by its definition and its table, so a new table gets a new cap.

    Two tables are the same if they share half of the smaller one's prompts.
    """
    own, asked = [each for each in kin if each.salt == salt], set(keys)
    if not (store and own):
        return DERIVED + salt

    def overlap(attempt: Attempt) -> float:
        text = store.read(lambda db: jobs.read_one(db, attempt.first_id, attempt.layout))
        known = set(map(question_of, json.loads(text)["keys"])) if text else set()
        return len(asked & known) / max(1, min(len(asked), len(known)))

    if name := next((each.name for each in own if each.first_id == resumed), None):
        return name
    share, nearest = max(((overlap(each), each) for each in dict.fromkeys(own)), key=lambda e: e[0])
    return nearest.name if share >= 0.5 else f"{DERIVED}{salt}-{digest(sorted(asked))}"
