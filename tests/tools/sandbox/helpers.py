import pytest

from jupyter_agent import Agent, Quota
from jupyter_agent._runtime.processes.fork.support import support
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from tests.support.runs import results

needs_sandbox = pytest.mark.skipif(bool(support().problem), reason=support().problem)


def code(text, **more):
    return call("python", code=text, **more)


def agent_on(namespace, *replies, tools=(), timeout=None, sandbox=True, **options):
    """A reply that is text is code, and the last is the answer."""
    script = [code(each) if isinstance(each, str) else each for each in replies]
    tool = python(namespace=namespace, sandbox=sandbox, timeout=timeout)
    options.setdefault("quota", Quota(steps=100, tool_calls=100, tokens=None))
    return Agent(ScriptedModel([*script, "Done."]), tools=[tool, *tools], **options)


def run_on(namespace, *replies, **options):
    return agent_on(namespace, *replies, **options).run("Go")


def told(namespace, *codes, **options):
    return results(run_on(namespace, *codes, **options))


def offer_of(run):
    (offer,) = run._record.offers.values()
    return offer
