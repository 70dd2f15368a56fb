"""The default output cap lets a model reason, and the default token limit yields to dollars."""

import asyncio
import itertools
from dataclasses import replace

import pandas as pd
import pytest

from jupyter_agent import Agent, Budget, ModelReply, NetworkError, Price, Quota, QuotaExceeded
from jupyter_agent._core.commands import Resume
from jupyter_agent._core.quota import Limits
from jupyter_agent._runs.handle import follow_up
from jupyter_agent._runtime import agent_loop
from jupyter_agent._runtime.model import compaction
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import ended, of_type, restart

pytestmark = pytest.mark.usefixtures("home")
DEAR, USUAL = Price(11, 55), Price(3, 15)


class Thinker:
    """Reasons for as many tokens as the prompt's first word says."""

    name, company = "thinker", 1

    def __init__(self, price, **attributes):
        self.price, self.caps, self.at_once, self.active = price, [], [], 0
        vars(self).update(attributes)

    async def stream(self, request):
        self.caps.append(request.max_tokens)
        self.active += 1
        self.at_once.append(self.active)
        for _ in range(1000 if len(self.caps) > 1 else 0):  # all but the first wait for company
            if max(self.at_once) < self.company:
                await asyncio.sleep(0.01)
        self.active -= 1
        needed = int(request.messages[0].text.split()[0])
        written = min(needed, request.max_tokens)
        yield "done" if written == needed else "half"
        finish = "stop" if written == needed else "length"
        yield ModelReply(finish=finish, input_tokens=10, output_tokens=written)


def rows(*lengths):
    return pd.DataFrame({"text": [f"{n} row {place}" for place, n in enumerate(lengths)]})


@pytest.mark.parametrize(
    ("model", "cap"),
    [
        (Thinker(DEAR), 16_000),
        (Thinker(Price(15, 75)), pytest.approx(13_300, abs=40)),
        (Thinker(Price(1, 5)), 32_000),
        (Thinker(None), 32_000),
        (Thinker(None, max_output_tokens=14_000), 14_000),
        (Thinker(None, context_window=16_384), pytest.approx(14_650, abs=50)),
    ],
)
def test_a_model_that_reasons_for_12000_tokens_answers_at_once_by_default(model, cap):
    run = Agent(model).run("12000")
    assert (run.text, model.caps) == ("done", [cap]) and run.usage.usd <= 1


def test_a_model_too_dear_to_reason_by_default_is_refused_before_it_is_paid():
    model = Thinker(Price(15, 120), reasons=True)
    with pytest.raises(QuotaExceeded, match=r"nothing was sent.*--usd 4") as caught:
        Agent(model).run("12000")
    run = caught.value.run
    assert ended(Agent(model).batch(rows(9, 9), "{text}").start()).error.limit == "usd"
    assert (model.caps, follow_up(run, Resume())[1]) == ([], Quota(usd=2))
    assert Agent(model).run(resume=run, quota=Quota(usd=2)).text == "done"
    for chosen in ({"max_tokens": 99}, {"reasoning": False}):
        assert Agent(model, settings=chosen).run("9").text == "done"
    assert Agent(model, quota=Quota(usd=1)).run("9").text == "done"


def test_a_budget_gives_the_same_cap_as_a_quota():
    for usd, cap in ((1, 16_000), (2, 32_000)):
        model = Thinker(USUAL)
        Agent(model, quota=Quota(usd=None, budget=Budget(f"of {usd}", usd))).run("12000")
        assert model.caps == [cap]


def test_a_reply_that_needs_more_is_asked_for_again_if_that_can_be_paid():
    model = Thinker(USUAL)
    run = Agent(model).run("20000")
    assert [each.text for each in of_type(run, "assistant_message")] == ["done"]
    assert (model.caps, run.usage.output_tokens) == ([16_000, 32_000], 36_000)

    agent = Agent(model := Thinker(DEAR))
    with pytest.raises(QuotaExceeded) as caught:
        agent.run("20000")
    run = caught.value.run
    assert (caught.value.limit, run.text, model.caps) == ("usd", "half", [16_000])
    assert agent.run(resume=run, quota=Quota(usd=3)).text == "done"
    assert model.caps == [16_000, 32_000]


def test_a_cap_of_the_users_own_is_sent_as_it_is():
    class Bound:
        def before_request(self, run, request):
            return replace(request, max_tokens=min(request.max_tokens, 20_000))

    for options in ({"settings": {"max_tokens": 20_000}}, {"middleware": [Bound()]}):
        ended(Agent(model := Thinker(USUAL), **options).start("25000"))
        assert model.caps == [20_000]


def test_requests_that_break_off_leave_room_for_their_retries(waits):
    model = ScriptedModel([NetworkError("Broke off.")] * 2 + ["done"], price=USUAL)
    assert Agent(model).run("go").text == "done"
    model = ScriptedModel([NetworkError("Broke off."), call("none"), "done"], price=Price(1, 5))
    Agent(model).run("go")
    assert [each.max_tokens for each in model.requests] == [32_000, 32_000, 16_000]


@pytest.mark.parametrize("budgeted", [False, True])
def test_short_rows_run_side_by_side_under_a_small_cap_and_a_long_one_still_answers(budgeted):
    model = Thinker(USUAL, company=4)
    quota = Quota(usd=None, budget=Budget("small", 0.25)) if budgeted else Quota(usd=0.25)
    run = Agent(model).batch(rows(*[20] * 11, 6000), "{text}").run(quota=quota)
    assert set(run.output["_status"]) == {"succeeded"} and run.usage.usd <= 0.25
    assert max(model.at_once[:5]) == 4 and len(model.caps) == 13


def test_long_rows_take_turns_under_a_small_cap_and_none_is_paid_for_twice():
    model = Thinker(USUAL)
    run = Agent(model).batch(rows(*[12_000] * 4), "{text}").run(quota=Quota(usd=0.8))
    assert set(run.output["_status"]) == {"succeeded"} and len(model.caps) == 4


@pytest.mark.parametrize(
    "change", [None, lambda _: 4096, lambda _: 32_000, lambda n: min(n, 8000), lambda n: n // 2]
)
def test_replies_from_under_the_small_default_are_not_paid_for_again(monkeypatch, change):
    class Cap:
        def before_request(self, run, request):
            return replace(request, max_tokens=change(request.max_tokens))

    model = Thinker(USUAL)
    agent = Agent(model, middleware=[Cap()] if change else [], replay=True)
    with monkeypatch.context() as released:
        for module in (agent_loop, compaction):
            released.setattr(module, "LARGE_MAX_TOKENS", 4096)
        agent.run("100")
    restart()
    assert (agent.run("100").usage.replayed, len(model.caps)) == (1, 1)


def wordy(price):
    """Each step takes 100,000 tokens."""

    class Wordy:
        name, steps = "wordy", itertools.count()

        async def stream(self, request):
            step = next(self.steps)
            yield "done"
            calls = [call("page", n=step)] if step < 7 else []
            yield ModelReply(calls=calls, input_tokens=100_000, output_tokens=10)

    def page(n: int):
        return n

    Wordy.price = price
    return Agent(Wordy(), tools=[page], name="wordy")


def test_dollars_govern_where_the_price_is_known():
    cheap = Price(0.5, 2)
    parent = Agent(ScriptedModel([call("wordy", prompt="go"), "done"]), tools=[wordy(cheap)])
    for run in (
        wordy(cheap).run("go", quota=Quota(usd=5)),
        wordy(cheap).run("go", quota=Quota(usd=None, budget=Budget("team", 5))),
        wordy(cheap).chat().run("go"),
        wordy(cheap).batch(rows(1), "{text}").run(),
        parent.run("go"),
    ):
        assert run.state == "succeeded" and run.usage.tokens > 800_000


@pytest.mark.parametrize(
    ("price", "quota", "raised_to"),
    [(None, Quota(), 1_000_000), (Price(0.5, 2), Quota(tokens=300_000), 600_000)],
)
def test_tokens_govern_if_they_are_set_or_the_price_is_unknown(price, quota, raised_to):
    run = ended(wordy(price).start("go", quota=quota))
    assert run.error.limit == "tokens" and run.usage.tokens <= raised_to / 2
    assert follow_up(run, Resume())[1] == Quota(tokens=raised_to)


def test_continue_does_not_turn_an_earlier_releases_default_into_a_limit():
    run = ended(wordy(Price(0.5, 2)).start("go", quota=Quota(tokens=500_000)))
    assert run._record.created.limits == Limits(tokens=500_000)  # as that stored its default
    run._execution.quota = Quota()
    assert follow_up(run, Resume())[1] == Quota()
