"""Runs an offer's code in the kernel, and compares what it made with what the copy made."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...._core.events import Offer
from ...._core.items import Change, Effect
from ...._core.text import listed
from ..execute import execute
from ..fingerprints import of_variables
from ..undo.journal import Journal
from ..undo.watch import Tracker
from .offers import net

_NAMED = 10


@dataclass(frozen=True, repr=False)
class ApplyReport:
    """What the sandbox's code did in the kernel."""

    applied: tuple[str, ...] = ()
    """The variables that it created, changed or deleted."""
    differs: tuple[str, ...] = ()
    """Those that did not come out as they had in the sandbox."""
    unchecked: tuple[str, ...] = ()
    """Those that could not be compared, since the sandbox had ended early."""

    def __repr__(self) -> str:
        lines = [f"Applied the changes to {names_of(self.applied)}."] if self.applied else []
        if self.differs:
            lines.append(
                f"The result differs from the sandbox's in {names_of(self.differs)}. The code may "
                "use random numbers, the time, or data that has changed."
            )
        if self.unchecked:
            lines.append(
                "The sandbox had ended early, so the result was not compared with its own."
            )
        return "\n".join(lines) or "Nothing to apply."


def names_of(names: Any) -> str:
    return listed([f"`{name}`" for name in names], _NAMED)


@contextlib.contextmanager
def _with_tmpdir() -> Iterator[None]:
    """The copy always has this variable, so its code may use it."""
    is_missing = "TMPDIR" not in os.environ
    os.environ.setdefault("TMPDIR", tempfile.gettempdir())
    try:
        yield
    finally:
        if is_missing:
            os.environ.pop("TMPDIR", None)


@dataclass
class Application:
    """It holds what was done so far, however `run` ends."""

    offer: Offer
    trackers: list[Tracker] = field(default_factory=list)
    error: str = "It was stopped."
    report: ApplyReport = field(default_factory=ApplyReport)

    @property
    def changes(self) -> tuple[Change, ...]:
        return net(change for each in self.trackers for change in each.changes)

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(effect for each in self.trackers for effect in each.effects)

    @property
    def journals(self) -> list[Journal]:
        return [each.journal for each in self.trackers if each.journal]

    @_with_tmpdir()
    def run(self, namespace: dict[str, Any]) -> None:
        offer = self.offer
        for code in offer.steps:
            self.trackers.append(tracker := Tracker(namespace))
            if error := execute(code, namespace, echo=False, tracker=tracker).error:
                self.error = error
                return
        here, there = ([each.name for each in of.changes] for of in (self, offer))
        now = of_variables(namespace, list(offer.after))
        differs = [name for name in now if now[name] != offer.after[name]]
        self.report = ApplyReport(
            applied=tuple(dict.fromkeys([*there, *here])),
            differs=(*differs, *(name for name in here if name not in there)),
            unchecked=tuple(name for name in there if name not in offer.after),
        )
        self.error = ""
