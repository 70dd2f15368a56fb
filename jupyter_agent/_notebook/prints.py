"""What tools, their threads and their child processes print lands beside the card, and is saved."""

import os
import sys
from typing import Any

from .._runs.registry import runs
from .._values.secrets import Stream

_LOOK_AGAIN_SECONDS = 0.2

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
                _Hook(out, self._cells, self._kernel.shell)


class _Hook:
    """One of ipykernel's streams sends a message at each flush, which may be in a key's middle.

    So an end that could begin a key waits for the next print, or until the cell and all runs end.
    """

    def __init__(self, out: Any, cells: set[str], shell: Any) -> None:
        self._out, self._cells, self._shell = out, cells, shell
        self._streams: dict[str, Stream] = {}
        self._waiting: set[str] = set()
        self._wait = self._wait_for_quiet
        shell.events.register("post_execute", self._end_cell)
        # A hook belongs to the thread that registers it, and this one sends the messages.
        out.pub_thread.schedule(lambda: out.register_hook(self._scrub))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._enter_child)

    def _enter_child(self) -> None:
        self._streams, self._waiting, self._wait = {}, set(), self._wait_for_exit
        self._out.register_hook(self._scrub)

    def _scrub(self, message: Message) -> Message:
        header, content = message["parent_header"], message["content"]
        if (cell := header.get("msg_id")) in self._cells:
            stream = self._streams.setdefault(cell, Stream())
            content["text"] = stream.feed(content["text"])
            if stream.is_holding and cell not in self._waiting:
                self._waiting.add(cell)
                self._wait(header)
        return message

    def _wait_for_quiet(self, header: Message) -> None:
        def look() -> None:
            if self._shell.displayhook.exec_result is None and _runs_have_ended():
                self._waiting.discard(header["msg_id"])
                self._release(header)
            else:
                self._wait_for_quiet(header)

        self._out.pub_thread.io_loop.call_later(_LOOK_AGAIN_SECONDS, look)

    def _wait_for_exit(self, header: Message) -> None:
        from multiprocessing.util import Finalize  # its children skip `atexit`

        Finalize(None, self._release, (header,), exitpriority=0)

    def _end_cell(self) -> None:
        """At once, since nbclient saves nothing that comes after a cell's end."""
        if (header := self._out.parent_header).get("msg_id") in self._cells and _runs_have_ended():
            self._out.flush()
            self._out.pub_thread.schedule(lambda: self._release(header))

    def _release(self, header: Message) -> None:
        out, stream = self._out, self._streams.get(header["msg_id"])
        if text := stream and stream.close():
            content = {"name": out.name, "text": text}
            out.session.send(out.pub_thread, "stream", content, parent=header, ident=out.topic)


def _runs_have_ended() -> bool:
    return all(run.state.final for run in runs())
