"""Each path has a present state, and each version of a path runs once."""

import contextlib
import os
import random
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest

from jupyter_agent import ConfigError, metrics, tool
from jupyter_agent._workflows.marks import mark_of
from jupyter_agent._workflows.watching import span
from jupyter_agent._workflows.watching.watcher import _WatcherHandle
from tests.support.runs import until
from tests.workflows.helpers import failure_of, flow_of, node
from tests.workflows.watching import ONCE, PATH, drop, reach, reader, unheard

pytestmark = pytest.mark.usefixtures("home")


def states(watcher):
    return dict(watcher.results[["file", "state"]].values)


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


def two_reads(published, between=lambda path: None, **second):
    def first(path: Path):
        text = path.read_text()
        between(path)
        return text

    def publish(path: Path, text):
        published.append((text, path.read_text()))

    last = node("publish", input=PATH | {"text": "{{first.output}}"})
    return flow_of(node("first", input=PATH), last, first=first, publish=tool(publish, **second))


@pytest.mark.parametrize("saves", [["new"], ["new", "old"]])
def test_a_run_does_not_go_on_with_another_version(inbox, saves):
    published, left = [], list(saves)

    def save(path):
        while left:
            unheard(drop, inbox, "a", left.pop(0))

    drop(inbox, "a", "old")
    time.sleep(0.02)
    watcher = two_reads(published, save).watch(inbox, **ONCE).wait()
    assert published == [(saves[-1], saves[-1])]
    assert watcher.versions["state"].tolist() == ["skipped", "done"]


def test_a_change_while_the_watcher_is_down_starts_the_file_afresh(inbox, person):
    published, read = [], []

    def note(path):
        read.append(path.name)

    for name in "ab":
        drop(inbox, name, name)
    flow = two_reads(published, note, needs_approval=True)
    watcher = flow.watch(inbox, settle=0, existing=True)
    reach(watcher, waiting=2)
    watcher.stop()
    drop(inbox, "a", "new")
    drop(inbox, "b", "b")
    read.clear()
    two_reads(published, note).watch(inbox, **ONCE).wait()
    assert (sorted(published), read) == ([("b", "b"), ("new", "new")], ["a"])


def test_a_run_is_not_resumed_by_hand_on_another_version(inbox):
    flow = reader([])
    drop(inbox, "a", "bad")
    (row,) = flow.watch(inbox, **ONCE).wait().results.itertuples()
    assert "resume=" not in row.error
    drop(inbox, "a", "mended")
    with pytest.raises(ConfigError, match="'a' has changed"):
        flow.run(resume=row.run)


def test_a_question_about_a_version_that_is_gone_is_withdrawn(inbox, person):
    watcher = two_reads([], needs_approval=True).watch(inbox, settle=0)
    drop(inbox, "a", "old")
    reach(watcher, waiting=1)
    drop(inbox, "a", "new")
    until(lambda: watcher.results["output"].tolist() == [{"first": "new"}])


@pytest.mark.parametrize("use", ["reads", "overwrites", "removes", "moves"])
def test_a_node_that_is_working_cannot_touch_a_newer_version(inbox, tmp_path, use):
    done, saves = [], ["newer"]
    act = {
        "reads": Path.read_text,
        "overwrites": lambda path: path.write_text("tidy"),
        "removes": Path.unlink,
        "moves": lambda path: shutil.move(path, tmp_path),
    }[use]

    def work(path: Path):
        text = path.read_text()
        if saves:
            unheard(drop, inbox, "a", saves.pop())
        act(path)
        done.append(text)

    drop(inbox, "a", "old")
    watcher = reader([], read=work).watch(inbox, **ONCE).wait()
    assert (done, watcher.versions["state"].tolist()) == (["newer"], ["skipped", "done"])


def versions_of_the_run():
    (only,) = span._listening.values()
    return only.versions


@pytest.mark.skipif(os.name == "nt", reason="Looking so often would hinder uploads there")
def test_a_version_that_a_program_took_away_unread_is_not_done(inbox):
    def archive(path: Path):
        unheard(drop, inbox, "a", "newer")
        until(lambda: versions_of_the_run().changed)
        unheard(path.unlink)

    drop(inbox, "a")
    results = reader([], read=archive).watch(inbox, **ONCE).wait().results
    assert results["state"].tolist() == ["failed"]
    assert "never processed" in results["error"][0]


@pytest.mark.parametrize("polling", [False, True])
def test_an_upload_after_a_nodes_own_edit_is_not_taken_for_that_edit(inbox, polling):
    read = []

    def tidy(path: Path):
        read.append(path.read_text())
        path.write_text("tidied")
        if len(read) == 1:
            until(lambda: not versions_of_the_run()._editing)
            unheard(path.write_text, "an upload")

    drop(inbox, "a", "old")
    reader([], read=tidy).watch(inbox, **ONCE, polling=polling).wait()
    assert read == ["old", "an upload"]


def test_a_node_may_take_its_time_over_its_own_edit(inbox):
    def append(path: Path):
        with path.open("a") as file:
            for _ in range(2):
                print("more", file=file, flush=True)
                versions_of_the_run().glance()

    drop(inbox, "a")
    assert reader([], read=append).watch(inbox, **ONCE).wait().versions["state"].item() == "done"


def test_a_run_that_is_resumed_by_hand_stops_when_its_file_changes(inbox):
    def read(path: Path):
        assert is_mended
        drop(inbox, "a", "newer")

    drop(inbox, "a", "old")
    is_mended, flow = False, reader([], read=read)
    watcher = flow.watch(inbox, **ONCE).wait()
    is_mended = True
    assert failure_of(flow.run, resume=watcher.results["run"][0]).code == "file_changed"
    assert states(watcher) == {"a": "failed"}


def test_a_batch_is_run_again_without_the_old_version(inbox):
    published, changes = [], ["new"]

    def first(paths):
        texts = [Path(each).read_text() for each in paths]
        if changes:
            unheard(drop, inbox, "a", changes.pop())
        return texts

    nodes = [node("first", input={"paths": "{{trigger.filePaths}}"})]
    nodes.append(node("send", input={"texts": "{{first.output}}"}))
    for name in "abc":
        drop(inbox, name, name)
    flow = flow_of(*nodes, first=first, send=lambda texts: published.extend(texts))
    assert flow.watch(inbox, **ONCE, batch=3).wait().counts["done"] == 3
    assert sorted(published) == ["b", "c", "new"]


@pytest.mark.parametrize(("is_heard", "runs"), [(True, 1), (False, 2)])
def test_a_node_may_tidy_its_file_in_place(inbox, is_heard, runs):
    def tidy(path):
        time.sleep(0.02)
        path.write_text("tidy") if is_heard else unheard(path.write_text, "tidy")

    drop(inbox, "a")
    flow = two_reads([], tidy)
    flow.watch(inbox, **ONCE).wait()
    watcher = flow.watch(inbox, **ONCE).wait()
    assert (states(watcher), len(watcher.versions)) == ({"a": "done"}, runs)


@contextlib.contextmanager
def locked(path):
    if os.name == "nt":  # as Excel and a copy in Explorer hold it, shared with nobody
        import _winapi

        handle = _winapi.CreateFile(str(path), _winapi.GENERIC_WRITE, 0, 0, 3, 0, 0)
        yield
        _winapi.CloseHandle(handle)
    else:
        import fcntl

        with path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def test_a_locked_file_is_waited_for(inbox):
    drop(inbox, "a", "half\n")
    with locked(inbox / "a"):
        watcher = reader([]).watch(inbox, settle=0, existing=True)
        (waiting,) = until(lambda: _WatcherHandle(watcher).look().latest["queued"])
        assert "another program" in waiting.error.lower()
        assert states(watcher) == {"a": "queued"}
    reach(watcher, done=1, queued=0, failed=0)
    assert watcher.versions[["output", "error"]].values.tolist() == [[{"read": "half\n"}, None]]


# Who wrote a file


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
