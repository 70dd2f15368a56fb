"""The stored attempts that asked what a job asks, perhaps under another `max_tokens`."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._agents.spec import AgentSpec
from .._reach.digests import digest
from .._reach.sources import as_recorded
from .._runtime.calls.bytecode import bytecode_of
from .._store.scopes import jobs
from .._store.store import SqliteStore
from .definition import changed_parts, of_settings, tools_with
from .job import DERIVED, question_of

_ROUND = (None, *range(1, 1000), *range(1000, 200_001, 50), *range(1024, 262_145, 64))
"""Up to store format 3, an attempt kept only a digest of its `max_tokens`."""


class Attempt(NamedTuple):
    name: str
    first_id: str
    salt: str
    """Of its rows' keys."""
    layout: str
    may_have_other_tools: bool


def find_kin(
    store: SqliteStore | None,
    scope: str,
    name: str | None,
    outline: Mapping[str, str],
    agent: AgentSpec,
) -> list[Attempt]:
    """Those of the named job, and of this notebook's unnamed ones. The latest comes first."""

    def with_limit(limit: int | None) -> str:
        others = {key: each for key, each in agent.settings.items() if key != "max_tokens"}
        return digest(of_settings(others | ({"max_tokens": limit} if limit else {})))

    @functools.cache
    def with_any_limit() -> set[str]:
        return set(map(with_limit, _ROUND))

    def differs_in_tools_at_most(setup: Mapping[str, Any]) -> bool:
        parts = [part for part in changed_parts(setup["outline"], outline) if part != "tools"]
        if parts != ["settings"]:
            return not parts
        if "max_tokens" in setup:
            return bool(setup["outline"]["settings"] == with_limit(setup["max_tokens"]))
        return setup["outline"]["settings"] in with_any_limit()

    def has_these_tools(setup: Mapping[str, Any]) -> bool:
        return setup["outline"]["tools"] in (outline["tools"], compiled) or (
            setup.get("tools") == written
        )

    # Older attempts have the tools' bytecode in their outline, and some their source beside it.
    compiled, written = tools_with(agent, bytecode_of), tools_with(agent, as_recorded)
    found = store.read(lambda db: jobs.attempts(db, scope, name or "", DERIVED)) if store else []
    alike = [(job, s, has_these_tools(s)) for job, s in found if differs_in_tools_at_most(s)]
    # In those, nothing tells an edited tool from one that was compiled otherwise. Once a job has
    # gone on with other tools, the person has decided about its older answers.
    edited = {job for job, s, same in alike if "max_tokens" in s and not (same or "tools" in s)}
    has_code = compiled != outline["tools"]
    return [
        Attempt(job, setup["first"], digest(setup["outline"]), setup["whole"], not is_same)
        for job, setup, is_same in alike
        if is_same or (has_code and job not in edited)
    ]


def derived_name(
    store: SqliteStore | None,
    kin: Sequence[Attempt],
    salt: str,
    keys_of: Callable[[str], Sequence[str]],
    resumed: str,
) -> str:
    """An unnamed job is known by its definition and its table, so a new table gets a new cap.

    Two tables are the same if they share half of the smaller one's prompts.
    """
    if not (store and kin):
        return DERIVED + salt
    asked = functools.cache(lambda salt: set(keys_of(salt)))

    def nearness(attempt: Attempt) -> tuple[bool, bool, bool, float]:
        text = store.read(lambda db: jobs.read_one(db, attempt.first_id, attempt.layout))
        known = set(map(question_of, json.loads(text)["keys"])) if text else set()
        share = len(asked(attempt.salt) & known) / max(1, min(len(asked(salt)), len(known)))
        return share >= 0.5, attempt.salt == salt, not attempt.may_have_other_tools, share

    if name := next((each.name for each in kin if each.first_id == resumed), None):
        return name
    near, nearest = max(((nearness(each), each) for each in dict.fromkeys(kin)), key=lambda e: e[0])
    return nearest.name if near[0] else f"{DERIVED}{salt}-{digest(sorted(asked(salt)))}"
