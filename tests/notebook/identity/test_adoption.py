"""What the releases stored under a path goes to the right notebook."""

import contextlib
import shutil
import sqlite3
import time
from pathlib import Path

import pytest

from jupyter_agent import history
from tests.notebook.identity.helpers import save, tick
from tests.store.formats.make import labeller
from tests.store.test_formats import SAVED
from tests.support.runs import scripted

CELLS = {
    "count": "chat = agent.chat('sales')\nchat.run(['Count.', image])",
    "sure": "chat.run('Sure?')",
    "batch": "agent.batch(rows, 'Label {}', name='reviews').run()",
}
BOTH = (3, ["old", "old"])


@pytest.fixture(params=SAVED[:2], ids=lambda path: path.stem)
def release(request, start, home):
    """Stores that work as if it had been done just now, under that path."""

    def release(scope="a.ipynb", cells=("count", "sure", None)):
        home.mkdir()
        with contextlib.closing(sqlite3.connect(home / "history.db", isolation_level=None)) as db:
            db.executescript(request.param.read_text("utf-8"))
            for table in ("runs", "turns", "jobs"):
                db.execute(f"UPDATE {table} SET scope = ?", (str(Path(scope).resolve()),))
            db.execute("UPDATE runs SET started = ?", (time.time(),))
            db.executemany("UPDATE turns SET cell = ?2 WHERE position = ?1", enumerate(cells, 1))
        tick()

    return release


def found(kernel):
    turns = len(scripted().chat("sales")._conversation.runs)
    job = labeller(["new", "new"]).batch(["a", "b"], "Label {}", name="reviews")
    return turns, job.run().output["output"].tolist()


def opened(start, name):
    return found(start(name).run({"unsaved": "1"}))


@pytest.mark.parametrize("cells", [("count", "sure", None), (None, None, None), ("0", "1", None)])
@pytest.mark.parametrize("written_anew", [False, True])
def test_the_notebook_at_the_path_adopts_it(release, start, cells, written_anew):
    save("a.ipynb", CELLS)
    release(cells=cells)
    if written_anew:
        Path("a.ipynb").unlink()
        save("a.ipynb", CELLS)
    before = history()
    assert opened(start, "a.ipynb") == BOTH
    assert history().iloc[: len(before)].fillna("").to_dict() == before.fillna("").to_dict()
    Path("a.ipynb").rename("b.ipynb")
    assert opened(start, "b.ipynb") == BOTH


@pytest.mark.parametrize("order", [1, -1])
def test_a_renamed_notebook_adopts_it_and_not_the_next_untitled(release, start, order):
    save("Untitled.ipynb", CELLS)
    release("Untitled.ipynb")
    Path("Untitled.ipynb").rename("b.ipynb")
    save("Untitled.ipynb", {"new": "agent.chat('sales').run('Sure?')"})
    expected = [("Untitled.ipynb", (0, ["new", "new"])), ("b.ipynb", BOTH)][::order]
    assert [(name, opened(start, name)) for name, _ in expected] == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_from_before_the_upgrade_has_its_own(release, start, order):
    save("a.ipynb", CELLS)
    release()
    shutil.copy("a.ipynb", "b.ipynb")
    for name in ["a.ipynb", "b.ipynb"][::order]:
        assert opened(start, name) == BOTH
        scripted().chat("sales").clear()


def test_what_a_runner_stored_under_its_folder_goes_to_the_notebook_that_asks_it(release, start):
    save("a.ipynb", CELLS)
    save("b.ipynb", {"other": "agent.chat('sales').run('Hello')"})
    release(".", cells=())
    assert found(start().run(CELLS)) == BOTH
    assert opened(start, "b.ipynb") == (0, ["new", "new"])
