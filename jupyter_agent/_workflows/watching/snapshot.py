"""How a watcher stands at one moment, for any thread to read."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from ..._core.errors import AgentError
from ..._core.ports import ListedFile
from ..._core.states import State
from ..._core.usage import Usage
from ..._runs.run import Run
from ..._store.arrivals import STATES, Arrival
from .intake import Intake
from .span import Span

WatcherState = Literal["watching", "finishing", "stopping", "stopped", "exhausted", "failed"]

_LATEST = 5
"""How many files of each state a card lists."""


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """Counts are of files, and include those of earlier watches of the folder."""

    state: WatcherState
    counts: dict[str, int]
    """Those that are `waiting` wait for a person or a countdown."""
    usage: Usage
    error: AgentError | None
    paused: str
    """Why it starts no run for now."""
    going: tuple[tuple[Run, tuple[str, ...]], ...]
    """The runs under way, each with its files."""
    latest: dict[str, tuple[ListedFile, ...]]
    done_and_gone: int
    passed_over: int

    @property
    def has_ended(self) -> bool:
        return self.state in ("stopped", "exhausted", "failed")


def take_snapshot(
    intake: Intake,
    spans: Mapping[Run, Span],
    state: WatcherState,
    usage: Usage,
    error: AgentError | None,
    paused: str,
) -> Snapshot:
    files, going = intake.account, {run: span.group for run, span in spans.items()}
    waiting = sum(len(going[run]) for run in going if run._record.state is State.WAITING)
    ended = STATES[2:]
    unread = (files.present.get(path) for path in intake.unread)
    latest = {name: files.latest(name, _LATEST) for name in ended}
    latest["queued"] = list(islice((each for each in unread if each and each.error), _LATEST))
    return Snapshot(
        state=state,
        counts={
            "queued": files.count("queued"),
            "running": files.count("running") - waiting,
            "waiting": waiting,
            **{name: files.count(name) for name in ended},
        },
        usage=usage,
        error=error,
        paused=paused,
        going=tuple((run, tuple(each.path for each in group)) for run, group in going.items()),
        latest={name: tuple(map(_as_listed, found)) for name, found in latest.items()},
        done_and_gone=files.gone["done"],
        passed_over=len(intake.passed_over),
    )


def _as_listed(file: Arrival) -> ListedFile:
    return ListedFile(file.id, file.path, file.seconds, file.error)
