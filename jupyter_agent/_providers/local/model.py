"""The model that `"local"` names."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ..._core.model import SMALL_MAX_TOKENS, Chunk, ModelRequest, ReportProgress
from ..._core.text import advice
from ..._core.usage import Price
from ..presets import Preset
from ..remote import RemoteModel
from ..target import Target
from .server import Address, context_window, find_source, running_server

NOTE = (
    "This is a small demonstration model, and it is often wrong. Choose a stronger one with "
    + advice('%agent setup, or Agent("PROVIDER:NAME").', "jupyter agent setup, or --model.")
)

_PRESET = Preset(images=False, wider_window="raise JUPYTER_AGENT_LOCAL_WINDOW in a new kernel")
DEFAULTS: dict[str, Any] = {
    "temperature": 0,
    "timeout": 900,  # the server takes one request at a time, so a silence may only be a queue
    "chat_template_kwargs": {"enable_thinking": False},  # which takes minutes on a CPU
}
_AFTER_AN_ERROR = {"temperature": 0.6}  # at 0, a small model makes the same call again


class LocalModel:
    def __init__(self, file: str | None, price: Price) -> None:
        self.name = self.endpoint = "local" if file is None else f"local:{file}"
        self.note = NOTE if file is None else ""
        self.price = price
        self._source = find_source(file)
        self._client: tuple[Address, RemoteModel] | None = None

    def __repr__(self) -> str:
        return f"<model {self.name}>"

    @property
    def context_window(self) -> int:
        """In tokens, for the request and the reply together."""
        return context_window(self._source)

    @property
    def max_output_tokens(self) -> int:
        """A small model that repeats itself would else fill the window, at a CPU's pace."""
        return min(SMALL_MAX_TOKENS, self.context_window // 4)

    async def prepare(self, report: ReportProgress) -> None:
        await (await self._connect(report)).prepare(report)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk]:
        client = await self._connect(lambda *_: None)  # the server may have died since
        has_failed = bool(request.messages) and request.messages[-1].is_error
        sampling = {**_AFTER_AN_ERROR, "seed": len(request.messages)} if has_failed else {}
        request = replace(request, settings={**DEFAULTS, **sampling, **request.settings})
        has_begun = False
        async with aclosing(client.stream(request)) as chunks:
            async for chunk in chunks:
                if isinstance(chunk, str) and not has_begun:
                    # Some chat templates leave it to the model to end their empty thought.
                    has_begun = bool(chunk := chunk.lstrip("\n"))
                yield chunk

    async def _connect(self, report: ReportProgress) -> RemoteModel:
        address = await running_server(self._source, report)
        if self._client is None or self._client[0] is not address:
            target = Target(
                name=self.name,
                model="local",
                preset=_PRESET,
                url=urlsplit(f"{address.url}/v1"),
                headers={"authorization": f"Bearer {address.key}"},
                secrets=(address.key,),
            )
            self._client = address, RemoteModel(target, self.price)
        return self._client[1]
