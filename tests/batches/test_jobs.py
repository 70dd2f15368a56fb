"""The cap, failures, stopping, approval, and running a job again."""

import asyncio
import threading

import pandas as pd
import pytest

from jupyter_agent import (
    Agent,
    AuthenticationError,
    ConfigError,
    ModelError,
    NetworkError,
    Price,
    Quota,
    QuotaExceeded,
    StoreError,
    delete_run,
    history,
    load_run,
    tool,
)
from jupyter_agent._core.commands import Approve, Deny, Resume
from jupyter_agent._runs.commands import INBOX
from jupyter_agent.testing import call
from tests.batches.helpers import answering, asked, words
from tests.support.chat_server import ChatServer, HttpError, Say
from tests.support.runs import ended, results, scripted, until


def agent_at(server, **options):
    return Agent("openai-chat:test", base_url=server.base_url, **{"price": Price(1, 1)} | options)


def test_running_again_pays_for_missing_failed_and_changed_rows_and_says_which(capsys):
    table = words(6)
    failing = answering(lambda text: ModelError("No.") if text == "w1" else text)
    with pytest.raises(QuotaExceeded, match="4 steps") as caught, pytest.warns(UserWarning):
        failing.batch(table, "{text}", quota=Quota(steps=4, concurrency=1)).run()
    assert caught.value.run.output["_status"].tolist()[3:] == ["succeeded", "pending", "pending"]
    table.loc[0, "text"] = "edited"
    agent = answering()
    run = agent.batch(table, "{text}").run()
    assert sorted(asked(agent)) == ["edited", "w1", "w4", "w5"]
    assert run.output["output"].tolist() == ["EDITED", "W1", "w2", "w3", "W4", "W5"]
    assert "2 missing, 1 failed, 1 new or changed" in capsys.readouterr().err
    assert (run.usage.requests, history()["requests"].tolist()) == (8, [4, 4])


def first():
    return 1


def second():
    """Looks again."""
    return 1


@pytest.mark.parametrize("name", ["reviews", None])
@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("prompt", {}),
        ("instructions", {"instructions": "Be brief."}),
        ("tools", {"tools": [tool(second, name="look")]}),
        ("settings", {"settings": {"temperature": 0}}),
        ("output schema", {"output": int}),
        ("model", {}),
    ],
)
def test_a_changed_definition_asks_for_all_rows_and_says_why(name, part, change):
    base = {"tools": [tool(first, name="look")]}
    answering(lambda _: "1", **base).batch(words(2), "{text}", name=name).run()
    agent = answering(lambda _: "1", **base | change)
    agent.model.name = "other" if part == "model" else agent.model.name
    run = agent.batch(words(2), "{text}!" if part == "prompt" else "{text}", name=name).run()
    assert (len(asked(agent)), f"in its {part}, so all" in run._record.notes[0]) == (2, True)


def test_a_pilot_projects_the_rest_and_is_not_paid_for_again():
    agent = answering(lambda _: "same")
    job = agent.batch(words(100), "{text:>4}", quota=Quota(usd=0.01))
    pilot = job.pilot(20)
    assert (len(pilot.output), len(asked(agent))) == (20, 20) and pilot.output.index.max() > 50
    assert "the other 80 prompts will cost about" in pilot._record.notes[-1]
    assert job.pilot(20).output.index.equals(pilot.output.index)
    run = job.run()
    assert sorted(asked(agent)) == sorted(f"{text:>4}" for text in words(100)["text"])
    assert pilot.output.attrs["projected_usd"] == pytest.approx(run.usage.usd - pilot.usage.usd)


def test_64_workers_racing_for_the_last_cent_never_pass_the_cap(server):
    server.script(lambda body: Say("ok", usage=(40, min(300, body["max_tokens"]))))
    agent = agent_at(server, price=Price(5, 5), settings={"max_tokens": 300})
    job = agent.batch(words(1000), "{text}", quota=Quota(usd=0.25, concurrency=64))
    for _ in range(2):
        with pytest.raises(QuotaExceeded) as caught:
            job.run()
    run = caught.value.run
    tally = sum(40 + min(300, body["max_tokens"]) for body in server.requests) * 5 / 1e6
    assert 0.245 < tally <= 0.25 and run.usage.usd == pytest.approx(tally)
    assert set(run.output["_status"]) == {"succeeded", "pending"}
    continued = ended(INBOX.follow(run.id, Resume())._run)
    assert 0.495 < continued.usage.usd <= 0.5


def test_a_row_keeps_its_agents_quota_and_the_job_has_no_default_but_dollars():
    def again(n: str):
        return n + "!"

    def reply(text):
        return call("again", n=text) if text.startswith("w0") else "ok"

    agent = answering(reply, tools=[again], quota=Quota(steps=2))
    with pytest.warns(UserWarning, match="limit of 2 steps"):
        run = agent.batch(words(120), "{text}").run()
    assert run.output["_status"].value_counts().to_dict() == {"succeeded": 119, "failed": 1}


def test_an_unpriced_model_needs_a_price_or_a_token_limit():
    agent = answering(price=None)
    with pytest.raises(ConfigError, match="nothing would cap"):
        agent.batch(words(2), "{text}").run()
    assert asked(agent) == []
    assert agent.batch(words(2), "{text}").run(quota=Quota(tokens=50_000)).state == "succeeded"


@pytest.mark.parametrize(
    ("reply", "kind", "most"),
    [(HttpError(401), AuthenticationError, 4), (HttpError(404), ModelError, 4)],
)
def test_a_fault_that_would_fail_every_row_stops_the_job(server, reply, kind, most):
    server.script(reply)
    run = ended(agent_at(server).batch(words(200), "{text}").start())
    assert (type(run.error), set(run.output["_status"])) == (kind, {"pending"})
    assert len(server.requests) <= most


def test_a_server_that_is_down_stops_the_job(waits):
    with ChatServer() as gone:
        pass
    run = ended(agent_at(gone).batch(words(200), "{text}").start())
    assert (type(run.error), run.usage.requests <= 12) == (NetworkError, True)


def test_a_long_streak_of_failures_stops_the_job_and_holds_up_no_later_attempt():
    agent = answering(lambda text: ModelError("No.", refused=True) if int(text[1:]) < 60 else "ok")
    job = agent.batch(words(100), "{text}", quota=Quota(concurrency=1))
    assert "50 rows in a row failed" in str(ended(job.start()).error)
    with pytest.warns(UserWarning, match="60 rows of 100 failed"):
        job.run()


def test_a_429_slows_all_workers(server):
    server.script(HttpError(429, "Slow down", {"Retry-After": 100}))
    run = agent_at(server).batch(words(50), "{text}").start()
    until(lambda: run.state == "waiting")
    run.cancel()
    assert (ended(run).state, len(server.requests) <= 4) == ("cancelled", True)


def test_the_output_can_be_read_while_it_runs_and_after_a_stop():
    release = threading.Event()

    def wait():
        release.wait(60)

    agent = answering(lambda text: call("wait") if text == "w2" else text, tools=[wait])
    job = agent.batch(words(4), "{text}", quota=Quota(concurrency=1))
    run = job.start()
    until(lambda: len(asked(agent)) == 3)
    assert run.output["output"].tolist()[:2] == ["w0", "w1"]
    with pytest.raises(ConfigError, match="still running"):
        job.run()
    run.cancel()
    release.set()
    assert ended(run).output["_status"].tolist() == ["succeeded"] * 2 + ["pending"] * 2
    assert run._record.standing.succeeded == 2 and not run._record.children


@pytest.mark.parametrize("is_delegated", [False, True])
def test_one_answer_holds_for_the_job_and_a_denied_row_is_asked_again(person, is_delegated):
    person.answer = lambda question: Deny(question_id=question.id)
    pay = tool(lambda: "paid", name="pay", needs_approval=True)
    agent = payer = answering(lambda text: call("pay") if text[0] == "w" else text, tools=[pay])
    if is_delegated:
        agent = answering(lambda t: call("agent", prompt=t) if t[0] == "w" else t, tools=[payer])
    job = agent.batch([*words(9)["text"], "free"], "{}")
    with pytest.warns(UserWarning, match="9 rows of 10 failed.*denied"):
        assert job.run().output["_status"].tolist() == ["failed"] * 9 + ["succeeded"]
    assert (len(person.questions), len(asked(agent))) == (1, 10)
    person.answer = lambda question: Approve(question_id=question.id)
    assert job.run().output["output"].tolist() == ["paid"] * 9 + ["free"]
    assert len(person.questions) == 2


def test_an_edit_reaches_each_call_with_that_value_and_others_ask_again(person):
    @tool(needs_approval=True)
    def send(row: str, to: str):
        return f"sent {row} {to}"

    def reply(text):
        return text if "sent" in text else call("send", row=text, to="all" if text < "c" else "me")

    person.answer = lambda q: Approve(
        question_id=q.id, arguments={**q.values, "to": q.values["to"].replace("all", "test")}
    )
    job = answering(reply, tools=[send]).batch(list("abcd"), "{}", quota=Quota(concurrency=1))
    sent = [text.rpartition("sent ")[2] for text in job.run().output["output"]]
    assert sent == ["a test", "b test", "c me", "d me"]
    assert [question.values["row"] for question in person.questions] == ["a", "c"]


def test_with_nobody_to_approve_the_job_stops():
    pay = tool(lambda: "paid", name="pay", needs_approval=True)
    with pytest.raises(ConfigError, match="nobody to ask"):
        answering(lambda _: call("pay"), tools=[pay]).batch(words(20), "{text}").run()


def test_with_the_store_off_a_kernel_still_remembers_its_jobs(monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_STORE", "off")
    agent = answering()
    for count in (2, 3):
        agent.batch(words(count), "{text}").run()
    assert sorted(asked(agent)) == ["w0", "w1", "w2"]


def test_deleting_a_job_starts_it_afresh():
    agent = answering()
    job = agent.batch(words(2), "{text}")
    delete_run(job.run())
    assert (job.run().usage.requests, len(asked(agent))) == (2, 4)


def test_kill_9_at_row_360_of_600(processes):
    processes.prelude = """
        import itertools, pandas as pd
        log = open("sent", "a", buffering=1)
        def reply(request):
            text = request.messages[0].text
            log.write(text + "\\n")
            if text == "360" and not os.path.exists("died"):
                open("died", "w").close()
                die()
            return f"is {text}"
        agent = Agent(ScriptedModel(itertools.repeat(reply), price=Price(10, 10)))
        table = pd.DataFrame({"n": range(600)})
        job = agent.batch(table, "{n}", quota=Quota(usd=2, concurrency=16))
    """
    processes.crash("job.run()")
    run = load_run(processes.run("show(job.run().id)"))
    sent = pd.Series((processes.folder / "sent").read_text().split())
    assert run.output["output"].tolist() == [f"is {n}" for n in range(600)]
    assert 1 <= sent.duplicated().sum() <= 16
    assert run.output["_usd"].sum() + 2048 * 10 / 1e6 < run.usage.usd <= 2


def test_a_row_whose_tool_was_cut_by_a_crash_does_not_call_it_again(processes):
    processes.prelude = """
        import itertools
        def pay():
            open("paid", "a").write("1")
            die()
        def reply(request):
            last = request.messages[-1]
            return last.text if "Not run" in last.text else call("pay")
        job = Agent(ScriptedModel(itertools.repeat(reply)), tools=[pay]).batch(["a"], "{}")
    """
    processes.crash("job.run()")
    assert "outcome is unknown" in processes.run("show(job.run().output.output[0])")
    assert (processes.folder / "paid").read_text() == "1"


def test_a_stopped_row_goes_on_from_the_reply_that_was_paid_for():
    reached = threading.Event()

    class Slow:
        async def before_call(self, run, call, arguments):
            reached.set()
            await asyncio.Event().wait()

    agent = scripted(
        call("look"), "done", tools=[tool(lambda: 1, name="look")], middleware=[Slow()]
    )
    job = agent.batch(["a"], "{}")
    run = job.start()
    reached.wait()
    run.cancel()
    ended(run)
    assert job.run().output["output"].tolist() == ["done"]
    assert [each.role for each in agent.model.requests[1].messages] == ["user", "assistant", "tool"]


def test_a_job_inside_a_tool_is_the_same_job_outside_it():
    agent = answering()

    def label():
        job = agent.batch(words(4), "{text}", name="inner")
        job.pilot(2)
        return job.run().output["output"].tolist()

    assert results(scripted(call("label"), "ok", tools=[label]).run("go"))[0].count("W") == 4
    assert (label(), len(asked(agent))) == (["W0", "W1", "W2", "W3"], 4)


def test_another_jobs_run_cannot_be_resumed():
    ours, theirs = (answering().batch(words(1), "{text}", name=name) for name in "ab")
    ours.run()
    with pytest.raises(ConfigError, match="not an attempt at this job"):
        ours.run(resume=theirs.run())


@pytest.mark.parametrize(
    ("words_of_403", "state"), [("Input was flagged", "succeeded"), ("No", "failed")]
)
def test_one_rows_403_never_blocks_the_others(server, words_of_403, state):
    server.script(lambda body: HttpError(403, words_of_403) if "w1" in str(body) else "ok")
    job = agent_at(server).batch(words(5), "{text}", quota=Quota(concurrency=1))
    run = [ended(job.start()) for _ in range(2)][-1]
    assert (run.state, (run.output["_status"] == "succeeded").sum()) == (state, 4)


def test_a_full_store_stops_the_job_and_loses_no_answer(monkeypatch):
    sizes = {"store_mb": 1}
    monkeypatch.setattr("jupyter_agent._runs.config.from_files", lambda: {"JupyterAgent": sizes})
    agent = answering(lambda text: text * 4000)
    job = agent.batch(words(150), "{text}")
    with pytest.raises(StoreError, match="is full"):
        job.run()
    assert len(asked(agent)) < 120
    sizes["store_mb"] = 100
    assert (set(job.run().output["_status"]), len(asked(agent))) == ({"succeeded"}, 150)


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF-1.4"), ("a.gif", b"GIF89a")])
def test_a_file_that_is_found_damaged_as_it_is_sent_costs_only_its_row(
    server, tmp_path, name, start
):
    (tmp_path / name).write_bytes(start + b" and no more")
    (tmp_path / "b.txt").write_text("fine")
    agent = Agent("openai-chat:test", base_url=server.base_url, price=Price(1, 1))
    job = agent.batch([tmp_path / name, tmp_path / "b.txt"], "Read {}", quota=Quota(concurrency=1))
    with pytest.warns(UserWarning, match=f"{name} is damaged"):
        assert job.run().output["_status"].tolist() == ["failed", "succeeded"]
