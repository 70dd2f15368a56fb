"""What is printed beside a card is saved in the notebook too."""

KEY = "sk-proj-Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Jf5Gc0Ya"
SETUP = f"""
import os, sys, threading
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call

os.environ["GROQ_API_KEY"] = key = {KEY!r}

def log():
    print("tool", key, file=sys.stderr)

def in_thread():
    thread = threading.Thread(target=print, args=["thread", key])
    thread.start(), thread.join()

agent = Agent(ScriptedModel([call("log"), call("in_thread"), "Done."]), tools=[log, in_thread])
"""


def test_a_key_is_hidden_only_in_a_cell_that_has_a_card(kernel):
    kernel.run(SETUP)
    printed = kernel.run("agent.run('Go.');").printed
    assert sorted(printed.splitlines()) == ["thread <hidden>", "tool <hidden>"]
    assert kernel.run("print(key)").printed == f"{KEY}\n"

    pieces = """
def log():
    for piece in (key[:9], key[9:30], key[30:], " ", *key, " as", " ", key[:6]):
        print(piece, end="", flush=True)
    spell = lambda: [sys.stderr.write(each) for each in f"{key} rows"]
    child = multiprocessing.get_context("fork").Process(target=spell)
    child.start(), child.join()

import multiprocessing
Agent(ScriptedModel([call("log"), "Done."]), tools=[log]).run("Go.");
"""
    streams = kernel.run(pieces).of_type("stream")
    out, err = ("".join(e["text"] for e in streams if e["name"] == n) for n in ("stdout", "stderr"))
    assert (out, err) == (f"<hidden> <hidden> as {KEY[:6]}", "<hidden> rows")

    paused = """
began, go_on = threading.Event(), threading.Event()
def log():
    print("key", key[:11], end="", flush=True, file=Cell())
    began.set(), go_on.wait()
    print(key[11:], "rows", end="", flush=True, file=Cell())

class Cell:
    header = sys.stdout.parent_header
    write = lambda self, text: (sys.stdout.set_parent(self.header), sys.stdout.write(text))
    flush = sys.stdout.flush

run = Agent(ScriptedModel([call("log"), "Done."]), tools=[log]).start("Go.")
began.wait();
"""
    cell = kernel.run(paused)
    kernel.run("import time; time.sleep(0.3)")
    kernel.run("go_on.set()")
    kernel.wait_for(lambda: "rows" in cell.printed)
    assert cell.printed == "key <hidden> rows"
