import itertools
import os
import shutil
import sys
import threading
import time
from datetime import datetime
from pathlib import Path

import pytest

from jupyter_agent import (
    Agent,
    AuthenticationError,
    Budget,
    ConfigError,
    ModelError,
    Price,
    Quota,
    QuotaExceeded,
    delete_run,
    metrics,
    prune,
    tool,
)
from jupyter_agent._core.commands import Approve
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.host import Cell, Host
from jupyter_agent._workflows.watching.lineage import REFUSED_FROM, Lineage
from jupyter_agent._workflows.watching.watcher import _WatcherHandle
from jupyter_agent.testing import ScriptedModel
from tests.support.runs import until
from tests.workflows.helpers import failure_of, flow_of, node
from tests.workflows.watching import ONCE, SETTLE, drop, reach, reader, unheard


@pytest.mark.parametrize("polling", [False, True])
def test_only_the_files_that_were_asked_for_run(inbox, tmp_path, polling, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drop(inbox, "old.jpg")
    flow = flow_of(node("echo", input={"trigger": "{{trigger}}"}))
    watcher = flow.watch("inbox", pattern=["*.jpg", "*.tmp"], settle=SETTLE, polling=polling)
    for name in (".a.jpg", "~$a.jpg", "a.tmp", "a.jpg.part", "a.txt", ".git/a.jpg", "a/b/c/d.jpg"):
        drop(inbox, name)
    drop(tmp_path, "album/inside.jpg")
    if os.name == "posix":
        (inbox / "link.jpg").symlink_to(tmp_path / "album/inside.jpg")
        os.mkfifo(inbox / "pipe.jpg")
    wanted = ["A {{x}} 图.JPG", "a/b/c.jpg"]
    for name in wanted:
        drop(inbox, name)
    (tmp_path / "album").rename(inbox / "album")
    reach(watcher, done=3)
    watcher.stop(finish=True)
    results = watcher.results.set_index("file")
    assert sorted(results.index) == [*wanted, "album/inside.jpg"]
    trigger = results.loc["a/b/c.jpg", "output"]["echo"]["trigger"]
    assert (trigger["filePath"], trigger["fileName"]) == (str(inbox / "a/b/c.jpg"), "c.jpg")
    assert datetime.fromisoformat(trigger["timestamp"]).tzinfo


def test_a_pattern_may_have_the_systems_own_slash(inbox):
    for name in ("a.csv", "sub/b.csv"):
        drop(inbox, name)
    watcher = reader([]).watch(inbox, f"sub{os.sep}*.csv", **ONCE).wait()
    assert list(watcher.results["file"]) == ["sub/b.csv"]


def test_duplicates_can_be_skipped_and_what_came_meanwhile_is_picked_up(inbox, home):
    seen = []
    drop(inbox, "old.txt")
    drop(inbox, "old.csv")
    watcher = reader(seen).watch(inbox, "*.txt", settle=SETTLE, skip_duplicates=True)
    drop(inbox, "a.txt", "same")
    drop(inbox, "b.txt", "same")
    reach(watcher, done=1, skipped=1)
    assert watcher.results["error"][1] == "The same content was already processed as a.txt."
    watcher.stop()
    prune(days=0)
    drop(inbox, "c.txt", "same")
    drop(inbox, "meanwhile.txt")
    drop(inbox, "a.txt", "edited")
    reader(seen).watch(inbox, settle=SETTLE, duration=0, skip_duplicates=True).wait()
    assert sorted(seen) == ["a.txt", "a.txt", "meanwhile.txt"]
    reader(seen).watch(inbox, settle=SETTLE, duration=0, existing=True).wait()
    assert sorted(seen[3:]) == ["old.csv", "old.txt"]


def test_a_file_that_is_renamed_while_it_is_queued_is_not_lost(inbox):
    seen, go = [], threading.Event()
    flow = reader(seen, read=lambda path: go.wait(30) and seen.append(Path(path).name))
    watcher = flow.watch(inbox, settle=SETTLE, quota=Quota(concurrency=1))
    drop(inbox, "a")
    drop(inbox, "b")
    reach(watcher, running=1, queued=1)
    (inbox / "b").rename(inbox / "c")
    go.set()
    reach(watcher, done=2, queued=0, skipped=0)
    assert seen == ["a", "c"]
    assert metrics("test").queue["depth"].max() >= 1


def test_a_failed_file_is_moved_with_its_reason_and_can_be_retried(inbox):
    seen, failed = [], inbox / "failed"
    watcher = reader(seen).watch(inbox, settle=SETTLE, failed=failed)
    for count, name in enumerate(("a.txt", "a (2).txt"), 1):
        drop(inbox, "sub/a.txt", "bad" * count)
        until((failed / "sub" / name).exists)
    assert [(failed / "sub" / n).read_text() for n in ("a.txt", "a (2).txt")] == ["bad", "badbad"]
    reason = (failed / "sub/a.txt.error.txt").read_text()
    assert reason == "Node `read` failed: ValueError: corrupt\n"
    (failed / "sub/a (2).txt").write_text("mended")
    assert watcher.retry_failed() == 1
    reach(watcher, done=1, failed=0)
    watcher.stop(finish=True)
    assert (inbox / "sub/a.txt").read_text() == "mended"
    assert sorted(each.name for each in (failed / "sub").iterdir()) == [
        "a.txt",
        "a.txt.error.txt",
    ]
    assert seen == ["a.txt"]


@pytest.mark.parametrize("moves", [False, True])
def test_retry_failed_resumes_also_after_the_watch_has_ended(inbox, tmp_path, moves):
    first, outcomes = [], iter([0, 1])
    agents = {"a": lambda: first.append(1), "b": lambda: 1 / next(outcomes)}
    drop(inbox, os.fsdecode(b"odd\xff") if sys.platform == "linux" else "odd")
    options = {"settle": 0, "existing": True, "duration": 0}
    flow = flow_of(node("a"), node("b"), **agents)
    watcher = flow.watch(inbox, **options, failed=tmp_path / "failed" if moves else None).wait()
    assert list(watcher.results["state"]) == ["failed"]
    assert watcher.retry_failed() == 1
    assert list(watcher.wait().results["output"]) == [{"a": None, "b": 1.0}]
    assert list(flow.watch(inbox, **options).wait().results["state"]) == ["done"]
    assert first == [1]


@pytest.mark.parametrize("ending", ["duration", "quiet"])
def test_batches_and_what_is_left(inbox, ending):
    sizes = []
    flow = flow_of(
        node("count", input={"files": "{{trigger.files}}"}),
        count=lambda files: sizes.append(len({each["filePath"] for each in files})),
    )
    for number in range(7):
        drop(inbox, f"{number}.txt")
    duration = 0.2 if ending == "duration" else None
    watcher = flow.watch(inbox, settle=SETTLE, existing=True, batch=3, duration=duration)
    reach(watcher.wait() if duration else watcher, done=7)
    assert sorted(sizes) == [1, 3, 3]
    with pytest.raises(ConfigError, match="filePaths"):
        reader([]).watch(inbox, batch=2)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_flow_cannot_feed_itself_for_ever(inbox, home, in_place, monkeypatch):
    monkeypatch.setattr(Lineage, "pause", lambda self: 0.05)
    numbers = itertools.count()

    def feed(path):
        number = next(numbers)
        unheard(drop, inbox, "seed" if in_place else f"{number}.txt", f"content {number}")

    watcher = reader([], read=feed).watch(inbox, settle=SETTLE)
    drop(inbox, "seed")
    reach(watcher, done=0 if in_place else REFUSED_FROM, failed=1, queued=0, running=0)
    assert next(numbers) == REFUSED_FROM
    assert metrics("test").workflows["failed"].item() == 1
    assert "seems to feed itself" in watcher.results["error"].iloc[-1]


def test_a_busy_writer_is_not_taken_for_the_flow(inbox):
    watcher = reader([], read=lambda path: time.sleep(0.1)).watch(inbox, settle=0.01)
    for number in range(40):
        drop(inbox, f"{number}.txt")
        time.sleep(0.04)
    reach(watcher, done=40)


def test_the_spend_limit_is_a_total_across_watches(inbox):
    model = ScriptedModel(itertools.repeat("word " * 200), price=Price(0, 1000))
    agent = Agent(model, settings={"max_tokens": 250})  # $0.25 a file
    flow = flow_of(node("a", prompt="{{trigger.fileName}}", onError="continue"), a=agent)
    for number in range(6):
        drop(inbox, f"{number}.txt")
    options = {"settle": 0, "existing": True, "failed": inbox / "failed"}
    for _ in range(2):
        watcher = flow.watch(inbox, **options)
        error = failure_of(watcher.wait)
        assert (type(error), watcher.state, watcher.usage.usd) == (QuotaExceeded, "exhausted", 1)
        assert (len(model.requests), watcher.counts["queued"]) == (4, 2)
    watcher = flow.watch(inbox, **options, quota=Quota(usd=2), duration=0).wait()
    assert (watcher.counts["done"], watcher.usage.usd, watcher.results["usd"].sum()) == (
        6,
        1.5,
        1.5,
    )
    with pytest.raises(ConfigError, match="needs a limit"):
        flow.watch(inbox, quota=Quota(usd=None))


@pytest.mark.parametrize("pruned", [False, True])
def test_runs_resumed_by_hand_spend_inside_the_watchers_cap(inbox, home, pruned):
    model = ScriptedModel(itertools.repeat("word " * 200), price=Price(0, 1000))
    agent = Agent(model, settings={"max_tokens": 250})  # $0.25 a request
    is_mended = []
    asks = [node(f"a{number}", "a", prompt="go", needs=["check"]) for number in range(3)]
    flow = flow_of(node("check"), *asks, a=agent, check=lambda: is_mended[0])
    drop(inbox, "a.txt")
    drop(inbox, "b.txt")
    first, second = flow.watch(inbox, **ONCE).wait().results["run"]
    is_mended.append(True)
    assert flow.run(resume=first).usage.usd == 0.75
    if pruned:
        delete_run(first)
    error = failure_of(flow.run, resume=second)
    assert (len(model.requests), "watch again with a larger" in str(error)) == (4, True)
    drop(inbox, "c.txt")
    watcher = flow.watch(inbox, **ONCE)
    assert type(failure_of(watcher.wait)) is QuotaExceeded
    assert (len(model.requests), watcher.usage.usd) == (4, 1)


def test_a_cap_that_another_process_is_counting_is_not_spent_here(inbox, home, processes):
    drop(inbox, "a.txt")
    document = {"name": "test", "nodes": [node("boom"), node("a", prompt="go", needs=["boom"])]}
    other = processes.start(f"""
        agents = {{"boom": lambda: 1 / 0, "a": Agent(ScriptedModel([], price=Price(1, 1)))}}
        flow = Workflow.load({document!r}, agents=agents)
        watcher = flow.watch({str(inbox)!r}, existing=True, settle=0)
        while not watcher.counts["failed"]:
            time.sleep(0.01)
        print(watcher.results["run"][0], flush=True)
        input()
        watcher.stop()
        watcher.wait()
    """)
    run_id = other.stdout.readline().strip()
    model = ScriptedModel(["done"], price=Price(1, 1))
    flow = flow_of(*document["nodes"], boom=lambda: 1, a=Agent(model))
    error = failure_of(flow.run, resume=run_id)
    assert "another kernel" in str(error) and not model.requests
    other.stdin.write("\n")
    processes.finish(other)
    assert flow.run(resume=error.run).output["a"] == "done"


def test_a_limit_on_files(inbox):
    for number in range(3):
        drop(inbox, f"{number}.txt")
    watcher = reader([]).watch(inbox, settle=0, existing=True, quota=Quota(files=2))
    assert failure_of(watcher.wait).limit == "files"
    assert (watcher.counts["done"], watcher.counts["queued"]) == (2, 1)


class NoSuchModel(ModelError):
    _for_all = True


@pytest.mark.parametrize(
    ("model", "told"),
    [
        (ScriptedModel(["ok"], price=None), "price"),
        (ScriptedModel([AuthenticationError("wrong key"), "ok"]), "wrong key"),
        (ScriptedModel([NoSuchModel("HTTP 404"), "ok"]), "HTTP 404"),
    ],
)
def test_a_fault_of_the_set_up_stops_the_watcher_and_fails_no_file(inbox, model, told):
    drop(inbox, "a.txt")
    flow = flow_of(node("a", prompt="Hi"), a=Agent(model))
    watcher = flow.watch(inbox, settle=0, existing=True, failed=inbox / "failed")
    assert told in str(failure_of(watcher.wait))
    assert (watcher.state, watcher.counts["queued"]) == ("failed", 1)
    assert flow.watch(inbox, quota=Quota(tokens=10**5), duration=0).wait().counts["done"] == 1


@pytest.mark.parametrize("state", ["failed", "exhausted"])
def test_a_misspelt_model_or_an_agents_used_budget_fails_no_file(inbox, state):
    drop(inbox, "a.txt")
    dear, budget = ScriptedModel(["ok"], price=Price(1, 1)), Budget("none", 1e-9)
    agent = Agent("opnai:x") if state == "failed" else Agent(dear, quota=Quota(budget=budget))
    watcher = flow_of(node("a", prompt="Hi"), a=agent).watch(inbox, **ONCE)
    failure_of(watcher.wait)
    assert (watcher.state, watcher.counts["queued"]) == (state, 1)


def test_a_file_that_cannot_be_attached_fails_alone(inbox):
    drop(inbox, "a.txt")
    reads = node("a", prompt="Hi", attach=["{{trigger.filePath}}.missing"])
    watcher = flow_of(reads, a=Agent(ScriptedModel(["ok"]))).watch(inbox, **ONCE)
    assert watcher.wait().counts["failed"] == 1


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF-1.4"), ("a.gif", b"GIF89a")])
def test_a_file_that_is_found_damaged_as_it_is_sent_fails_alone(inbox, server, name, start):
    drop(inbox, "b.txt")
    (inbox / name).write_bytes(start + b" and no more")
    agent = Agent("openai-chat:test", base_url=server.base_url, price=Price(1, 1))
    reads = node("a", prompt="Hi", attach=["{{trigger.filePath}}"])
    results = flow_of(reads, a=agent).watch(inbox, **ONCE).wait().results.set_index("file")
    assert results["state"].to_dict() == {name: "failed", "b.txt": "done"}
    assert f"{name} is damaged" in results["error"][name]


def test_a_watchers_run_that_is_resumed_by_hand_has_a_cap(inbox):
    drop(inbox, "a.txt")
    flow = flow_of(node("boom"))
    run_id = flow.watch(inbox, **ONCE).wait().results["run"][0]
    limits = failure_of(flow.run, resume=run_id).run._record.created.limits
    assert (limits.usd, limits.concurrency) == (1, 4)


@pytest.mark.parametrize(("depth", "state"), [(1, "done"), (0, "failed")])
def test_depth_counts_from_each_run(inbox, depth, state):
    drop(inbox, "a.txt")
    flow = flow_of(node("a", prompt="Hi"), a=Agent(ScriptedModel(["ok"])))
    assert flow.watch(inbox, **ONCE, quota=Quota(depth=depth)).wait().counts[state] == 1


@pytest.mark.parametrize("fix", ["mended", "removed", "taken by a node"])
def test_the_rest_of_a_failed_batch_runs_once(inbox, fix):
    seen, outcomes = [], iter([0, 1, 1])

    def take():
        seen.append("take")
        if fix == "taken by a node":
            (inbox / "a").unlink()

    def read(paths):
        assert next(outcomes)
        seen.extend(Path(each).name for each in paths)

    for name in "abc":
        drop(inbox, name)
    reads = node("read", input={"paths": "{{trigger.filePaths}}"})
    flow = flow_of(node("take"), reads, take=take, read=read)
    flow.watch(inbox, **ONCE, batch=3).wait()
    if fix == "mended":
        drop(inbox, "a", "better")
    elif fix == "removed":
        (inbox / "a").unlink()
    watcher = flow.watch(inbox, **ONCE, batch=3).wait()
    watcher.retry_failed()
    assert watcher.wait().counts["failed"] == 0
    after = {"mended": "take a take b c", "removed": "take b c", "taken by a node": "a b c"}
    assert seen == ["take", *after[fix].split()]


def test_a_node_can_stop_its_watcher_but_not_wait_for_it(inbox):
    def act(path):
        watcher.stop(finish=True)
        watcher.wait()

    watcher = reader([], read=act).watch(inbox, settle=0)
    drop(inbox, "a.txt")
    assert "cannot wait for its own watcher" in watcher.wait(30).results["error"][0]


def test_a_file_that_waits_for_a_person_holds_up_no_other(inbox, person):
    guarded = tool(lambda path: 1, needs_approval=lambda given: "ask" in Path(given["path"]).name)
    watcher = reader([], read=guarded).watch(inbox, settle=SETTLE, quota=Quota(concurrency=1))
    heard, card = [], _WatcherHandle(watcher)
    card.listen(lambda: heard.append(watcher.counts["waiting"]))
    for name in ("ask1", "ask2", "plain"):
        drop(inbox, name)
    reach(watcher, waiting=2, done=1)
    assert sorted(watcher.results["state"]) == ["done", "waiting", "waiting"]
    for handle, _ in card.going():
        (question,) = handle.record.questions.values()
        INBOX.send(handle.record.id, Approve(question_id=question.id))
    reach(watcher, done=3)
    assert 2 in heard


def test_watching_again_replaces_the_watcher_and_takes_over_its_work(inbox, tmp_path, monkeypatch):
    ran, spinning = [], threading.Event()

    def spin():
        spinning.set()
        while True:
            time.sleep(0.002)

    def cell(execution, folder, second):
        monkeypatch.setattr(Host, "cell", lambda self: Cell("cell", execution))
        flow = flow_of(node("a"), node("b", idempotent=True), a=lambda: ran.append(1), b=second)
        return flow.watch(folder, settle=SETTLE)

    first = cell("1", inbox, spin)
    drop(inbox, "a.txt")
    until(spinning.is_set)
    second = cell("2", inbox, int)
    reach(second, done=1)
    assert (first.state, ran) == ("stopped", [1])
    with pytest.raises(ConfigError, match="replaced"):
        first.retry_failed()
    third, fourth = (cell("3", tmp_path / name, int) for name in ("other", "another"))
    assert [each.state for each in (second, third, fourth)] == ["stopped", "watching", "watching"]


def test_a_folder_that_is_made_anew_is_still_watched(inbox):
    watcher = reader([]).watch(inbox, settle=SETTLE)
    drop(inbox, "a.txt")
    reach(watcher, done=1)
    shutil.rmtree(inbox)
    drop(inbox, "b.txt")
    reach(watcher, done=2)


@pytest.mark.parametrize(
    "options", [{"depth": -1}, {"settle": "1"}, {"batch": 0}, {"pattern": []}, {"quota": 5}]
)
def test_bad_options_are_named(inbox, options):
    with pytest.raises(ConfigError, match=f"{next(iter(options))}="):
        reader([]).watch(inbox, **options)
