"""The example notebooks with their recordings, on a real kernel, with a person who says yes."""

import shutil

import nbformat
import pytest
import yaml

from jupyter_agent._notebook.outline.nearby import gist
from tests.examples.record import NOTEBOOKS, PERSON, play
from tests.support.kernel import running_kernel

ASKED = """[
    run._record.notes for run in __import__("jupyter_agent").runs()
    if run.usage.requests and run._record.created.model == "local"
]"""
OUTCOMES = {
    "01-quickstart": ("'168' in run.text", True),
    "02-your-own-tools": ("'35' in run.text", True),
    "03-quotas-and-stopping": ("0.03 < stopped.usage.usd <= 0.05", True),
    "04-approval-and-forms": (
        "refunds, run.items[2].text",
        ([(1042, 25)], "Booked for 02 January, express."),
    ),
    "05-chats-memory-replay-undo": (
        "chat.items[-2].changes[0].name, df.shape, len(Memory('example').facts)",
        ("df", (344, 8), 1),
    ),
    "06-label-a-table": (
        "set(labels._status), labels.sentiment[:2].tolist()",
        ({"succeeded"}, ["positive", "negative"]),
    ),
    "08-mcp": ("'42.16' in run.text", True),
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(NOTEBOOKS / "recordings", folder / "recordings")
    with running_kernel(cwd=folder, env={"JUPYTER_AGENT_HOME": str(folder / "home")}) as kernel:
        kernel.run(PERSON)
        yield kernel


@pytest.mark.parametrize("name", OUTCOMES)
def test_it_does_what_it_says_and_asks_no_model(kernel, name):
    before = kernel.value(ASKED)
    play(kernel, name)
    assert kernel.value(ASKED) == before, "Run: python -m tests.examples.record"
    expression, expected = OUTCOMES[name]
    assert kernel.value(expression) == expected


def test_no_recording_rests_on_code_that_its_notebook_lacks():
    """Its card would say that the code above it has changed."""
    for file in NOTEBOOKS.glob("recordings/*/*.agent.yaml"):
        cells = nbformat.read(NOTEBOOKS / f"{file.parent.name}.ipynb", 4).cells
        above = yaml.safe_load(file.read_text("utf-8")).get("code", "").split()
        assert set(above) <= {gist(cell.source) for cell in cells}, file.name
