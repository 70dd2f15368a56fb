"""A conversation stays inside the window, and its transcript stays whole."""

import itertools

import pytest

from jupyter_agent import Agent, ContextOverflow, Quota, QuotaExceeded
from jupyter_agent._runtime.model.compaction import INSTRUCTIONS
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import of_type


class Windowed(ScriptedModel):
    """Refuses what does not fit, as a server does. Answers with `reply()`."""

    def __init__(self, window, reply, *, stated=True):
        super().__init__(itertools.repeat(self._answer))
        self.context_window = window if stated else None
        self.window, self.reply = window, reply
        self.overflows = self.summaries = 0

    def _answer(self, request):
        size = len(request.instructions) + sum(len(each.text) + 16 for each in request.messages)
        if size // 4 + request.max_tokens > self.window:
            self.overflows += 1
            return ContextOverflow("Too long.", refused=True)
        for message, following in itertools.zip_longest(request.messages, request.messages[1:]):
            assert bool(message.calls) <= (following is not None and following.role == "tool")
            assert following is None or following.role != "tool" or message.role != "user"
        if request.instructions.startswith(INSTRUCTIONS[:30]):
            self.summaries += 1
            return f"Summary {self.summaries}. " + "detail " * 100
        return self.reply(request)


def look(n: int):
    return f"row {n} " * 40


def test_200_turns_stay_inside_4096_tokens(home):
    numbers = itertools.count()

    def reply(request):
        return "An answer. " * 9 if request.messages[-1].call else call("look", n=next(numbers))

    model = Windowed(4096, reply)
    chat = Agent(model, tools=[look]).chat("long")
    for turn in range(200):
        chat.run(f"Question {turn}?")
    assert (model.overflows, 8 < model.summaries < 40) == (0, True)
    assert chat.usage.requests == len(model.requests) == 400 + model.summaries
    asked = [item.text for item in of_type(chat, "user_message")]
    assert asked == [f"Question {turn}?" for turn in range(200)]
    last = [message.text for message in model.requests[-1].messages]
    assert f"Summary {model.summaries}." in last[0] and "Question 198?" in last
    summarising = [r for r in model.requests if r.instructions.startswith(INSTRUCTIONS[:30])]
    assert f"Summary {model.summaries - 1}." in summarising[-1].messages[0].text


def test_one_long_turn_keeps_its_prompt():
    numbers = iter(range(80))
    model = Windowed(4096, lambda _: next((call("look", n=n) for n in numbers), "Done."))
    run = Agent(model, tools=[look], quota=Quota(steps=200)).run("The task.")
    assert (run.text, model.overflows, len(of_type(run, "tool_result"))) == ("Done.", 0, 80)
    assert of_type(run, "summary") and model.requests[-1].messages[0].text == "The task."


def test_an_overflow_is_summarised_and_asked_again():
    model = Windowed(8000, lambda _: "word " * 400, stated=False)
    chat = Agent(model, settings={"max_tokens": 600}).chat()
    states = {chat.run(f"Question {turn}?").state for turn in range(20)}
    assert (states, model.overflows, len(of_type(chat, "summary"))) == ({"succeeded"}, 1, 1)


def test_a_prompt_that_can_never_fit_is_not_sent_again_and_again():
    model = Windowed(4096, lambda _: "a", stated=False)
    with pytest.raises(ContextOverflow, match="The prompt of 50,000 characters"):
        Agent(model).run("x" * 50_000)
    assert len(model.requests) == 1


def test_compact_summarises_now_and_is_charged():
    model = Windowed(100_000, lambda _: "An answer.")
    chat = Agent(model).chat()
    assert chat.compact().usage.requests == 0
    for turn in "123":
        chat.run(f"Question {turn}?")
    assert chat.compact().usage.requests == 1
    chat.run("Question 4?")
    sent = [message.text for message in model.requests[-1].messages]
    assert "Summary 1." in sent[0] and sent[1:] == ["Question 3?", "An answer.", "Question 4?"]
    assert (len(of_type(chat, "user_message")), chat.usage.requests) == (4, 5)


def test_a_summary_cannot_pass_the_quota():
    model = Windowed(2048, lambda _: "word " * 300)
    chat = Agent(model, quota=Quota(steps=1)).chat()
    with pytest.raises(QuotaExceeded) as caught:
        for turn in range(9):
            chat.run(f"Question {turn}?")
    assert (caught.value.run.usage.requests, model.summaries) == (1, 1)
    chat.run(resume=caught.value.run, quota=Quota(steps=2))
    assert model.summaries == 1


@pytest.mark.parametrize(
    ("summary", "note"), [("", "gave no summary"), ("word " * 9999, "was cut")]
)
def test_a_bad_summary_is_named_and_wedges_no_chat(summary, note):
    def reply(request):
        return summary if request.instructions.startswith(INSTRUCTIONS[:30]) else "word " * 300

    model = ScriptedModel(itertools.repeat(reply))
    chat = Agent(model, settings={"context_window": 4096}).chat()
    runs = [chat.run(f"Question {turn}?") for turn in range(9)]
    assert any(note in each for run in runs for each in run._record.notes)
