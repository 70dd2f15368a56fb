"""What the outline of 500 cells adds to a turn of `%%agent`, from a file and from JupyterLab.

python -m benchmarks.outline [--rounds 5]
"""

import argparse
import functools
import itertools
import json
import random
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from tests.support.kernel import running_kernel
from tests.support.lab import Lab, chromium, running_lab

from .measuring import Sample, environment, medians, print_load, print_table

CELLS = 500
TARGET_MS = 50
TARGET_BYTES = 16_000
RULE = "Orders from the test depot are excluded from revenue."
TURNS = {"first": "First turn", "same": "Nothing changed", "edited": "One note edited"}
PAGES = {"ipykernel6": "A page, ipykernel 6", "newest": "A page, ipykernel 7"}

_SET_UP = """
%load_ext jupyter_agent
%config JupyterAgent.recent_cells = 0
import gc, itertools, json, time
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel

def _reply(request):
    global _asked_at
    _asked_at = time.process_time(), time.time()
    return "Done."

_model = ScriptedModel(itertools.repeat(_reply))
%agent use Agent(_model, tools=[])
_ask = get_ipython().find_cell_magic("agent")

def _timed(line, cell):
    cpu = time.process_time()
    _ask(line, cell)
    print(json.dumps([_asked_at[0] - cpu, _asked_at[1], _model.requests[-1].messages[-1].text]))
    gc.collect()

get_ipython().register_magic_function(_timed, "cell", "agent")
# A page sends no cells with this one, and the outline leaves it out, as it does any `%%agent`.
get_ipython().register_magic_function(_timed, "cell", "agent_plain")
"""
# In its own cell at the end, once the page has drawn what came before.
_RUN_CELL = """async source => {
    const index = nb.model.cells.length;
    nb.model.sharedModel.addCell({cell_type: 'code', source, metadata: {trusted: true}});
    await nb.content.scrollToItem(nb.content.activeCellIndex = index);
    await new Promise(done => setTimeout(() => requestIdleCallback(done), 1000));
    const began = Date.now() / 1000;
    await jupyterapp.commands.execute('notebook:run-cell');
    const outputs = nb.model.cells.get(index).outputs.toJSON();
    return [began, outputs.find(each => each.name === 'stdout')?.text];
}"""
_UNTIL_DRAWN = """async () => {
    await nb.content.scrollToItem(nb.model.cells.length - 1);
    await new Promise(done => setTimeout(() => requestIdleCallback(done), 5000));
}"""
_RULE_AT = 99
_WORDS = ["orders", "revenue", "region", "month", "customer", "price", "margin", "sales_path"]


def write_notebook(path: Path, rule: str, kernel: str = "") -> None:
    """A third is Markdown. Each code cell has a table as text and HTML, and one in ten a plot."""
    chance = random.Random(0)

    def lines(count: int, line: str) -> list[str]:
        return [line.format(*chance.sample(_WORDS, 6), n=chance.random()) for _ in range(count)]

    cells = []
    for number in range(CELLS):
        cell = {"id": f"{chance.getrandbits(128):032x}", "metadata": {}}
        if number % 3 == 0:
            text = lines(4, "The {} of each {} follows its {} and {}, by {} and {}.\n")
            cells.append(
                cell | {"cell_type": "markdown", "source": rule if number == _RULE_AT else text}
            )
            continue
        data = {
            "text/plain": lines(12, "{}  {}  {}  {n:.4f}\n"),
            "text/html": lines(60, "<td>{}</td><td>{n}</td>\n"),
        }
        outputs = [{"output_type": "display_data", "data": data, "metadata": {}}]
        if number % 10 == 1:
            outputs.append(outputs[0] | {"data": {"image/png": "iVBO" * 10_000}})
        source = lines(10, "{} = df.groupby('{}')['{}'].sum() / {}['{}']  # {}\n")
        code = {"cell_type": "code", "execution_count": None}
        cells.append(cell | code | {"source": source, "outputs": outputs})
    metadata = {"kernelspec": {"name": kernel, "display_name": kernel}}
    file = {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells}
    path.write_text(json.dumps(file, indent=1))


def measure(run: Callable[[str], tuple[float, str]], edit: Callable[[str], None]) -> Sample:
    """From running the cell to the model's request, less that of a turn that sends no cells.

    `run` gives the time when it started a cell, and what the cell printed.
    """
    sample: Sample = {}

    def take(name: str, magic: str) -> str:
        question = f"What is the revenue? ({uuid.uuid4().int})"  # which is never replayed
        began, printed = run(f"%%{magic}\n{question}")
        cpu, asked_at, text = json.loads(printed)
        told, wall = text.removesuffix(question), asked_at - began
        sample.update({name: cpu, f"{name}.wall": wall, f"{name}.bytes": len(told.encode())})
        return told

    run(_SET_UP)
    for name in ("imports", "warm", "without"):
        assert not take(name, "agent_plain --new")
    edit(RULE)  # any turn reads a file that was saved, to know its notebook
    assert not take("saved", "agent_plain --new")
    run("%config JupyterAgent.recent_cells = None")
    assert RULE in take("first", "agent --new")
    take("same", "agent")
    edit("Nothing is excluded from revenue.")
    assert "Nothing is excluded" in take("edited", "agent")
    for name, clock in itertools.product(TURNS, ("", ".wall")):
        sample[name + clock] -= sample[("saved" if name == "edited" else "without") + clock]
    return sample


def from_a_file() -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder).resolve() / "n.ipynb"
        write_notebook(path, RULE)
        env = environment(folder) | {"JPY_SESSION_NAME": str(path)}
        with running_kernel(cwd=path.parent, env=env) as kernel:

            def run(code: str) -> tuple[float, str]:
                return time.time(), kernel.run(code, cell_id=uuid.uuid4().hex, person=False).printed

            return measure(run, functools.partial(write_notebook, path))


def from_a_page(lab: Lab, version: str) -> Sample:
    name = f"{uuid.uuid4().hex}.ipynb"
    write_notebook(lab.root / name, RULE, version)
    lab.open_file(name)
    lab.wait_until_idle()
    lab.page.evaluate(_UNTIL_DRAWN)

    def edit(rule: str) -> None:
        code = "([at, text]) => nb.model.sharedModel.getCell(at).setSource(text)"
        lab.page.evaluate(code, [_RULE_AT, rule])

    try:
        return measure(functools.partial(lab.page.evaluate, _RUN_CELL), edit)
    finally:
        lab.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = range(parser.parse_args().rounds)
    got = {"The file": medians([from_a_file() for _ in rounds])}
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        running_lab(folder, browser) as lab,
    ):
        for version, words in PAGES.items():
            got[words] = medians([from_a_page(lab, version) for _ in rounds])
    rows = [
        (source, words, 1000 * each[name], 1000 * each[f"{name}.wall"], each[f"{name}.bytes"])
        for source, each in got.items()
        for name, words in TURNS.items()
    ]
    print_table(
        ["Cells from", "Turn", "Added CPU time, ms", "By the clock", "Sent, bytes"],
        [[*row[:2], *(f"{number:,.0f}" for number in row[2:])] for row in rows],
    )
    print_load()
    if any(max(cpu, wall) >= TARGET_MS or sent > TARGET_BYTES for *_, cpu, wall, sent in rows):
        sys.exit(f"Missed: under {TARGET_MS} ms, and at most {TARGET_BYTES:,} bytes.")


if __name__ == "__main__":
    main()
