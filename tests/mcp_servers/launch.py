"""Entries for the servers in this folder, and ways to use them."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil

from jupyter_agent.testing import call
from jupyter_agent.tools import mcp
from tests.support.runs import of_type, scripted

HERE = Path(__file__).parent


def reference(name):
    script = HERE / "node_modules" / "@modelcontextprotocol" / name / "dist" / "index.js"
    assert script.exists(), "run scripts/setup"
    return str(script)


def faulty(*tools, **env):
    return {"command": "python", "args": ["-S", str(HERE / "faulty.py"), *tools], "env": env}


@contextmanager
def listening(*argv, port=0):
    """Gives the process, with its `port` and `origin`."""
    env = os.environ | {"PORT": str(port)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, env=env, text=True, **pipes) as process:
        draining = threading.Thread(target=process.stdout.read)
        try:
            said = next(line for line in process.stdout if line.startswith("port "))
            process.port = int(said.split()[1])
            process.origin = f"http://127.0.0.1:{process.port}"
            draining.start()
            yield process
        finally:
            process.kill()
            if draining.ident:
                draining.join()


def everything_on_http(transport="streamableHttp", port=0):
    preload = ("--require", str(HERE / "loopback.cjs"))
    return listening("node", *preload, reference("server-everything"), transport, port=port)


def modern_on_http():
    return listening(sys.executable, str(HERE / "modern.py"))


@contextmanager
def connected(entry, **options):
    """The tools of one server, named `s`."""
    tools = mcp({"mcpServers": {"s": entry}}, **options)
    try:
        yield tools
    finally:
        tools.close()


def agent_for(tools, *replies):
    return scripted(*replies, "done", tools=[tools], approve="auto")


def use(tools, name, /, **arguments):
    """The result of one call, in a run of its own."""
    run = agent_for(tools, call(f"s__{name}", **arguments)).run("go")
    return of_type(run, "tool_result")[0]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
