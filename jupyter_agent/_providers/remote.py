"""A model behind an HTTP server, whatever its protocol."""

import json
from collections import defaultdict
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from .._core.errors import (
    AuthenticationError,
    ConfigError,
    ContextOverflow,
    CreditExhausted,
    ModelError,
)
from .._core.model import (
    SMALL_MAX_TOKENS,
    Chunk,
    Extent,
    Message,
    ModelRequest,
    Pricing,
    ReportProgress,
)
from .._core.usage import FREE, Price
from . import attachments, connections, failures
from .families import is_known_to_reason, longest_reply, most_images, nearest_effort
from .images import Images
from .prices import VendorPrice, find_price, known_window
from .protocols import PROTOCOLS
from .protocols.base import Reader
from .protocols.ollama import DEFAULT_WINDOW
from .settings import Settings, read_settings
from .surcharges import unpriced_extra
from .target import Target

_HEADERS = {
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": "jupyter-agent-runtime",
}

_LOWER_CAPS = (16_384, 8192, SMALL_MAX_TOKENS)
_KEY_HEADERS = {"authorization", "api-key", "x-api-key"}


@dataclass(slots=True)
class _Learned:
    """Few servers say beforehand what a model takes, so its refusals are remembered."""

    images: Images = field(default_factory=Images)
    is_text_only: bool = False
    longest_reply: int | None = None
    window: int | None = None


_learned: dict[tuple[str, str], _Learned] = defaultdict(_Learned)
"""By address and model."""


class RemoteModel:
    def __init__(self, target: Target, price: Price | None = None) -> None:
        self.name = target.name
        self.endpoint = target.address
        self.price: Pricing = price
        self._default_settings: Mapping[str, Any] = {}
        self._aim(target)

    def _aim(self, target: Target) -> None:
        self.target = target
        self._protocol = PROTOCOLS[target.preset.protocol](target)
        self._url = target.url._replace(path=target.url.path + self._protocol.path).geturl()

    @property
    def _known(self) -> _Learned:
        return _learned[self.endpoint, self.target.model]

    def __repr__(self) -> str:
        return f"<model {self.name} at {self.endpoint}>"

    def __getstate__(self) -> dict[str, Any]:
        """For a Dask worker, which is never asked for a price."""
        return vars(self) | {"price": _listed if callable(self.price) else FREE}

    @property
    def context_window(self) -> int | None:
        if self.target.preset.protocol == "ollama":
            return DEFAULT_WINDOW
        return self._known.window or known_window(self.target.address, self.target.model)

    @property
    def max_output_tokens(self) -> int | None:
        return self._known.longest_reply or longest_reply(self.target.model)

    @property
    def is_unlisted(self) -> bool:
        """After `prepare`: whether it counts at its vendor's highest rates."""
        return isinstance(self.price, VendorPrice) and self.price.listing.model is None

    @property
    def reasons(self) -> bool:
        """A name may be a deployment's, but today's models of OpenAI and Anthropic all do."""
        if self.is_unlisted:  # it is unlikely to be as dear as it counts
            return False
        is_theirs = self.target.preset.protocol in ("responses", "anthropic")
        return is_theirs or is_known_to_reason(self.target.model)

    def attachment_tokens(self, extent: Extent) -> int:
        target = self.target
        return attachments.most_tokens(
            target.model, extent, reads_pdfs=target.preset.pdfs is not None
        )

    async def prepare(self, report: ReportProgress) -> None:
        target = self.target
        if target.lacks_key:
            raise AuthenticationError(
                f"{self.name} needs a key. {target.key_advice}.", refused=True
            )
        if (
            target.credentials
            and (url := await target.credentials.locate(target.url)) != target.url
        ):
            self._aim(target := replace(target, url=url))
        await connections.client_for(target.url)
        if self.price is None:
            self.price = await find_price(target.address, target.model)
        if isinstance(self.price, VendorPrice) and target.preset.protocol != "anthropic":
            self._default_settings = self.price.default_settings

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk]:
        target = self.target
        settings = read_settings({**self._default_settings, **request.settings})
        if callable(self.price) and (extra := unpriced_extra(target.model, request.settings)):
            raise ConfigError(
                f"{extra} makes {self.name} cost more than its list price, so the cap would not "
                "hold. Remove it, or give a price that covers it with price=Price(...)."
            )
        if (asked := settings.effort) and target.preset.protocol != "ollama":
            settings = replace(settings, reasoning=nearest_effort(target.model, asked))
        known, cap, lowered_by = self._known, request.max_tokens, None
        pdfs = target.preset.pdfs is not None
        while True:
            sent = await self._adapted(request, cap, pdfs=pdfs)
            try:
                async with aclosing(self._ask(sent, settings)) as ask:
                    async for chunk in ask:
                        yield chunk
                break
            except ModelError as error:
                if error._blames_cap and cap > SMALL_MAX_TOKENS:
                    cap, lowered_by = next(each for each in _LOWER_CAPS if each < cap), error
                elif isinstance(error, failures.PdfRejected) and error.refused and pdfs:
                    pdfs = False  # their text is sent
                elif not self._can_do_without(error, sent.messages):
                    raise
        if sent.messages is not request.messages:
            known.images.accept(sent.messages)
        if isinstance(lowered_by, ContextOverflow) and lowered_by.window:
            known.window = lowered_by.window
        elif lowered_by and not isinstance(lowered_by, CreditExhausted):
            known.longest_reply = cap

    async def _adapted(self, request: ModelRequest, cap: int, *, pdfs: bool) -> ModelRequest:
        messages, preset = request.messages, self.target.preset
        if any(map(attrgetter("attachments"), messages)):
            sees = preset.images and not self._known.is_text_only
            messages = await attachments.adapt(messages, self.name, images=sees, pdfs=pdfs)
            most = most_images(self.target.model, self.context_window) or preset.most_images
            messages = await self._known.images.fit(messages, most)
        is_same = messages is request.messages and cap == request.max_tokens
        return request if is_same else replace(request, messages=messages, max_tokens=cap)

    def _can_do_without(self, error: ModelError, sent: Sequence[Message]) -> bool:
        """Whether to ask again at once, for nothing. A plot among the results must end no run."""
        if isinstance(error, AuthenticationError) and self.target.credentials:
            self.target.credentials.forget()
        if isinstance(error, failures.ImagesRefused) and attachments.has_images(sent):
            self._known.is_text_only |= error.refused
            return error.refused
        images = self._known.images
        if isinstance(error, failures.ImageRejected) and images.refuse(
            sent, too_many=error.too_many
        ):
            error.retryable = True  # if it may have been billed, that takes a new reservation
            return error.refused
        return False

    async def _ask(self, request: ModelRequest, settings: Settings) -> AsyncGenerator[Chunk]:
        target = self.target
        client = await connections.client_for(target.url)
        body, reader = self._protocol.begin(request, settings)
        headers = {**_HEADERS, **self._protocol.headers(settings), **target.headers}
        headers |= settings.headers | {"content-length": str(len(body))}
        if target.credentials and _KEY_HEADERS.isdisjoint(settings.headers):
            headers |= await target.credentials.headers(self._url, body)
        sent = settings.headers.values()
        try:
            async with client.post(self._url, headers, body, settings.timeout) as reply:
                if reply.status != 200:
                    said = _parse(await reply.read_error())
                    raise failures.reported(
                        target,
                        said,
                        status=reply.status,
                        headers=reply.headers,
                        sent=sent,
                        cap=request.max_tokens,
                    )
                async for data in reply.body:
                    for chunk in reader.feed(data):
                        yield chunk
                    if reader.ended:
                        await reply.drain()
                        break
            for chunk in reader.close():
                yield chunk
        except failures.TransportFailure as failure:
            if not reader.complete:  # else only the usage can be missing
                raise failures.unreachable(target, failure, settings.timeout) from None
        if fault := self._fault(reader, settings):
            raise fault
        yield reader.reply()
        if reader.spoiled:  # after the reply, which has the usage
            tokens = (reader.input_tokens or 0) + (reader.output_tokens or 0)
            raise failures.spoiled(target, reader.spoiled, tokens)

    def _fault(self, reader: Reader, settings: Settings) -> ModelError | None:
        sent = settings.headers.values()
        if reader.error is not None:
            return failures.reported(self.target, reader.error, sent=sent)
        if reader.complete and not reader.unreadable:
            return None
        if reader.unreadable:
            return failures.not_understood(self.target, reader.unreadable, sent)
        if not reader.stray:
            return failures.broke_off(self.target)
        said = _parse(reader.stray)
        if isinstance(said, dict) and said.get("error"):
            return failures.reported(self.target, said, sent=sent)
        return failures.not_understood(self.target, reader.stray, sent)


def _listed(input_tokens: int) -> Price:
    return FREE


def _parse(body: bytes) -> Any:
    text = body.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
