"""What the code's threads, children and C libraries print, and its progress bars."""

import os
import subprocess
import sys
import threading

import pytest

from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from jupyter_agent.tools._python import capture
from jupyter_agent.tools._python.transcript import Transcript
from tests.support.runs import until

KEY = "sk-proj-Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Jf5Gc0Ya"
IMPORTS = (
    "import ctypes, multiprocessing, os, subprocess, sys, threading\n"
    "from concurrent.futures import ThreadPoolExecutor\nfrom tqdm import tqdm, trange\n"
)


def told(code, **namespace):
    return python(namespace=namespace).function(code=f"{IMPORTS}{code}\nNone").model


def descriptors():
    return [os.fstat(number)[1:3] for number in (1, 2)]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "code",
    [
        "t = threading.Thread(target=print, args=[key]); t.start(); t.join()",
        "with ThreadPoolExecutor() as pool: pool.submit(print, key)",
        "subprocess.run(['echo', key])",
        "subprocess.run(['echo', key], stdout=sys.stderr)",
        "subprocess.Popen(['echo', key], -1, None, None, None).wait()",
        "assert os.system(f'printf {key[:20]}; echo {key[20:]} >&2; exit 3') == 3 << 8",
        "ctypes.CDLL(None).puts(key.encode())",
        "os.write(2, key.encode() + b'\\n')",
        "with multiprocessing.get_context('fork').Pool(1) as pool: pool.map(print, [key])",
        "with multiprocessing.get_context('fork').Pool(1) as p: p.map(os.system, [f'echo {key}'])",
        "from multiprocessing.util import spawnv_passfds as spawn\n"
        "os.waitpid(spawn(b'/bin/echo', ['echo', key], []), 0)",
    ],
)
def test_it_reaches_the_model_in_order_and_scrubbed(code, capfd, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    assert told(f"print('before')\n{code}\nprint('after')", key=KEY) == "before\n<hidden>\nafter"
    assert capfd.readouterr() == ("", "")


def test_output_that_the_code_sends_elsewhere_goes_there():
    code = "print('a', end=' ')\nprint(subprocess.check_output('echo a; echo b >&2', shell=True))"
    assert told(code) == "a b\nb'a\\n'"


def test_c_code_that_holds_the_gil_cannot_block_and_its_flood_is_cut():
    text = told("ctypes.PyDLL(None).puts(b'first\\n' + (b'x' * 99 + b'\\n') * 30_000 + b'last')")
    assert text.startswith("first\n") and text.endswith("\nlast") and " cut …]" in text


def test_in_a_script_other_threads_and_calls_keep_their_output():
    script = """
import os, threading
from jupyter_agent.tools import python
meet, run = threading.Barrier(2), python().function
def other():
    meet.wait()
    print("thread", flush=True), os.system("echo its child")
    print("other call:", run(code="os.system('echo b'); os.write(1, b'unknown\\\\n'); None").model)
    meet.wait()
print("earlier")
threading.Thread(target=other).start()
told = run(code="meet.wait(); meet.wait(); os.system('echo a'); os.write(1, b'c'); None").model
print("this call:", told.split())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        *("earlier", "thread", "its child", "unknown", "other call: b", "this call: ['a', 'c']")
    ], done.stderr


def test_a_child_that_goes_on_prints_to_its_run_s_next_call_and_then_to_the_user(capfd):
    namespace = {}
    start = "import subprocess\nchild = subprocess.Popen(['sh', '-c', script], stdin=-1, stderr=-1)"
    namespace["script"] = "while read line; do echo $line; echo >&2; done"
    say = "child.stdin.write(b'%s\\n'); child.stdin.flush(); child.stderr.readline(); None"
    texts = []
    for codes in ([start, say % "same run"], [say % "other run"]):
        model = ScriptedModel([*(call("python", code=code) for code in codes), "done"])
        Agent(model, tools=[python(namespace=namespace)], approve="auto").run("go")
        texts.append(model.requests[-1].messages[-1].text)
    namespace["child"].communicate()
    assert texts[0] == "same run" and "other run" not in texts[1]
    until(lambda: "other run" in capfd.readouterr().out)


def test_a_stop_breaks_a_shell_command_and_puts_the_descriptors_back():
    before = (descriptors(), os.system, os.fork, subprocess.Popen.__init__)
    model = ScriptedModel([call("python", code="import os; os.system('exec sleep 600')"), "done"])
    run = Agent(model, tools=[python(namespace={}, timeout=0.1)], approve="auto").run("go")
    assert [item.error for item in run.items if item.type == "tool_result"] != [None]
    assert (descriptors(), os.system, os.fork, subprocess.Popen.__init__) == before


@pytest.mark.parametrize(
    ("writes", "left"),
    [
        (["a\r\n", "b\r", "\n\nc"], "a\nb\n\nc"),
        (["Loading", "\r1%", "\rDone\n", "next\n"], "Done\nnext"),
        (["1\r", "2\r"], "2"),
        (["1/3", "\b\b\b2/3", "\b\b\b3/3\n"], "3/3"),
        (["\router 0", "\n\rinner 0\x1b[A", "\n\r   \x1b[A", "\router 1\n"], "outer 1"),
    ],
)
def test_text_is_left_as_in_a_terminal(writes, left):
    for pieces in (writes, "".join(writes)):
        transcript = Transcript()
        for text in pieces:
            transcript.write("stdout", text)
        transcript.close()
        assert transcript.text(100) == left


def test_bars_do_not_crowd_out_what_is_printed_between_them():
    code = """
for n in trange(200, desc='outer', mininterval=0):
    for _ in trange(20, desc='inner', mininterval=0, leave=False): pass
print('the result')
for n in range(200): list(trange(3, desc=f'bar {n}'))
"""
    lines = [line.partition("|")[0] for line in told(code).splitlines()]
    assert lines[:3] == ["outer: 100%", "the result", "bar 0: 100%"]
    assert lines[11:] == ["[… 191 more progress bars, ending with …]", "bar 199: 100%"]


@pytest.mark.parametrize(
    ("code", "report"),
    [
        ("bar = tqdm(total=8, initial=2, desc='Rows'); print('a line')", (2, 8, "Rows")),
        ("os.system(r'printf \"1 of 9\\r2 of 9\"')", (None, None, "2 of 9")),
        ("print('one\\ntwo')", (None, None, "two")),
    ],
)
def test_the_latest_state_is_reported_as_progress(monkeypatch, code, report):
    seen = threading.Event()
    monkeypatch.setattr(capture, "_PROGRESS_SECONDS", 0.005)
    monkeypatch.setattr(capture, "progress", lambda *said: said == report and seen.set())
    told(f"{code}\nseen.wait(30)", seen=seen)
    assert seen.is_set()
