"""How long the sandbox takes to start in a kernel of 4 GB, and what it adds to a call.

python -m benchmarks.sandbox [--gigabytes 4] [--rounds 9]

Times are by the clock, from a call's start to its result, since two processes share the work. The
start is what a run's first call takes beyond the same call in the kernel. Fails if a target is
missed.
"""

import argparse
import statistics
import sys
import tempfile

from benchmarks.measuring import print_load, print_table
from tests.support.kernel import running_kernel

START_MS, CALL_MS = 100, 10
CODES = ["1 + 1", "df.shape", "df.head(20)", "total = df.c0.head(1000).sum()"]

SET_UP = """
import numpy as np, pandas as pd
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python

df = pd.DataFrame({{f"c{{n}}": np.full({rows}, float(n)) for n in range(10)}}, copy=False)

def milliseconds(codes, sandbox):
    model = ScriptedModel([*(call("python", code=each) for each in codes), "Done."])
    run = Agent(model, tools=[python(sandbox=sandbox, values=False)], approve="auto").run("Go")
    started = {{each.call_id: each.started for each in run.items if each.type == "tool_call"}}
    results = [each for each in run.items if each.type == "tool_result"]
    assert not any(each.error for each in results), results
    return [1000 * (each.timestamp - started[each.call_id]) for each in results]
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
    plain, confined = (
        [statistics.median(each) for each in zip(*found, strict=True)] for found in samples.values()
    )
    names = ["Start", *(f"`{code}`" for code in CODES)]
    targets = [START_MS, *[CALL_MS] * len(CODES)]
    rows = list(zip(names, plain, confined, targets, strict=True))
    print_table(
        ["Call", "In the kernel, ms", "In the sandbox, ms", "Added, ms", "Target, ms"],
        [[name, f"{a:.1f}", f"{b:.1f}", f"{b - a:.1f}", str(most)] for name, a, b, most in rows],
    )
    print(f"The kernel's first sandbox took {samples[True][0][0]:.0f} ms to its first result.")
    print_load()
    sys.exit(any(b - a > most for _, a, b, most in rows))


if __name__ == "__main__":
    main()
