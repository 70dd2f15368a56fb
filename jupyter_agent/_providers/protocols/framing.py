"""From bytes, however they are split, to the payloads of server-sent events or JSON lines."""

_LONGEST_EVENT = 64_000_000


class JsonLines:
    """Lines are split as bytes: as text they would also split at U+2028, which JSON may hold."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._after_cr = False

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads that `data` completes."""
        return [line for line in self._lines(data) if line.strip()]

    def close(self) -> list[bytes]:
        """The last payload, if the server left it without its terminator."""
        return self.feed(b"\n\n\n")

    def _lines(self, data: bytes) -> list[bytes]:
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        lines = data.splitlines()
        rest = lines.pop() if lines and data[-1] not in b"\r\n" else b""
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        if rest:
            self._partial += rest
            _check_length(len(self._partial))
        return lines


class ServerSentEvents(JsonLines):
    """Only `data` matters: every protocol repeats an event's name inside it."""

    def __init__(self) -> None:
        super().__init__()
        self._data: list[bytes] = []
        self._unfinished = 0
        """The bytes that have come since an event was last whole."""

    def feed(self, data: bytes) -> list[bytes]:
        payloads = []
        for line in self._lines(data):
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line and self._data:
                if payload := b"\n".join(self._data).strip():
                    payloads.append(payload)
                self._data.clear()
                self._unfinished = 0
        if self._data:
            self._unfinished += len(data)
            _check_length(self._unfinished)
        return payloads


def _check_length(length: int) -> None:
    if length > _LONGEST_EVENT:
        raise ValueError("an event that never ends")
