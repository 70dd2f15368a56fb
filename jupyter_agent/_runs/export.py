"""A run as JSON, and such JSON as `history=`."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.errors import ConfigError
from .._core.items import Item
from .._core.record import RunRecord
from .._values.item_json import item_from_json, item_to_json
from .._values.secrets import scrub

FORMAT = 1


def export(record: RunRecord, history: Sequence[Item]) -> str:
    document = {"format": FORMAT, **_describe(record), "history": list(map(item_to_json, history))}
    return json.dumps(document, default=str)


def _describe(record: RunRecord) -> dict[str, Any]:
    return {
        "id": record.id,
        "agent": record.created.agent,
        "model": record.model,
        "parent_call_id": record.created.parent_call_id,
        "state": record.state.value,
        "text": scrub(record.text),
        "truncated": record.truncated,
        "error": record.ending and dataclasses.asdict(record.ending),
        "usage": dataclasses.asdict(record.usage),
        "items": list(map(item_to_json, record.items)),
        "children": list(map(_describe, record.child_runs)),
    }


def read_history(history: Any) -> tuple[Item, ...]:
    fix = "Give run.items, chat.items, or what run.to_json() returned."
    if isinstance(history, str | bytes):
        try:
            # Through bytes, where the parser also skips the mark that Windows editors add.
            history = json.loads(history.encode() if isinstance(history, str) else history)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"history= is not valid JSON ({error}). {fix}") from None
    if isinstance(history, Mapping) and isinstance(history.get("items"), list):
        if history.get("format", FORMAT) != FORMAT:
            raise ConfigError(
                f"history= has format {history['format']!r}, and this version reads format "
                f"{FORMAT}. Upgrade jupyter-agent-runtime."
            )
        history = [*(history.get("history") or ()), *history["items"]]
    if not isinstance(history, list | tuple):
        raise ConfigError(f"history= cannot be {type(history).__name__}. {fix}")
    items = []
    for place, item in enumerate(history):
        try:
            items.append(item if isinstance(item, Item) else item_from_json(item))
        except ValueError as error:
            raise ConfigError(
                f"history= has a bad item at index {place} ({error}). {fix}"
            ) from None
    return tuple(items)
