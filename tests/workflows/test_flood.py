"""Many files at once, and a kill -9 half-way. For a larger flood, set FLOOD_FILES=1000."""

import ast
import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from jupyter_agent import ConfigError
from tests.support.runs import until
from tests.workflows.helpers import flow_of, node

FILES = int(os.environ.get("FLOOD_FILES", "200"))
CONCURRENCY = 3
SCRIPT = f"""
import os, shutil, sys, time
from pathlib import Path
from jupyter_agent import Quota, Workflow

log = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def logged(function):
    def node(path):
        os.write(log, f"+ {{function.__name__}} {{Path(path).name}}\\n".encode())
        try:
            time.sleep(0.002)
            return function(Path(path))
        finally:
            os.write(log, b"- . .\\n")
    return node

def check(path):
    if not path.read_text().endswith("end"):
        raise ValueError("corrupt")
    return str(path)

def size(path):
    return path.stat().st_size

def archive(path):
    return str(shutil.copy(path, "archive"))

common = {{"idempotent": True, "needs": ["check"], "input": {{"path": "{{{{check.output}}}}"}}}}
nodes = [
    {{"id": "check", "agent": "check", "idempotent": True, "input": {{"path": "{{{{trigger.filePath}}}}"}}}},
    {{"id": "size", "agent": "size", **common}},
    {{"id": "archive", "agent": "archive", **common}},
]
agents = {{each.__name__: logged(each) for each in (check, size, archive)}}
flow = Workflow.load({{"name": "flood", "nodes": nodes}}, agents=agents)
quota = Quota(concurrency={CONCURRENCY})
watcher = flow.watch("inbox", settle=1.5, failed="failed", quota=quota, skip_duplicates=True)
print("watching", flush=True)
sys.stdin.read()
watcher.stop(finish=True)
print(watcher.counts)
"""  # noqa: E501


def starts_and_most_at_once(log):
    lines = [line.split() for line in log.read_text().splitlines()]
    now = most = 0
    for sign, *_ in lines:
        now += 1 if sign == "+" else -1
        most = max(most, now)
    return Counter((node, name) for sign, node, name in lines if sign == "+"), most


def test_a_flood_with_a_kill_half_way(home, tmp_path):
    inbox, archive = tmp_path / "inbox", tmp_path / "archive"
    archive.mkdir()
    (tmp_path / "watch.py").write_text(SCRIPT)

    def watch(log):
        line = [sys.executable, "watch.py", log]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(line, cwd=tmp_path, text=True, **pipes)
        assert process.stdout.readline() == "watching\n"
        return process

    few = FILES // 20
    done = FILES - 2 * few  # with the slow file
    good = {f"{number:03}.txt": f"{number} end" for number in range(done - 1)}
    copies = {f"{16 * n:03}-copy.txt": f"{16 * n} end" for n in range(few)}
    corrupt = {f"{17 * n + 5:03}-bad.txt": f"{n % (few - 2)} broken" for n in range(few)}
    with watch("first.log") as first:
        try:
            with pytest.raises(ConfigError, match="Another kernel"):
                flow_of(node("echo"), name="flood").watch(inbox)
            for name, text in (good | copies | corrupt).items():
                (inbox / name).write_text(text)
            with (inbox / "slow.txt").open("w", buffering=1) as slow:
                while len(list(archive.iterdir())) < done // 2:
                    assert first.poll() is None
                    slow.write("more\n")
                    time.sleep(0.02)
                first.send_signal(signal.SIGKILL)
                first.wait()
                slow.write("end")
        finally:
            first.kill()

    db = sqlite3.connect(home / "history.db")
    finished = {
        (name, Path(path.decode()).name)
        for name, path in db.execute(
            "SELECT node, path FROM nodes JOIN arrivals ON arrivals.run_id = nodes.run_id"
        )
    }
    db.close()
    with watch("second.log") as second:
        try:
            until(lambda: (tmp_path / "second.log").stat().st_size)
            counts = second.communicate(timeout=240)[0]
        finally:
            second.kill()

    expected = {
        "queued": 0,
        "running": 0,
        "waiting": 0,
        "done": done,
        "failed": few,
        "skipped": few,
    }
    assert ast.literal_eval(counts) == expected
    archived = sorted(path.read_text() for path in archive.iterdir())
    assert archived == sorted([*good.values(), (inbox / "slow.txt").read_text()])
    assert sorted(path.name for path in (tmp_path / "failed").glob("*-bad.txt")) == sorted(corrupt)
    (before, most), (after, most_after) = (
        starts_and_most_at_once(tmp_path / name) for name in ("first.log", "second.log")
    )
    assert done < len(finished) < 3 * done
    assert not finished & after.keys()
    assert set(before.values()) == set(after.values()) == {1}
    assert len(before.keys() & after.keys()) <= CONCURRENCY  # those that the kill cut off
    assert 1 < max(most, most_after) <= CONCURRENCY
