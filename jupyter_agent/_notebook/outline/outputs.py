"""What cells show, read from the kernel's own messages, so that it needs no page and no file."""

import sys
import weakref
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

from ..._cards.wire import MIME
from ..._core.text import clip

Output = Mapping[str, Any]
"""As in a notebook's file."""

_KINDS = ("stream", "display_data", "execute_result", "error")
_CHANGES = ("update_display_data", "clear_output")
_STREAMS = {"out_stream": "stdout", "err_stream": "stderr"}
_IMAGES = ("image/png", "image/jpeg")
_RICHER = ("text/latex", "application/json", "text/html")
_MOST_OUTPUTS = 100
_MOST_CHARACTERS = 40_000


class CellOutputs:
    """Of one execution. The kernel's threads add to it, so an output is replaced, never changed."""

    def __init__(self) -> None:
        self.image_characters = 0
        self._outputs: list[tuple[str | None, Output]] = []
        """Each with its display id."""
        self._clears_next = False

    def __iter__(self) -> Iterator[Output]:
        return (output for _, output in list(self._outputs))

    def hear(self, kind: str, content: Mapping[str, Any]) -> None:
        display_id = (content.get("transient") or {}).get("display_id")
        if kind == "clear_output":
            self._clears_next = bool(content.get("wait"))
            if not self._clears_next:
                self._outputs = []
        elif kind == "update_display_data":
            for place, (name, _) in enumerate(self._outputs):
                if name == display_id:
                    self._outputs[place] = name, _as_output("display_data", content)
        else:
            self._add(display_id, _as_output(kind, content))

    def _add(self, display_id: str | None, output: Output) -> None:
        if self._clears_next:
            self._outputs, self._clears_next = [], False
        outputs = self._outputs
        if "name" in output and outputs and outputs[-1][1].get("name") == output["name"]:
            text = _ends(outputs[-1][1]["text"] + output["text"])
            outputs[-1] = None, {**output, "text": text}
            return
        outputs.append((display_id, output))
        self.image_characters += sum(len(output.get("data", {}).get(k, "")) for k in _IMAGES)
        if len(outputs) > _MOST_OUTPUTS:
            del outputs[_MOST_OUTPUTS // 2]

    def forget_images(self) -> None:
        for place, (name, output) in enumerate(self._outputs):
            if images := [kind for kind in _IMAGES if kind in output.get("data", ())]:
                data = {**output["data"], **dict.fromkeys(images, "")}
                self._outputs[place] = name, {**output, "data": data}
        self.image_characters = 0


class OutputTap:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._open = weakref.WeakValueDictionary[str, CellOutputs]()
        self._latest: CellOutputs | None = None
        """Held until its cell has ended."""
        sys.stdout.flush()  # or it would be chance whether the tap hears an earlier print
        self._send, kernel.session.send = kernel.session.send, self._tapped

    def begin(self) -> CellOutputs:
        """For the request in hand. A cell that runs inside another adds to that one's."""
        self._latest = self._open.setdefault(self._request()[0], CellOutputs())
        return self._latest

    def of_cell(self, source: str) -> CellOutputs | None:
        """None for a cell that has run inside another."""
        request, code = self._request()
        return self._open.get(request) if code == source else None

    def _request(self) -> tuple[str, str]:
        request = self._kernel.get_parent("shell") or {}
        return _id_of(request), request.get("content", {}).get("code", "")

    def _tapped(
        self,
        stream: Any,
        msg_or_type: Any,
        content: Any = None,
        parent: Any = None,
        *more: Any,
        **how: Any,
    ) -> Any:
        if isinstance(message := msg_or_type, str):
            self._hear(message, content or {}, parent or {})
        else:
            self._hear(message["header"]["msg_type"], message["content"], message["parent_header"])
        return self._send(stream, message, content, parent, *more, **how)

    def _hear(self, kind: str, content: Any, parent: Any) -> None:
        if kind not in _KINDS and kind not in _CHANGES:
            return
        outputs = self._open.get(_id_of(parent))
        if outputs is not None and MIME not in content.get("data", ()):
            outputs.hear(kind, content)


def from_history(history: Any, count: int | None, into: CellOutputs) -> CellOutputs:
    """Of a cell that the tap did not hear. IPython 9 keeps its prints and its value."""
    for each in getattr(history, "outputs", {}).get(count, ()):
        if name := _STREAMS.get(each.output_type):
            into.hear("stream", {"name": name, "text": "".join(each.bundle["stream"])})
        else:
            into.hear(each.output_type, {"data": each.bundle})
    return into


def _id_of(request: Mapping[str, Any]) -> str:
    return str(request.get("header", request).get("msg_id", ""))


def _as_output(kind: str, content: Mapping[str, Any]) -> Output:
    if kind == "stream":
        return {"output_type": kind, "name": content["name"], "text": _ends(content["text"])}
    if kind == "error":
        return {"output_type": kind, **content}
    return {"output_type": kind, "data": _in_brief(content.get("data", {}))}


def _in_brief(data: Mapping[str, Any]) -> dict[str, Any]:
    """What a model could be told. Of the rest, such as a table's HTML, only the kind is kept."""
    plain = str(data.get("text/plain", ""))
    says_nothing = not plain or plain.startswith("<IPython.")
    brief: dict[str, Any] = dict.fromkeys(data, "")
    for kind, value in data.items():
        if kind in _IMAGES:
            brief[kind] = b64encode(value).decode() if isinstance(value, bytes) else str(value)
        elif kind in ("text/plain", "text/markdown") or (says_nothing and kind in _RICHER):
            brief[kind] = _ends(str(value))
    return brief


def _ends(text: str) -> str:
    return clip(text, _MOST_CHARACTERS)
