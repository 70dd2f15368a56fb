"""The child process: it fetches weights or serves them."""

import json
import math
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from .child import MARK
from .templates import mended, template_of


def main() -> None:
    task, arguments = json.load(sys.stdin)
    try:
        if task == "fetch":
            from .fetch import fetch

            signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that clean-up code runs
            _say("result", fetch(**arguments, report=lambda *now: _say("progress", *now)))
        else:
            _serve(**arguments)
    except Exception as error:
        _say("error", str(error) or type(error).__name__)


def _say(*message: object) -> None:
    os.write(sys.stdout.fileno(), f"{MARK}{json.dumps(message)}\n".encode())


def _serve(path: str, key: str, window: int, threads: int | None) -> None:
    import xllamacpp  # type: ignore[import-untyped, unused-ignore]

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.n_parallel = window, 1
    params.cache_ram_mib = 256  # or two prompts that take turns are each read anew every time
    # The server notices that a client has left only between batches.
    params.n_batch = params.n_ubatch = 64
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads or _threads()
    params.use_jinja = params.offline = True
    params.chat_template = mended(template_of(path))
    params.ui = params.warmup = False
    params.verbosity = 1
    server = xllamacpp.Server(params)
    _say("result", server.listening_address)
    threading.Event().wait()


def _threads() -> int:
    """Half the cores: llama.cpp's threads spin for each other, and crawl when one has to share."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # a container's limit, as on Binder
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return max(1, min(8, cores // 2))
