"""What people have corrected in a notebook's batches. The latest entry for a row counts."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._core.text import storable


class Correction(NamedTuple):
    columns: Sequence[str]
    """Those whose cells its key is a digest of."""
    output: Any
    at: float
    is_taken_back: bool = False
    """It stays, so that no copy of the correction brings that back."""


@dataclass(eq=False)
class Topic:
    """A question that is asked of rows, whichever model answers it."""

    name: str
    """The job's, or empty."""
    wording: str
    """A digest of the prompt and the instructions."""
    type: str
    """A digest of the output type."""
    prompt: str
    """Its start, for people."""
    same: dict[str, bool] = field(default_factory=dict)
    """By id, whether another topic is the same question, where a person has said."""
    corrections: dict[str, Correction] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return f"{self.wording}:{self.type}:{self.name}"


def read(db: sqlite3.Connection, scopes: Sequence[str]) -> list[Topic]:
    rows = db.execute(
        "SELECT topic, key, entry FROM corrections "
        "WHERE scope IN (SELECT value FROM json_each(?)) ORDER BY rowid",
        (json.dumps(list(map(storable, scopes))),),
    )
    topics: dict[str, Topic] = {}
    for topic_id, key, entry in rows:
        fields = json.loads(entry)
        if not key:
            topics.setdefault(topic_id, Topic(**fields)).same |= fields["same"]
            continue
        known, correction = topics[topic_id].corrections, Correction(**fields)
        if key not in known or known[key].at <= correction.at:
            known[key] = correction
    return list(topics.values())


def add(db: sqlite3.Connection, scope: str, topic: Topic, new: Mapping[str, Correction]) -> None:
    about = {name: each for name, each in vars(topic).items() if name != "corrections"}
    entries = {"": about} | {key: each._asdict() for key, each in new.items()}
    where, now = (storable(scope), storable(topic.id)), time.time()
    db.executemany(
        "INSERT INTO corrections VALUES (?, ?, ?, ?, ?)",
        [(*where, key, now, json.dumps(entry)) for key, entry in entries.items()],
    )


def copy(db: sqlite3.Connection, source: str, target: str, until: float) -> None:
    db.execute(
        "INSERT INTO corrections SELECT ?, topic, key, written, entry FROM corrections "
        "WHERE scope = ? AND written <= ? ORDER BY rowid",
        (target, source, until),
    )
