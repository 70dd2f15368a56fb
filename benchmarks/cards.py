"""What cards cost the page, the connection and the notebook, in real JupyterLab.

python -m benchmarks.cards
"""

import bisect
import json
import os
import re
import sys
import tempfile
from datetime import datetime

from tests.support.lab import chromium, running_lab

SET_UP = '''
import asyncio
import numpy as np, pandas as pd
from jupyter_agent import Agent, ModelReply, Quota
from jupyter_agent.testing import ScriptedModel, call

WORDS = "The mean of **each** group is `x`, give or take a little noise in it.".split()

class Talker:
    """Markdown in paragraphs of 60 chunks, at up to 10,000 chunks a second."""

    name = "talker"

    def __init__(self, chunks):
        self.chunks = chunks

    async def stream(self, request):
        for n in range(1, self.chunks + 1):
            yield WORDS[n % len(WORDS)] + (" " if n % 60 else "\\n\\n")
            if n % 100 == 0:
                await asyncio.sleep(0.01)
        yield ModelReply(input_tokens=10, output_tokens=self.chunks)

def talk(chunks):
    Agent(Talker(chunks), settings={"max_tokens": 200_000}).run("go")

def look_up(n: int):
    return {"n": n, "square": n * n}

def rows():
    return frame

def work(*replies):
    quota = Quota(steps=None, tool_calls=None, tokens=None)
    model = ScriptedModel([*replies, "Done."], delay=0.005)
    Agent(model, tools=[look_up, rows], quota=quota).run("go")

frame = pd.DataFrame({name: np.arange(10_000_000) for name in "abcd"})
'''
OURS = re.compile(rb'\A[^}]*"msg_type": ?"(comm_msg|(update_)?display_data)"')  # in the header
SENT_AT = re.compile(rb'"date": ?"([^"]+)"')


class Bench:
    def __init__(self, lab, browser):
        self.lab, self.browser = lab, browser
        self.frames = []
        """The messages from the kernel."""
        self.trace = []
        lab.page.on("websocket", lambda socket: socket.on("framereceived", self._note))
        lab.open([""])
        lab.execute(SET_UP)
        self.run("work(call('look_up', n=0))")  # the page loads its widget code once

    def _note(self, payload):
        if isinstance(payload, bytes):
            self.frames.append(payload)

    def run(self, code):
        lab = self.lab
        lab.clear()
        lab.page.wait_for_timeout(1000)
        self.frames.clear()
        self.browser.start_tracing(page=lab.page, categories=["toplevel"])
        lab.run(code)
        lab.value("1")
        # Not a locator, whose search of the page would count as one of its tasks.
        lab.page.wait_for_function("document.querySelector('.ja-live .ja-succeeded')", polling=200)
        lab.page.wait_for_timeout(2000)
        self.trace = json.loads(self.browser.stop_tracing())["traceEvents"]

    def longest_task(self):
        """In CPU time, which other work on the machine does not add to."""
        main = {
            (event["pid"], event["tid"])
            for event in self.trace
            if event["name"] == "thread_name" and event["args"]["name"] == "CrRendererMain"
        }
        tasks = (event for event in self.trace if (event["pid"], event.get("tid")) in main)
        return max(task["tdur"] for task in tasks if "tdur" in task) / 1000

    def busiest_second(self):
        """Of the card's and the sidebar's messages, by the time at which the kernel sent them."""
        ours = (each for each in self.frames if OURS.search(each))
        times = sorted(
            datetime.fromisoformat(SENT_AT.search(each)[1].decode()).timestamp() for each in ours
        )
        return max(bisect.bisect_left(times, when + 1) - n for n, when in enumerate(times))

    def saved_kilobytes(self):
        self.lab.save()
        return (self.lab.root / self.lab.name).stat().st_size / 1000


def measure(bench):
    for name, code in {
        "100,000 chunks": "talk(100_000)",
        "1,000 tool calls": "work(*([call('look_up', n=4 * i + n) for n in range(4)]"
        " for i in range(250)))",
    }.items():
        bench.run(code)
        yield f"{name}: longest main-thread task, ms of CPU", bench.longest_task(), 100
        yield f"{name}: messages in the busiest second", bench.busiest_second(), 20
    bench.run("work(call('rows'))")
    yield "Ten million rows: kB sent", sum(map(len, bench.frames)) / 1000, 200
    bench.lab.clear()
    empty = bench.saved_kilobytes()
    bench.run("talk(500)")
    yield "An answer of 500 words: kB added to the notebook", bench.saved_kilobytes() - empty, 30


def main():
    missed = False
    print("| | Measured | Target |\n|---|--:|--:|")
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        running_lab(folder, browser, reduced_motion="no-preference") as lab,
    ):
        for name, value, target in measure(Bench(lab, browser)):
            print(f"| {name} | {value:.0f} | {target} |", flush=True)
            missed |= value > target
    if hasattr(os, "getloadavg"):
        print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
    return missed


if __name__ == "__main__":
    sys.exit(main())
