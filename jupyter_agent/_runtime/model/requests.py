"""One step: reserve, ask the model, settle, and try again if that is worth it."""

import asyncio
import functools
from dataclasses import dataclass, replace

from ..._core import events
from ..._core.errors import (
    AgentError,
    ConfigError,
    ContextOverflow,
    ModelError,
    NetworkError,
    QuotaExceeded,
    RateLimited,
    StoreError,
)
from ..._core.ledger import Hold, Need
from ..._core.model import (
    SMALL_MAX_TOKENS,
    CallChunk,
    Model,
    ModelReply,
    ModelRequest,
    Pricing,
    ReasoningChunk,
    Tariff,
)
from ..._core.text import advice, new_id, setting
from ..._core.usage import FREE, Ceiling, Price, Usage, cost, worst_cost
from ..run.execution import Execution
from ..run.gate import GATE, Ticket
from ..run.output_cap import Needs, OutputCap, check_room_to_reason, cut_by_cap
from ..run.retrying import RATE_LIMIT_RETRIES, RETRIES, backoff, pause, pause_left
from ..run.saving import not_recorded, save
from ..threads.stopping import NeverSent
from ..tracebacks import summary
from .replies import Reply, ReplyBuilder

# Another process cannot wake us when it settles.
_POLL_SECONDS = 0.05


def announce(run: Execution, request: ModelRequest, *, replayed: bool = False) -> None:
    if "headers" in request.settings:  # they may hold keys
        settings = {name: value for name, value in request.settings.items() if name != "headers"}
        request = replace(request, settings=settings)
    run.emit(events.RequestSent(request=request, replayed=replayed))


@dataclass(slots=True)
class _Heard:
    """What a stream has yielded, which still counts if it then fails."""

    anything: bool = False
    ending: ModelReply | None = None


class Requester:
    def __init__(self, run: Execution, model: Model, pricing: Pricing) -> None:
        if pricing is None:
            if run.account.needs_price:
                raise ConfigError(
                    f"The price of {model.name} is not known, so it cannot be limited in dollars.",
                    fix=advice(
                        "Give its price in USD per million tokens, as in Agent(price=Price(3, 15)) "
                        'or, for %%agent, %config JupyterAgent.price = {"input": 3, "output": 15}. '
                        "Or limit tokens instead.",
                        "Give --usd none with --tokens N, or in a workflow's file give the agent "
                        "a `price`.",
                    ),
                )
            run.note(f"The price of {model.name} is not known, so only its tokens are limited.")
        self._run = run
        self._model = model
        self._pricing = pricing
        cluster = run.inherited.cluster
        self._cluster = cluster if cluster and cluster.takes(model) else None
        self._endpoint: str = getattr(model, "endpoint", None) or f"object {id(model)}"

    async def ask(
        self,
        request: ModelRequest,
        input_tokens: int,
        cap: OutputCap | None = None,
        *,
        quiet: bool = False,
    ) -> Reply:
        """`input_tokens` is the most that the request could hold.

        With a `cap`, the request's own is only the most that it may get.
        """
        builder, most = ReplyBuilder(self._run, quiet=quiet), request.max_tokens
        if cap and not self._run.account.spent.requests and self._may_reason(request):
            check_room_to_reason(self._run.account, self._model.name, self._price(1, request))
        need = cap.needs(most) if cap else functools.partial(Need, most)
        ending, hold = await self._with_retries(request, input_tokens, need, cap, builder)
        clipped_by = hold.clipped_by
        could_have_more = hold.output_tokens < most and not clipped_by
        if cap and could_have_more and cut_by_cap(ending, hold.output_tokens):
            more = functools.partial(Need, most, least=hold.output_tokens * 3 // 2)
            try:
                ending, wider = await self._with_retries(request, input_tokens, more, cap, builder)
            except QuotaExceeded as error:
                clipped_by = error.limit
            else:
                self._run.note(
                    f"A reply needed more than {hold.output_tokens:,} tokens, and was asked for "
                    f"again. To allow more from the start, use {setting('max_tokens', 'N')}."
                )
                clipped_by = wider.clipped_by
        reply = builder.finish(ending, clipped_by, request)
        self._stop_if_overdrawn()
        return reply

    def _may_reason(self, request: ModelRequest) -> bool:
        asked = request.settings.get("reasoning", getattr(self._model, "reasons", False))
        return bool(asked) and asked != "none" and request.max_tokens > SMALL_MAX_TOKENS

    async def _with_retries(
        self,
        request: ModelRequest,
        input_tokens: int,
        need: Needs,
        cap: OutputCap | None,
        builder: ReplyBuilder,
    ) -> tuple[ModelReply, Hold]:
        run = self._run
        attempt = 0
        while True:
            while wait := pause_left(self._endpoint, run.clock):
                await run.count_down(wait, f"{self._model.name} is rate-limited")
            try:
                if ended := await self._attempt(request, input_tokens, need, cap, builder):
                    return ended
            except ContextOverflow:
                builder.discard()  # the window may fill in the middle of a reply
                raise
            except ModelError as error:
                limited = isinstance(error, RateLimited)
                delay = backoff(attempt, error)
                attempt += 1
                if limited and delay is not None:
                    pause(self._endpoint, delay, run.clock)
                if not error.retryable or delay is None:
                    raise
                if attempt > (RATE_LIMIT_RETRIES if limited else RETRIES):
                    raise
                builder.discard()
                if not limited:
                    await run.count_down(delay, str(error))

    async def _attempt(
        self,
        request: ModelRequest,
        input_tokens: int,
        need: Needs,
        cap: OutputCap | None,
        builder: ReplyBuilder,
    ) -> tuple[ModelReply, Hold] | None:
        """None if a 429 paused the endpoint while the request waited for its turn."""
        run = self._run
        price = self._price(input_tokens, request)
        if isinstance(price, Ceiling):
            run.note(price.why)
            run.root.note(price.why)  # a batch's card shows no row's notes
        reservation = Reservation(run, input_tokens, need, None if self._pricing is None else price)
        used = Usage(requests=-1)  # a reservation that was never sent is no request
        heard = _Heard()
        try:
            with run.stopping.interruptible():
                hold = await reservation.take()
                # After a crash, what was reserved counts as spent. An unknown price may be any.
                await save(run, required=hold.usd > 0 or self._pricing is None)
                if pause_left(self._endpoint, run.clock):
                    return None
                if hold.output_tokens < request.max_tokens:
                    request = replace(request, max_tokens=hold.output_tokens)
                builder.discard()  # a reply that was cut, now that a longer one is sure to be asked
                announce(run, request)
                refused = unsent = False
                try:
                    await self._stream(request, builder, heard)
                except (ModelError, ConfigError) as error:
                    before_work = isinstance(error, ConfigError) or error.refused
                    refused = before_work and not heard.anything
                    raise
                except NeverSent:
                    unsent = True
                    raise
                finally:
                    if not unsent:
                        used = Usage() if refused else self._usage(request, heard.ending, hold)
                if cap and heard.ending:
                    cap.note(heard.ending, hold.output_tokens)
        finally:
            reservation.settle(used)
        assert heard.ending is not None
        return heard.ending, hold

    async def _stream(self, request: ModelRequest, builder: ReplyBuilder, heard: _Heard) -> None:
        name = self._model.name
        stream = None
        try:
            cluster, model = self._cluster, self._model
            stream = cluster.stream(model, request) if cluster else model.stream(request)
            async for chunk in stream:
                heard.anything = True
                if isinstance(chunk, str):
                    builder.add_text("text", chunk)
                elif isinstance(chunk, CallChunk):
                    builder.add_call(chunk)
                elif isinstance(chunk, ReasoningChunk):
                    builder.add_text("reasoning", chunk.text)
                elif isinstance(chunk, ModelReply):
                    heard.ending = chunk
                else:
                    raise ConfigError(
                        f"{name} yielded {type(chunk).__name__}. A model yields text, "
                        "and then one ModelReply."
                    )
        except AgentError:
            raise
        except Exception as error:
            raise ModelError(f"{name} failed with {summary(error)}") from error
        finally:
            builder.end_stream()
            if close := getattr(stream, "aclose", None):
                await close()
        if heard.ending is None:
            raise NetworkError(f"The reply from {name} broke off before its end. Try again.")

    def _price(
        self, input_tokens: int, request: ModelRequest, ending: ModelReply | None = None
    ) -> Price:
        if isinstance(self._pricing, Tariff):
            return self._pricing(input_tokens, request, ending)
        return self._pricing(input_tokens) if callable(self._pricing) else self._pricing or FREE

    def _usage(self, request: ModelRequest, ending: ModelReply | None, hold: Hold) -> Usage:
        """What the server reported, or else the whole hold.

        The bytes that came prove nothing: a model reasons in silence, and may go on after we left.
        """
        ending = ending or ModelReply()
        input_tokens, output_tokens = ending.input_tokens, ending.output_tokens
        read, written = ending.cache_read_tokens, ending.cache_write_tokens
        if input_tokens is None or output_tokens is None:
            estimated = True
            input_tokens = max(hold.input_tokens, input_tokens or 0)
            output_tokens = max(hold.output_tokens, output_tokens or 0)
            price = self._price(input_tokens, request, ending)
            usd = max(hold.usd, worst_cost(price, input_tokens, output_tokens))
        else:
            estimated = False
            price = self._price(input_tokens, request, ending)
            usd = cost(price, input_tokens, output_tokens, read, written)
        is_bound = ending.usd is None and (estimated or isinstance(price, Ceiling))
        return Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
            usd=usd if ending.usd is None else ending.usd,
            usd_up_to=usd if is_bound else 0.0,
            estimated=estimated,
            unpriced=self._pricing is None and ending.usd is None,
        )

    def _stop_if_overdrawn(self) -> None:
        run: Execution | None = self._run
        while run:
            if error := run.account.overdrawn(unpriced=self._pricing is None):
                run.stop(error)
            run = run.parent


class Reservation:
    """One request's worst case, held in its run's accounts and in their stored budgets.

    Whether `take` returns or raises, call `settle`.
    """

    def __init__(self, run: Execution, input_tokens: int, need: Needs, price: Price | None) -> None:
        self._run = run
        self._need = need
        self._price = price or FREE
        self._ticket = Ticket(run.pool, lambda: run.account.reserve(input_tokens, need(), price))
        self._stored_as: str | None = None

    async def take(self) -> Hold:
        while True:
            await GATE.enter(self._ticket)
            assert self._ticket.hold is not None
            if hold := await self._within_budgets(self._ticket.hold):
                self._run.report_usage()
                return hold
            self.settle(Usage(requests=-1))  # waiting holds neither a slot nor a reservation
            await asyncio.sleep(_POLL_SECONDS)

    def settle(self, used: Usage) -> None:
        run, ticket = self._run, self._ticket
        if run.store and self._stored_as:
            run.store.settle(self._stored_as, used.usd)
        if ticket.hold:
            run.account.settle(ticket.hold, used)
            run.report_usage()
        ticket.hold = self._stored_as = None
        GATE.leave(ticket)

    async def _within_budgets(self, hold: Hold) -> Hold | None:
        run, price = self._run, self._price
        if not run.account.budgets or not hold.usd:
            return hold
        assert run.store is not None
        need = self._need()
        fewest, plenty = (min(hold.output_tokens, each) for each in (need.least, need.enough))
        least, enough = (worst_cost(price, hold.input_tokens, each) for each in (fewest, plenty))
        self._stored_as = new_id()
        asked = run.store.hold(self._stored_as, run.account.budgets, (least, enough, hold.usd))
        try:
            granted = await asyncio.wrap_future(asked)
        except StoreError as problem:
            self._stored_as = None
            raise not_recorded(run, problem) from None
        if granted is None:
            self._stored_as = None
            return None
        if granted >= hold.usd:
            return hold
        if granted >= enough:
            return replace(hold, output_tokens=plenty, usd=enough, clipped_by="")
        output_tokens = fewest + int((granted - least) * 1e6 / price.output)
        return replace(hold, output_tokens=output_tokens, usd=granted, clipped_by="budget")
