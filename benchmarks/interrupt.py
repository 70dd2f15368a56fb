"""Milliseconds from the interrupt to the end of the cell, on real kernels with cards on.

python -m benchmarks.interrupt [--rounds 9]
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.chat_server import ChatServer
from tests.support.interrupts import CELLS, PLACES, get_to
from tests.support.kernel import VERSIONS, running_kernel

TARGET_MS = 50


def measure(kernel, place, code, count):
    with ChatServer() as server:
        cell = get_to(kernel, server, place, code, count)
        time.sleep(0.2)  # as a person would, it interrupts a card that has been drawn
        began = time.time()
        kernel.interrupt()
        return 1000 * (kernel.finish(cell).ended_at - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    medians = {place: [] for place in PLACES}
    for version in VERSIONS:
        with tempfile.TemporaryDirectory() as cwd, running_kernel(version, cwd=Path(cwd)) as kernel:
            for place, row in medians.items():
                for cell in CELLS.values():
                    row.append(
                        statistics.median(measure(kernel, place, *cell) for _ in range(rounds))
                    )
    print("| |", " | ".join(f"{version}, {verb}" for version in VERSIONS for verb in CELLS), "|")
    for place, row in medians.items():
        print(f"| {place} |", " | ".join(f"{median:.0f}" for median in row), "|")
    worst = max(map(max, medians.values()))
    print(f"Slowest median: {worst:.0f} ms. Target: {TARGET_MS} ms.")
    return worst > TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
