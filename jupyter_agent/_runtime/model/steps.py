"""From a request to its reply: through middleware, then from the store or from the model."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from ..._core import events
from ..._core.errors import ConfigError, ModelError
from ..._core.items import AssistantMessage, Item, ToolCall, UserMessage
from ..._core.model import ModelRequest
from ..._core.text import one_line
from ..._values.copies import holds_mark
from ..._values.scrubbing import Outgoing, register_settings
from ..._values.secrets import HIDDEN
from ..run.asking import SETTING_UP
from ..run.execution import Execution
from ..run.middleware import pass_through
from ..run.output_cap import OutputCap
from ..run.scope import Reporter
from ..threads.stopping import Stopped
from .no_replay import NoReplay
from .plan import Plan, Task
from .recorder import only_replays
from .replies import Reply
from .requests import Requester
from .sizing import Sizer
from .withholding import within

_HOLDS_MARK = (
    f"Not run: the arguments hold {HIDDEN}, which stands for a secret that you cannot see, and "
    "would take its place. Leave that part as it is, or have code read it from where it is kept."
)


class Steps:
    def __init__(self, run: Execution, plan: Plan, task: Task, replay: NoReplay) -> None:
        self.sizer = Sizer(plan.model.name)
        self.before_paying: Callable[[], None] = lambda: None
        """Called once the model is set up, before each request that is not replayed."""
        self._run = run
        self._plan = plan
        self._task = task
        self._replay = replay
        self._requester: Requester | None = None
        self._outgoing = Outgoing()
        agent = (run.record.created.agent, plan.model.name, plan.instructions)
        self._cap = None if "max_tokens" in plan.settings else OutputCap(run, agent)
        withheld = task.surroundings.withheld if task.surroundings else ()
        if (history := within(plan.withholds, withheld, task.history)) is not task.history:
            task.history, task.counted = history, None  # the provider counted more

    async def connect(self) -> Requester:
        """Set the model up. A run that is replayed to its end never needs to."""
        if self._requester is None:
            if only_replays():
                raise self._no_recording()
            model = self._plan.model
            if note := getattr(model, "note", ""):
                self._run.note(note)
            if prepare := getattr(model, "prepare", None):
                with setting_up(self._run) as report:
                    await prepare(report)
            pricing = self._plan.price or getattr(model, "price", None)
            self._requester = Requester(self._run, model, pricing)
        return self._requester

    def _no_recording(self) -> ConfigError:
        asked = [each.text for each in self._run.record.items if isinstance(each, UserMessage)]
        return ConfigError(
            f"There is no recorded reply to {one_line(''.join(asked), 80)!r}, since "
            f"{self._replay.miss or 'the prompt is new or has changed'}.",
            fix="JUPYTER_AGENT_REPLAY=only allows no request. Undo the change, or unset that "
            "variable and run the cell again to record a new reply.",
        )

    async def ask(self, request: ModelRequest, *, aside: bool = False) -> Reply:
        """An `aside`, such as the request for a summary, is no part of the conversation."""
        run, task = self._run, self._task
        sent = await pass_through("before_request", run, value=request)
        continues = sent is request and not aside
        if sent.settings is not request.settings:
            register_settings(sent.settings)
        sent = self._outgoing.scrub(sent)
        most = self.sizer.at_most(sent, task.counted if continues else None)
        cap = self._cap if sent.max_tokens == request.max_tokens and not aside else None
        ask = functools.partial(self._ask_model, sent, most, cap, aside)
        replay = self._replay
        reply = await (replay.summary(sent, ask) if aside else replay.reply_to(request, sent, ask))
        if continues and reply.ending.input_tokens:
            task.counted = self.sizer.count(sent, reply.ending.input_tokens)
        if run.hooks:
            await self._review(sent, reply, aside)
        if reply.ending.finish == "filtered" and not aside:
            raise self._withdraw(reply)
        if run.stopping.is_set:
            raise Stopped
        for call in reply.calls:
            if self._would_write_the_mark(call, sent):
                reply.problems[call.call_id] = _HOLDS_MARK
        return reply

    def _withdraw(self, reply: Reply) -> ModelError:
        """Left in the conversation, a refusal would be continued, or have later turns refused."""
        for item in reply.items:
            self._run.emit(events.ItemDiscarded(item_id=item.id))
        words = (
            f" It had said: {one_line(reply.said.text)!r}."
            if reply.said and reply.said.text
            else ""
        )
        return ModelError(
            f"The model refused, or the provider's content filter stopped its reply.{words} "
            "Reword the request."
        )

    def _would_write_the_mark(self, call: ToolCall, request: ModelRequest) -> bool:
        """As when the model copies back a file that it has read."""
        tool = self._replay.tools.get(call.name)
        if tool is None or tool.inline or tool.restores_secrets or not holds_mark(call.arguments):
            return False
        return any(HIDDEN in each.text for each in request.messages if each.role != "assistant")

    async def _review(self, request: ModelRequest, reply: Reply, aside: bool) -> None:
        """What middleware takes out of a reply, or refuses, leaves the conversation too."""
        run, given = self._run, reply.items
        kept: list[Item] = []
        try:
            kept = await pass_through("after_request", run, request, value=list(given))
        except Stopped:
            kept = given
            raise
        finally:
            changed = {item.id: item for item in kept}
            for item in [] if aside else given:
                if item.id not in changed:
                    run.emit(events.ItemDiscarded(item_id=item.id))
                elif changed[item.id] != item:
                    run.update(changed[item.id])
        ordered = [changed[item.id] for item in given if item.id in changed]
        reply.said = next((item for item in ordered if isinstance(item, AssistantMessage)), None)
        reply.calls = [item for item in ordered if isinstance(item, ToolCall)]

    async def _ask_model(
        self, request: ModelRequest, input_tokens: int, cap: OutputCap | None, quiet: bool
    ) -> Reply:
        requester = await self.connect()
        self.before_paying()
        return await requester.ask(request, input_tokens, cap, quiet=quiet)


@contextlib.contextmanager
def setting_up(run: Execution) -> Iterator[Reporter]:
    """Slow work of the run's own, which has a progress bar and can be stopped."""
    report, token = Reporter(run, None), SETTING_UP.set(run)
    try:
        with run.stopping.interruptible():
            yield report
    finally:
        SETTING_UP.reset(token)
        report.close()
        if None in run.record.progress:
            run.emit(events.ProgressReported(call_id=None, progress=None))
