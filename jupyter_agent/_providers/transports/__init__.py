"""One connection: straight to a server, or through a proxy. Each kind loads on first use."""

from collections.abc import Mapping
from typing import Protocol

CONNECT_SECONDS = 15.0


class TransportFailure(Exception):
    """`kind` is "connect", "certificate", "proxy", "stalled" or "dropped"."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


class Transport(Protocol):
    """One request at a time. It connects on need, and raises `TransportFailure`."""

    async def send(
        self, url: str, headers: Mapping[str, str], body: bytes, timeout: float | None
    ) -> tuple[int, Mapping[str, str]]:
        """POST, and return the reply's status and headers, whose names are in lower case."""

    async def read(self) -> bytes:
        """More of the reply's body, or nothing once it has ended."""

    @property
    def reusable(self) -> bool:
        """Whether its last reply has been read to the end, and another request may follow."""

    def is_stale(self) -> bool:
        """Whether the server has given up on it while it was idle."""

    async def close(self) -> None: ...
