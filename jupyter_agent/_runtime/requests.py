"""One step: reserve, ask the model, settle, and try again if that is worth it."""

from dataclasses import replace

from .._core import events
from .._core.errors import AgentError, ConfigError, ModelError, NetworkError, RateLimited
from .._core.ledger import Hold
from .._core.model import CallChunk, Model, ModelReply, ModelRequest, Pricing, ReasoningChunk
from .._core.usage import FREE, Price, Usage, cost, worst_cost
from .execution import Execution
from .replies import Reply, ReplyBuilder
from .reserving import Reservation
from .retrying import RATE_LIMIT_RETRIES, RETRIES, backoff, pause, pause_left
from .stopping import NeverSent
from .tracebacks import summary


def announce(run: Execution, request: ModelRequest, *, replayed: bool = False) -> None:
    if "headers" in request.settings:  # they may hold keys
        settings = {name: value for name, value in request.settings.items() if name != "headers"}
        request = replace(request, settings=settings)
    run.emit(events.RequestSent(request=request, replayed=replayed))


class Requester:
    def __init__(self, run: Execution, model: Model, pricing: Pricing) -> None:
        if pricing is None:
            if run.account.needs_price:
                raise ConfigError(
                    f"The price of {model.name} is not known, so a dollar limit cannot hold. Give "
                    "Agent(price=Price(input, output)) in USD per million tokens, or limit tokens."
                )
            run.note(f"The price of {model.name} is not known, so the token limit is the cap.")
        self._run = run
        self._model = model
        self._pricing = pricing
        self._cluster = run.cluster if run.cluster and run.cluster.takes(model) else None
        self._endpoint: str = getattr(model, "endpoint", None) or f"object {id(model)}"

    async def ask(self, request: ModelRequest, input_tokens: int, *, quiet: bool = False) -> Reply:
        """`input_tokens` is the most that the request could hold."""
        run = self._run
        attempt = 0
        while True:
            while wait := pause_left(self._endpoint, run.clock):
                await run.count_down(wait, f"{self._model.name} is rate-limited")
            builder = ReplyBuilder(run, quiet=quiet)
            try:
                if reply := await self._attempt(request, input_tokens, builder):
                    return reply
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
        self, request: ModelRequest, input_tokens: int, builder: ReplyBuilder
    ) -> Reply | None:
        """None if a 429 paused the endpoint while the request waited for its turn."""
        run = self._run
        reservation = Reservation(run, input_tokens, request.max_tokens, self._price(input_tokens))
        used = Usage(requests=-1)  # a reservation that was never sent is no request
        ending: ModelReply | None = None
        try:
            with run.stopping.interruptible():
                hold = await reservation.take()
                await run.save()  # after a crash, what was reserved counts as spent
                if pause_left(self._endpoint, run.clock):
                    return None
                if hold.output_tokens < request.max_tokens:
                    request = replace(request, max_tokens=hold.output_tokens)
                announce(run, request)
                refused = unsent = False
                try:
                    ending = await self._stream(request, builder)
                except ModelError as error:
                    refused = error.refused
                    raise
                except NeverSent:
                    unsent = True
                    raise
                except ConfigError:
                    refused = not builder.bytes_received()
                    raise
                finally:
                    if not unsent:
                        used = Usage() if refused else self._usage(ending, hold, builder)
        finally:
            reservation.settle(used)
        assert ending is not None
        reply = builder.finish(ending, hold.clipped_by)
        self._stop_if_overdrawn()
        return reply

    async def _stream(self, request: ModelRequest, builder: ReplyBuilder) -> ModelReply:
        ending: ModelReply | None = None
        name = self._model.name
        stream = None
        try:
            cluster = self._cluster
            stream = (
                cluster.stream(self._model, request) if cluster else self._model.stream(request)
            )
            async for chunk in stream:
                if isinstance(chunk, str):
                    builder.add_text("text", chunk)
                elif isinstance(chunk, CallChunk):
                    builder.add_call(chunk)
                elif isinstance(chunk, ReasoningChunk):
                    builder.add_text("reasoning", chunk.text)
                elif isinstance(chunk, ModelReply):
                    ending = chunk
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
            if close := getattr(stream, "aclose", None):
                await close()
        if ending is None:
            raise NetworkError(f"The reply from {name} broke off before its end. Try again.")
        return ending

    def _price(self, input_tokens: int) -> Price:
        return self._pricing(input_tokens) if callable(self._pricing) else self._pricing or FREE

    def _usage(self, ending: ModelReply | None, hold: Hold, builder: ReplyBuilder) -> Usage:
        """What the server reported. An estimate errs high, or the cap would not hold."""
        ending = ending or ModelReply()
        input_tokens, output_tokens = ending.input_tokens, ending.output_tokens
        estimated = input_tokens is None or output_tokens is None
        if input_tokens is None:
            input_tokens = hold.input_tokens
        if output_tokens is None and self._cluster and not builder.bytes_received():
            output_tokens = hold.output_tokens  # what a worker had received is not known
        elif output_tokens is None:
            calls = sum(len(call.name) + len(str(call.arguments)) for call in ending.calls)
            output_tokens = min(hold.output_tokens, max(1, builder.bytes_received(), calls))
        read, written = ending.cache_read_tokens, ending.cache_write_tokens
        price = self._price(input_tokens)
        if ending.usd is not None:
            usd = ending.usd
        elif estimated:
            usd = worst_cost(price, input_tokens, output_tokens)
        else:
            usd = cost(price, input_tokens, output_tokens, read, written)
        return Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
            usd=usd,
            estimated=estimated,
            unpriced=self._pricing is None and ending.usd is None,
        )

    def _stop_if_overdrawn(self) -> None:
        run: Execution | None = self._run
        while run:
            if error := run.account.overdrawn():
                run.stop(error)
            run = run.parent
