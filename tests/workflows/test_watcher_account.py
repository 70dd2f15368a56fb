"""Each path has a present state, and each version of a path runs once."""

import os
import random
import time
from collections import Counter
from pathlib import Path

import pytest

from jupyter_agent import ConfigError, metrics
from jupyter_agent._workflows.marks import mark_of
from tests.support.runs import until
from tests.workflows.helpers import flow_of, node
from tests.workflows.watching import ONCE, PATH, drop, reach, reader, states, unheard

pytestmark = pytest.mark.usefixtures("home")


class Trial:
    """Changes a folder, and keeps its own account of what must come of that."""

    def __init__(self, inbox, seed):
        self.inbox, self.random = inbox, random.Random(seed)
        self.aside = inbox.parent / "failed" if seed % 2 else None
        self.ran, self.to_run = Counter(), Counter()
        self.files = {}  # by name, its state, its text and where it is
        self.is_broken = False
        self.start()

    def start(self):
        def read(path: Path):
            self.ran[path.name, (text := path.read_text())] += 1
            assert text != "bad" and not self.is_broken
            return text

        self.watcher = reader([], read=read).watch(self.inbox, settle=0, failed=self.aside)

    def expect_run(self, name, text):
        self.to_run[name, text] += 1
        fails = text == "bad" or self.is_broken
        place = "aside" if fails and self.aside else "here"
        self.files[name] = ("failed" if fails else "done", text, place)

    def pick(self, *, state=None, place=None):
        fit = [
            n for n, (s, _, p) in self.files.items() if state in (None, s) and place in (None, p)
        ]
        return self.random.choice(fit) if fit else None

    def path_of(self, name):
        moved = self.watcher.results.set_index("file")["moved_to"][name]
        return Path(moved) if moved else self.inbox / name

    def write(self):
        """With so few names and texts, it adds, changes, changes back, copies and saves again."""
        name, text = self.random.choice("abcde"), self.random.choice(["10", "99", "bad"])
        if self.files.get(name) != ("done", text, "here"):
            self.expect_run(name, text)
        drop(self.inbox, name, text)

    def delete(self):
        if name := self.pick(place="here"):
            state, text, _ = self.files.pop(name)
            self.files |= {name: (state, text, "gone")} if state == "done" else {}
            (self.inbox / name).unlink()

    def rename(self):
        if name := self.pick(place="here"):
            new = self.random.choice([n for n in "abcdefghij" if not (self.inbox / n).exists()])
            self.expect_run(new, self.files.pop(name)[1])
            time.sleep(0.02)  # for the file system's clock to pass the end of its run
            (self.inbox / name).rename(self.inbox / new)

    def mend(self):
        if name := self.pick(state="failed", place="aside"):
            self.path_of(name).write_text("mended")
            self.files[name] = ("failed", "mended", "aside")
        elif name := self.pick(state="failed"):
            self.expect_run(name, text := f"mended {self.to_run.total()}")
            drop(self.inbox, name, text)

    def retry(self):
        failed = {name: text for name, (state, text, _) in self.files.items() if state == "failed"}
        for name, text in failed.items():
            self.expect_run(name, text)
        assert self.watcher.retry_failed() == len(failed)

    def dismiss(self):
        if name := self.pick(state="failed"):
            self.files[name] = ("skipped", *self.files[name][1:])
            assert self.watcher.dismiss_failed(name) == 1

    def outage(self):
        self.is_broken = not self.is_broken and self.random.random() < 0.5

    def restart(self):
        self.watcher.stop()
        self.random.choice([self.write, self.delete, self.rename, self.mend])()
        self.start()

    def has_caught_up(self):
        if not self.ran >= self.to_run:
            return False
        present = dict(self.watcher._manager.intake.account.present)
        if any(each.state in ("queued", "running") for each in present.values()):
            return False  # though the counts from before a rename look right
        known = {name: each.mark for name, each in present.items() if not each.gone}
        here = {each.name: mark_of(each) for each in self.inbox.iterdir()}
        counts = {state: count for state, count in self.watcher.counts.items() if count}
        wanted = Counter(state for state, *_ in self.files.values())
        return known == here and counts == wanted

    def check(self):
        assert self.ran == self.to_run
        rows = list(self.watcher.results.itertuples())
        assert sorted((r.file, r.state, r.output, r.in_folder) for r in rows) == sorted(
            (name, state, {"read": text} if state == "done" else None, place == "here")
            for name, (state, text, place) in self.files.items()
        )
        assert {r.file for r in rows if r.in_folder} == {each.name for each in self.inbox.iterdir()}
        assert all(r.error for r in rows if r.state != "done")

    def check_metrics(self):
        found, counts = metrics("test").workflows.sum(), self.watcher.counts
        assert found[["runs", "succeeded", "failed", "queued"]].tolist() == [
            len(self.files),
            counts["done"],
            counts["failed"],
            0,
        ]


@pytest.mark.parametrize("seed", range(4))
def test_the_account_agrees_with_the_folder_after_any_changes(inbox, seed):
    trial = Trial(inbox, seed)
    steps = ["write"] * 5 + ["delete", "rename", "mend", "retry", "dismiss", "outage", "restart"]
    for number, step in enumerate(["write", *trial.random.choices(steps, k=29)], 1):
        getattr(trial, step)()
        until(trial.has_caught_up)
        trial.check()
        if number % 15 == 0:
            trial.check_metrics()
    trial.watcher.stop(finish=True)
    trial.check()


def test_earlier_versions_keep_their_outputs(inbox):
    for text in ("10", "99", "10"):
        drop(inbox, "price", text)
        watcher = reader([]).watch(inbox, **ONCE).wait()
    versions = watcher.versions
    assert [each["read"] for each in versions["output"]] == ["10", "99", "10"]
    assert versions["replaced"].tolist() == [True, True, False]
    assert metrics("test").workflows[["runs", "replaced"]].values.tolist() == [[1, 2]]


def test_a_failure_ends_when_its_run_is_resumed_by_hand_or_its_file_is_deleted(inbox, tmp_path):
    is_mended = []
    flow = flow_of(node("check"), check=lambda: is_mended[0])
    for name in "abc":
        drop(inbox, name)
    watcher = flow.watch(inbox, **ONCE, failed=tmp_path / "failed").wait()
    is_mended.append(True)
    flow.run(resume=watcher.results["run"][0])
    assert (watcher.counts["done"], states(watcher)["a"]) == (1, "done")
    with pytest.raises(ConfigError, match="'a' is not among the files that failed"):
        watcher.dismiss_failed(["c", "a"])
    assert watcher.dismiss_failed([]) == 0
    (tmp_path / "failed/b").unlink()
    watcher = flow.watch(inbox, **ONCE).wait()
    assert states(watcher) == {"a": "done", "c": "failed"}
    assert metrics("test").workflows[["succeeded", "failed"]].values.tolist() == [[1, 1]]


def test_a_files_seconds_leave_out_the_wait_for_a_retry(inbox):
    drop(inbox, "a", "bad")
    began = time.time()
    watcher = reader([]).watch(inbox, **ONCE).wait()
    (first,) = watcher.results["seconds"]
    time.sleep(0.1)
    watcher.retry_failed()
    assert 0 < first < watcher.wait().results["seconds"][0] < time.time() - began - 0.1


def test_files_leave_with_their_subfolder(inbox, tmp_path):
    watcher = reader([]).watch(inbox, settle=0)
    drop(inbox, "sub/a", "bad")
    reach(watcher, failed=1)
    (inbox / "sub").rename(tmp_path / "sub")
    reach(watcher, failed=0)


# A file that changes


@pytest.mark.parametrize("how", ["written", "named by a program", "moved", "moved by a program"])
def test_the_workflows_own_file_is_skipped_with_the_reason(inbox, how):
    def act(path: Path):
        time.sleep(0.02)
        if how == "written":
            drop(inbox, "summary")
        elif how == "named by a program":
            unheard(drop, inbox, "small-a.jpg")
            return {"source": str(path), "thumbnail": str(inbox / "small-a.jpg")}
        elif how == "moved":
            path.rename(inbox / "done")
        else:
            unheard(path.rename, inbox / "done")
        return None

    drop(inbox, "a.jpg")
    flow = reader([], read=act)
    flow.watch(inbox, **ONCE).wait()
    results = flow.watch(inbox, **ONCE).wait().results
    assert results["state"].tolist() == ["done", "skipped"]
    assert ("moved here" if how == "moved by a program" else "wrote") in results["error"][1]


@pytest.mark.parametrize("how", ["lists the others", "a program lists all", "names it"])
def test_an_upload_that_a_node_only_names_is_run(inbox, how):
    upload = inbox / ("other.csv" if how == "names it" else "report (2).csv")

    def look(path: Path):
        if not upload.exists():
            unheard(drop, inbox, upload.name)
        if how == "lists the others":
            return [str(each) for each in inbox.iterdir() if each != path]
        return str(upload) if how == "names it" else [{"at": str(e)} for e in (path, upload)]

    drop(inbox, "report.csv")
    reach(reader([], read=look).watch(inbox, settle=0, existing=True), done=2)


# Workflows with no name


@pytest.mark.parametrize("way", ["saved", "copied back", "dragged back", "dismissed", "mended"])
def test_a_failed_file_that_comes_again_as_it_was_keeps_its_finished_nodes(inbox, way):
    reads, rates = [], {}

    def read(path: Path):
        reads.append(path.name)

    def convert():
        return rates["USD"]

    nodes = node("read", input=PATH), node("convert", needs=["read"])
    flow = flow_of(*nodes, read=read, convert=convert)
    options = ONCE | ({"failed": inbox / "failed"} if way.endswith("back") else {})
    for name in ("a.txt", "b.txt"):
        drop(inbox, name)
    first = flow.watch(inbox, **options).wait()
    rates["USD"] = 1
    if way == "dismissed":
        first.dismiss_failed("a.txt")
    if way == "dragged back":
        (inbox / "failed" / "a.txt").rename(inbox / "a.txt")
    else:
        drop(inbox, "a.txt", "mended" if way == "mended" else None)
        os.utime(inbox / "a.txt", (1, 1))
    assert states(flow.watch(inbox, **options).wait()) == {"a.txt": "done", "b.txt": "failed"}
    assert reads.count("a.txt") == (2 if way in ("dismissed", "mended") else 1)
    assert (inbox / "failed" / "a.txt.error.txt").exists() == (way == "copied back")
