"""Time and memory for each row of a batch, with a typed answer, a dollar cap and the store on.

python -m benchmarks.batch [--rows 10000 100000] [--concurrency 4 64]
"""

import argparse
import json
import sys
import time
from typing import Literal

from .measuring import Sample, in_fresh_process, peak_mb, print_load, print_table, timed
from .server import Server, running_server

MOST_SLOWING = 1.25
"""How much more a row may cost in the largest job than in the smallest, or late than early."""


def measure(server: Server, rows: int, concurrency: int) -> Sample:
    import pandas as pd
    import pydantic

    from jupyter_agent import Agent, Price, Quota, subscribe

    class Label(pydantic.BaseModel):
        mood: Literal["good", "bad"]
        score: int

    agent = Agent(
        "openai-chat:label",
        base_url=server.base_url,
        price=Price(0.15, 0.6),
        settings={"max_tokens": 100},
    )
    table = pd.DataFrame({"text": [f"Review {n}: it works as described." for n in range(rows)]})
    quota = Quota(usd=5, concurrency=concurrency)

    def label(part: pd.DataFrame, name: str) -> pd.DataFrame:
        job = agent.batch(part, "Label: {text}", output=Label, quota=quota, name=name, reuse=False)
        return job.run().output

    def mark(event) -> None:
        if event.type == "rows_changed":
            marks.append((event.standing.succeeded, time.process_time()))

    label(table[:200], "warm")
    marks: list[tuple[int, float]] = []
    subscribe(mark)
    sample, requests, memory = {}, server.requests(), peak_mb()
    with timed(sample, "row", per=rows):
        labels = label(table, "timed")
    assert (labels["score"] == 4).all() and server.requests() - requests == rows
    sample["memory"] = peak_mb() - memory
    for name, start in (("first", 0), ("last", rows * 0.8)):
        (done, at), *_, (then_done, then_at) = (
            each for each in marks if start <= each[0] <= start + rows * 0.2
        )
        sample[name] = (then_at - at) / (then_done - done)
    return sample


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--concurrency", type=int, nargs="+", default=[4, 64])
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.port:
        print(json.dumps(measure(Server(options.port), options.rows[0], options.concurrency[0])))
        return False
    table, missed = [], False
    with running_server() as server:
        for concurrency in options.concurrency:
            smallest = None
            for rows in sorted(options.rows):
                arguments = ("--port", server.port, "--rows", rows, "--concurrency", concurrency)
                sample = in_fresh_process("benchmarks.batch", *arguments)
                smallest = smallest or sample
                slowing = max(sample["row"] / smallest["row"], sample["last"] / sample["first"])
                missed |= slowing > MOST_SLOWING
                times = (f"{sample[key] * 1e3:.2f}" for key in ("row", "first", "last", "row.wall"))
                memory = f"{sample['memory']:.0f}", f"{sample['memory'] * 1024 / rows:.1f}"
                table.append([f"{rows:,}", str(concurrency), *times, *memory])
    head = ["Rows", "Concurrency", "CPU per row, ms", "First fifth", "Last fifth", "By the clock"]
    print_table([*head, "Added memory, MB", "Per row, kB"], table)
    if missed:
        print("Missed: the time per row is not flat.")
    print_load()
    return missed


if __name__ == "__main__":
    sys.exit(main())
