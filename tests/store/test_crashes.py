"""kill -9, and several processes on one store."""

from datetime import date

import pytest

from jupyter_agent import Agent, Budget, ConfigError, Price, Quota, history, load_run, tool
from jupyter_agent._store import budgets
from jupyter_agent.testing import call
from tests.support.chat_server import Endless, Say
from tests.support.runs import ended, of_type, results, scripted, statuses, until

PAYING = """
    @tool
    def pay(n: int):
        if n == 2: die()
        return f"paid {n}"
    replies = [call("pay", n=1), [call("pay", n=2), call("pay", n=3)]]
    Agent(ScriptedModel(replies), tools=[pay]).chat("bills").run("pay")
"""


@pytest.mark.filterwarnings("ignore:Resuming")
@pytest.mark.parametrize("idempotent", [False, True])
def test_a_resume_repeats_no_finished_call_and_flags_the_unknown_one(processes, idempotent):
    processes.crash(PAYING)
    (run_id,) = history()["id"]
    dead = load_run(run_id)
    assert (dead.state, statuses(dead)) == ("abandoned", ["success", "unknown", "cancelled"])
    paid = []

    @tool(idempotent=idempotent)
    def pay(n: int):
        paid.append(n)

    insists = [] if idempotent else [call("pay", n=2)]
    agent = scripted(*insists, "done", tools=[pay])
    run = agent.chat("bills").run(resume=run_id)
    assert (paid, "unknown" in results(run)[1]) == ([2] if idempotent else [], True)
    assert agent.chat("bills").items == run.items


def test_a_crash_in_mid_stream_keeps_the_text_and_charges_the_reservation(processes, server):
    server.script(Endless())
    budget = Budget("team", 5)
    process = processes.start(f"""
        agent = Agent("openai-chat:test", base_url={server.base_url!r}, price=Price(100, 100))
        agent.run("go", quota=Quota(budget={budget!r}))
    """)
    (run_id,) = until(lambda: list(history()["id"]))
    until(lambda: load_run(run_id).text)
    assert (load_run(run_id).state, budget.spent) == ("running", 0)
    with pytest.raises(ConfigError, match="still running"):
        scripted().run(resume=run_id)
    process.kill()
    process.wait()
    dead = load_run(run_id)
    assert (dead.state, of_type(dead, "assistant_message")[0].status) == ("abandoned", "partial")
    assert dead.usage.usd == pytest.approx(budget.spent) and budget.spent > 4096 * 100 / 1e6


@pytest.mark.filterwarnings("ignore:Resuming")
def test_a_crash_at_any_event_leaves_a_run_that_goes_on(processes, server):
    """Each fork dies at a later event than the last, until one gets to the end."""
    processes.run("""
        @tool
        def pay(n: int):
            with open(f"paid-{last}", "a") as file: file.write(str(n))
        import jupyter_agent._store.store, jupyter_agent._runs.config, jupyter_core.paths  # once
        for last in range(1, 100):
            if os.fork() == 0:
                subscribe(lambda event: event.seq == last and die())
                replies = [["Now.", call("pay", n=1), call("pay", n=2)], "All paid."]
                Agent(ScriptedModel(replies), tools=[pay], name=str(last)).run("pay")
                os._exit(0)
            if os.wait()[1] == 0: break
    """)
    table = history()
    assert len(table) > 10 and set(table["state"]) == {"abandoned", "succeeded"}
    ran = {file.name[5:]: file.read_text() for file in processes.folder.glob("paid-*")}
    assert set(ran) <= set(table["agent"])
    agent = Agent("openai-chat:test", base_url=server.base_url)
    for run_id, name in zip(table["id"], table["agent"], strict=True):
        calls = of_type(load_run(run_id), "tool_call")
        begun = {str(each.arguments["n"]) for each in calls if each.status != "cancelled"}
        assert set(ran.get(name, "")) <= begun
        if load_run(run_id).items:
            assert agent.run(resume=run_id).state == "succeeded"


def test_a_crash_as_a_resume_begins_forgets_no_spend(processes):
    processes.crash("""
        from jupyter_agent._runtime.run.execution import Execution
        model = ScriptedModel([call("look"), "done"], price=Price(10, 10))
        agent = Agent(model, tools=[tool(lambda: 1, name="look")])
        try:
            agent.run("go", quota=Quota(steps=1))
        except QuotaExceeded as error:
            Execution.launch = lambda *_: die()
            agent.run(resume=error.run)
    """)
    first, second = history().sort_values("started").itertuples()
    assert (second.state, second.usd) == ("abandoned", 0)
    assert load_run(second.id).usage.usd == first.usd > 0


def test_processes_that_race_for_a_budget_never_pass_it(processes, server):
    server.script(Say("done", usage=(60, 300)))
    code = f"""
        agent = Agent("openai-chat:test", base_url={server.base_url!r}, price=Price(100, 100),
                      settings={{"max_tokens": 300}}, quota=Quota(budget=Budget("team", 1)))
        limits = set()
        for run in [agent.start("go") for _ in range(20)]:
            try: run.wait()
            except QuotaExceeded as error: limits.add(error.limit)
        show(limits - {{"budget"}} == set())
    """
    assert all(map(processes.finish, [processes.start(code) for _ in range(3)]))
    tally = len(server.requests) * 360 * 100 / 1e6
    assert 0.95 < tally <= 1
    assert Budget("team", 1).spent == pytest.approx(tally) == history()["usd"].sum()


def test_a_budget_renews_with_its_period(home, monkeypatch):
    agent = scripted("a", "b", price=Price(1000, 1000), settings={"max_tokens": 10})
    for day in (date(2030, 1, 31), date(2030, 2, 1)):
        monkeypatch.setattr(budgets, "today", lambda day=day: day)
        each = agent.run("go", quota=Quota(budget=Budget("team", 1))).usage.usd
    spent = [Budget("team", 1, per).spent for per in ("day", "week", "month", None)]
    assert spent == pytest.approx([each, 2 * each, each, 2 * each])
    assert ended(agent.start("go", quota=Quota(budget=Budget("team", each)))).state == "exhausted"


@pytest.mark.parametrize("given", [("", 1), ("a", -1), ("a", "1"), ("a", 1, "year")])
def test_a_bad_budget_is_refused(given):
    with pytest.raises(ConfigError, match="not valid"):
        Budget(*given)
