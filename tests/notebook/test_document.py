"""Which page a kernel asks, and what it does when that one goes. tests/browser has real pages."""

from types import SimpleNamespace

import pytest

from jupyter_agent._core.tool import OutcomeUnknown, ToolError
from jupyter_agent._notebook.document import live
from jupyter_agent._notebook.document.pages import COMM, Pages

CHANGED = {"obstacles": {}, "undo": []}


class Browser:
    """Stands for the kernel too. `answers` has, by page, what it does with each request."""

    clicks, runs_a_cell, hears = "always", True, True

    def __init__(self, monkeypatch, folder):
        self.answers, self.asked, self.folder, self.sender = {}, [], folder, None
        self.pages = Pages(self)
        monkeypatch.setattr(self.pages, "comm", SimpleNamespace(send=self.send))

    def request(self):
        named = {COMM: self.place(self.sender)} if self.sender else {}
        return {"header": {"msg_id": self.sender}, "metadata": named}

    def listen(self):
        return self.hears

    def place(self, page, path="a.ipynb"):
        return {"page": page, "path": path, "root": str(self.folder)}

    def say(self, page, kind, path="a.ipynb", **more):
        data = {"type": kind, **self.place(page, path), **more}
        self.pages._handle_msg({"content": {"data": data}})

    def send(self, request):
        page = request["page"]
        self.asked.append(page)
        answer = self.answers[page].pop(0)
        if answer == "bye":
            self.say(page, "bye")
        elif answer:
            self.say(page, "answer", id=request["id"], answer=answer)

    def open(self):
        page = self.pages.current()
        return page and live.LiveDocument(self.pages, page, self.folder, None)


@pytest.fixture
def browser(monkeypatch, tmp_path):
    for name in ("ANSWER_SECONDS", "RELOAD_SECONDS", "_GLANCE_SECONDS", "_DEAF_SECONDS"):
        monkeypatch.setattr(live, name, 0.01)
    return Browser(monkeypatch, tmp_path)


def cells(order, more=False, **sources):
    sent = [{"id": i, "cell_type": "code", "source": s} for i, s in sources.items()]
    return {"version": 1, "order": order, "cells": sent, "more": more, "metadata": {}}


def test_the_running_cells_page_is_asked_and_else_the_one_that_was_used_last(browser):
    assert browser.open() is None
    browser.sender = "one"
    assert browser.pages.current().id == "one"
    browser.say("two", "hello", active=True)
    browser.say("idle", "hello", active=False)
    assert browser.pages.current().id == "one"
    browser.runs_a_cell = False
    browser.say("two", "hello", "sub/b.ipynb")
    assert browser.open().path == browser.folder / "sub/b.ipynb"
    browser.runs_a_cell = True
    for page in ("one", "idle"):
        browser.say(page, "bye")
    assert browser.open() is None  # its cell was still queued, and "two" is another notebook
    assert browser.asked == []


def test_a_notebook_comes_in_parts_and_then_as_changes(browser):
    browser.sender = "one"
    browser.answers["one"] = [
        cells("ab", True, a="1"),
        cells("ab", b="2"),
        cells("ca", c="3"),
        None,
    ]
    assert [cell.source for cell in browser.open().glance().cells] == ["1", "2"]
    assert [cell.source for cell in browser.open().read().cells] == ["3", "1"]
    browser.hears = False  # ipykernel 6 in a long cell, which is no fault of the page's
    assert browser.open().glance().is_live
    assert browser.open() is not None


def test_a_change_goes_to_another_tab_only_if_the_first_cannot_have_made_it(browser):
    browser.sender = "one"
    browser.answers = {"one": ["bye"], "two": [CHANGED, None], "three": [None]}
    for page in ("three", "two"):
        browser.say(page, "hello", active=True)
    document = browser.open()
    document.change([], "all")
    with pytest.raises(OutcomeUnknown):
        document.change([], "all")
    with pytest.raises(ToolError, match="no longer open"):
        document.read()
    assert browser.asked == ["one", "two", "two", "three"]
    assert browser.open() is None
    browser.say("two", "answer", id="late", answer=CHANGED)
    assert browser.pages.current().id == "two"
