"""Tools under `%run` and `%autoreload`, on real kernels."""

import os
import time

from tests.support.kernel import running_kernel

SET_UP = """
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python

def results(run):
    return [item.text for item in run.items if item.type == "tool_result"]
"""
SCRIPT = f"""{SET_UP}
from shared import tool
mine = 5
def helper(a): return a
model = ScriptedModel([call("python", code="made = helper(mine) + 1; made"), "Done."] * 3)
agent = Agent(model, tools=[python()], approve="auto")
run = Agent(model, tools=[tool], approve="auto").run("Go.")
seen = [made, *results(run), *results(agent.start("Go.").wait())]
"""
MODULE = """
from jupyter_agent import tool
from kinds import Place

def plain({parameters}):
    "{doc}"
    return {result}

@tool(name="{name}")
def marked({parameters}):
    "{doc}"
    return {result}

class Box:
    def method(self, {parameters}):
        "{doc}"
        return {result}

def visit(place: Place):
    return sorted(vars(place))
"""
KINDS = "from dataclasses import dataclass\n@dataclass\nclass Place:\n    city: str\n"


def test_python_works_on_a_scripts_variables_while_it_runs_and_on_the_notebooks_after(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "shared.py").write_text("from jupyter_agent.tools import python\ntool = python()")
    with running_kernel(cwd=tmp_path) as kernel:
        for how in ("script.py", "script.py", "-m script", "-i script.py"):
            kernel.run("%reset -f\nimport shared; theirs = 1")
            kernel.run(f"%run {how}")
            assert kernel.value("seen") == [6, "6", "6"]
            told = kernel.value("model.requests[0].messages[0].text")
            assert "mine: int = 5" in told and ("theirs" in told) == ("-i" in how)
            kernel.run("run.undo()")
            assert kernel.value("'made' in globals(), mine") == (False, 5)
            kernel.run("mine = 9")
            assert kernel.value("results(agent.run('Go.')), made") == (["10"], 10)
            assert "helper: function(a)" in kernel.value("model.requests[-1].messages[0].text")


def test_an_agent_follows_its_tools_through_autoreload(tmp_path):
    def write(name, text, version):
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (time.time() + 10 * version,) * 2)

    versions = [
        ("a: int", "First.", "a", "marked", {"a": 1}, "1"),
        ("a: int", "First.", "a + 1", "marked", {"a": 1}, "2"),
        ("a: int, b: int = 2", "First.", "a * b", "marked", {"a": 3, "b": 4}, "12"),
        ("a: int, b: int = 5", "Second.", "a * b", "marked", {"a": 3}, "15"),
        ("a: str", "Second.", "a * 2", "renamed", {"a": "x"}, "xx"),
    ]
    write("kinds.py", KINDS, 0)
    with running_kernel(cwd=tmp_path) as kernel:
        kernel.run(f"%load_ext autoreload\n%autoreload 2\n{SET_UP}")
        kernel.run("model = ScriptedModel(iter(lambda: replies.pop(0), None))")
        for version, (parameters, doc, result, name, given, answer) in enumerate(versions):
            text = MODULE.format(parameters=parameters, doc=doc, result=result, name=name)
            write("mine.py", text, version)
            if not version:
                kernel.run(
                    "from mine import *\n"
                    "chat = Agent(model, tools=[plain, marked, Box().method, visit]).chat()"
                )
            names = ["plain", name, "method"]
            kernel.run(f"replies = [*(call(name, **{given}) for name in {names}), 'Done.']")
            assert kernel.value("results(chat.run('Go.'))") == [answer] * 3
            specs = "[(t.name, t.description, t.parameters) for t in model.requests[-1].tools[:3]]"
            for wanted, (told, about, schema) in zip(names, kernel.value(specs), strict=True):
                assert (told, about) == (wanted, doc)
                default = schema["properties"].get("b", {}).get("default")
                assert default == (int(parameters[-1]) if "b" in parameters else None)
        write("kinds.py", f"{KINDS}    zone: int\n", 9)
        kernel.run("replies = [call('visit', place={'city': 'a', 'zone': 1}), 'Done.']")
        assert kernel.value("results(chat.run('Go.'))") == ['["city", "zone"]']
