"""Milliseconds of engine time per node, with the store on, for functions that do nothing.

python -m benchmarks.workflow [--rounds 7]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time

from jupyter_agent import Workflow

TARGET_MS = 2.0
SIZES = (100, 1000)


def step(value):
    return {"value": value}


def chain(size):
    sources = ["trigger", *(f"n{index}.output" for index in range(size - 1))]
    return [
        {"id": f"n{index}", "agent": "step", "input": {"value": f"{{{{{source}.value}}}}"}}
        for index, source in enumerate(sources)
    ]


def side_by_side(size):
    common = {"agent": "step", "needs": [], "input": {"value": "{{trigger.value}}"}}
    return [{"id": f"n{index}", **common} for index in range(size)]


def measure(nodes, rounds):
    """By the clock, and in processor time over all threads."""
    flow = Workflow.load({"nodes": nodes}, agents={"step": step})
    times = []
    for _ in range(rounds + 1):
        began = time.perf_counter(), time.process_time()
        run = flow.run({"value": 1})
        times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
        assert len(run.output) == len(nodes) and not run._execution.journal.problem
    return [1000 * statistics.median(each) / len(nodes) for each in zip(*times[1:], strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    missed = False
    print(
        "| |", " | ".join(f"{size:,} nodes{kind}" for kind in ("", ", CPU") for size in SIZES), "|"
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ.update(JUPYTER_AGENT_HOME=home, JUPYTER_AGENT_STORE="on")
        for shape in (chain, side_by_side):
            (small, small_cpu), (large, large_cpu) = (measure(shape(n), rounds) for n in SIZES)
            cells = " | ".join(f"{each:.2f}" for each in (small, large, small_cpu, large_cpu))
            print(f"| {shape.__name__.replace('_', ' ')} | {cells} |")
            missed |= max(small, large) > TARGET_MS or large > 2 * small
    print(f"Target: under {TARGET_MS:g} ms, and at 1,000 nodes at most twice the time at 100.")
    return missed


if __name__ == "__main__":
    sys.exit(main())
