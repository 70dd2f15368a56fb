"""A run never goes on with another version of its file."""

import contextlib
import os
import shutil
import time
from pathlib import Path

import pytest

from jupyter_agent import ConfigError, tool
from jupyter_agent._workflows.watching import span
from jupyter_agent._workflows.watching.watcher import _WatcherHandle
from tests.support.runs import until
from tests.workflows.helpers import failure_of, flow_of, node
from tests.workflows.watching import ONCE, PATH, drop, reach, reader, states, unheard

pytestmark = pytest.mark.usefixtures("home")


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
