"""What is printed beside a card is saved in the notebook too."""

KEY = "sk-proj-Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Jf5Gc0Ya"
SETUP = f"""
import os, sys, threading
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python

os.environ["GROQ_API_KEY"] = key = {KEY!r}

def log():
    print("tool", key, file=sys.stderr)

code = "t = threading.Thread(target=print, args=['thread', key]); t.start(); t.join()"
model = ScriptedModel([call("log"), call("python", code=code), "Done."])
agent = Agent(model, tools=[log, python()], approve="auto")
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
    child = multiprocessing.get_context("fork").Process(target=sys.stderr.write, args=[key])
    child.start(), child.join()

import multiprocessing
Agent(ScriptedModel([call("log"), "Done."]), tools=[log]).run("Go.");
"""
    printed = kernel.run(pieces).printed
    assert printed.count("<hidden>") == 3
    assert printed.replace("<hidden>", "") == f" sk- as {KEY[:6]}"
