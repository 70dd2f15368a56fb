import json
import os
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

COMMAND = [sys.executable, "-m", "jupyter_agent"]
STEPS = """
import os, pathlib, subprocess, sys, time
from jupyter_agent import progress

def note(word):
    with open("log", "a") as log:
        log.write(f"{word} ")
    return word

def noisy(text, count):
    print("printed \\x1b]0;title\\x07")
    subprocess.run([sys.executable, "-c", "print('child \\\\x1b[2J')"])
    progress(1, 2, "half \\x1b[2J")
    return {"text": text, "count": count, "nan": float("nan")}

def gate():
    return pathlib.Path("key").read_text()

def sleep():
    print("asleep")
    time.sleep(600)

def stubborn():
    while True:
        try:
            print("asleep")
            time.sleep(600)
        except BaseException:
            pass

def size(path):
    return int(pathlib.Path(path).read_text())
"""


class Cli:
    """Starts the command line in a folder of its own, with the scripted server as its model."""

    def __init__(self):
        self.started = []

    def __call__(self, *words, stdin=b"", **options):
        done = subprocess.run(
            [*COMMAND, *words], input=stdin, capture_output=True, timeout=120, **options
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def json(self, *words, **options):
        done = self(*words, "--json", **options)
        return done.returncode, json.loads(done.stdout, parse_constant=pytest.fail)

    def start(self, *words):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([*COMMAND, *words], text=True, **pipes)
        self.started.append(lambda: (process.kill(), process.communicate()))
        return process

    def terminal(self, *words, command=COMMAND):
        child = pexpect.spawn(
            command[0], [*command[1:], *words], encoding="utf-8", timeout=60, use_poll=True
        )
        child.delaybeforesend = child.ptyproc.delayafterclose = 0
        self.started.append(lambda: child.close(force=True))
        return child

    def end(self, child):
        """The exit code as a shell gives it."""
        child.expect(pexpect.EOF)
        child.wait()
        return 128 + child.signalstatus if child.signalstatus else child.exitstatus

    def flow(self, *nodes, agents=None, **more):
        """Saves flow.json, whose agents are the functions of `STEPS`."""
        used = {node["agent"] for node in (*nodes, *more.get("finally", ()))}
        declared = {name: {"function": f"steps.py:{name}"} for name in used} | (agents or {})
        Path("steps.py").write_text(STEPS)
        Path("flow.json").write_text(json.dumps({"agents": declared, "nodes": nodes, **more}))
        return "flow.json"


@pytest.fixture
def cli(home, server, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "openai-chat:test")
    monkeypatch.setenv("JUPYTER_AGENT_BASE_URL", server.base_url)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    cli = Cli()
    yield cli
    for end in cli.started:
        end()
