"""Which rows go into the next request. Packs shrink to what the model takes and answers."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..._agents.spec import AgentSpec
from ..._core.errors import ConfigError, ContextOverflow, QuotaExceeded
from ..._core.model import LARGE_MAX_TOKENS
from ..._core.text import setting
from ..._core.usage import Usage
from ..._runtime.model.plan import Plan
from ..._runtime.model.sizing import BYTES_PER_TOKEN

Row = tuple[int, str]
"""A prompt's place in the table, and its key."""

_MOST = 1000
_FULL = 0.8
_ASSUMED_WINDOW = 64_000
_SHORTEST_ENTRY = 12
"""In tokens."""
_FADING = 0.8
_WHY: dict[type, str] = {
    ContextOverflow: " to fit the model's window",
    QuotaExceeded: " to fit the quota",
}


def check_pack(pack: object, agent: AgentSpec) -> None:
    if type(pack) is not int or not 1 <= pack <= _MOST:
        raise ConfigError(f"pack={pack!r} is not valid. Give a number of rows from 1 to {_MOST:,}.")
    if pack > 1 and (agent.tools or agent.memory):
        raise ConfigError(
            "An agent with tools or memory cannot answer rows in packs, since a call would belong "
            "to no one row. Leave pack= out, or use an agent without them."
        )
    hooks = [(each, name) for each in agent.middleware for name in ("before_run", "after_run")]
    for middleware, name in hooks if pack > 1 else ():
        if getattr(middleware, name, None):
            raise ConfigError(
                f"{type(middleware).__name__}.{name} expects a run for each row, which a pack does "
                "not have. Leave pack= out, or use before_request and after_request."
            )


@dataclass
class Pack:
    is_retry: bool
    rows: list[Row] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)


class Packer:
    """`cells_of` gives what a row adds to a pack, or None if it must go alone."""

    def __init__(
        self,
        todo: Sequence[Row],
        most: int,
        plan: Plan,
        cells_of: Callable[[Row], str | None],
        note: Callable[[str], None],
    ) -> None:
        self._fresh, self._most, self._cells_of, self._note = deque(todo), most, cells_of, note
        self._again: deque[deque[Row]] = deque()
        self._gathering: dict[int, deque[Row]] = {}
        """Rows to ask again that do not fill a pack yet, by the most that it may have."""
        self._size, self._since_shrunk, self._patience = most, 0, 4
        self._entry_tokens = float(_SHORTEST_ENTRY)
        window = plan.stated_window or getattr(plan.model, "context_window", None)
        longest = getattr(plan.model, "max_output_tokens", None) or LARGE_MAX_TOKENS
        reply = plan.kept_for_reply(window)
        self._output_cap = plan.settings.get("max_tokens") or min(longest, (window or 10**9) // 4)
        shared = tokens_in(shared_text(plan))
        self._room = _FULL * (window or _ASSUMED_WINDOW) - reply - shared

    def take(self) -> Pack | None:
        if self._gathering and not (self._again or self._fresh):
            self._again.append(self._gathering.pop(max(self._gathering)))
        if self._again:
            pack = self._fill(Pack(is_retry=True), self._again[0])
            if not self._again[0]:
                self._again.popleft()
            return pack
        if not self._fresh:
            return None
        self._since_shrunk += 1
        if self._since_shrunk > self._patience:  # one odd pack must not make the whole job dear
            self._size, self._since_shrunk = min(self._most, 2 * self._size), 0
        return self._fill(Pack(is_retry=False), self._fresh)

    def put_back(self, pack: Pack, missing: Sequence[Row], spent: Usage, error: object) -> None:
        """The rows that a pack left unanswered go into packs of at most half its size."""
        half, answered = len(pack.rows) // 2, len(pack.rows) - len(missing)
        if answered and not spent.estimated:
            self._entry_tokens = max(spent.output_tokens / answered, _FADING * self._entry_tokens)
        if not (answered or pack.is_retry) and half < self._size:
            self._size, self._since_shrunk = half, 0
            self._patience *= 2 if half == 1 else 1  # this model may never answer a pack
            why = _WHY.get(type(error), ", since a whole pack got no answer")
            self._note(f"Packs were made smaller{why}.")
        if not answered:  # one of them may have spoilt it, so no other row joins them
            self._again.extend(
                deque(missing[at : at + half]) for at in range(0, len(missing), half)
            )
            return
        for row in missing:
            self._gathering.setdefault(half, deque()).append(row)
            if len(self._gathering[half]) == half:
                self._again.append(self._gathering.pop(half))

    def _fill(self, pack: Pack, queue: deque[Row]) -> Pack:
        room, fitting = self._room, max(2, int(_FULL * self._output_cap / self._entry_tokens))
        while queue and len(pack.rows) < self._size:
            cells = self._cells_of(queue[0]) if self._size > 1 else None
            if cells is None or tokens_in(cells) > self._room / 2:
                if not pack.rows:
                    return Pack(pack.is_retry, [queue.popleft()])
                self._again.append(deque([queue.popleft()]))
            elif len(pack.rows) == fitting:
                self._note(
                    f"Packs were made smaller to fit the output cap of {self._output_cap:,} "
                    f"tokens. Raise it with {setting('max_tokens', 'N')}."
                )
                break
            elif (room := room - tokens_in(cells)) < 0:
                self._note(f"Packs were made smaller{_WHY[ContextOverflow]}.")
                break
            else:
                pack.rows.append(queue.popleft())
                pack.cells.append(cells)
        return pack


def shared_text(plan: Plan) -> str:
    return plan.instructions + (plan.output.instructions if plan.output else "")


def tokens_in(text: str) -> int:
    """With a row's id."""
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 4
