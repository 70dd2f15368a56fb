"""The saved file is found wherever it can be, and is never another notebook's."""

import os
import shutil
from pathlib import Path

import pytest

from jupyter_agent._notebook.identity import files
from tests.notebook.identity.helpers import save

HEAD = {"head": "import pandas"}
OWN = HEAD | {"ask": "ask('Heron')"}
OTHER = {"head-2": "import pandas", "sum": "2 + 2"}


def test_the_named_file_is_read_once_for_each_save(start, monkeypatch):
    save("a.ipynb", HEAD)
    kernel = start("a.ipynb").run({"unsaved": "1"})
    first = kernel.where.saved()
    with monkeypatch.context() as patch:
        patch.setattr(files, "read_notebook", lambda path: 1 / 0)
        assert kernel.where.saved() is first
    Path("a.ipynb").write_text('{"cells": [')
    assert kernel.where.saved() is first
    save("a.ipynb", OWN)
    assert [cell.id for cell in kernel.where.saved().notebook.cells] == ["head", "ask"]
    Path("a.ipynb").unlink()
    assert kernel.file is None


@pytest.mark.parametrize("seen_before", [False, True])
@pytest.mark.parametrize("name", ["b.ipynb", "done/b.ipynb", "../other/Untitled.ipynb"])
def test_a_rename_is_followed_though_the_old_name_is_taken(start, name, seen_before):
    save("Untitled.ipynb", OWN)
    save("older copy.ipynb", OWN)
    kernel = start("Untitled.ipynb").run(OWN)
    assert not seen_before or kernel.file == "Untitled.ipynb"
    os.renames("Untitled.ipynb", name)
    shutil.copy(name, "newer copy.ipynb")
    save("Untitled.ipynb", HEAD | {"sum": "2 + 2"})  # with a pasted cell
    assert kernel.file == name


def test_a_notebook_renamed_before_its_first_save_is_not_taken_for_the_next(start):
    save("Untitled.ipynb", {})
    kernel = start("Untitled.ipynb")
    Path("Untitled.ipynb").rename("b.ipynb")
    save("Untitled.ipynb", OTHER)
    assert kernel.run(HEAD).file is None
    save("b.ipynb", HEAD)
    assert kernel.file == "b.ipynb"


def test_a_file_that_git_wrote_anew_is_followed_and_a_copy_is_not(start):
    save("a.ipynb", OWN)
    kernel = start("a.ipynb").run(OWN)
    assert kernel.file == "a.ipynb"
    save("checkout", {"0": OWN["head"], "1": OWN["ask"]})
    Path("checkout").replace("a.ipynb")
    assert kernel.where.saved().notebook.cells[0].id == "0"
    save("b.ipynb", OWN | {"more": "3"})  # by Save As, which leaves the kernel where it is
    assert kernel.run({"more": "3"}).file == "a.ipynb"


def test_a_page_tells_of_a_move_but_a_guest_notebook_changes_nothing(start):
    save("Untitled.ipynb", {})
    kernel = start("Untitled.ipynb").run(OWN)
    os.renames("Untitled.ipynb", ".far/a.ipynb")
    assert kernel.file is None
    kernel.page = ".far/a.ipynb"
    assert kernel.file == kernel.page
    save(kernel.page, OWN)
    save("guest.ipynb", OTHER)
    kernel.page = "guest.ipynb"
    assert kernel.file == ".far/a.ipynb"


def test_a_runners_file_is_the_one_that_begins_with_what_has_run(start):
    save("a.ipynb", OWN)
    save("more/b.ipynb", OTHER)
    kernel = start().run(HEAD)
    assert kernel.file is None
    unknown = kernel.where.cell()
    assert kernel.run({"": "2 + 2"}).file == "more/b.ipynb"
    assert kernel.where.cell().id == "sum"
    assert start().run(HEAD).where.cell().id == unknown.id
    assert start().run(HEAD | {"": "in no file"}).file is None


def test_a_runners_arguments_tell_its_file_from_outputs_and_copies(start):
    parameters = {"injected": "# Parameters\nn = 2\n"}
    save("../in.ipynb", OWN)
    save("copy.ipynb", OWN | {"later": "3"})
    save("out.ipynb", parameters | OWN, papermill={"input_path": "in", "output_path": "out"})
    kernel = start(arguments=["../in.ipynb", "out.ipynb"]).run(parameters | OWN)
    assert (kernel.file, kernel.where.cell().id) == ("../in.ipynb", "ask")
    assert len(kernel.where.execution().parameters) == 1
    assert start(arguments=["--output", "copy.ipynb", "../in.ipynb"]).run(OWN).file == "../in.ipynb"


def test_a_runner_does_not_trust_the_name_of_the_notebook_that_started_it(start):
    save("driver.ipynb", OTHER)
    save("a.ipynb", OWN)
    assert start("driver.ipynb", person=False).run(OWN).file == "a.ipynb"
