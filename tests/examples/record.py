"""Records the example notebooks again, from the embedded model.

python -m tests.examples.record [PATTERN]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat

from tests.support.kernel import running_kernel

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
PERSON = """
def agree(event):
    from jupyter_agent import runs
    from jupyter_agent._core.commands import Approve, Submit

    if event.type == "question_asked":
        asked = event.question
        answer = Approve(question_id=asked.id)
        if asked.kind == "form":
            known = {"day": "2030-01-02", "speed": "express", "answer": True}
            values = {name: known[name] for name in asked.schema["properties"]}
            answer = Submit(question_id=asked.id, values=values)
        runs()[-1]._execution.send(answer)

__import__("jupyter_agent").subscribe(agree)
"""


def play(kernel, name):
    kernel.run("%reset -f", history=False)
    for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells:
        if cell.cell_type == "code":
            kernel.run(cell.source, cell_id=cell.id)


def record(notebook):
    shutil.rmtree(NOTEBOOKS / "recordings" / notebook.stem, ignore_errors=True)
    with tempfile.TemporaryDirectory() as home:
        env = {"JUPYTER_AGENT_HOME": home, "JPY_SESSION_NAME": str(notebook)}
        with running_kernel(cwd=NOTEBOOKS, env=env) as kernel:
            kernel.run(PERSON, history=False)  # or it counts as a cell of the notebook
            play(kernel, notebook.stem)


if __name__ == "__main__":
    for notebook in sorted(NOTEBOOKS.glob(f"{''.join(sys.argv[1:])}*.ipynb")):
        if "%agent record" in notebook.read_text("utf-8"):
            record(notebook)
