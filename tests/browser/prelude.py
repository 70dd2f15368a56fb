"""What every cell of the browser tests can use. It runs in the kernel."""

import asyncio
import datetime
import queue
import runpy
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

import jupyter_agent
from jupyter_agent import Agent, ModelReply, Price, progress, runs, tool
from jupyter_agent._cards.renderers import plugins, registry
from jupyter_agent._notebook import kernel_host
from jupyter_agent._runtime.calls import consent
from jupyter_agent.testing import ScriptedModel
from jupyter_agent.tools import ask_user, python

EXAMPLES = Path(jupyter_agent.__file__).parents[1] / "examples"

kernel_host._CONNECT_SECONDS = 600  # or a slow page would get its questions as text
plugins.load()
_built_in = dict(registry.by_key)
done = []
"""What the tools did."""
gate = queue.SimpleQueue()
"""What `Fed` says, and what `steps` waits for."""


async def _next():
    while gate.empty():
        await asyncio.sleep(0.01)
    return gate.get()


class Fed:
    """A model that streams what the test puts in `gate`. None or a reply ends it."""

    name = "fed"

    async def stream(self, request):
        while (chunk := await _next()) is not None:
            yield chunk
            if isinstance(chunk, ModelReply):
                return
        yield ModelReply()


@tool(needs_approval=True)
def send(to: str, copies: Annotated[int, Field(multiple_of=2)] = 2):
    done.append([to, copies])
    return f"sent to {to}"


def book(
    guest: str,
    nights: Annotated[int, Field(ge=1)],
    day: datetime.date,
    room: Literal["single", "double"],
    breakfast: bool,
):
    done.append([guest, nights, str(day), room, breakfast])


async def steps(job: str):
    progress(1, 4, "Reading")
    while gate.empty() and not Path("fed").exists():  # after a click, no cell can reach the gate
        await asyncio.sleep(0.01)
    Path("fed").unlink(missing_ok=True)
    return "fed" if gate.empty() else gate.get()


def fail_once(text: str = "the first try fails"):
    done.append("tried")
    if len(done) == 1:
        raise ValueError(text)
    return "worked"


def give(name: str):
    """Returns a variable of the notebook's."""
    return get_ipython().user_ns[name]  # noqa: F821


@contextmanager
def at_work():
    done.append("began")
    try:
        progress(message="at work")
        yield
    finally:
        done.append("ended")


def sleeps():
    with at_work():
        time.sleep(600)


def spins():
    with at_work():
        while True:
            pass


async def awaits():
    with at_work():
        await asyncio.sleep(600)


TOOLS = [send, book, steps, fail_once, give, sleeps, spins, awaits, ask_user(), python()]


def scripted(*replies, tools=(), **options):
    model = ScriptedModel(replies, price=Price(3, 15))
    return Agent(model, tools=[*TOOLS, *tools], **options)


def served(url, **options):
    return Agent("openai-chat:test", base_url=url, tools=TOOLS, **options)


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}_card.py"))[name]


def told():
    """What the latest run's model heard from its tools."""
    return [item.text for item in runs()[-1].items if item.type == "tool_result"]


def reset():
    for run in runs():
        run.cancel()
    while not all(run.state.final for run in runs()):
        time.sleep(0.01)
    while not gate.empty():
        gate.get()
    done.clear()
    consent._always_allowed.clear()
    registry.by_key.clear()
    registry.by_key.update(_built_in)
