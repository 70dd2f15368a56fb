"""Everything that depends on ipykernel's private attributes.

A blocked cell stops the kernel from reading its shell socket, where clicks arrive. The tap wraps
that socket's receive callback, takes the messages for our own widgets, and passes on the rest in
their order. ipykernel 7 reads the socket on a thread of its own; on 6, the waiting cell must pump.
"""

import asyncio
import contextlib
import contextvars
import inspect
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, Literal

import zmq

from .._core.ports import Commands
from .._core.text import new_id
from .._runs.commands import INBOX
from .._runtime.run.scope import current_call
from .._runtime.run.waiting import read_line
from .._runtime.threads.lanes import IdleLane
from .prints import Prints

_WIDGET_CONTROL = "jupyter.widget.control"
_HEARING_SECONDS = 0.1

Message = dict[str, Any]


class Kernel:
    """Implements the `Frontend` port."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self.commands: Commands = INBOX
        self._between_cells: deque[tuple[contextvars.Context, Callable[[], object]]] = deque()
        self._stream = getattr(kernel, "shell_stream", None)
        self._threaded = bool(getattr(kernel, "shell_channel_thread", None))
        self._pass_on: Any = getattr(self._stream, "_recv_callback", None)
        self._tapped = False
        self._listened_at = float("-inf")
        self._routes: dict[str, Callable[[Message], object]] = {}
        self._control_comms: set[str] = set()
        self._prints = Prints(kernel)
        self.blocked: dict[object, Message] = {}
        """The execute requests that are waiting for a run."""
        self._ask_page, kernel._input_request = kernel._input_request, self._input

    def request(self) -> Message:
        """The message that the kernel is handling in this context."""
        return self._kernel.get_parent("shell") or {}

    @property
    def runs_a_cell(self) -> bool:
        return self._kernel.shell.displayhook.exec_result is not None

    # Clicks

    @property
    def clicks(self) -> Literal["always", "between_tools", "never"]:
        if self._pass_on is None:
            return "never"
        return "always" if self._threaded else "between_tools"

    def route(self, widget: Any) -> Callable[[], None]:
        comm_id = widget.comm.comm_id
        self._routes[comm_id] = widget._handle_msg
        if self._stream and self._pass_on and not self._tapped:
            self._tapped = True
            if self._threaded or threading.current_thread() is not threading.main_thread():
                self._stream.io_loop.add_callback(self._stream.on_recv, self._tap, copy=False)
            else:
                self._stream.on_recv(self._tap, copy=False)

        def unroute() -> None:
            self._routes.pop(comm_id, None)

        return unroute

    def listen(self) -> bool:
        """Let messages in if this thread can, and return whether any thread does so now."""
        if self._threaded:
            return True
        if threading.current_thread() is not threading.main_thread():
            if time.monotonic() - self._listened_at < _HEARING_SECONDS:
                return True
            if self._listened_at != -1:  # once, however long the kernel's loop is held up
                self._listened_at = -1
                self._kernel.io_loop.add_callback(self._note_listening)
            return False
        self._note_listening()
        # One at a time: a reply flushes too, after which a longer flush would spin for ever.
        while self._stream and self._tapped and self._stream.flush(zmq.POLLIN, limit=1):
            pass
        return True

    def _note_listening(self) -> None:
        self._listened_at = time.monotonic()

    def pump(self) -> None:
        on_main = threading.current_thread() is threading.main_thread()
        if on_main:
            self.listen()
            self._work_between_cells()

    def queue_up(self, ended: Future[None]) -> Future[None]:
        """Any thread. Wait behind the cells as one of them, then keep the kernel until `ended`."""
        kernel, begun = self._kernel, Future[None]()

        async def hold() -> None:
            if ended.done():
                return
            request = self.blocked[ended] = {"header": kernel.session.msg_header("execute_request")}
            kernel._publish_status("busy", "shell", parent=request)
            kernel._forward_input(True)
            begun.set_result(None)
            await asyncio.wrap_future(ended)
            kernel._restore_input()
            kernel._publish_status("idle", "shell", parent=self.blocked.pop(ended))

        async def join() -> None:
            if lock := getattr(kernel, "_main_asyncio_lock", None):
                async with lock:
                    await hold()
            else:  # ipykernel 6
                kernel.schedule_dispatch(hold)

        kernel.io_loop.add_callback(join)
        return begun

    def _input(self, prompt: str, ident: Any, parent: Message, password: bool = False) -> str:
        """A page answers `input()` only for a running cell, so after a click the card asks."""
        call = current_call()
        if call and isinstance(call.run.root.lane, IdleLane) and self._tapped:
            return read_line(call, prompt, password, self.pump)
        return str(self._ask_page(prompt, ident, parent, password))

    def call_when_free(self, function: Callable[[], object]) -> None:
        """On the kernel's thread when that is free, and for this context's cell. Any thread."""
        self._between_cells.append((contextvars.copy_context(), function))
        self._kernel.io_loop.add_callback(self._work_between_cells)

    def _work_between_cells(self) -> None:
        if self._between_cells:
            context, function = self._between_cells.popleft()
            context.run(function) if self._threaded else context.run(self._for_its_cell, function)

    def _for_its_cell(self, function: Callable[[], object]) -> None:
        """ipykernel 6 routes prints by context, but displays and `input()` by the last request."""
        kernel, latest = self._kernel, self.request()
        sender = kernel._parent_ident["shell"]
        kernel.set_parent(sender, {"header": getattr(sys.stdout, "parent_header", {})})
        try:
            function()
        finally:
            kernel.set_parent(sender, latest)

    def end_as_cell(self) -> None:
        """Matplotlib then draws the open figures, which would otherwise go to the next cell."""
        shell = self._kernel.shell
        if shell.displayhook.exec_result is None:  # or they may be a waiting cell's own
            shell.events.trigger("post_execute")

    def _tap(self, frames: list[Any]) -> Any:
        try:
            if self._take(frames):
                return None
        except Exception:
            self._kernel.log.exception("jupyter_agent could not handle a message")
        return self._pass_on(frames)

    def _take(self, frames: list[Any]) -> bool:
        session = self._kernel.session
        identities, parts = session.feed_identities(frames, copy=False)
        kind = session.unpack(parts[1].bytes)["msg_type"]
        content = session.unpack(parts[4].bytes) if kind in ("comm_open", "comm_msg") else {}
        handler = self._routes.get(content.get("comm_id", "")) if kind == "comm_msg" else None
        if handler is None and not (self.blocked and self._is_for_reload(kind, content)):
            return False
        message = session.deserialize(parts, content=True, copy=False)  # checks the signature
        if handler:
            handler(message)
        else:
            self._serve_reload(kind, identities, message)
        return True

    def _is_for_reload(self, kind: str, content: Message) -> bool:
        """What a reloaded page asks before it draws its widgets again."""
        if kind == "comm_open" and content.get("target_name") == _WIDGET_CONTROL:
            self._control_comms.add(content["comm_id"])
        asks_about_kernel = kind in ("kernel_info_request", "comm_info_request")
        return asks_about_kernel or content.get("comm_id") in self._control_comms

    def _serve_reload(self, kind: str, identities: Any, message: Message) -> None:
        kernel = self._kernel
        answering = kernel.shell_handlers[kind](self._stream, identities, message)
        if inspect.iscoroutine(answering):
            # These handlers never suspend, and on ipykernel 6 no loop is free to run them.
            with contextlib.suppress(StopIteration):
                answering.send(None)
        if kind.endswith("_request"):
            if self._stream:
                self._stream.flush(zmq.POLLOUT)
            # The page waits for "idle" to close its request, but the kernel is still busy.
            kernel._publish_status("idle", "shell", parent=message)
            for request in list(self.blocked.values())[:1]:
                kernel._publish_status("busy", "shell", parent=request)

    # Output

    def new_output(self) -> "Output":
        request = self.request()
        self._prints.scrub_for(request.get("header", {}))
        return Output(self._kernel, request)

    # Interrupts

    def set_idle_handler(self, old: Any, new: Any) -> None:
        """Swap what SIGINT does between cells, where ipykernel ignores it. Any thread."""

        def swap() -> None:
            # During a cell the kernel holds this handler, to put it back afterwards.
            if getattr(self._kernel, "saved_sigint_handler", None) is old:
                self._kernel.saved_sigint_handler = new
            on_main = threading.current_thread() is threading.main_thread()
            if on_main and signal.getsignal(signal.SIGINT) is old:
                signal.signal(signal.SIGINT, new)

        self._kernel.io_loop.add_callback(swap)


class Output:
    """Tied to its cell's request, since `display` from a thread may land in a later cell."""

    def __init__(self, kernel: Any, request: Message) -> None:
        self._kernel = kernel
        self._header = request.get("header", {})
        self._display_id = new_id(32)
        self._shown = False

    def show(self, bundle: Mapping[str, Any]) -> None:
        if not self._shown:
            sys.stdout.flush()  # what the cell printed before belongs above
        kind = "update_display_data" if self._shown else "display_data"
        self._shown = True
        content = {
            "data": dict(bundle),
            "metadata": {},
            "transient": {"display_id": self._display_id},
        }
        kernel = self._kernel
        kernel.session.send(kernel.iopub_socket, kind, content, parent=self._header)
