"""How long a kernel takes to get 500 cells from real JupyterLab, while a cell holds it.

python -m benchmarks.document
"""

import statistics
import sys
import tempfile

import nbformat

from benchmarks.measuring import print_load, print_table
from tests.support.kernel import VERSIONS
from tests.support.lab import chromium, running_lab

TARGET_MS = 50
ROUNDS = 21
SET_UP = """
import time
from jupyter_agent._runs.host import current_host

def read(afresh):
    host = current_host()
    if afresh:
        host.document()._page.version = -1
    began = time.perf_counter()
    notebook = host.notebook()
    assert notebook.is_live and len(notebook.cells) == 500
    return 1000 * (time.perf_counter() - began)
"""


def cell(number: int) -> nbformat.NotebookNode:
    if number % 5 == 0:
        return nbformat.v4.new_markdown_cell(f"## Step {number}\n\n" + "Some words on it. " * 15)
    printed = nbformat.v4.new_output("stream", text="0.123 0.456 0.789\n" * 20)
    source = f"table_{number} = orders.groupby('depot').revenue.sum()\n" * 6
    return nbformat.v4.new_code_cell(source, outputs=[printed])


def main() -> int:
    rows, slowest = [], 0.0
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:  # noqa: SIM117
        with running_lab(folder, browser) as lab:
            for version in VERSIONS:
                kernel = {"kernelspec": {"name": version, "display_name": version}}
                notebook = nbformat.v4.new_notebook(cells=[*map(cell, range(500))], metadata=kernel)
                nbformat.write(notebook, lab.root / f"{version}.ipynb")
                lab.open_file(f"{version}.ipynb")
                lab.wait_until_idle()
                lab.execute(SET_UP)
                times = [lab.value(f"[read({a}) for _ in range({ROUNDS})]") for a in (True, False)]
                medians = [statistics.median(each) for each in times]
                rows.append([version, *(f"{each:.0f}" for each in medians)])
                slowest = max(slowest, *medians)
                lab.close()
    print_table(["Kernel", "All cells, ms", "Nothing changed, ms"], rows)
    print_load()
    return int(slowest > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
