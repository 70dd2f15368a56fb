"""Real kernels, driven as a front end drives them."""

import ast
import itertools
import os
import queue
import signal
import socket
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

PATIENCE = 90
IPYKERNEL_6 = Path(sys.prefix) / "ipykernel6"
"""scripts/setup puts it there."""

VERSIONS = {"ipykernel6": {"PYTHONPATH": str(IPYKERNEL_6)}, "newest": {}}
WIDGET = "application/vnd.jupyter.widget-view+json"


_FIRST_PORT = 10_000 + os.getpid() % 200 * 100
_candidates = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 100))


def _ports():
    """Not of those that the system hands out, which may be taken before the kernel binds."""
    free = filter(_is_free, itertools.islice(_candidates, 100))
    return {f"{name}_port": next(free) for name in ("shell", "iopub", "stdin", "hb", "control")}


def _is_free(port):
    with socket.socket() as probe, suppress(OSError):
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", port))
        return True
    return False


@dataclass
class Cell:
    id: str
    reply: dict | None = None
    idle: bool = False
    ended_at: float = 0.0
    messages: list = field(default_factory=list)

    @property
    def status(self):
        return self.reply["status"]

    @property
    def error(self):
        return f"{self.reply.get('ename')}: {self.reply.get('evalue')}"

    def of_type(self, *kinds):
        return [each["content"] for each in self.messages if each["msg_type"] in kinds]

    @property
    def printed(self):
        return "".join(each["text"] for each in self.of_type("stream"))

    @property
    def bundles(self):
        return [each["data"] for each in self.of_type("display_data", "update_display_data")]


class Kernel:
    def __init__(self, version="newest", cwd=None, env=None):
        assert version == "newest" or IPYKERNEL_6.exists(), "run scripts/setup"
        self.version = version
        self.cwd = cwd
        self.manager = KernelManager(ip="127.0.0.1", cache_ports=False, **_ports())
        argv = [
            sys.executable,
            "-Xfaulthandler",
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
        ]
        self.manager._kernel_spec = KernelSpec(argv=argv, language="python")
        self.manager.start_kernel(cwd=cwd, env={**os.environ, **VERSIONS[version], **(env or {})})
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)
        self.cells = {}
        self.state = "idle"

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    @property
    def pid(self):
        return self.manager.provisioner.pid

    def start(self, code, *, cell_id=None, person=True, history=True):
        """Send a cell. With `person=False` it comes as from nbclient."""
        content = {"code": code, "silent": False, "allow_stdin": person, "stop_on_error": True}
        content["store_history"] = history
        metadata = {"cellId": cell_id} if cell_id else {}
        message = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(message)
        cell = self.cells[message["msg_id"]] = Cell(message["msg_id"])
        return cell

    def queue(self, code):
        """Send a cell behind one that is running, and give it time to reach the kernel.

        Nothing acknowledges a cell until it starts, but a round trip on the control channel,
        sent after it, takes at least as long.
        """
        cell = self.start(code)
        self.client.control_channel.send(self.client.session.msg("kernel_info_request"))
        self.client.get_control_msg(timeout=PATIENCE)
        return cell

    def finish(self, cell):
        self.wait_for(lambda: cell.reply and cell.idle)
        return cell

    def execute(self, code, **options):
        """Run a cell to its end, however that is."""
        while True:
            cell = self.finish(self.start(code, **options))
            # The kernel may still be dropping what was queued behind an error. And before 3.11.8,
            # Python can fail to parse a cell while another thread, such as a card's, parses too.
            if cell.status != "aborted" and "AST constructor recursion" not in cell.error:
                return cell

    def run(self, code, **options):
        cell = self.execute(code, **options)
        assert cell.status == "ok", "\n".join(cell.reply["traceback"])
        return cell

    def value(self, expression):
        cell = self.run(f"print(repr(({expression})))")
        return ast.literal_eval(cell.printed)

    def interrupt(self):
        self.manager.interrupt_kernel()

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            if time.monotonic() > deadline:
                raise AssertionError(f"the kernel never got there: {self._last_words()}")
            self._receive()
        return found

    def wait_for_print(self, cell, text):
        self.wait_for(lambda: text in cell.printed or cell.reply)
        assert text in cell.printed, cell.error

    def input_request(self):
        return self.client.get_stdin_msg(timeout=PATIENCE)["content"]["prompt"]

    def send_to_widget(self, cell, content):
        """What `model.send()` does in the browser, for the cell's first widget."""
        view = self.wait_for(lambda: next((b[WIDGET] for b in cell.bundles if WIDGET in b), None))
        data = {"method": "custom", "content": content}
        message = self.client.session.msg("comm_msg", {"comm_id": view["model_id"], "data": data})
        self.client.shell_channel.send(message)

    def _last_words(self):
        """Have a stuck kernel print its stacks, and end."""
        if (code := self.manager.provisioner.process.poll()) is not None:
            return f"it had exited with {code}"
        os.kill(self.pid, signal.SIGABRT)
        self.manager.provisioner.process.wait()
        return "its stacks are in the captured stderr"

    def _receive(self):
        for channel, timeout in (
            (self.client.shell_channel, 0),
            (self.client.iopub_channel, 0.002),
        ):
            try:
                message = channel.get_msg(timeout=timeout)
            except queue.Empty:
                continue
            self.state = message["content"].get("execution_state", self.state)
            cell = self.cells.get(message["parent_header"].get("msg_id"))
            if cell is None:
                continue
            if message["msg_type"] == "execute_reply":
                cell.reply, cell.ended_at = message["content"], time.time()
            elif message["content"].get("execution_state") == "idle":
                cell.idle = True
            else:
                cell.messages.append(message)


@contextmanager
def running_kernel(version="newest", **options):
    kernel = Kernel(version, **options)
    try:
        yield kernel
    finally:
        kernel.close()


def greet(kernel, cell):
    """Say hello to a cell's card, as its widget does when a browser loads it."""
    hello = {"type": "hello", "page": "test", "extension": False, "renderers": [], "stale": True}
    kernel.send_to_widget(cell, hello)


def click(kernel, cell, run_id, **command):
    request = {"type": "request", "id": uuid.uuid4().hex, "run_id": run_id, "command": command}
    kernel.send_to_widget(cell, request)
    return request["id"]
