"""The editor starts from nothing, and loses nothing: no layout, no connection and no edit."""

import contextlib
import difflib
import json
import random

import pytest

from jupyter_agent import ConfigError, Workflow
from jupyter_agent._values.formats.rewriting import is_same
from jupyter_agent._workflows import drafts
from tests.workflows.helpers import echo, node
from tests.workflows.test_editor import Page, editor_of, load, needs

LAST, IN_TURN = "last, whatever happens", "in its turn"
TYPED = """\
# Sales für März
---
name:    report   # aligned
quota: { usd: 0.5 }

nodes:
  # Reads it
  - id: a
    agent: echo
    idempotent: True
    input: &shared
      code: 007    # not a number
      none: ~
      text: 'single'
    retryConfig: &retry {maxAttempts: 2}
    # timeout: 3

  # ---- The middle ----

  - id: b
    agent: echo
    description: |  # for people
        One
        # no comment
        Three
    input:
      <<: *shared
      more: a long line
        that is folded
    onError: {fallback: {by: hand}}
    retryConfig: *retry

  # Sends it
  - {id: c, agent: echo,
     needs: [ b ], input: *shared}

  - id: d
    agent: echo
    needs:
    - a  # first
    - c
# The end
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "flow.yaml").write_text(TYPED, "utf-8")
    return tmp_path / "flow.yaml"


def changed_lines(path, *edits, encoding="utf-8"):
    before, editor = path.read_bytes().decode(encoding), editor_of(load(path))
    for name, *arguments in edits:
        getattr(editor, name)(*arguments)
    outcome = editor.save("", keep=False)
    if not isinstance(outcome, str):
        assert "on what you removed" in outcome.message
        editor.save(outcome.token, keep=False)
    assert is_same(load(path)._flow.definition.document, editor.flow.definition.document)
    lines = (text.split("\n") for text in (before, path.read_bytes().decode(encoding)))
    return [line for line in difflib.ndiff(*lines) if line[0] in "+-"]


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (("undo",), []),
        (("set", "", "name", "x"), ["- name:    report   # aligned", "+ name:    x   # aligned"]),
        (("set", "", "more", "quota: {usd: 2}"), ["- quota: { usd: 0.5 }", "+ quota: { usd: 2 }"]),
        (("set", "3", "timeout", "5"), ["+     timeout: 5"]),
        (("set", "1", "description", "1\n# no comment\nThree\n"), ["-         One", "+         1"]),
        (("set", "3", "id", "e"), ["-   - id: d", "+   - id: e"]),
        (("disconnect", "2", "3"), ["-     - c"]),
        (("add", "echo", "3"), ["+ ", "+   - id: echo", "+     agent: echo"]),
    ],
)
def test_changing_one_value_changes_one_line(path, edit, lines):
    assert changed_lines(path, edit) == lines


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_keeps_its_encoding_and_line_ends(path, encoding):
    path.write_bytes(TYPED.replace("\n", "\r\n").rstrip().encode(encoding))
    start = path.read_bytes()[:30]
    assert changed_lines(path, ("set", "3", "id", "e"), encoding=encoding) == [
        "-   - id: d\r",
        "+   - id: e\r",
    ]
    assert path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    "text",
    [
        "nodes:\n- id: a\t# tab\n  agent:\techo\n",
        "nodes:\r\n- id: a\n  agent: echo\n# mixed\r\n\n",
        "nodes:\n- id: a\n  agent: echo\n  description: |+\n    kept\n\n",
        "nodes:\n- <<: &all {agent: &e echo}\n  id: a\n- <<: *all\n  id: b\n- {id: c, agent: *e}\n",
        "nodes:\n- <<: &all\n    agent: echo\n  id: a\n- <<: [*all, {timeout: 1}]\n  id: b\n",
    ],
)
def test_an_unusual_layout_is_kept_too(path, text):
    path.write_bytes(text.encode())
    assert changed_lines(path, ("set", "0", "timeout", "5")) == ["+   timeout: 5"]


def test_a_value_under_an_anchor_changes_for_its_own_node_only(path):
    changed_lines(path, ("set", "0", "input", "code: '007'\nnone: null\ntext: other"))
    assert [each["text"] for each in load(path).run().output.values() if each] == [
        *("other", "single", "single")
    ]
    for kept in ("input: &shared", "<<: *shared\n", "{<<: *shared, text: single}", "text: 'other'"):
        assert kept in path.read_text("utf-8")


def test_comments_go_with_their_node(path):
    changed_lines(path, ("set", "0", "when", LAST), ("delete", "1"))
    text = path.read_text("utf-8")
    assert "finally:\n  # Reads it\n  - id: a\n" in text
    assert "nodes:\n  # ---- The middle ----\n\n  # Sends it\n  - {id: c" in text
    assert text.endswith("    # timeout: 3\n# The end\n")


@pytest.mark.parametrize("indent", [None, 4, "\t"])
def test_json_keeps_its_layout_too(tmp_path, indent):
    document = {"nodes": [node("a", "echo", input={"x": "😀"}), node("b", "echo")]}
    (path := tmp_path / "flow.json").write_text(json.dumps(document, indent=indent))
    changed_lines(path, ("set", "1", "timeout", "5"), ("add", "echo", "1"))
    document["nodes"][1:] = [node("b", "echo", timeout=5), node("echo")]
    assert path.read_text() == json.dumps(document, indent=indent)


@pytest.mark.parametrize("seed", range(8))
def test_any_edits_keep_the_layout(path, seed):
    chance, editor = random.Random(seed), editor_of(load(path))
    texts = ["no", "a: b # c", " x\n", "two\nlines", "", "{{'{{'}}", "é\t\"'"]
    inputs = ["", "a: [1, {b: 2}]", "code: 8\nnone: 1\ntext: {}", '"on": "x\\ny\\n"', "text: [a]"]
    for _ in range(3):
        for _ in range(5):
            one, other = chance.choices(editor.look().keys or [""], k=2)
            edits = [
                *(("add", "echo", one), ("delete", one), ("undo",)),
                *(("connect", one, other), ("disconnect", one, other)),
                ("set", one, "id", chance.choice("abcdef")),
                ("set", one, "when", chance.choice([LAST, IN_TURN])),
                ("set", one, "description", chance.choice(texts)),
                ("set", one, "input", chance.choice(inputs)),
                ("set", one, "more", chance.choice(["", "retryConfig: {maxAttempts: 3}"])),
                ("set", one, "onError", chance.choice(["fail", "fallback", "continue"])),
            ]
            name, *arguments = chance.choice(edits)
            with contextlib.suppress(ConfigError):
                getattr(editor, name)(*arguments)
            if editor.look().faults:
                editor.undo()
        if not isinstance(loss := editor.save("", keep=False), str):
            assert "on what you removed" in loss.message
            editor.save(loss.token, keep=False)
        assert load(path)._flow.graph == editor.look().graph
        assert path.read_text("utf-8").startswith(TYPED[: TYPED.index("nodes:")])


def test_passing_through_the_choices_loses_nothing(path):
    editor = editor_of(flow := load(path))
    before = needs(flow)
    for key in editor.look().keys:
        for field, choices in [
            ("when", [LAST, IN_TURN]),
            ("onError", ["compensate"]),
            ("compensate", list("abcd")),
            ("onError", ["fallback", "continue", "retry", "fail"]),
        ]:
            for choice in choices:
                editor.set(key, field, choice)
    editor.set("1", "onError", "fallback")
    assert editor.look().is_saved
    editor.save("", keep=False)
    assert (path.read_text("utf-8"), needs(load(path))) == (TYPED, before)


def test_a_connection_through_a_node_that_runs_last_can_be_cut_and_survives_a_save(path):
    editor = editor_of(flow := load(path))
    editor.set("1", "when", LAST)
    editor.save("", keep=False)
    assert needs(flow)["c"] == ["a"]
    editor.set("1", "when", IN_TURN)
    assert [step.needs for step in editor.look().graph.steps[:3]] == [(), ("a",), ("b",)]
    editor.undo()
    editor.disconnect("0", "2")
    assert editor.look().graph.steps[1].needs == ()


def test_a_fallback_that_is_half_typed_waits_while_another_choice_is_made(path):
    editor = editor_of(load(path))
    editor.set("1", "fallback", "{by: [")
    editor.set("1", "onError", "continue")
    assert not editor.look().faults
    editor.set("1", "onError", "fallback")
    assert {each.key: each.text for each in editor.fields("1")}["fallback"] == "{by: ["


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("is_file", [True, False])
def test_unsaved_edits_are_there_when_the_cell_runs_again(path, monkeypatch, restarts, is_file):
    monkeypatch.chdir(path.parent)
    source = path if is_file else {"name": "mine", "nodes": [node("a", "echo")]}
    page = Page(load(source))
    page.edit("set", "0", "id", "first")
    page.edit("set", "0", "input", "half: [")
    if restarts:
        drafts._in_memory.clear()
    page = Page(load(source))
    assert "your unsaved edits" in page.wait_for(lambda: page.page.text)
    assert "half: [" in page.edit("select", "0")
    assert "first" not in page.edit("discard") and not page.editor.look().has_edits
    page.edit("undo")
    page.edit("set", "0", "input", "")
    if not isinstance(loss := page.editor.save("", keep=False), str):
        page.editor.save(loss.token, keep=False)
    assert "first" in needs(page.flow)
    assert not editor_of(load(source)).look().has_edits


@pytest.mark.parametrize("restarts", [False, True])
def test_unsaved_edits_follow_a_file_that_is_renamed_but_not_a_copy(path, restarts):
    editor_of(load(path)).set("3", "timeout", "5")
    if restarts:
        drafts._in_memory.clear()
    (copy := path.with_stem("copy")).write_bytes(path.read_bytes())
    assert not editor_of(load(copy)).look().has_edits
    renamed = path.rename(path.with_stem("renamed"))
    assert editor_of(load(renamed)).save("", keep=False) == "Saved `renamed.yaml`."
    assert "timeout: 5" in renamed.read_text("utf-8")
    assert not editor_of(load(copy)).look().has_edits


def test_edits_from_before_do_not_overwrite_a_file_that_has_changed_since(path):
    editor_of(load(path)).set("3", "timeout", "5")
    path.write_text(TYPED + "description: Theirs\n", "utf-8")
    assert "has changed on disk" in editor_of(load(path)).save("", keep=False).message


def test_edits_that_hold_a_key_are_not_stored(path, home, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "w4x9-k2m7-q5z1-r8v3")
    editor_of(load(path)).set("3", "input", f"key: {key}")
    assert editor_of(load(path)).look().has_edits
    drafts._in_memory.clear()
    assert not editor_of(load(path)).look().has_edits


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("new/flow.yaml", None), ("flow.json", None), ("flow.yaml", ""), ("flow.json", "")),
        *(("flow.yaml", "# Mine\n"), ("flow.yaml", "nodes:  # Mine\n"), ("flow.yaml", "[]")),
        *(("flow.yaml", "nodes: []  # Mine"), ("flow.json", '{"nodes": []}'), ("flow.json", "{}")),
        *(("", []), ("", {}), ("", {"nodes": []})),
    ],
)
def test_it_starts_from_nothing(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    if isinstance(text, str):
        (tmp_path / name).write_text(text)
    flow = Workflow.load(name or text, agents={"echo": echo}, create=text is None)
    with pytest.raises(ConfigError, match="no nodes yet"):
        flow.run()
    page = Page(flow)
    assert "no nodes yet" in page.wait_for(lambda: page.page.text)
    page.click("Add echo")
    assert "Saved" in page.edit("save")
    saved = tmp_path / (name or "workflow.yaml")
    assert flow.run().output == load(saved).run().output == {"echo": {}}
    assert ("# Mine" in saved.read_text()) == ("# Mine" in str(text))


def test_a_path_that_is_missing_says_how_to_begin_one(tmp_path):
    with pytest.raises(ConfigError, match="add create=True"):
        load(tmp_path / "new.yaml")
