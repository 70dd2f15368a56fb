"""Cards whose output is in the sidebar. They are drawn and clicked as those in cells are."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from ..kernel import Kernel
from .wire import Card


class Place:
    """Implements the `Frontend` port, and is its one output."""

    def __init__(self, name: str, kernel: Kernel, send: Callable[[Card], object]) -> None:
        self._name, self._kernel, self._send = name, kernel, send
        self._request = kernel.request().get("header", {}).get("msg_id", "")
        self.commands, self.route = kernel.commands, kernel.route

    @property
    def clicks(self) -> Literal["always", "between_tools", "never"]:
        return self._kernel.clicks

    def new_output(self) -> "Place":
        self._kernel.new_output()  # from now on, keys are hidden in what its tools print
        return self

    def show(self, bundle: Mapping[str, Any]) -> None:
        self._send(Card(place=self._name, bundle=bundle, request=self._request))
