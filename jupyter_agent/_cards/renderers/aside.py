"""Work that may be slow, such as a renderer's, is done beside the thread that draws the card."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.1


class Aside:
    """Only the card's thread calls it."""

    def __init__(self) -> None:
        self.start: Callable[[Callable[[], None]], None] = lambda work: work()
        """A live card puts a way to another thread here. Any other has to wait."""
        self.wake: Callable[[], object] = lambda: None
        self.late: set[Future[Any]] = set()

    def do(self, work: Callable[[], T]) -> "Future[T]":
        """Waits a moment, so that what is quick is in this frame."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        self.start(run)
        if wait([future], _PATIENCE_SECONDS / (1 + len(self.late)) ** 2).not_done:
            self.late.add(future)
            future.add_done_callback(lambda _: self.wake())
        return future

    def collect(self) -> bool:
        """Whether any late work has ended since this was last asked."""
        done = {future for future in self.late if future.done()}
        self.late -= done
        return bool(done)
