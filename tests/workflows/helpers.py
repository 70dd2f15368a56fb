import pytest

from jupyter_agent import AgentError, ConfigError, Workflow


def node(id, agent=None, **keys):
    return {"id": id, "agent": agent or id, **{k.rstrip("_"): v for k, v in keys.items()}}


def echo(**arguments):
    return arguments


def boom(**arguments):
    raise ValueError("boom")


def flow_of(*nodes, last=(), name="test", **agents):
    document = {"name": name, "nodes": list(nodes), "finally": list(last)}
    return Workflow.load(document, agents={"echo": echo, "boom": boom} | agents)


def failure_of(verb, *arguments, **options):
    with pytest.raises(AgentError) as caught:
        verb(*arguments, **options)
    return caught.value


def refusal(source, **agents):
    with pytest.raises(ConfigError) as caught:
        Workflow.load(source, agents={"echo": echo} | agents)
    return caught.value


def calls(run):
    return [(item.name, item.status) for item in run.items if item.type == "tool_call"]
