"""A large prompt is sent whole, or is refused before anything is paid."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator

from ..._core import events
from ..._core.conversation import to_messages
from ..._core.errors import ContextOverflow, QuotaExceeded
from ..._core.items import Summary, UserMessage
from ..._core.text import argument
from ..._values.extents import extent_of
from ..._values.prompts import send_less
from ..run.execution import Execution
from .plan import Plan, Task
from .steps import Steps

_LARGE = 10_000
"""In the most tokens that it could hold."""
_PDF_BYTES_PER_TOKEN = 10
# Few tokenisers take more at once, so what this does not fit into a window nothing would.
_LONGEST_TOKEN = re.compile(
    r"[A-Za-z]{1,12}|[0-9]{1,3}|[^\s\x00-\x7f]{1,4}|[!-/:-@\[-`{-~]{1,8}\n*|\n+"
)


class _TooLong(Exception):
    """Passes the handlers of an overflow, which would pay for a summary that cannot help."""


@contextlib.contextmanager
def whole_or_refused(
    run: Execution, plan: Plan, task: Task, steps: Steps, window: Callable[[], int | None]
) -> Iterator[None]:
    def check() -> None:
        if (prompt := _unanswered(run)) and (most := window()) and _exceeds(prompt, most):
            raise _TooLong(f"the {most:,} tokens that {plan.model.name} takes")

    def large() -> UserMessage | None:
        prompt = _unanswered(run)
        size = steps.sizer.in_messages(to_messages([prompt])) if prompt else 0
        history = steps.sizer.in_messages(to_messages(task.history)) if size > _LARGE else 0
        return prompt if size > max(_LARGE, history) else None

    def refuse(prompt: UserMessage) -> str:
        if task.is_turn:  # or it would be in the way of each later turn
            run.emit(events.ItemDiscarded(item_id=prompt.id))
        attached = " and its attachments" * bool(prompt.attachments)
        return f"The prompt of {len(prompt.text):,} characters{attached}"

    steps.before_paying = check
    try:
        yield
    except (_TooLong, ContextOverflow) as error:
        is_ours = isinstance(error, _TooLong)
        if not (prompt := _unanswered(run) if is_ours else large()):
            raise
        limit = str(error) if is_ours else f"the window of {plan.model.name}"
        overflow = ContextOverflow(
            f"{refuse(prompt)} does not fit {limit}, and none of it was used. {send_less()} Or "
            "choose a model with a larger window.",
            refused=True,
        )
        overflow.code = "large_prompt"
        raise overflow from None
    except QuotaExceeded as error:
        if not (error._is_beyond and (prompt := large())):
            raise
        raise QuotaExceeded(
            f"{refuse(prompt)} does not fit the quota, and was not sent: {error.problem}",
            error.limit,
            needed=error.needed,
            fix=f"{send_less()} Or allow a larger {argument('Quota', error.limit)}.",
            code="large_prompt",
        ) from None


def _unanswered(run: Execution) -> UserMessage | None:
    items = (item for item in run.record.items if not isinstance(item, Summary))
    first = next(items, None)
    return first if isinstance(first, UserMessage) and next(items, None) is None else None


def _exceeds(prompt: UserMessage, window: int) -> bool:
    pdfs = (extent_of(each) for each in prompt.attachments if each.media_type == "application/pdf")
    left = max(0, window - sum(each.text_bytes for each in pdfs) // _PDF_BYTES_PER_TOKEN)
    if len(prompt.text) < left:
        return False
    return not left or any(itertools.islice(_LONGEST_TOKEN.finditer(prompt.text), left, None))
