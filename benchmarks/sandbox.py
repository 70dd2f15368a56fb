"""How long the sandbox takes to start in a kernel of 4 GB, and what it adds to a call.

python -m benchmarks.sandbox [--gigabytes 4] [--rounds 9]

A step is timed from one request to the model to the next, by the clock and in the CPU time of the
kernel and its copy together. The start is what a run's first step takes beyond the same step in the
kernel. Fails if a target is missed by the clock.
"""

import argparse
import sys
import tempfile

import numpy as np

from benchmarks.measuring import print_load, print_table
from tests.support.kernel import running_kernel

START_MS, CALL_MS = 100, 10
# A copy's first use of some code or data also pays for the pages that it touches.
CODES = [
    "1 + 1",
    "small.head(20)",
    "small.tail(20)",
    "total = small.c0.sum()",
    "df.shape",
    "len(df)",
]

SET_UP = """
import time
import numpy as np, pandas as pd, psutil
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python

df = pd.DataFrame({{f"c{{n}}": np.full({rows}, float(n)) for n in range(10)}}, copy=False)
small = df.head(10_000).copy()

def milliseconds(codes, sandbox):
    while psutil.Process().children():  # the last run's copy
        time.sleep(0.05)
    starts, ends = [], []

    def marked(reply):
        def answer(request):
            clock, own = time.perf_counter(), time.process_time()
            # Linux's id for the CPU clock of another process.
            copy = sum(time.clock_gettime(~e.pid << 3 | 2) for e in psutil.Process().children())
            ends.append((clock, own + copy))
            starts.append((time.perf_counter(), time.process_time() + copy))
            return reply

        return answer

    model = ScriptedModel(map(marked, [*(call("python", code=each) for each in codes), "Done."]))
    run = Agent(model, tools=[python(sandbox=sandbox, values=False)], approve="auto").run("Go")
    assert not any(each.error for each in run.items if each.type == "tool_result"), run.items
    return (1000 * (np.array(ends[1:]) - starts[:-1])).tolist()
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    codes, samples = ["0", *CODES], {False: [], True: []}
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as folder,
        running_kernel(cwd=folder, env={"JUPYTER_AGENT_HOME": home}) as kernel,
    ):
        kernel.run(SET_UP.format(rows=int(options.gigabytes * 2**30 / 80)))
        for _ in range(options.rounds):
            for sandbox, found in samples.items():
                kernel.run(f"times = milliseconds({codes}, {sandbox})")
                found.append(kernel.value("times"))
    plain, confined = np.array(samples[False]), np.array(samples[True])
    usual, added = np.median(plain, 0), np.median(confined - plain, 0)
    names = ["Start", *(f"`{code}`" for code in CODES)]
    targets = [START_MS, *[CALL_MS] * len(CODES)]
    print_table(
        ["Step, ms", "In the kernel", "Added", "CPU time in the kernel", "Added", "Target"],
        [
            [name, *(f"{each:.1f}" for each in (a[0], b[0], a[1], b[1])), str(most)]
            for name, a, b, most in zip(names, usual, added, targets, strict=True)
        ],
    )
    clock, cpu = confined[0, 0]
    print(f"The kernel's first sandbox took {clock:.0f} ms, and {cpu:.0f} ms of CPU time.")
    print_load()
    sys.exit(bool((added[:, 0] > targets).any()))


if __name__ == "__main__":
    main()
