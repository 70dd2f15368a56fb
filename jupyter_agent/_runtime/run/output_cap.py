"""The output cap of a request whose agent sets none.

A model may reason at length before its first word, so the cap must be large. But all of it is
reserved, which keeps other requests waiting, and all of it is charged if the request is stopped. So
a request asks for what is likely to do, and is made again with the most if that proves too little.
"""

import functools
import math
from collections.abc import Callable, Hashable
from weakref import WeakKeyDictionary

from ..._core.errors import QuotaExceeded
from ..._core.items import AssistantMessage
from ..._core.ledger import Account, Need
from ..._core.model import SMALL_MAX_TOKENS, ModelReply
from ..._core.text import advice, dollars, setting
from ..._core.usage import Ceiling, Price, worst_cost
from .execution import Execution

_ENOUGH = 16_000
"""For a model of which nothing is known yet."""
_ENOUGH_FOR_SHORT_REPLIES = 2048
_REASONING_AND_ANSWER = 13_000
_FADING = 0.9
"""Or one long reply would slow the whole rest of a batch."""

Needs = Callable[[], Need]
"""Asked anew while a request waits, since the replies of others may show that less will do."""

_longest: WeakKeyDictionary[Account, dict[Hashable, float]] = WeakKeyDictionary()
"""By job and agent, its longest recent reply, once one of its runs has answered."""


class OutputCap:
    def __init__(self, run: Execution, agent: Hashable) -> None:
        chain = run.account.chain
        self._peers = _longest.setdefault(chain[-1], {}) if len(chain) > 1 else {}
        self._job, self._agent = chain[-1], agent
        self._longest = 0
        items = run.record.items  # of the attempt that this one resumes
        self._was_cut = any(isinstance(i, AssistantMessage) and i.status == "cut" for i in items)

    def needs(self, most: int) -> Needs:
        if self._job.spent.estimated and not self._was_cut:
            most = min(most, _ENOUGH)  # this one may be charged in full too
        return functools.partial(self._need, most)

    def _need(self, most: int) -> Need:
        if self._was_cut:
            return Need(most)
        if (seen := self._peers.get(self._agent)) is None:
            return Need(most, _ENOUGH)
        longest = max(int(seen), self._longest)
        most = min(most, max(SMALL_MAX_TOKENS, 4 * longest))
        return Need(most, max(_ENOUGH_FOR_SHORT_REPLIES, 2 * longest))

    def note(self, ending: ModelReply, granted: int) -> None:
        """Before the reply is settled, which is when those that wait are given their caps."""
        written = ending.output_tokens or (granted if ending.finish == "length" else _ENOUGH // 2)
        is_cut = cut_by_cap(ending, granted)
        self._was_cut |= is_cut
        self._longest = max(self._longest, written)
        if self._agent in self._peers or not (ending.calls or is_cut):
            faded = _FADING * self._peers.get(self._agent, 0)
            self._peers[self._agent] = max(self._longest, faded)


def check_room_to_reason(account: Account, model: str, price: Price) -> None:
    """Or the whole of a limit that nobody chose would go on reasoning that is cut off."""
    limit, needed = account.default_usd, worst_cost(price, 0, _REASONING_AND_ANSWER)
    if limit is None or needed <= limit:
        return
    usd = math.ceil(2 * needed)
    allow = advice(f"%%agent --usd {usd} or Agent(quota=Quota(usd={usd}))", f"--usd {usd}")
    why = f" {price.why}" if isinstance(price, Ceiling) else ""
    raise QuotaExceeded(
        f"At {dollars(price.output)} for a million output tokens, {model} could use up the default "
        f"limit of {dollars(limit)} while it is still thinking, so nothing was sent.{why}",
        "usd",
        needed=needed,
        fix=f"Allow more with {allow}. If its replies are short, use {setting('max_tokens', 'N')}.",
    )


def cut_by_cap(ending: ModelReply, granted: int) -> bool:
    """One that ends far below its cap has met a limit of the model's own."""
    return ending.finish == "length" and (ending.output_tokens or granted) > 0.9 * granted
