"""Which edits to a node's function outdate its output."""

import pytest

from jupyter_agent._workflows.engine.recipes import code_of, is_other_code
from tests.batches.moved import IN_ELSE, IN_TRY, TOOLS, in_file, in_kernel


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("source", TOOLS)
def test_a_move_between_a_cell_and_a_file_is_no_edit(source):
    assert not is_other_code(code_of(in_kernel(source), {}), code_of(in_file(source), {}))


def test_a_statement_that_leaves_a_try_is_an_edit():
    old, new = (code_of(in_file(each).__globals__["read"], {}) for each in (IN_TRY, IN_ELSE))
    assert is_other_code(old, new)


def test_a_releases_run_is_compared_by_its_bytecode():
    code = code_of(in_file(TOOLS[0]), {})
    stored, edited = code.rpartition(":")[0], in_file(TOOLS[0].replace("floor", "ceil"))
    assert [is_other_code(stored, new) for new in (code, code_of(edited, {}))] == [False, True]
