"""Run a notebook with no browser, and print each run's tool calls and answer."""

import json
import re
import sys
import textwrap
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

REPORT = "import jupyter_agent as _agent\nfor _run in _agent.runs(): print(_run.to_json())"
LABELS = {
    "user_message": "Question",
    "tool_call": "Tool call",
    "tool_result": "Result",
    "assistant_message": "Answer",
}


def main(path: Path) -> int:
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        # It is the model that is to be checked, and not its recording.
        cell.source = re.sub(r"(?m)^%agent record .*", "", cell.source)
        # Nobody is here to click Approve.
        cell.source = re.sub(r"\A%%agent", "%%agent --auto", cell.source)
    notebook.cells.append(nbformat.v4.new_code_cell(REPORT))
    print(f"Running {path.name}, with --auto in place of clicks.", flush=True)
    try:
        NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    except CellExecutionError as error:
        print(f"{error.ename}: {error.evalue}", file=sys.stderr)
        return 1
    for line in "".join(output.text for output in notebook.cells[-1].outputs).splitlines():
        print()
        for item in json.loads(line)["items"]:
            text = item.get("text")
            if item["type"] == "tool_call":
                values = (f"{name}: {value}" for name, value in item["arguments"].items())
                text = "\n".join([item["name"], *values])
            if text and item["type"] in LABELS:
                print(f"{LABELS[item['type']]}: {textwrap.indent(text, '    ').strip()}")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
