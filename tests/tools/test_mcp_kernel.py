"""How long servers live, in real kernels."""

import os
import signal

import pytest

from tests.mcp_servers.launch import faulty, is_gone
from tests.support.kernel import running_kernel
from tests.support.runs import until

SET_UP = """
import json
from jupyter_agent import Agent, subscribe
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import mcp

tools = mcp({{"mcpServers": {{"s": {entry!r}}}}})

def agent(name):
    return Agent(ScriptedModel([call(name), "done"]), tools=[tools], approve="auto")

def use(name):
    return json.loads(next(i.text for i in agent(name).run("go").items if i.type == "tool_result"))
"""


@pytest.mark.parametrize(("version", "ending"), [("ipykernel6", "shutdown"), ("newest", "kill")])
def test_a_server_lives_exactly_as_long_as_the_kernel(tmp_path, version, ending):
    starts, reached = tmp_path / "starts", tmp_path / "reached"
    set_up = SET_UP.format(entry=faulty(STARTS=str(starts)))
    with running_kernel(version, cwd=tmp_path) as kernel:
        for _ in range(2):
            kernel.run(f"{set_up}\nuse('s__about')")
        kernel.run(
            "subscribe(lambda e: e.type == 'progress_reported' and open('reached', 'w').close())"
        )
        for code in ("agent('s__wait').run('go')", "await agent('s__wait').arun('go')"):
            cell = kernel.start(code)
            kernel.wait_for(reached.exists)
            kernel.interrupt()
            assert kernel.finish(cell).status == "error"
            reached.unlink()
        kernel.interrupt()  # and one while it is idle
        kernel.execute("pass")
        until(
            lambda: kernel.run("n = len(use('s__about')['cancelled'])") and kernel.value("n == 2")
        )
        kernel.run("pids = use('s__spawn')")
        pids = kernel.value("pids")
        assert starts.read_text().split() == [str(pids[0])]
        assert not any(map(is_gone, pids))
        if ending == "kill":
            os.kill(kernel.pid, signal.SIGKILL)
        else:
            kernel.client.shutdown()
        until(lambda: all(map(is_gone, pids)))
