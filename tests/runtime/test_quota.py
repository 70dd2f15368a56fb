"""Every limit holds, for a run and for all its descendants."""

import asyncio
import itertools
import random
import threading

import pytest

from jupyter_agent import (
    Agent,
    AgentError,
    ConfigError,
    ModelReply,
    NetworkError,
    Price,
    Quota,
    QuotaExceeded,
    RateLimited,
    subscribe,
    tool,
)
from jupyter_agent._runs import config
from jupyter_agent._runtime.run.gate import GATE
from jupyter_agent.testing import ScriptedModel, call
from tests.support.chat_server import Say, calls
from tests.support.runs import ended, of_type, results, scripted, statuses, until


def echo(n: int):
    return n


def forever(name="echo", **options):
    return ScriptedModel((call(name, n=n) for n in itertools.count()), **options)


def exhaust(agent, limit, **options):
    with pytest.raises(QuotaExceeded) as caught:
        agent.run("go", **options)
    assert (caught.value.limit, caught.value.run.state) == (limit, "exhausted")
    return caught.value.run


@pytest.mark.parametrize("steps", [0, 1, 7])
def test_a_model_that_calls_tools_for_ever_gets_exactly_its_steps(server, steps):
    server.script(lambda body: calls(("echo", {"n": len(body["messages"])})))
    agent = Agent("openai-chat:test", base_url=server.base_url, tools=[echo])
    run = exhaust(agent, "steps", quota=Quota(steps=steps))
    assert len(server.requests) == run.usage.requests == steps


def test_calls_past_the_limit_are_answered_but_not_run():
    agent = scripted([call("echo", n=n) for n in range(4)], tools=[echo])
    run = exhaust(agent, "tool_calls", quota=Quota(tool_calls=2))
    assert statuses(run) == ["success", "success", "cancelled", "cancelled"]


def test_seconds_stop_a_tool_that_is_running():
    async def wait():
        await asyncio.sleep(60)

    run = exhaust(scripted(call("wait"), tools=[wait]), "seconds", quota=Quota(seconds=0.2))
    assert "success" not in statuses(run)


def test_documents_count_as_files(tmp_path):
    (tmp_path / "a.txt").write_text("a")
    with pytest.raises(QuotaExceeded, match="1 file was"):
        scripted("unused").run([tmp_path / "a.txt"] * 2, quota=Quota(files=1))


def test_sub_agents_nest_only_as_deep_as_allowed():
    leaf = scripted("from the leaf", name="leaf")
    middle = scripted(
        call("leaf", prompt="go"), lambda r: r.messages[-1].text, name="middle", tools=[leaf]
    )
    run = scripted(call("middle", prompt="go"), "done", tools=[middle]).run(
        "go", quota=Quota(depth=1)
    )
    assert "1 level of sub-agents" in results(run)[0]
    assert leaf.model.requests == []


def test_a_sub_agent_spends_its_parents_quota():
    child = Agent(forever(), name="child", tools=[echo])
    run = exhaust(
        scripted(call("child", prompt="go"), tools=[child]), "steps", quota=Quota(steps=4)
    )
    assert (len(child.model.requests), run.usage.requests) == (3, 4)


def test_a_sub_agent_that_uses_up_its_own_quota_fails_only_its_call():
    child = Agent(forever(), name="child", tools=[echo], quota=Quota(steps=2))
    run = scripted(call("child", prompt="go"), "done", tools=[child]).run("go")
    assert (statuses(run), run.usage.requests) == (["error"], 4)


def test_an_answer_that_the_quota_cut_short_is_not_a_success():
    agent = scripted("word " * 5000)
    run = exhaust(agent, "tokens", quota=Quota(tokens=1000))
    assert 256 <= agent.model.requests[0].max_tokens < 1000
    assert run.items[-1].status == "cut" and run.usage.tokens <= 1000


def test_an_answer_that_the_output_limit_cut_is_marked():
    run = scripted("word " * 500, settings={"max_tokens": 10}).run("go")
    assert run.items[-1].status == "cut"


def test_what_the_provider_has_counted_is_not_reserved_by_the_byte():
    def page(n: int):
        return f"{n} " + "x" * 7000

    agent = scripted(*(call("page", n=n) for n in range(6)), "done", tools=[page])
    # By the byte, the last request alone would need 42,000 beside the 26,000 that are spent.
    assert agent.run("go", quota=Quota(tokens=50_000)).usage.tokens < 40_000


def test_usage_above_the_reservation_is_recorded_in_full_and_ends_the_run(server):
    server.script(Say(calls=[("echo", {"n": 1})], usage=(10, 90_000)))
    agent = Agent("openai-chat:test", base_url=server.base_url, tools=[echo])
    run = exhaust(agent, "tokens", quota=Quota(tokens=10_000))
    assert (run.usage.tokens, statuses(run)) == (90_010, ["cancelled"])


def test_an_unknown_price_refuses_a_dollar_limit_and_notes_the_default_one():
    model = ScriptedModel(["ok", "ok"], price=None)
    with pytest.raises(ConfigError, match="price="):
        Agent(model, quota=Quota(usd=1)).run("go")
    parent = scripted(call("agent", prompt="go"), "done", tools=[Agent(model)], quota=Quota(usd=1))
    assert "price" in results(parent.run("go"))[0]
    assert model.requests == []
    run = Agent(model).run("go")
    assert run.usage.unpriced and "only its tokens" in run._record.notes[0]
    assert Agent(model, price=Price(1e3, 0), quota=Quota(usd=1)).run("go").usage.usd == 0.001


def test_one_cap_covers_the_requests_of_all_runs(monkeypatch):
    monkeypatch.setattr(config.JupyterAgent.max_concurrent_requests, "default_value", 2)
    release, inside = threading.Event(), []

    class Held:
        name = "held"

        async def stream(self, request):
            inside.append(1)
            await asyncio.to_thread(release.wait)
            yield ModelReply(text="ok")

    started = [Agent(Held()).start("go") for _ in range(5)]
    until(lambda: len(GATE._waiting) == 3 and len(inside) == 2)
    release.set()
    assert [run.wait().state for run in started] == ["succeeded"] * 5


def test_a_429_is_honoured_and_slows_every_run_on_that_endpoint(waits):
    agent = scripted(RateLimited("Slow down.", retry_after=500, refused=True))
    assert ended(agent.start("go")).state == "failed"  # too long to wait for
    limited = [RateLimited("Slow down.", retry_after=30, refused=True)]
    agent = scripted(*limited, "second")
    first = ended(agent.start("go", quota=Quota(steps=2)))
    assert (first.text, first.usage.requests, first.usage.estimated) == ("second", 2, False)
    assert waits == [pytest.approx(30, abs=5)]
    agent = scripted(*limited * 5, "other")
    assert ended(agent.start("go")).state == "failed"
    assert (len(waits), agent.run("go").text, len(waits)) == (5, "other", 6)


class Greedy:
    """Uses all that it is allowed, and keeps its own tally, as a provider would."""

    name = "greedy"
    price = Price(30, 150)

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.tokens = self.usd = self.active = self.most_active = 0

    async def stream(self, request):
        chance = self.random.random
        read = sum(len(message.text) for message in request.messages) + 1
        self.charge(read, 0)
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        try:
            for _ in range(self.random.randrange(4)):
                await asyncio.sleep(0)
            self.charge(0, 3)
            yield "abc"
            if chance() < 0.2:
                raise NetworkError("Broke off.")
        finally:
            self.active -= 1
        written = self.random.choice([3, 50, request.max_tokens])
        self.charge(0, written - 3)
        names = [each.name for each in request.tools]
        count = self.random.randrange(5) if names else 0
        made = [call(self.random.choice(names), prompt=str(chance())) for _ in range(count)]
        yield ModelReply(calls=made, input_tokens=read, output_tokens=written)

    def charge(self, read, written):
        self.tokens += read + written
        self.usd += (read * self.price.input + written * self.price.output) / 1e6


def family(model):
    """An agent that reaches its children in every way that there is."""
    leaf = Agent(model, name="leaf")

    def blocking(prompt: str):
        return leaf.run(prompt).text

    async def awaiting(prompt: str):
        return len(
            await asyncio.gather(leaf.arun(prompt), leaf.arun(prompt), return_exceptions=True)
        )

    async def blocking_its_loop(prompt: str):
        return leaf.run(prompt).text

    def detached(prompt: str):
        return leaf.start(prompt).id

    def waited(prompt: str):
        return leaf.start(prompt).wait().text

    on_worker = tool(blocking, name="on_worker", parallel=True, retries=1)
    ways = [leaf, blocking, awaiting, blocking_its_loop, detached, waited, on_worker]
    return Agent(model, tools=[Agent(model, name="middle", tools=ways), *ways])


@pytest.mark.parametrize("seed", range(120))
def test_spend_never_passes_a_limit_and_nothing_deadlocks(waits, seed):
    choose = random.Random(seed)
    model = Greedy(seed)
    tokens, usd = choose.choice(
        [(choose.randrange(3000, 90_000), None), (None, choose.random() * 9)]
    )
    concurrency = choose.choice([1, 1, 2, 5])
    quota = Quota(tokens=tokens, usd=usd, concurrency=concurrency, steps=60, seconds=None)
    cancel_at = choose.choice([None, choose.randrange(1, 300)])
    events, roots = [], []

    def watch(event):
        events.append(event)
        if len(events) == cancel_at:
            roots[0].cancel()

    class NoteRoot:
        def before_run(self, run, prompt):
            roots.append(run)

    agent = family(model)._with(middleware=[NoteRoot()])
    verb = choose.choice([agent.run, agent.start, lambda *a, **k: asyncio.run(agent.arun(*a, **k))])
    unsubscribe = subscribe(watch)
    try:
        verb("go", quota=quota).wait()
    except AgentError as error:
        assert error.run is roots[0]
    finally:
        unsubscribe()

    run = roots[0]
    assert run.state != "abandoned" and all(each.state.final for each in roots)
    assert model.tokens <= run.usage.tokens <= (tokens or float("inf"))
    assert model.usd - 1e-9 <= run.usage.usd <= (usd or float("inf")) + 1e-9
    assert model.most_active <= concurrency and run.usage.requests <= 60
    for each in roots:
        called, answered = (of_type(each, kind) for kind in ("tool_call", "tool_result"))
        assert sorted(item.call_id for item in called) == sorted(item.call_id for item in answered)
        assert all(status.final for status in statuses(each))
        assert each._execution.pool.used == 0 and not each._execution.account._holds
