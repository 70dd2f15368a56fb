"""Real runners, on the work of a real kernel."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat

from tests.support.kernel import PATIENCE, running_kernel

CELLS = {
    "open": "from jupyter_agent import *\nagent = Agent(price=Price(1, 1), replay=True)\n"
    "chat = agent.chat('main')\nbefore = len(chat.items)",
    "turn": "chat.run('Heron');",
    "batch": "agent.batch([1, 2], 'Row {}', name='labels').run();",
    "tell": "print(before, len(chat.items), file=open('told', 'w'), flush=True)",
}


def test_a_runner_finds_the_work_of_a_renamed_notebook_and_leaves_its_chat(
    home, server, monkeypatch
):
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "openai-chat:test")
    monkeypatch.setenv("JUPYTER_AGENT_BASE_URL", server.base_url)
    spec = {"argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]}
    Path("kernels/own").mkdir(parents=True)
    Path("kernels/own/kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(home.parent))
    cells = [nbformat.v4.new_code_cell(text, id=id) for id, text in CELLS.items()]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "Untitled.ipynb")
    env = {"JPY_SESSION_NAME": str(home.parent / "Untitled.ipynb")}
    with running_kernel(cwd=home.parent, env=env) as kernel:
        for id, text in CELLS.items():
            kernel.run(text, cell_id=id, person=False)
        Path("Untitled.ipynb").rename("a.ipynb")
        kernel.run("chat.run('Only here');", cell_id="unsaved", person=False)
    for _ in range(2):
        Path("told").unlink()
        runner = [sys.executable, "-c", "import nbclient.cli; nbclient.cli.main()"]
        subprocess.run([*runner, "--kernel_name=own", "a.ipynb"], check=True, timeout=PATIENCE)
        assert (Path("told").read_text(), len(server.requests)) == ("4 2\n", 4)
