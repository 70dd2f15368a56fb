"""A watcher is found again after edits and renames, so that no file is paid for twice."""

import json
import shutil
import threading
from collections import Counter
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from jupyter_agent import ConfigError, Workflow, load_run
from jupyter_agent._runs.host import Cell, Host
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._workflows.watching import watcher as watching
from tests.support.runs import results, until
from tests.workflows.helpers import failure_of, flow_of, node
from tests.workflows.watching import ONCE, PATH, drop, reach

pytestmark = [pytest.mark.usefixtures("home"), pytest.mark.filterwarnings("ignore:Resuming")]


def unnamed(function, *more):
    nodes = [node("step", input=PATH), *more]
    return Workflow.load({"nodes": nodes}, agents={"step": function, "echo": lambda: None})


def test_workflows_with_no_name_keep_their_own_accounts(inbox, monkeypatch):
    ran, lock = Counter(), threading.Lock()

    def count(path):
        with lock:
            ran["count"] += 1

    def archive(path):
        with lock:
            ran["archive"] += 1

    watchers = [unnamed(each).watch(inbox, settle=0) for each in (count, archive)]
    drop(inbox, "a")
    for each in watchers:
        reach(each, done=1)
        each.stop()
    drop(inbox, "b")
    for flow in (unnamed(archive, node("echo")), unnamed(count)):  # one of them edited
        assert flow.watch(inbox, **ONCE).wait().counts["done"] == 2
    assert ran == {"count": 2, "archive": 2}
    for execution, function in enumerate((count, lambda path: 1 / 0)):
        monkeypatch.setattr(Host, "cell", lambda self, n=str(execution): Cell("cell", n))
        watchers.append(unnamed(function).watch(inbox, settle=0, existing=True))
    assert (watchers[2].state, watchers[3].counts["done"]) == ("stopped", 2)


class Bills:
    """Each file is paid for, and then read, which fails until `is_mended`."""

    def __init__(self):
        self.paid, self.is_mended = [], False

    def pay(self, path):
        self.paid.append(Path(path).name)

    def read(self, path: Path):
        return path.read_text() if self.is_mended or path.name != "bad" else 1 / 0

    def load(self, file=None, ids=("pay", "read"), **keys):
        nodes = [
            node(id, agent, input=PATH) for id, agent in zip(ids, ("pay", "read"), strict=True)
        ]
        if file:
            file.write_text(json.dumps({"nodes": nodes, **keys}))
        agents = {"pay": self.pay, "read": self.read}
        return Workflow.load(file or {"nodes": nodes, **keys}, agents=agents)

    def begin(self, flow, folder, **options):
        for name in ("good", "bad"):
            drop(folder, name)
        flow.watch(folder, **ONCE, **options).wait()
        restart()

    def check_goes_on(self, flow, folder, **options):
        watcher = flow.watch(folder, **ONCE, **options).wait()
        self.is_mended = True
        assert watcher.retry_failed() == 1
        assert list(watcher.wait().results["state"]) == ["done", "done"]
        assert sorted(self.paid) == ["bad", "good"]


@pytest.fixture
def bills():
    return Bills()


def restart():
    while watching._watchers:
        watching._watchers.popitem()[1].stop()


def in_cell(monkeypatch, id, execution):
    monkeypatch.setattr(Host, "cell", lambda self: Cell(id, execution))


def test_a_workflow_that_may_be_an_edit_is_refused_until_it_is_named(bills, inbox):
    bills.begin(bills.load(), inbox)
    edited = {"ids": ("charge", "parse")}
    for existing in (False, True):
        with pytest.raises(ConfigError, match=r'2 files .* nodes pay, read.*"name": "workflow"'):
            bills.load(**edited).watch(inbox, existing=existing)
    bills.check_goes_on(bills.load(**edited, name="workflow"), inbox)
    bills.load(**edited, name="other").watch(inbox, **ONCE).wait()
    assert len(bills.paid) == 4


@pytest.mark.parametrize("cell", ["the same", "another"])
def test_a_watcher_that_is_going_is_neither_robbed_nor_doubled(bills, inbox, monkeypatch, cell):
    drop(inbox, "good")
    in_cell(monkeypatch, "the same", "1")
    reach(first := bills.load().watch(inbox, settle=0, existing=True), done=1)
    in_cell(monkeypatch, cell, "2")
    flow = bills.load(description="Edited") if cell == "another" else unnamed(lambda path: 1)
    with pytest.raises(ConfigError, match="has no name"):
        flow.watch(inbox, existing=True)
    assert first.state == "watching"


@pytest.mark.parametrize("change", ["file renamed", "file named", "dict named", "dict saved"])
def test_a_workflow_keeps_its_watcher_under_a_new_name(bills, inbox, tmp_path, change):
    file = tmp_path / "old.json" if "file" in change else None
    bills.begin(bills.load(file), inbox)
    if change == "file renamed":
        file = file.rename(tmp_path / "new.json")
    keys = {"name": "bills"} if change.endswith(" named") else {}
    file = tmp_path / "new.json" if change == "dict saved" else file
    bills.check_goes_on(bills.load(file, **keys), inbox)


def test_another_file_or_another_name_starts_from_nothing(bills, inbox, tmp_path):
    bills.begin(bills.load(tmp_path / "a.json"), inbox)
    bills.load(file := tmp_path / "b.json", name="first").watch(inbox, **ONCE).wait()
    bills.load(file, name="second").watch(inbox, **ONCE).wait()
    bills.load(tmp_path / "c.json").watch(inbox, **ONCE).wait()
    assert len(bills.paid) == 8


@pytest.mark.parametrize("how", ["renamed", "renamed and made anew", "moved to another drive"])
def test_a_watcher_follows_its_folder(bills, tmp_path, how):
    old, new = tmp_path / "old", tmp_path / "new"
    bills.begin(bills.load(name="bills"), old / "in", failed=old / "failed")
    if "drive" in how:
        shutil.copytree(old, new)
        shutil.rmtree(old)
    else:
        old.rename(new)
    if "anew" in how:
        (old / "in").mkdir(parents=True)
    bills.check_goes_on(bills.load(name="bills"), new / "in", failed=new / "failed")


@pytest.mark.parametrize("way", ["Retry failed", "by hand", "no watcher"])
def test_finished_outputs_follow_a_renamed_folder(tmp_path, way):
    old, new, got = tmp_path / "old", tmp_path / "new", []

    def outputs(top):
        table = (pl if way == "by hand" else pd).DataFrame({"at": [str(top / "in" / "a")]})
        others = [f"See {old}", f"{old}er", str(tmp_path / "gone")]
        return {"path": top / "out", "text": f"{top / 'in'}\n", "table": table, "others": others}

    def load(top):
        nodes = [node("make"), node("use", input=PATH | {"made": "{{make.output}}"})]
        (top / "flow.json").write_text(json.dumps({"name": "test", "nodes": nodes}))
        agents = {"make": lambda: outputs(old), "use": lambda **given: got.append(given) or 1 / 0}
        return Workflow.load(top / "flow.json", agents=agents)

    drop(old / "in", "a")
    if way == "no watcher":
        first = failure_of(load(old).run, {"filePath": str(old / "in" / "a")}).run.id
    else:
        (first,) = load(old).watch(old / "in", **ONCE).wait().results["run"]
    old.rename(new)
    latest = first
    for _ in range(2):
        restart()
        RUNS.forget(latest)
        if way == "Retry failed":
            watcher = load(new).watch(new / "in", **ONCE).wait()
            watcher.retry_failed()
            (latest,) = watcher.wait().results["run"]
        else:
            latest = failure_of(load(new).run, resume=latest).run.id
        given, wanted = got.pop(), outputs(new)
        assert given["made"].pop("table").equals(wanted.pop("table"))
        assert given == {"path": str(new / "in" / "a"), "made": wanted}
    assert load_run(first).output["make"]["path"] == old / "out"


def test_a_copy_of_the_folder_is_another_folder(bills, inbox, tmp_path):
    bills.begin(flow := bills.load(), inbox)
    flow.watch(shutil.copytree(inbox, tmp_path / "copy"), **ONCE).wait()
    assert len(bills.paid) == 4


def test_a_folder_that_goes_away_during_the_watch_keeps_its_account(bills, inbox, tmp_path):
    for name in ("good", "bad"):
        drop(inbox, name)
    watcher = bills.load().watch(inbox, settle=0, existing=True, failed=inbox / "failed")
    reach(watcher, done=1, failed=1)
    new = inbox.rename(tmp_path / "new")
    until(lambda: "is no longer there" in repr(watcher))
    with pytest.raises(ConfigError, match="watch it under its new name"):
        watcher.retry_failed()
    watcher.stop(finish=True)
    bills.check_goes_on(bills.load(), new, failed=new / "failed")


def test_a_node_that_the_kernels_end_cut_off_does_not_blame_stop(inbox):
    began = threading.Event()

    def slow():
        began.set()
        until(lambda: False)

    drop(inbox, "a")
    watcher = flow_of(node("slow"), slow=slow).watch(inbox, settle=0, existing=True)
    until(began.is_set)
    watching._stop_all()
    (said,) = results(load_run(watcher.wait().results["run"][0]))
    assert said.startswith("The kernel was interrupted or restarted while this call ran.")
