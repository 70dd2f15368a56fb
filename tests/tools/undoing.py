"""Runs of the `python` tool, for the tests of undo."""

import numpy as np
import pandas as pd

from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from tests.support.runs import of_type


def table():
    return pd.DataFrame(
        {
            "a": [3, 1, 2],
            "b": [1.5, np.nan, 0.5],
            "text": ["x", "y", None],
            "kind": pd.Categorical(["u", "v", "u"]),
            "count": pd.array([1, None, 3], dtype="Int64"),
            "day": pd.date_range("2020-01-01", periods=3, tz="UTC"),
            "word": pd.array(["p", "q", None], dtype="string"),
        }
    )


def agent(namespace, *codes, timeout=None, **options):
    model = ScriptedModel([*(call("python", code=code) for code in codes), "done"])
    tools = [python(namespace=namespace, timeout=timeout)]
    return Agent(model, tools=tools, approve="auto", **options)


def do(namespace, *codes):
    run = agent(namespace, *codes).run("go")
    assert [result.error for result in of_type(run, "tool_result")] == [None] * len(codes)
    return run


def changes(run):
    found = (change for result in of_type(run, "tool_result") for change in result.changes)
    return {change.name: (change.kind, change.detail, change.restorable) for change in found}
