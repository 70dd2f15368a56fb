"""What the benchmarks of overhead share. Standard library only, since the peers use it too."""

import gc
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Sample = dict[str, float]

ROOT = Path(__file__).parent.parent


@contextmanager
def timed(sample: Sample, name: str, per: int = 1) -> Iterator[None]:
    """Seconds of CPU time on all threads under `name`, and by the clock under `name.wall`."""
    gc.collect()
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    sample[name] = (time.process_time() - cpu) / per
    sample[f"{name}.wall"] = (time.perf_counter() - wall) / per


def peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def environment(home: str) -> dict[str, str]:
    """The store is on, and bytecode is cached as after an install, whatever the shell says."""
    return {
        "JUPYTER_AGENT_HOME": home,
        "JUPYTER_AGENT_STORE": "on",
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(ROOT / ".cache/bytecode"),
    }


def in_fresh_process(module: str, *arguments: object, python: str = sys.executable) -> Sample:
    """Run a module that prints a sample, with an empty store."""
    with tempfile.TemporaryDirectory() as home:
        printed = subprocess.check_output(
            [python, "-m", module, *map(str, arguments)],
            cwd=ROOT,
            env=os.environ | environment(home),
        )
    return json.loads(printed.splitlines()[-1])


def medians(samples: list[Sample]) -> Sample:
    return {name: statistics.median(each[name] for each in samples) for name in samples[0]}


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for cells in (head, ["---", *["--:"] * (len(head) - 1)], *rows):
        print("|", " | ".join(cells), "|")
    print()


def print_load() -> None:
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
