"""What the outline of a notebook of 500 cells adds to a turn of `%%agent`.

python -m benchmarks.outline [--rounds 5]
"""

import argparse
import contextlib
import io
import itertools
import json
import random
import sys
import tempfile
from pathlib import Path

from .measuring import Sample, in_fresh_process, medians, print_load, print_table, timed

CELLS = 500
TARGET_MS = 50
TARGET_BYTES = 16_000
RULE = "Orders from the test depot are excluded from revenue."
TURNS = {"first": "First turn", "same": "Nothing changed", "edited": "One note edited"}

_WORDS = ["orders", "revenue", "region", "month", "customer", "price", "margin", "sales_path"]


def write_notebook(path: Path, rule: str) -> None:
    """A third is Markdown. Each code cell has a table as text and HTML, and one in ten a plot."""
    chance = random.Random(0)

    def lines(count: int, line: str) -> list[str]:
        return [line.format(*chance.sample(_WORDS, 6), n=chance.random()) for _ in range(count)]

    cells = []
    for number in range(CELLS):
        cell = {"id": f"{chance.getrandbits(128):032x}", "metadata": {}}
        if number % 3 == 0:
            text = lines(4, "The {} of each {} follows its {} and {}, by {} and {}.\n")
            cells.append(cell | {"cell_type": "markdown", "source": rule if number == 99 else text})
            continue
        data = {
            "text/plain": lines(12, "{}  {}  {}  {n:.4f}\n"),
            "text/html": lines(60, "<td>{}</td><td>{n}</td>\n"),
        }
        outputs = [{"output_type": "execute_result", "data": data}]
        if number % 10 == 1:
            outputs.append({"output_type": "display_data", "data": {"image/png": "iVBO" * 10_000}})
        source = lines(10, "{} = df.groupby('{}')['{}'].sum() / {}['{}']  # {}\n")
        cells.append(cell | {"cell_type": "code", "source": source, "outputs": outputs})
    path.write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1))


def measure(folder: Path) -> Sample:
    """Whole turns in an IPython shell, which read the saved file, and the same with no cells."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    from jupyter_agent import Agent
    from jupyter_agent._runs.host import Host
    from jupyter_agent._values.notebooks import read_notebook
    from jupyter_agent.testing import ScriptedModel

    path = folder / "n.ipynb"
    Host.notebook = lambda host: read_notebook(path)  # type: ignore[method-assign, assignment]
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    model = ScriptedModel(itertools.repeat("Done."))
    shell.user_ns["agent"] = Agent(model)
    shell.run_cell("%load_ext jupyter_agent\n%agent use agent").raise_error()
    sample: Sample = {}

    def turn(name: str, options: str = "") -> str:
        question = f"What is the revenue? ({name})"
        with timed(sample, name), contextlib.redirect_stdout(io.StringIO()):
            shell.run_cell(f"%%agent {options}\n{question}", store_history=True).raise_error()
        told = model.requests[-1].messages[-1].text.removesuffix(question)
        sample[f"{name}.bytes"] = len(told.encode())
        return told

    write_notebook(path, RULE)
    shell.config.JupyterAgent.recent_cells = 0
    for name in ("imports", "warm", "without"):
        assert not turn(name, "--new")
    shell.config.JupyterAgent.recent_cells = None
    assert RULE in turn("first", "--new")
    turn("same")
    write_notebook(path, "Nothing is excluded from revenue.")
    assert "Nothing is excluded" in turn("edited")
    return sample | {"file": path.stat().st_size}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--once", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(Path(folder))))
        return
    got = medians([in_fresh_process("benchmarks.outline", "--once") for _ in range(options.rounds)])

    def added(name: str, clock: str = "") -> float:
        return 1000 * (got[name + clock] - got["without" + clock])

    print(f"{CELLS} cells in a file of {got['file'] / 1e6:.1f} MB.")
    print_table(
        ["Turn", "Added CPU time, ms", "By the clock", "Sent, bytes"],
        [
            [
                words,
                f"{added(name):.0f}",
                f"{added(name, '.wall'):.0f}",
                f"{got[f'{name}.bytes']:,.0f}",
            ]
            for name, words in TURNS.items()
        ],
    )
    print_load()
    if any(added(name) >= TARGET_MS or got[f"{name}.bytes"] > TARGET_BYTES for name in TURNS):
        sys.exit(f"Missed: under {TARGET_MS} ms, and at most {TARGET_BYTES:,} bytes.")


if __name__ == "__main__":
    main()
