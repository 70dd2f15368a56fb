"""What the outline of a notebook of 500 cells adds to a turn of `%%agent`.

python -m benchmarks.outline [--rounds 5]
"""

import argparse
import itertools
import json
import random
import sys
import tempfile
from pathlib import Path

from tests.support.kernel import running_kernel

from .measuring import Sample, environment, medians, print_load, print_table

CELLS = 500
TARGET_MS = 50
TARGET_BYTES = 16_000
RULE = "Orders from the test depot are excluded from revenue."
TURNS = {"first": "First turn", "same": "Nothing changed", "edited": "One note edited and saved"}

_SET_UP = """
%load_ext jupyter_agent
%config JupyterAgent.recent_cells = 0
import gc, itertools, json, time
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel

_model = ScriptedModel(itertools.repeat("Done."))
%agent use Agent(_model)
_ask = get_ipython().find_cell_magic("agent")

def _timed(line, cell):
    gc.collect()
    cpu, wall = time.process_time(), time.perf_counter()
    _ask(line, cell)
    took = time.process_time() - cpu, time.perf_counter() - wall
    print(json.dumps([*took, _model.requests[-1].messages[-1].text]))

get_ipython().register_magic_function(_timed, "cell", "agent")
"""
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
    """Whole turns in a fresh kernel that reads the saved file, less a turn that sends no cells."""
    path = folder / "n.ipynb"
    write_notebook(path, RULE)
    env = environment(str(folder)) | {"JPY_SESSION_NAME": str(path)}
    sample: Sample = {"file": path.stat().st_size}
    with running_kernel(cwd=folder, env=env) as kernel:
        kernel.run(_SET_UP, cell_id="set-up")

        def turn(name: str, options: str = "") -> str:
            question = f"What is the revenue? ({name})"
            cell = kernel.run(f"%%agent {options}\n{question}", cell_id=name, person=False)
            cpu, wall, text = json.loads(cell.printed)
            told = text.removesuffix(question)
            sample.update({name: cpu, f"{name}.wall": wall, f"{name}.bytes": len(told.encode())})
            return told

        for name in ("imports", "warm", "without"):
            assert not turn(name, "--new")
        write_notebook(path, RULE)  # any turn reads a file that was saved, to know its notebook
        assert not turn("saved", "--new")
        kernel.run("%config JupyterAgent.recent_cells = None")
        assert RULE in turn("first", "--new")
        turn("same")
        write_notebook(path, "Nothing is excluded from revenue.")
        assert "Nothing is excluded" in turn("edited")
    for name, clock in itertools.product(TURNS, ("", ".wall")):
        sample[name + clock] -= sample[("saved" if name == "edited" else "without") + clock]
    return sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    samples = []
    for _ in range(parser.parse_args().rounds):
        with tempfile.TemporaryDirectory() as folder:
            samples.append(measure(Path(folder).resolve()))
    got = medians(samples)

    def added(name: str, clock: str = "") -> float:
        return 1000 * got[name + clock]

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
