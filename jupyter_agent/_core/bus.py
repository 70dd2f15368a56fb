"""Delivers news to subscribers, none of which can break a run."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from .events import Event

Subscriber = Callable[[Event], object]


T = TypeVar("T")


class Bus(Generic[T]):
    def __init__(self) -> None:
        # Replaced, never changed, so that publishing needs no lock.
        self._subscribers: dict[object, Callable[[T], object]] = {}
        self._lock = threading.Lock()

    def subscribe(self, callback: Callable[[T], object]) -> Callable[[], None]:
        token = object()
        with self._lock:
            self._subscribers = self._subscribers | {token: callback}
        return lambda: self._remove(token)

    def publish(self, event: T) -> None:
        for callback in self._subscribers.values():
            try:
                callback(event)
            except BaseException:
                logging.getLogger("jupyter_agent").exception("A subscriber failed: %r", callback)

    def _remove(self, token: object) -> None:
        with self._lock:
            self._subscribers = {k: v for k, v in self._subscribers.items() if k is not token}
