"""What tools, their threads and their child processes print lands beside the card, and is saved."""

import os
import sys
from typing import Any

from .._values.secrets import Stream, scrub

_HELD_SECONDS = 5

Message = dict[str, Any]


class Prints:
    """Hides keys in what the cells that have a card print."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._cells: set[str] = set()
        self._hooked: set[str] = set()

    def scrub_for(self, header: Message) -> None:
        self._cells.add(header.get("msg_id", ""))
        for out in (sys.stdout, sys.stderr):
            if hasattr(out, "register_hook") and out.name not in self._hooked:
                self._hooked.add(out.name)
                self._kernel.shell.events.register("post_execute", _Hook(out, self._cells).end_cell)


class _Hook:
    """One of ipykernel's streams sends a message at each flush, which may be in a key's middle."""

    def __init__(self, out: Any, cells: set[str]) -> None:
        self._out, self._cells = out, cells
        self._streams: dict[str, Stream] = {}
        self._timers: dict[str, object] = {}
        # A hook belongs to the thread that registers it, and this one sends the messages.
        out.pub_thread.schedule(lambda: out.register_hook(self._scrub))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: out.register_hook(self._scrub_in_child))

    def _scrub(self, message: Message) -> Message:
        header, content = message["parent_header"], message["content"]
        if (cell := header.get("msg_id")) in self._cells:
            stream = self._streams.setdefault(cell, Stream(eager=True))
            content["text"] = stream.feed(content["text"])
            loop = self._out.pub_thread.io_loop
            if timer := self._timers.pop(cell, None):
                loop.remove_timeout(timer)
            if stream.is_holding:  # a run in the background has no cell's end to wait for
                self._timers[cell] = loop.call_later(_HELD_SECONDS, self._release, header)
        return message

    def _scrub_in_child(self, message: Message) -> Message:
        """A fork sends each write by itself, and may exit before it could release an end."""
        if message["parent_header"].get("msg_id") in self._cells:
            message["content"]["text"] = scrub(message["content"]["text"])
        return message

    def end_cell(self) -> None:
        if (header := self._out.parent_header).get("msg_id") in self._cells:
            self._out.flush()
            self._out.pub_thread.schedule(lambda: self._release(header))

    def _release(self, header: Message) -> None:
        out, stream = self._out, self._streams.get(header["msg_id"])
        if text := stream and stream.close():
            content = {"name": out.name, "text": text}
            out.session.send(out.pub_thread, "stream", content, parent=header, ident=out.topic)
