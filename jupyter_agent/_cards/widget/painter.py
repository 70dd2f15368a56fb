"""The thread on which a card is drawn. A card has it only while there is something to draw."""

import contextvars
import functools
import logging
import queue
import threading
import time
from collections.abc import Callable

FRAME_SECONDS = 1 / 13
_BURST_SECONDS = 0.025
"""Events come in bursts, and a frame of the first would be out of date before it was seen."""
_FRAMES_PER_SECOND = 100
"""Of all cards together. A Jupyter server drops messages past 1,000 a second."""
_LONGEST_PAUSE_SECONDS = 2
_IDLE_THREADS = 8
_NAME = "jupyter-agent-card"

# Used again, since ipykernel opens a socket for each thread that sends, and closes it late.
_idle: list[queue.SimpleQueue[Callable[[], object]]] = []


_busy: set["Painter"] = set()


def _start(work: Callable[[], object]) -> None:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name=_NAME, daemon=True).start()
    inbox.put(work)


def _serve(inbox: queue.SimpleQueue[Callable[[], object]]) -> None:
    thread = threading.current_thread()
    while True:
        work = inbox.get()
        thread.name = _NAME
        work()
        del work
        if len(_idle) >= _IDLE_THREADS:
            return
        thread.name = f"{_NAME}-idle"
        _idle.append(inbox)


class Painter:
    """`paint` draws one frame, and returns how soon it wants another unasked, if at all."""

    def __init__(self, paint: Callable[[], float | None]) -> None:
        self._paint = paint
        # The cell's context, so that the kernel knows whose messages these are.
        self._context = contextvars.copy_context()
        self._changed = threading.Condition()
        self._dirty = self._hurried = self._alive = False
        self._next_frame = 0.0

    def wake(self, *, hurry: bool = False) -> None:
        """Ask for a frame. `hurry` skips the pause that keeps frames apart."""
        if self._dirty and not hurry:
            return  # the usual case while text streams, at next to no cost to the runtime
        with self._changed:
            self._dirty = True
            self._hurried |= hurry
            self._changed.notify()
            if not self._alive:
                _start(functools.partial(self._context.copy().run, self._work))
                self._alive = True

    def beside(self, work: Callable[[], object]) -> None:
        """On a thread of its own, so that frames go on."""
        _start(functools.partial(self._context.copy().run, work))

    def _work(self) -> None:
        _busy.add(self)
        self._rest(max(_BURST_SECONDS, self._next_frame - time.monotonic()))
        while True:
            with self._changed:
                self._dirty = self._hurried = False
            started = time.thread_time()
            try:
                again = self._paint()
            except Exception:
                logging.getLogger("jupyter_agent").exception("A card could not be drawn")
                again = None
            # Costly frames come less often, which leaves the interpreter to the run.
            pause = min(max(FRAME_SECONDS, 2 * (time.thread_time() - started)), 1)
            self._next_frame = time.monotonic() + pause
            with self._changed:
                if again is None and not self._dirty:
                    self._alive = False
                    _busy.discard(self)
                    return
            self._rest(pause)
            with self._changed:
                idle = not self._dirty
                self._changed.wait_for(lambda: self._dirty, (again or 0) - pause)
            if idle and self._dirty:
                self._rest(_BURST_SECONDS)

    def _rest(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._hurried, seconds)
            share = min(len(_busy) / _FRAMES_PER_SECOND, _LONGEST_PAUSE_SECONDS)
            self._changed.wait_for(lambda: self._hurried, share - seconds)
