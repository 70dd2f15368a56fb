"""Helpers for tests that run agents in the test's own process."""

import time
from contextlib import contextmanager

from jupyter_agent import Agent, runs, subscribe
from jupyter_agent._runs.host import Host
from jupyter_agent._runtime.model import recorder
from jupyter_agent.testing import ScriptedModel


def scripted(*replies, **options):
    return Agent(ScriptedModel(replies), **options)


def of_type(run, kind):
    return [item for item in run.items if item.type == kind]


def statuses(run):
    return [call.status for call in of_type(run, "tool_call")]


def results(run):
    """What the model was told, in the order of the calls."""
    told = {result.call_id: result.text for result in of_type(run, "tool_result")}
    return [told[call.call_id] for call in of_type(run, "tool_call")]


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return found


def ended(run):
    until(run._execution.ended.is_set)
    return run


@contextmanager
def recorded_events():
    events = []
    unsubscribe = subscribe(events.append)
    try:
        yield events
    finally:
        unsubscribe()


class Person:
    """Somebody at the cards. `answer` takes a question and returns a command, or None to wait."""

    def __init__(self, monkeypatch):
        self.questions = []
        self.answer = lambda question: None
        monkeypatch.setattr(Host, "can_ask", lambda self, foreground: True)
        monkeypatch.setattr("jupyter_agent._runs.host.View.connected", True)

    def hear(self, event):
        if event.type == "question_asked":
            self.questions.append(event.question)
            if command := self.answer(event.question):
                self.send(command)

    def send(self, command):
        runs()[-1]._execution.send(command)


def restart():
    """Forget all that a process remembers of its prompts."""
    recorder.taken.clear()
