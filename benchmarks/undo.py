"""What watching a call costs, in time and in copies, with a 1 GB frame in the namespace.

python -m benchmarks.undo [--rounds 5]
"""

import argparse
import statistics
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

from jupyter_agent.tools import python
from jupyter_agent.tools._python.undo.frames import copy_on_write

TARGET_MS = 20
"""Under copy-on-write, for the calls that write no cell of the frame."""

ROWS = 12_500_000
FREE = [
    "total = 1 + 1",
    "df.shape",
    "df['flag'] = True",
    "df.rename(columns=str.upper, inplace=True)",
]
OTHERS = ["df.loc[5, 'c3'] = -1.0", "array.shape", "array[5] = -1.0", "len(records)"]


def timed(function):
    began = time.perf_counter()
    value = function()
    return 1000 * (time.perf_counter() - began), value


def measure(namespace, code):
    """Milliseconds for the whole call and for its undo, and the megabytes allocated at the peak."""
    call = python(namespace=namespace).function
    spent, result = timed(lambda: call(code=code))
    assert result.error is None, result.error
    undone, _ = timed(lambda: result.undo.conflicts() or result.undo.restore())
    del result
    tracemalloc.start()
    result = call(code=code)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    result.undo.restore()
    return spent, undone, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    random = np.random.default_rng(0)
    namespace = {
        "df": pd.DataFrame({f"c{n}": random.random(ROWS) for n in range(10)}),
        "array": random.random(ROWS),
        "records": [{"n": n} for n in range(100_000)],
    }
    print(f"pandas {pd.__version__}, copy-on-write {copy_on_write()}")
    print("| Code | Call, ms | Undo, ms | Allocated, MB |")
    worst = 0
    for code in FREE + OTHERS:
        samples = zip(*(measure(namespace, code) for _ in range(rounds)), strict=True)
        spent, undone, peak = map(statistics.median, samples)
        worst = max(worst, spent if code in FREE else 0)
        print(f"| `{code}` | {spent:.1f} | {undone:.1f} | {peak:.1f} |")
    return copy_on_write() and worst > TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
