"""`run`, `watch` and `resume`, each in a process of its own."""

import json
import signal
from pathlib import Path

import pytest

from jupyter_agent import Agent, AgentError, Quota, Workflow, history
from jupyter_agent.testing import ScriptedModel
from tests.support.chat_server import calls
from tests.support.runs import until

FIRST = {"id": "first", "agent": "note", "input": {"word": "first"}}
GATE = {"id": "gate", "agent": "gate"}
SIZE = {"id": "size", "agent": "size", "input": {"path": "{{trigger.filePath}}"}}
ASKS = {"size": {"function": "steps.py:size", "needsApproval": True}}
AT_ONCE = ("--existing", "--settle", "0")


def drop(**files):
    Path("in").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("in", name).write_text(text)


def failed_run(work):
    with pytest.raises(AgentError) as caught:
        work()
    return caught.value.run.id


def test_trigger_values_arrive_and_what_nodes_print_spoils_nothing(cli):
    given = {"text": "{{trigger.text}}", "count": "{{trigger.count}}"}
    flow = cli.flow({"id": "noisy", "agent": "noisy", "input": given})
    done = cli("run", flow, "text=007=é", "--json", "count:=[7]")
    output = json.loads(done.stdout)["output"]
    assert (done.returncode, output) == (0, {"noisy": {"text": "007=é", "count": [7], "nan": None}})
    assert {"printed \\x1b]0;title\\x07", "child \\x1b[2J"} <= set(done.stderr.splitlines())
    assert "\x1b" not in done.stderr


def test_resume_runs_only_the_rest_as_stored_and_where_it_began(cli, tmp_path):
    done = cli("run", cli.flow(FIRST, GATE))
    assert (done.returncode, done.stdout) == (1, "first: first\n")
    assert "FileNotFoundError" in done.stderr
    Path("key").write_text("open")
    cli.flow(FIRST)
    again = cli("resume", done.stderr.split()[-1], cwd=tmp_path / "home")
    assert (again.returncode, again.stdout) == (0, "first: first\ngate: open\n")
    assert "flow.json has changed" in again.stderr
    assert Path("log").read_text() == "first "


@pytest.mark.parametrize(("choice", "log"), [("keep", "first "), ("redo", "first other ")])
def test_resume_with_no_terminal_needs_to_be_told_about_a_changed_node(cli, choice, log):
    run_id = cli("run", cli.flow(FIRST, GATE)).stderr.split()[-1]
    Path("key").write_text("open")
    flow = cli.flow(FIRST | {"input": {"word": "other"}}, GATE)
    _, refused = cli.json("resume", run_id, "--file", flow)
    assert "--on-change keep" in refused["error"]["message"]
    done = cli("resume", refused["id"], "--file", flow, "--on-change", choice)
    assert (done.returncode, Path("log").read_text()) == (0, log)


def test_resume_starts_no_program_that_a_notebook_had_replaced_until_you_agree(cli):
    flow = Workflow.load(cli.flow(FIRST), agents={"note": lambda word: 1 / 0})
    run_id = failed_run(flow.run)
    done = cli("resume", run_id)
    assert (done.returncode, Path("log").exists()) == (2, False)
    child = cli.terminal("resume", run_id)
    child.expect("note: function steps.py:note")
    child.expect("Go on\\?")
    child.sendline("y")
    assert (cli.end(child), Path("log").read_text()) == (0, "first ")


def test_resume_says_what_it_cannot_go_on_with(cli):
    agent, none = Agent(ScriptedModel(["Hi."])), Quota(steps=0)
    flow = Workflow.load({"name": "flow", "nodes": [GATE]}, agents={"gate": lambda: 1 / 0})
    reasons = {
        failed_run(lambda: agent.batch([{"a": 1}], "Say {a}", quota=none).run()): "is a batch",
        failed_run(lambda: agent.run("Hi", quota=none)): "began in a notebook or a script",
        (flow_id := failed_run(flow.run)): "needs `gate`, which lived in a notebook",
    }
    for run_id, reason in reasons.items():
        code, report = cli.json("resume", run_id)
        assert code == 2
        assert reason in report["error"]["message"]
    Path("key").write_text("open")
    assert cli("resume", flow_id, "--file", cli.flow(GATE)).stdout == "gate: open\n"


def test_ctrl_c_stops_a_node_and_finally_still_runs(cli):
    flow = cli.flow({"id": "nap", "agent": "sleep"}, **{"finally": [FIRST]})
    child = cli.terminal("run", flow)
    child.expect("asleep")
    child.expect(r"\x1b\[\?7l. nap \d+ s")  # a line that is redrawn
    child.sendintr()
    assert (cli.end(child), child.signalstatus) == (130, signal.SIGINT)
    assert (list(history().state), Path("log").read_text()) == (["cancelled"], "first ")


def test_a_second_signal_abandons_a_node_that_will_not_stop(cli):
    # Under `finally` nothing but a second signal ends it within a minute.
    last = {"id": "last", "agent": "stubborn", "timeout": 600}
    process = cli.start("run", cli.flow({"id": "nap", "agent": "sleep"}, **{"finally": [last]}))
    for number in (signal.SIGINT, signal.SIGTERM):
        assert "asleep\n" in iter(process.stderr.readline, "")
        process.send_signal(number)
    assert process.wait(60) in (143, -signal.SIGTERM)
    assert list(history().state) == ["abandoned"]


def test_a_node_that_keeps_the_main_thread_does_not_keep_the_command(cli):
    code, run = cli.json("run", cli.flow({"id": "nap", "agent": "stubborn", "timeout": 0.2}))
    assert (code, run["state"]) == (1, "failed")


def test_a_watch_reports_each_file_and_retries_those_that_failed(cli):
    drop(**{"good.txt": "1", "bad\x1b[2J.txt": "x", "other.csv": "3"})
    watch = ("watch", cli.flow(SIZE), "in", *AT_ONCE, "--pattern", "*.txt", "--duration", "0")
    done = cli(*watch, "--json", "--failed", "out")
    *runs, last = map(json.loads, done.stdout.splitlines())
    states = {Path(run["files"][0]).name: run["state"] for run in runs}
    assert states == {"good.txt": "succeeded", "bad\x1b[2J.txt": "failed"}
    assert (done.returncode, last["state"], last["counts"]["failed"]) == (1, "stopped", 1)
    assert "\x1b" not in done.stderr
    Path("out/bad\x1b[2J.txt").write_text("2")
    again = cli(*watch, "--failed", "out", "--retry-failed")
    assert (again.returncode, again.stdout.split()[0]) == (0, "succeeded")


def test_a_watchers_questions_fail_clearly_in_a_pipe_and_are_asked_in_a_terminal(cli):
    drop(a="1", b="2")
    watch = ("watch", cli.flow(SIZE, agents=ASKS), "in", *AT_ONCE)
    done = cli(*watch)
    assert done.returncode == 2
    assert "nobody to ask. To run it unasked, use --auto." in done.stderr
    child = cli.terminal(*watch)
    child.expect("Run it\\?")
    child.sendline("y")
    child.expect("Run it\\?")
    until(lambda: "succeeded" in set(history()["state"]))  # the first file may still be running
    child.sendintr()
    child.expect("Watcher stopped: 1 queued, 1 done")
    assert cli.end(child) == 130


def test_a_form_is_filled_in_in_a_terminal(cli, server):
    server.script(calls(("note", {})), "Noted.")
    writer = {"writer": {"model": None, "tools": ["steps.py:note"]}}
    flow = cli.flow({"id": "write", "agent": "writer", "prompt": "Note it"}, agents=writer)
    child = cli.terminal("run", flow, "--model", "openai-chat:other")
    child.expect("(?i)word: ")
    child.sendline("café")
    child.expect("write: Noted.")
    assert (cli.end(child), Path("log").read_text()) == (0, "café ")
    assert server.requests[0]["model"] == "other"


def test_a_limit_that_ran_out_names_the_place_that_raises_it(cli):
    def saved(tokens):
        agents = {"writer": {"model": None, "quota": {"tokens": tokens}}}
        return cli.flow({"id": "n", "agent": "writer", "prompt": "Hi"}, agents=agents)

    done = cli("run", saved(100_000), "--tokens", "10")
    assert (done.returncode, "a larger --tokens." in done.stderr) == (3, True)
    assert "--file" not in done.stderr
    done = cli("run", saved(10))
    assert "Raise `tokens` in its `quota` or its agent's, and resume with --file." in done.stderr
    assert "--tokens" not in done.stderr
    again = cli("resume", done.stderr.split()[-1], "--file", saved(100_000))
    assert (again.returncode, again.stdout) == (0, "n: done\n")


def test_an_unknown_agent_is_to_be_declared_in_the_file(cli):
    Path("bare.json").write_text(json.dumps({"nodes": [{"id": "n", "agent": "nobody"}]}))
    done = cli("run", "bare.json")
    assert done.stderr.endswith(". Declare it under `agents`.\n")
