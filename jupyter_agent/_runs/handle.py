"""A run as a view sees it. What a view asks of it goes through the inbox."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.bus import Subscriber
from .._core.commands import FollowUp, Resume
from .._core.events import Ending, Offer
from .._core.graph import Graph
from .._core.items import Item
from .._core.ports import Results
from .._core.quota import Quota, given
from .._core.record import RunRecord
from .registry import RUNS
from .run import Run
from .work import Work, work_of


@dataclass(frozen=True)
class Handle:
    """Implements the `RunHandle` port."""

    _run: Run
    recalled: bool = field(default=False, compare=False)

    @property
    def record(self) -> RunRecord:
        return self._run._record

    @property
    def history(self) -> Sequence[Item]:
        return self._run._work.history

    @property
    def code(self) -> str:
        return self._run.code

    @property
    def graph(self) -> Graph | None:
        return work_of(self._run, Work).graph

    @property
    def finished_nodes(self) -> Mapping[str, str]:
        return work_of(self._run, Work).finished_nodes

    @property
    def results(self) -> Results | None:
        return work_of(self._run, Work).row_results

    @property
    def is_stored(self) -> bool:
        return self._run._execution.journal is not None

    @property
    def can_undo(self) -> bool:
        return RUNS.get(self._run.id) is not None and next_to_undo(self._run) is not None

    @property
    def offers(self) -> Sequence[Offer]:
        if not self.record.offers or self._run._successor or RUNS.get(self._run.id) is None:
            return ()
        from .sandboxes import as_it_stands

        return [as_it_stands(self._run._execution, each) for each in self.record.offers.values()]

    def listen(self, callback: Subscriber) -> Callable[[], None]:
        return self._run._execution.bus.subscribe(callback)

    def can_follow(self, command: FollowUp) -> bool:
        return follow_up(self._run, command) is not None


def next_to_undo(run: Run | None) -> Run | None:
    """What a card's Undo takes back: its run's changes, and then those of the run it replaced."""
    from .undoing import can_undo  # which loads all the built-in tools

    return run if run is None or can_undo(run._execution) else next_to_undo(run._replaced)


def follow_up(run: Run, command: FollowUp) -> tuple[Work, Quota] | None:
    """The work that the command would start and the limits that it raises, if it can work."""
    if not run.state.final or run._successor or RUNS.get(run.id) is None:
        return None
    work = work_of(run, Work)
    more = _as_much_again(run, work) if isinstance(command, Resume) else Quota()
    if more is None or (following := work.follow_up(run, command)) is None:
        return None
    return following, more


def _as_much_again(run: Run, work: Work) -> Quota | None:
    """The limit that ran out, raised by what it was at first. None if that would not help."""
    record, usage = run._record, run.usage
    ending, limits = record.ending or Ending("", ""), record.created.limits
    if ending.code == "other_limit":
        return None
    # It may have been stopped, or have failed, in its last step.
    has_steps = limits.steps is None or usage.requests + usage.replayed < limits.steps
    limit = ending.limit or ("" if has_steps else "steps")
    allowed, extra = getattr(limits, limit, None), getattr(work.allowance, limit, None)
    if limit == "tokens":
        # Unless it was asked for, it ended a run with a price only in an earlier release.
        if allowed and not usage.unpriced and "tokens" not in given(run._execution.quota):
            return Quota()
        allowed, extra = (each.most_tokens(unpriced=True) for each in (limits, work.allowance))
    if allowed is None or extra is None:
        return Quota()
    total = allowed + extra
    return Quota(**{limit: total}) if extra and total >= ending.needed else None
